"""What both backends need to know before they sieve a volume."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["M", "N", "open", "close"]
KINDS: tuple[Kind, ...] = ("M", "N", "open", "close")
#: Which of the sieve's changes make a channel: any, or only those where something bright goes.
Changes = Literal["absolute", "bright"]

#: Voxels and runs are indexed with 32 bits.
MAX_VOXELS = 2**31
#: A region's history is one bit per scale, in a 32-bit word.
MAX_SCALES = 32


class Plan(NamedTuple):
    """One pass of the sieve. Colours are 1 for bright and 0 for dark."""

    scales: NDArray[np.uint32]  # ascending
    largest: int  # a region of more voxels never flips
    first_colour: int  # flips first among equal sizes
    alternates: bool  # whether the other colour flips too
    lowest: int  # lower levels count as this one
    dark_too: bool  # whether channels also hold the dark regions that were filled


def make_plan(
    scale_voxels: Sequence[int],
    kind: Kind,
    n_voxels: int,
    changes: Changes = "absolute",
    lowest: int = 0,
) -> Plan:
    """Plan a pass over `n_voxels` voxels that is kept at the ascending `scale_voxels`."""
    alternates = kind in ("M", "N")
    # When both colours flip, a region that fills over half the volume outlasts all its neighbours.
    largest = min(scale_voxels[-1], n_voxels // 2 if alternates else n_voxels)
    scales = np.array([min(scale, n_voxels) for scale in scale_voxels], np.uint32)
    return Plan(
        scales, largest, int(kind in ("M", "open")), alternates, lowest, changes == "absolute"
    )


def distinct_levels(
    present: NDArray[np.bool_], plan: Plan
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the thresholds that cut a volume differently, and how many levels each stands for.

    `present` says which of the 256 values occur. Every threshold leaves both colours in the volume.
    """
    values = np.flatnonzero(present).astype(np.uint8)
    cutting = values[1:] > plan.lowest
    return values[1:][cutting], np.diff(values)[cutting]
