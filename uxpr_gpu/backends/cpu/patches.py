"""Cut a patch as kernels/cut_patches.cu does, in passes of which all but one are vectorised."""

import numpy as np
from numba import float32, int32, uint32
from numpy.typing import NDArray

from uxpr_gpu.backends.base import CELL_SAMPLES
from uxpr_gpu.backends.cpu.bits import compiled, copy_items, inlined, lean

Floats = NDArray[np.float32]

_AT_ONCE = 512  # samples, which stay in the first cache
_CELL_VALUES = 2 * CELL_SAMPLES


@compiled
def cut_patch(
    levels: NDArray[np.uint8],
    positions: Floats,
    affine: Floats,
    windows: Floats,
    patches: Floats,
    patch: int,
) -> None:
    """Fill `patches[:, patch]`."""
    corner, shares = np.empty(_AT_ONCE, np.uint32), np.empty((3, _AT_ONCE), np.float32)
    pairs, values = np.empty((4, _AT_ONCE), np.uint16), np.empty(2 * _AT_ONCE, np.float32)
    for first in range(0, positions.shape[1], _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        u, v, w = positions[0][some], positions[1][some], positions[2][some]
        corner[:] = 0
        for axis in range(3):
            _locate(u, v, w, affine[axis], levels.shape[axis], corner, shares[axis])
        _gather(levels, corner[: len(u)], pairs.view(np.uint8))
        _interpolate(pairs, shares, windows, values)
        for i in range(0, len(u), CELL_SAMPLES):
            at = 2 * ((first + i) * patches.shape[1] + patch * CELL_SAMPLES)
            copy_items(patches, at, values, 2 * i, _CELL_VALUES)


@lean
def _locate(
    u: Floats, v: Floats, w: Floats, row: Floats, side: int, corner: np.ndarray, share: Floats
) -> None:
    """Add an axis to the flat index of the voxel before each sample, and note the remainder."""
    a, b, c, d, last = row[0], row[1], row[2], row[3], float32(side - 1.01)
    for i in range(len(u)):
        at = min(max(a * u[i] + b * v[i] + c * w[i] + d, float32(0)), last)
        corner[i] = corner[i] * uint32(side) + uint32(int32(at))
        share[i] = at - float32(int32(at))


@lean
def _gather(levels: NDArray[np.uint8], corner: np.ndarray, pairs: NDArray[np.uint8]) -> None:
    """Fetch the eight voxels around each sample, as four pairs along x."""
    _, ny, nx = levels.shape
    for i in range(len(corner)):
        at = corner[i]
        copy_items(pairs, 2 * i, levels, at, 2)
        copy_items(pairs, 2 * (_AT_ONCE + i), levels, at + nx, 2)
        copy_items(pairs, 2 * (2 * _AT_ONCE + i), levels, at + ny * nx, 2)
        copy_items(pairs, 2 * (3 * _AT_ONCE + i), levels, at + ny * nx + nx, 2)


@lean
def _interpolate(pairs: np.ndarray, shares: Floats, windows: Floats, values: Floats) -> None:
    light, start, dense = windows[0], windows[1], windows[2]
    for i in range(_AT_ONCE):
        dz, dy, dx = shares[0, i], shares[1, i], shares[2, i]
        near = _between(_along_x(pairs[0, i], dx), _along_x(pairs[1, i], dx), dy)
        far = _between(_along_x(pairs[2, i], dx), _along_x(pairs[3, i], dx), dy)
        level = _between(near, far, dz)
        values[2 * i] = min(level * light, float32(2)) - float32(0.5)
        values[2 * i + 1] = max(level - start, float32(0)) * dense - float32(0.5)


@inlined
def _along_x(pair: int, share: float) -> float:
    return _between(float32(int32(pair & 255)), float32(int32(pair >> 8)), share)


@inlined
def _between(low: float, high: float, share: float) -> float:
    return low + (high - low) * share
