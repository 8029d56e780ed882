"""Count the levels of a volume, and of its regions."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import lean

Indices = NDArray[np.uint32]


@lean
def count_levels(
    voxels: NDArray[np.uint8],
    start: Indices,
    length: Indices,
    first_run: NDArray[np.int64],
    counts: Indices,
) -> None:
    """Add each region's voxels to `counts[region, lane, level]`.

    Neighbouring voxels are often equal; four lanes keep their additions from waiting on each other.
    """
    for region in range(len(counts)):
        own = counts[region]
        for run in range(first_run[region], first_run[region + 1]):
            at = uint64(start[run])
            for x in range(length[run]):
                own[x & 3, voxels[at + uint64(x)]] += 1


@lean
def mark_present(
    voxels: NDArray[np.uint8],
    nx: int,
    low: NDArray[np.uint8],
    high: NDArray[np.uint8],
    present: NDArray[np.bool_],
) -> None:
    """Note which values occur. `low` and `high` give the range of each row."""
    for row in range(len(low)):
        known = True
        for value in range(low[row], high[row] + 1):
            known &= present[uint64(value)]
        if not known:
            for x in range(nx):
                present[voxels[uint64(row * nx + x)]] = True
