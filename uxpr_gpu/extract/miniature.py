"""A bag at about 2 mm and 64 levels, without the air around it: what the network looks at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import LONGEST_STEP, Backend, Volume

_VOXEL_MM = 2


@dataclass(frozen=True, eq=False)
class Miniature:
    levels: NDArray[np.uint8]  # with a layer of air on every side
    origin_mm: NDArray[np.float64]  # where its first voxel lies, as in `SegmentTree`
    spacing_mm: NDArray[np.float64]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Miniature) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )


def shrink_and_crop(
    backend: Backend, levels: Volume, spacing_mm: tuple[float, ...], lowest_level: int
) -> tuple[Volume, NDArray[np.int64]]:
    """Return the miniature's voxels, still with the backend, and where the first of them lies."""
    small, occupied = backend.shrink(levels, tuple(_steps(spacing_mm).tolist()), lowest_level)
    profiles = backend.download(*occupied)
    first = np.array([profile.argmax() for profile in profiles])
    ends = [len(profile) - int(profile[::-1].argmax()) for profile in profiles]
    return small[tuple(map(slice, first.tolist(), ends))], first


def make_miniature(
    cropped: NDArray[np.uint8], first: NDArray[np.int64], spacing_mm: tuple[float, ...]
) -> Miniature:
    steps, voxel_mm = _steps(spacing_mm), np.array(spacing_mm)
    return Miniature(np.pad(cropped, 1), (first - 1) * steps * voxel_mm, steps * voxel_mm)


def _steps(spacing_mm: tuple[float, ...]) -> NDArray[np.int64]:
    return np.rint(_VOXEL_MM / np.array(spacing_mm)).clip(1, LONGEST_STEP).astype(int)
