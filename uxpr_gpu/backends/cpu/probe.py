"""Sample regions and look around from the samples, as kernels/probe_segments.cu does."""

import numpy as np
from numba import int64, uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.base import BINS, DIRECTIONS, REACHES, SAMPLES, Probes
from uxpr_gpu.backends.cpu.bits import compiled, lean


@compiled
def probe_regions(
    volume: NDArray[np.uint8],
    start: NDArray[np.uint32],
    before: NDArray[np.int64],
    first_run: NDArray[np.int64],
    steps: NDArray[np.int64],
    probes: Probes,
) -> None:
    nz, ny, nx = volume.shape
    voxels, samples = volume.reshape(-1), np.empty((SAMPLES, 5), np.int64)
    for region in range(len(first_run) - 1):
        first, last = first_run[region], first_run[region + 1] - 1
        size, run = before[last + 1] - before[first], first
        count = min(size, SAMPLES)
        for i in range(count):
            # Even steps alone could fall in step with the rows.
            jitter = ((i * 2654435761 & 0xFFFFFFFF) >> 16) * size >> 16
            nth = before[first] + (i * size + jitter) // count
            while before[uint64(run + 1)] <= nth:
                run += 1
            at = start[run] + nth - before[run]
            z, y, x, level = at // nx // ny, at // nx % ny, at % nx, int64(voxels[at])
            for k, value in enumerate((z, y, x, at, level)):
                samples[i, k] = value
            weight = 1 + (level**4 >> 24)
            for k, term in enumerate((int64(1), z, y, x, z * z, y * y, x * x, z * y, z * x, y * x)):
                probes.moments[region, 0, k] += uint64(term)
                probes.moments[region, 1, k] += uint64(weight * term)

        for k in range(REACHES * DIRECTIONS):
            counts = probes.around[region, k // DIRECTIONS]
            step = steps[k // DIRECTIONS, k % DIRECTIONS]
            dz, dy, dx = step[0], step[1], step[2]
            run = first  # The samples ascend, and so do the voxels that one step leads to.
            for i in range(count):
                z, y, x = samples[i, 0] + dz, samples[i, 1] + dy, samples[i, 2] + dx
                if not (0 <= z < nz and 0 <= y < ny and 0 <= x < nx):
                    counts[0] += 1
                    continue
                there = samples[i, 3] + (dz * ny + dy) * nx + dx
                while run < last and start[uint64(run + 1)] <= there:
                    run += 1
                seen, length = int64(voxels[uint64(there)]), before[uint64(run + 1)] - before[run]
                if uint64(there - start[uint64(run)]) < uint64(length):
                    counts[BINS] += abs(seen - samples[i, 4])
                else:
                    counts[uint64(seen >> 3)] += 1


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
