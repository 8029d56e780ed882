"""The network's arithmetic: four convolutions and three dense layers, as matrix products.

It is small enough for NumPy, which spares every worker a framework of several gigabytes whose CUDA
libraries would have to agree with CuPy's.
"""

from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import add_8, lean
from uxpr_gpu.repack.linked.network.patches import CELLS, CHANNELS

Array = NDArray[np.float32]
#: Each layer's matrix. Its last row is the bias.
Weights = list[Array]
#: For each layer, its input and the rows that it multiplied.
Tape = list[tuple[Array, Array]]

_CONVOLUTIONS = ((1, 1, 16), (3, 2, 24), (3, 1, 24), (3, 2, 48))  # width, stride, channels
_HIDDEN, _DESCRIPTORS = 128, 4
_FIRST_DENSE = len(_CONVOLUTIONS)

# Weights and inputs are multiples of these. Sums below 512 are then exact in single precision, so
# the answer does not depend on the order in which a machine's BLAS adds.
_WEIGHT_STEP, _INPUT_STEP = 2.0**-9, 2.0**-6


def _wiring() -> tuple[dict[int, NDArray[np.int64]], int]:
    """The cells that each wide convolution reads, and how many the last leaves. -1 is padding."""
    windows, shape = {}, CELLS
    for layer, (width, stride, _) in enumerate(_CONVOLUTIONS):
        if width > 1:
            cells = np.pad(np.arange(prod(shape)).reshape(shape), width // 2, constant_values=-1)
            window = sliding_window_view(cells, (width,) * 3)[::stride, ::stride, ::stride]
            windows[layer], shape = window.reshape(-1), window.shape[:3]
    return windows, prod(shape)


_WINDOWS, _LAST_CELLS = _wiring()


def initial_weights(n_outputs: int, rng: np.random.Generator, widening: float = 1) -> Weights:
    """`widening` multiplies the channels of all hidden layers but the first, which costs most."""
    hidden = [*(made for *_, made in _CONVOLUTIONS), _HIDDEN, _HIDDEN]
    outputs = [hidden[0], *(8 * round(widening * n / 8) for n in hidden[1:]), n_outputs]
    inputs = [CHANNELS, *outputs[:-1]]
    for layer, (width, *_) in enumerate(_CONVOLUTIONS):
        inputs[layer] *= width**3
    inputs[_FIRST_DENSE] = inputs[_FIRST_DENSE] * _LAST_CELLS + _DESCRIPTORS
    drawn = [rng.normal(0, (2 / n) ** 0.5, (n, m)) for n, m in zip(inputs, outputs, strict=True)]
    drawn[-1] *= 0
    return [np.pad(matrix, ((0, 1), (0, 0))).astype(np.float32) for matrix in drawn]


def quantised(weights: Weights) -> Weights:
    """The weights that `forward` is exact with."""
    return [_rounded(matrix, _WEIGHT_STEP) for matrix in weights]


def _rounded(values: Array, step: float) -> Array:
    return np.rint(values / step) * step


def forward(
    weights: Weights, patches: Array, descriptors: Array, tape: Tape | None = None
) -> Array:
    """Return [patch, output]. With a tape for `backward`, nothing is rounded."""
    x, n = patches, len(patches)
    for layer, matrix in enumerate(weights):
        if layer:
            np.maximum(x, 0, out=x)
        if layer == _FIRST_DENSE:
            x = np.column_stack((x.reshape(n, -1), descriptors))[:, None]
        if tape is None:
            x = _rounded(x, _INPUT_STEP)
        rows = x
        if layer in _WINDOWS:
            rows = np.concatenate((x, np.zeros_like(x[:, :1])), axis=1).take(_WINDOWS[layer], 1)
        rows = rows.reshape(-1, len(matrix) - 1)
        if tape is not None:
            tape.append((x, rows))
        x = (rows @ matrix[:-1]).reshape(n, -1, matrix.shape[1])
        x += matrix[-1]
    return x[:, 0]


def backward(weights: Weights, tape: Tape, gradient: Array) -> Weights:
    """Turn a loss's gradient at the outputs into its gradient at the weights."""
    gradients = []
    for layer, (x, rows) in reversed(list(enumerate(tape))):
        gradient = gradient.reshape(len(rows), -1)
        gradients.append(np.vstack((rows.T @ gradient, np.ones_like(gradient[:, 0]) @ gradient)))
        if not layer:
            break
        gradient = (gradient @ weights[layer][:-1].T).reshape(len(x), -1, x.shape[2])
        if layer in _WINDOWS:
            _scatter(gradient, _WINDOWS[layer], sums := np.zeros_like(x))
            gradient = sums
        gradient = (gradient * (x > 0))[..., : -_DESCRIPTORS if layer == _FIRST_DENSE else None]
    return gradients[::-1]


@lean
def _scatter(gradient: Array, cells: NDArray[np.int64], sums: Array) -> None:
    """Add up what each cell got in all the windows that read it, eight channels at a time."""
    for patch in range(len(gradient)):
        for i in range(len(cells)):
            if cells[i] >= 0:
                total, own = sums[patch, cells[i]], gradient[patch, i]
                for c in range(0, len(own) - 7, 8):
                    add_8(total, own, c)
                for c in range(len(own) - len(own) % 8, len(own)):
                    total[c] += own[c]
