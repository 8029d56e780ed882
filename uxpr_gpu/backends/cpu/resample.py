"""Resample a volume as kernels/resample_volume.cu does, but one axis after another."""

import numpy as np
from numba import uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.base import WEIGHT_BITS, Resampling
from uxpr_gpu.backends.cpu.bits import add_weighted, compiled


@compiled
def resample_volume(
    volume: NDArray[np.uint8], how: Resampling, resampled: NDArray[np.uint8], start: int, stop: int
) -> None:
    """Fill the planes from `start` to `stop`."""
    (_, ny, nx), (mz, my, mx), n_taps = volume.shape, resampled.shape, how.weights.shape[1]
    densities, row = np.empty(ny * nx, np.uint16), np.zeros(nx + n_taps, np.uint32)
    # The last few old planes, each already resampled along y.
    recent, held = np.empty((n_taps, my, nx), np.uint32), np.full(n_taps, -1)
    first_x, weights_x = how.first[mz + my :], how.weights[mz + my :]
    for k in range(start, stop):
        taps = np.flatnonzero(how.weights[k])
        for z in how.first[k] + taps:
            if held[z % n_taps] != z:
                held[z % n_taps], levels = z, volume[z].reshape(-1)
                for i in range(len(levels)):
                    densities[uint64(i)] = how.density[uint64(levels[uint64(i)])]
                _along_y(densities.reshape(ny, nx), how, mz, recent[z % n_taps])
        for j in range(my):
            row[:] = 0
            for tap in taps:
                add_weighted(row, recent[(how.first[k] + tap) % n_taps, j], how.weights[k, tap])
            for i in range(mx):
                total, first = uint32(0), uint64(first_x[i])
                for dx in range(n_taps):
                    total += uint32(weights_x[i, dx]) * row[first + uint64(dx)]
                resampled[k, j, i] = how.level[uint64(total >> 3 * WEIGHT_BITS)]


@compiled
def _along_y(plane: NDArray[np.uint16], how: Resampling, mz: int, sums: NDArray[np.uint32]) -> None:
    sums[:] = 0
    for j in range(len(sums)):
        for tap in range(how.weights.shape[1]):
            weight, y = how.weights[mz + j, tap], how.first[mz + j] + tap
            if weight:
                add_weighted(sums[j], plane[y], weight)
