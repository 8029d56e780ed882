"""The network's arithmetic, four convolutions and three dense layers, on NumPy or CuPy arrays.

It is small enough to need no framework, which spares every worker several gigabytes whose CUDA
libraries would have to agree with CuPy's.

Activations are [cell, patch, channel]. A convolution is then, for each new cell, a sum of matrix
products over the cells in its window, which is `Backend.sum_products`. A dense layer has one cell.
The backward pass is the same operation with other tables of cells.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import prod
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uxpr_gpu.backends.base import CELL_SAMPLES, Array, Backend, map_arrays
from uxpr_gpu.network.patches import CELLS, CHANNELS

#: Each layer's float32 matrix: a row for each tap and channel, and last the bias.
Weights = list[Array]
#: Each layer's input.
Tape = list[Array]

_CONVOLUTIONS = ((1, 1, 16), (3, 2, 24), (3, 1, 24), (3, 2, 48))  # width, stride, channels
_HIDDEN, _DESCRIPTORS = 128, 4
_FIRST_DENSE = len(_CONVOLUTIONS)
#: A weight's gradient is summed in parts of so many cells, which a card works on side by side.
_CELLS_A_PART = 24

# In screening, weights and inputs are multiples of these. Products below 512 are then exact, so a
# processor that cannot fuse them with their additions gives the same answers.
_WEIGHT_STEP, _INPUT_STEP = 2.0**-9, 2.0**-6


class _Wiring(NamedTuple):
    """A layer's tables of cells, in which -1 is none."""

    windows: Array  # [new cell, tap]: the old cell that it reads
    readers: Array  # [old cell, tap]: the new cell that reads it
    by_tap: Array  # [part and tap, new cell]: as `windows`, for the new cells of that part


