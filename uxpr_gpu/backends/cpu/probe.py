"""Sample regions and look around from the samples, as kernels/probe_segments.cu does."""

import numpy as np
from numba import int64, uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.base import BINS, DIRECTIONS, REACHES, SAMPLES, Probes
from uxpr_gpu.backends.cpu.bits import inlined, lean


@inlined
def _last_up_to(entries: np.ndarray, first: int, end: int, value: int) -> int:
    count = end - first
    while count > 1:
        half = count >> 1
        first += half * (entries[uint64(first + half)] <= value)
        count -= half
    return first


@lean
def probe_regions(
    volume: NDArray[np.uint8],
    start: NDArray[np.uint32],
    before: NDArray[np.int64],
    first_run: NDArray[np.int64],
    steps: NDArray[np.int64],
    probes: Probes,
) -> None:
    nz, ny, nx = volume.shape
    for region in range(len(first_run) - 1):
        first, end = first_run[region], first_run[region + 1]
        voxels = before[end] - before[first]
        samples = min(voxels, SAMPLES)
        for sample in range(samples):
            # Even steps alone could fall in step with the rows.
            jitter = ((sample * 2654435761 & 0xFFFFFFFF) >> 16) * voxels >> 16
            nth = before[first] + (sample * voxels + jitter) // samples
            run = _last_up_to(before, first, end, nth)
            row, x = divmod(start[run] + nth - before[run], nx)
            z, y = divmod(row, ny)
            level = int64(volume[z, y, x])

            weight = 1 + (level**4 >> 24)
            for k, term in enumerate((int64(1), z, y, x, z * z, y * y, x * x, z * y, z * x, y * x)):
                probes.moments[region, 0, k] += uint64(term)
                probes.moments[region, 1, k] += uint64(weight * term)
            for reach in range(REACHES):
                counts = probes.around[region, reach]
                for k in range(DIRECTIONS):
                    step = steps[reach, k]
                    zz, yy, xx = z + step[0], y + step[1], x + step[2]
                    if not (0 <= zz < nz and 0 <= yy < ny and 0 <= xx < nx):
                        counts[0] += 1
                        continue
                    there, seen = (zz * ny + yy) * nx + xx, int64(volume[zz, yy, xx])
                    near = _last_up_to(start, first, end, there)
                    inside = 0 <= there - start[near] < before[near + 1] - before[near]
                    counts[BINS if inside else seen >> 3] += abs(seen - level) if inside else 1


@lean
def add_projections(
    volume: NDArray[np.uint8], along_z: np.ndarray, along_y: np.ndarray, along_x: np.ndarray
) -> None:
    for z in range(volume.shape[0]):
        for y in range(volume.shape[1]):
            row, of_y, of_z, total = volume[z, y], along_z[y], along_y[z], uint32(0)
            for x in range(len(row)):
                of_y[x] += row[x]
                of_z[x] += row[x]
                total = uint32(total + row[x])
            along_x[z, y] = total
