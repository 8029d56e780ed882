"""Sample regions and look around from the samples, as kernels/probe_segments.cu does."""

import numpy as np
from numba import int32, int64, uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.base import BINS, DIRECTIONS, REACHES, SAMPLES, Probes
from uxpr_gpu.backends.cpu.bits import compiled, lean
from uxpr_gpu.backends.cpu.paint import bits_in

_BEYOND = np.uint32(2**32 - 1)


@compiled
def probe_regions(
    volume: NDArray[np.uint8],
    start: NDArray[np.uint32],
    before: NDArray[np.int64],
    first_run: NDArray[np.int64],
    steps: NDArray[np.int64],
    probes: Probes,
) -> None:
    """Fill `probes`. A bit for each voxel says whether it lies in the region at hand."""
    inside, samples = np.zeros(volume.size // 64 + 1, np.uint64), np.empty((5, SAMPLES), np.int32)
    places, (seen, is_inside) = np.empty(SAMPLES, np.uint32), np.empty((2, SAMPLES), np.uint8)
    for region in range(len(first_run) - 1):
        first, end = first_run[region], first_run[region + 1]
        own_start, own_before = start[first:end], before[first : end + 1]
        count = _sample(volume, own_start, own_before, samples, probes.moments[region])
        _toggle(own_start, own_before, inside)
        for reach in range(REACHES):
            for direction in range(DIRECTIONS):
                _shift(volume, samples, count, steps[reach, direction], places)
                _look(volume.reshape(-1), inside, places[:count], seen, is_inside)
                _tally(seen[:count], is_inside, samples[4], probes.around[region, reach])
        _toggle(own_start, own_before, inside)


@lean
def _sample(
    volume: NDArray[np.uint8],
    start: np.ndarray,
    before: np.ndarray,
    samples: np.ndarray,
    moments: np.ndarray,
) -> int:
    """Note the z, y, x, flat index and level of one region's samples, and return their number."""
    (_, ny, nx), size, run = volume.shape, before[-1] - before[0], 0
    count = min(size, SAMPLES)
    for i in range(count):
        # Even steps alone could fall in step with the rows.
        jitter = ((i * 2654435761 & 0xFFFFFFFF) >> 16) * size >> 16
        nth = before[0] + (i * size + jitter) // count
        while before[uint64(run + 1)] <= nth:
            run += 1
        at = start[run] + nth - before[run]
        z, y, x = at // nx // ny, at // nx % ny, at % nx
        level = int64(volume[z, y, x])
        for k, value in enumerate((z, y, x, at, level)):
            samples[k, i] = value
        weight = 1 + (level**4 >> 24)
        for k, term in enumerate((int64(1), z, y, x, z * z, y * y, x * x, z * y, z * x, y * x)):
            moments[0, k] += uint64(term)
            moments[1, k] += uint64(weight * term)
    return count


@lean
def _toggle(start: np.ndarray, before: np.ndarray, bits: NDArray[np.uint64]) -> None:
    for run in range(len(start)):
        first = int64(start[run])
        stop = first + before[run + 1] - before[run]
        for word in range(first >> 6, (stop + 63) >> 6):
            bits[uint64(word)] ^= bits_in(word, first, stop)


@lean
def _shift(
    volume: NDArray[np.uint8], samples: np.ndarray, count: int, step: np.ndarray, places: np.ndarray
) -> None:
    """Note the flat index that a step leads to from each sample, or `_BEYOND`."""
    (nz, ny, nx), dz, dy, dx = volume.shape, step[0], step[1], step[2]
    for i in range(count):
        z, y, x = uint32(samples[0, i] + dz), uint32(samples[1, i] + dy), uint32(samples[2, i] + dx)
        is_within = (z < uint32(nz)) & (y < uint32(ny)) & (x < uint32(nx))
        places[i] = uint32(samples[3, i] + (dz * ny + dy) * nx + dx) if is_within else _BEYOND


@lean
def _look(
    voxels: np.ndarray,
    inside: np.ndarray,
    places: np.ndarray,
    seen: np.ndarray,
    is_inside: np.ndarray,
) -> None:
    """Fetch the level and the bit at each place. Nothing here waits for an earlier fetch."""
    for i, place in enumerate(places):
        if place == _BEYOND:
            seen[i] = is_inside[i] = 0
        else:
            seen[i] = voxels[place]
            is_inside[i] = inside[place >> uint32(6)] >> (place & uint32(63)) & uint64(1)


@lean
def _tally(seen: np.ndarray, is_inside: np.ndarray, own: np.ndarray, counts: np.ndarray) -> None:
    differences = uint32(0)
    for i in range(len(seen)):
        differences = uint32(differences + is_inside[i] * abs(int32(seen[i] - own[i])))
    counts[BINS] += differences
    for i in range(len(seen)):
        counts[seen[i] >> uint32(3)] += uint32(1 - is_inside[i])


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
