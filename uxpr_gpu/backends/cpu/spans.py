"""Read and write the voxels of regions that are held as runs."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled, lean
from uxpr_gpu.backends.cpu.runs import Cut, Rows, run_stop

Indices = NDArray[np.uint32]


@compiled
def bright_runs(rows: Rows, cut: Cut) -> tuple[Indices, Indices, Indices]:
    """The flat start, length and region of each bright run, in raster order."""
    found = np.empty((3, len(cut.x)), np.uint32)
    count = 0
    for row in range(len(rows.low)):
        first = np.int64(cut.first_run[row])
        for run in range(first + 1 - cut.colour[cut.label[first]], cut.first_run[row + 1], 2):
            found[0, count] = row * rows.nx + cut.x[run]
            found[1, count] = run_stop(cut, run, rows.nx) - cut.x[run]
            found[2, count] = cut.region[cut.label[run]]
            count += 1
    return found[0, :count], found[1, :count], found[2, :count]


@lean
def count_levels(
    voxels: NDArray[np.uint8], start: Indices, length: Indices, owner: Indices, counts: Indices
) -> None:
    """Add each run's voxels to `counts[owner, lane, level]`.

    Neighbouring voxels are often equal; four lanes keep their additions from waiting on each other.
    """
    for run in range(len(start)):
        own, at = counts[owner[run]], uint64(start[run])
        for x in range(length[run]):
            own[x & 3, voxels[at + uint64(x)]] += 1


@lean
def add_votes(rating: NDArray[np.uint8], start: Indices, length: Indices) -> None:
    """Give the runs' voxels one more vote, up to 2."""
    for run in range(len(start)):
        at = uint64(start[run])
        for x in range(length[run]):
            rating[at + uint64(x)] = min(rating[at + uint64(x)] + 1, 2)


@lean
def mark_present(voxels: NDArray[np.uint8], present: NDArray[np.bool_]) -> None:
    """Note which values occur."""
    for value in voxels:
        present[value] = True