def _wired(windows: np.ndarray) -> _Wiring:
    (n_cells, n_taps), (cell, tap) = windows.shape, np.nonzero(windows >= 0)
    readers = np.full((windows.max() + 1, n_taps), -1)
    readers[windows[cell, tap], tap] = cell
    by_tap = np.full((-(-n_cells // _CELLS_A_PART) * n_taps, n_cells), -1)
    by_tap[cell // _CELLS_A_PART * n_taps + tap, cell] = windows[cell, tap]
    return _Wiring(*(np.ascontiguousarray(table, np.int32) for table in (windows, readers, by_tap)))


def _windows() -> Iterator[np.ndarray]:
    shape = CELLS
    for width, stride, _ in _CONVOLUTIONS:
        cells = np.pad(np.arange(prod(shape)).reshape(shape), width // 2, constant_values=-1)
        windows = sliding_window_view(cells, (width,) * 3)[::stride, ::stride, ::stride]
        shape = windows.shape[:3]
        yield windows.reshape(prod(shape), -1)
    yield from np.zeros((3, 1, 1), int)


_WIRING = [_wired(windows) for windows in _windows()]
_uploaded = WeakKeyDictionary[Backend, list[_Wiring]]()


def _wiring(backend: Backend) -> list[_Wiring]:
    if backend not in _uploaded:
        _uploaded[backend] = map_arrays(backend.upload, _WIRING)
    return _uploaded[backend]


def initial_weights(n_outputs: int, rng: np.random.Generator, widening: float = 1) -> Weights:
    """Draw weights. `widening` multiplies the channels of all hidden layers but the first."""
    hidden = [*(made for *_, made in _CONVOLUTIONS), _HIDDEN, _HIDDEN]
    outputs = [hidden[0], *(8 * round(widening * n / 8) for n in hidden[1:]), n_outputs]
    inputs = [CHANNELS, *outputs[:-1]]
    for layer, (width, *_) in enumerate(_CONVOLUTIONS):
        inputs[layer] *= width**3
    last_cells = len(_WIRING[_FIRST_DENSE - 1].windows)
    inputs[_FIRST_DENSE] = inputs[_FIRST_DENSE] * last_cells + _DESCRIPTORS
    drawn = [rng.normal(0, (2 / n) ** 0.5, (n, m)) for n, m in zip(inputs, outputs, strict=True)]
    drawn[-1] *= 0
    return [np.pad(matrix, ((0, 1), (0, 0))).astype(np.float32) for matrix in drawn]


def quantised(weights: Weights) -> Weights:
    """Round weights on the host to those that screening uses."""
    return [np.rint(matrix / _WEIGHT_STEP) * _WEIGHT_STEP for matrix in weights]


def as_matrices(vector: Array, shapes: Sequence[tuple[int, ...]]) -> Weights:
    """View a vector as each layer's matrix."""
    ends = pairwise(accumulate(map(prod, shapes), initial=0))
    return [vector[slice(*span)].reshape(shape) for span, shape in zip(ends, shapes, strict=True)]


def batches(backend: Backend, start: int, stop: int) -> list[slice]:
    """Divide a range of patches into the batches that suit a backend."""
    size = backend.patches_at_once
    return [slice(at, min(at + size, stop)) for at in range(start, stop, size)]


def _round(x: Array) -> Array:
    """Round to multiples of `_INPUT_STEP` in place: near this offset, no other floats exist."""
    offset = 1.5 * 2**23 * _INPUT_STEP
    x += offset
    x -= offset
    return x


def _layer(backend: Backend, matrix: Array, x: Array, windows: Array) -> Array:
    taps = matrix[:-1].reshape(windows.shape[1], -1, matrix.shape[1])
    return backend.sum_products(x, taps, windows, matrix[-1])


def _later_layers(
    backend: Backend, weights: Weights, x: Array, descriptors: Array, tape: Tape | None
) -> Array:
    """Go on from the first layer's output. Without a tape, each layer's input is rounded."""
    xp, wiring = backend.xp, _wiring(backend)
    for layer in range(1, len(weights)):
        x.clip(0, np.inf, out=x)
        if layer == _FIRST_DENSE:
            cells = x.transpose(1, 0, 2).reshape(len(descriptors), -1)
            x = xp.concatenate((cells, descriptors), axis=1)[None]
        if tape is None:
            _round(x)
        else:
            tape.append(x)
        x = _layer(backend, weights[layer], x, wiring[layer].windows)
    return x[0]


def forward(
    backend: Backend, weights: Weights, patches: Array, descriptors: Array
) -> tuple[Array, Tape]:
    """Return [patch, output] for training, with nothing rounded, and the tape for `backward`."""
    first, tape = _layer(backend, weights[0], patches, _wiring(backend)[0].windows), [patches]
    return _later_layers(backend, weights, first, descriptors, tape), tape


def both_ways(
    backend: Backend, weights: Weights, patches: Array, descriptors: Array
) -> list[Array]:
    """Return [patch, output] for some patches, which it rounds, and for their mirror images.

    Samples lie symmetrically, so a mirror image has its cells and their samples in reverse order.
    The first layer reads them in that order, and no patch is copied.
    """
    matrix, windows = weights[0], _wiring(backend)[0].windows
    by_sample = matrix[:-1].reshape(CELL_SAMPLES, -1)[::-1].reshape(CHANNELS, -1)
    mirrored = backend.xp.concatenate((by_sample, matrix[-1:]))
    _round(patches)
    return [
        _later_layers(backend, weights, _layer(backend, own, patches, cells), descriptors, None)
        for own, cells in ((matrix, windows), (mirrored, windows[::-1].copy()))
    ]


def backward(backend: Backend, weights: Weights, tape: Tape, gradient: Array) -> Array:
    """Turn a loss's gradient at the outputs into its gradient at all the weights, as one vector."""
    xp, wiring, gradient = backend.xp, _wiring(backend), gradient[None]
    vector = xp.empty(sum(matrix.size for matrix in weights), weights[0].dtype)
    at_weights = as_matrices(vector, [matrix.shape for matrix in weights])
    for layer in reversed(range(len(weights))):
        x, matrix, (windows, readers, by_tap) = tape[layer], weights[layer][:-1], wiring[layer]
        parts = backend.sum_products(x, gradient, by_tap, transposed=True)
        at_weights[layer][:-1] = _total(parts.reshape(-1, *matrix.shape))
        at_weights[layer][-1] = _total(_total(gradient))
        if not layer:
            break
        taps = matrix.reshape(windows.shape[1], -1, matrix.shape[1]).transpose(0, 2, 1)
        gradient = backend.sum_products(gradient, xp.ascontiguousarray(taps), readers)
        gradient *= x > 0
        if layer == _FIRST_DENSE:
            shape = x.shape[1], len(wiring[layer - 1].windows), -1
            by_cell = gradient[0, :, :-_DESCRIPTORS].reshape(shape).transpose(1, 0, 2)
            gradient = xp.ascontiguousarray(by_cell)
    return vector


def _total(terms: Array) -> Array:
    return terms.sum(axis=0) if len(terms) > 1 else terms[0]
