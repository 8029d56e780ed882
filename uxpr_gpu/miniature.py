"""A bag at about 2 mm and 64 levels, without the air around it: what the network looks at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import LONGEST_STEP, Backend, Volume

_VOXEL_MM = 2


@dataclass(frozen=True, eq=False)
class Miniature:
    levels: NDArray[np.uint8]  # with a layer of air on every side
    origin_mm: NDArray[np.float64]  # where its first voxel lies, as in `Layout`
    spacing_mm: NDArray[np.float64]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Miniature) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )


def make_miniature(
    backend: Backend, levels: Volume, spacing_mm: tuple[float, ...], lowest_level: int
) -> Miniature:
    steps = np.rint(_VOXEL_MM / np.array(spacing_mm)).clip(1, LONGEST_STEP).astype(int)
    small = backend.shrink(levels, tuple(steps.tolist()), lowest_level)
    rows = small.max(axis=2)
    profiles = rows.max(axis=1), rows.max(axis=0), small.max(axis=(0, 1))
    first = np.array([np.argmax(profile > 0) for profile in profiles])
    ends = [len(profile) - np.argmax(profile[::-1] > 0) for profile in profiles]
    cropped = small[tuple(map(slice, first, ends))]
    return Miniature(np.pad(cropped, 1), (first - 1) * steps * spacing_mm, steps * spacing_mm)
