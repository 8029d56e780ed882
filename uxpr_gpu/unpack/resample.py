"""Resample a scan to another grid, as levels, one axis after another.

Values become levels, and levels densities. Those are averaged with weights that are a product of
one for each axis, and turned back into levels. The sums are exact integers.

It runs on the host even beside a card: a fine scan takes longer to hand to the card's process than
to shrink.
"""

from typing import NamedTuple

import numpy as np
from numba import uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import copy_items, lean
from uxpr_gpu.geometry.regions import Shape
from uxpr_gpu.unpack.lookup import Lookup, look_up

WEIGHT_BITS = 6  # The weights of an axis add up to 2 to this power.
DENSITIES = 2**14  # so that the sums fit 32 bits
TAPS = 4  # are summed at once


class Resampling(NamedTuple):
    shape: Shape
    first: NDArray[np.int32]  # [mz + my + mx]: the old position of each new one's first tap
    weights: NDArray[np.uint8]  # [mz + my + mx, a multiple of TAPS]: 0 for a tap beyond the volume
    to_density: Lookup  # that of a value's level
    level: NDArray[np.uint8]  # of each density


class _Buffers(NamedTuple):
    rows: NDArray[np.uint16]  # a ring of the last few old rows, as densities
    planes: NDArray[np.uint32]  # a flat ring of the last few old planes, resampled along y
    row: NDArray[np.uint32]  # resampled along z too
    windows: NDArray[np.uint32]
    sums: NDArray[np.uint32]


def resample_planes(
    hu: NDArray[np.int16], how: Resampling, resampled: NDArray[np.uint8], start: int, stop: int
) -> None:
    """Fill the planes from `start` to `stop`."""
    nx, (mz, my, mx), n_taps = hu.shape[2], how.shape, how.weights.shape[1]
    sizes = n_taps * my * nx, nx + n_taps, TAPS * mx, mx
    buffers = _Buffers(np.zeros(n_taps * nx, np.uint16), *(np.zeros(n, np.uint32) for n in sizes))
    along_x = how.weights[mz + my :].reshape(mx, -1, TAPS).transpose(1, 0, 2).reshape(-1, TAPS * mx)
    _resample(hu, how, np.ascontiguousarray(along_x), buffers, resampled, start, stop)


@lean
def _resample(
    hu: NDArray[np.int16],
    how: Resampling,
    along_x: NDArray[np.uint8],
    buffers: _Buffers,
    resampled: NDArray[np.uint8],
    start: int,
    stop: int,
) -> None:
    nx, (mz, my, _), n_taps = hu.shape[2], how.shape, how.weights.shape[1]
    rows, planes, row, windows, sums = buffers
    z = 0
    for k in range(start, stop):
        z = max(z, how.first[k])
        while z < min(how.first[k] + n_taps, len(hu)):
            _along_y(hu[z], how, rows, planes[z % n_taps * my * nx :])
            z += 1
        for j in range(my):
            _add_rows(planes, my * nx, j * nx, how.first[k], how.weights[k], row[:nx])
            sums[:] = 0
            for group in range(len(along_x)):
                _along_x(row[TAPS * group :], how.first[mz + my :], along_x[group], windows, sums)
            _to_levels(sums, how.level, resampled[k, j])


@lean
def _along_y(plane: NDArray[np.int16], how: Resampling, rows: np.ndarray, sums: np.ndarray) -> None:
    (ny, nx), (mz, my, _), n_taps, y = plane.shape, how.shape, how.weights.shape[1], 0
    for j in range(my):
        while y < min(how.first[mz + j] + n_taps, ny):
            look_up(how.to_density, plane[y], rows[y % n_taps * nx :])
            y += 1
        _add_rows(rows, nx, 0, how.first[mz + j], how.weights[mz + j], sums[j * nx : (j + 1) * nx])


@lean
def _add_rows(
    ring: np.ndarray, stride: int, offset: int, first: int, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Set `sums` to the weighted sum of the rows of a ring, from number `first` on."""
    n = len(weights)
    for tap in range(0, n, TAPS):
        a, b = (
            ring[(first + tap) % n * stride + offset :],
            ring[(first + tap + 1) % n * stride + offset :],
        )
        c, d = (
            ring[(first + tap + 2) % n * stride + offset :],
            ring[(first + tap + 3) % n * stride + offset :],
        )
        p, q, r, s = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
        for i in range(len(sums)):
            sums[i] = (sums[i] if tap else uint32(0)) + p * a[i] + q * b[i] + r * c[i] + s * d[i]


@lean
def _along_x(
    row: np.ndarray, first: np.ndarray, weights: np.ndarray, windows: np.ndarray, sums: np.ndarray
) -> None:
    """Add four taps to each sum. Laying them side by side first lets the sums be vectorised."""
    for i in range(len(sums)):
        copy_items(windows, TAPS * i, row, first[i], TAPS)
    for i in range(len(sums)):
        total = sums[i]
        for tap in range(TAPS):
            total += weights[uint64(TAPS * i + tap)] * windows[uint64(TAPS * i + tap)]
        sums[i] = total


@lean
def _to_levels(sums: np.ndarray, level: NDArray[np.uint8], found: NDArray[np.uint8]) -> None:
    for i in range(len(sums)):
        found[i] = level[uint64(sums[i] >> 3 * WEIGHT_BITS)]
