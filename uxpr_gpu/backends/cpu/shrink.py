"""Shrink a volume as kernels/shrink_volume.cu does, but one axis after another."""

import numpy as np
from numba import uint32
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import add_weighted, compiled, lean


@compiled
def shrink_volume(
    volume: NDArray[np.uint8], steps: tuple[int, int, int], lowest: int, small: NDArray[np.uint8]
) -> None:
    (nz, ny, nx), (step_z, step_y, step_x) = volume.shape, steps
    plane, row = np.empty((ny, nx), np.uint32), np.empty(nx + 2 * step_x, np.uint32)
    total, weights = np.empty(small.shape[2], np.uint32), (step_z * step_y * step_x) ** 2
    for k in range(small.shape[0]):
        plane[:] = 0
        for z in range(max((k - 1) * step_z + 1, 0), min((k + 1) * step_z, nz)):
            add_weighted(plane.reshape(-1), volume[z].reshape(-1), step_z - abs(z - k * step_z))
        for j in range(small.shape[1]):
            row[:], total[:] = 0, 0
            for y in range(max((j - 1) * step_y + 1, 0), min((j + 1) * step_y, ny)):
                add_weighted(row[step_x:], plane[y], step_y - abs(y - j * step_y))
            if row.max() < lowest * weights // step_x**2:  # Most rows hold only air.
                continue
            for x in range(1, 2 * step_x):
                add_weighted(total, row[x::step_x][: len(total)], step_x - abs(x - step_x))
            for i in range(len(total)):
                if total[i] >= lowest * weights:
                    small[k, j, i] = uint32(total[i]) // uint32(weights) | 3


@lean
def keep_matter(voxels: NDArray[np.uint8], lowest: int, small: NDArray[np.uint8]) -> None:
    """Do the same for steps of 1, where each mean is of one voxel. Both arrays are flat."""
    for i in range(len(voxels)):
        small[i] = (voxels[i] | 3) * (voxels[i] >= np.uint8(lowest))
