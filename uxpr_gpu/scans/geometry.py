"""Where voxels lie: affines, and the stacking of slices by their positions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uxpr_gpu.errors import ScanError

Affine = NDArray[np.float64]

_SAME_POSITION_MM = 0.005
#: A lost slice doubles a step. Belts and rounding vary it by much less.
_GAP_RATIO = 1.6
#: Slices within this part of a step of an even grid are taken to lie on it.
_EVEN_TOLERANCE = 0.05


def affine_from(steps_xyz: ArrayLike, origin: ArrayLike = (0, 0, 0)) -> Affine:
    """Build an affine from three rows: the steps, in LPS mm, along a file's x, y and z."""
    affine = np.eye(4)
    affine[:3, :3] = np.asarray(steps_xyz)[::-1].T
    affine[:3, 3] = origin
    return affine


def upright_affine(spacing_mm: Sequence[float]) -> Affine:
    return affine_from(np.diag(spacing_mm[::-1]))


def regridded(affine: Affine, shape: Sequence[int], new_shape: Sequence[int]) -> Affine:
    """The affine of another grid that spans the same space."""
    step = np.divide(shape, new_shape)
    return affine @ np.vstack((np.column_stack((np.diag(step), (step - 1) / 2)), [0, 0, 0, 1]))


def is_default_grid(affine: Affine) -> bool:
    """Whether it is what writers leave when they were told nothing: 1 mm, from the origin."""
    return np.array_equal(abs(affine), upright_affine((1, 1, 1)))


def voxel_mm3(affine: Affine) -> float:
    return abs(float(np.linalg.det(affine[:3, :3])))


def spacing_of(affine: Affine) -> tuple[float, float, float]:
    z, y, x = affine[:3, :3].T
    normal = np.cross(y, x)
    area = np.linalg.norm(normal)
    between_planes = abs(z @ (normal / area)) if area else 0.0
    return float(between_planes), float(np.linalg.norm(y)), float(np.linalg.norm(x))


class Stack(NamedTuple):
    """How a file's slices make a volume."""

    places: NDArray[np.intp]  # the z of each slice as stored; repeated slices share one
    #: If the steps are uneven: for each slice of the even grid, its fractional z among `places`.
    even_grid: NDArray[np.float64] | None
    origin: NDArray[np.float64]
    step: NDArray[np.float64]  # from one slice of the even grid to the next


def stack_slices(
    positions: NDArray[np.float64],
    normal: NDArray[np.float64],
    thickness_mm: NDArray[np.float64],
    pixel_mm: float,
) -> Stack:
    """Order two or more slices along `normal`, and refuse gaps and slices that are out of line."""
    heights = positions @ normal
    order = np.argsort(heights, kind="stable")
    is_new = np.diff(heights[order], prepend=-np.inf) > _SAME_POSITION_MM
    places = np.empty(len(order), np.intp)
    places[order] = np.cumsum(is_new) - 1
    distinct = order[is_new]
    if len(distinct) == 1:
        raise ScanError("all its slices lie at one position. Export the series again.")

    first, last = distinct[[0, -1]]
    extent = heights[last] - heights[first]
    span = positions[last] - positions[first]
    on_line = positions[first] + np.outer((heights - heights[first]) / extent, span)
    if np.abs(positions - on_line).max() > pixel_mm / 2:
        raise ScanError("its slices are shifted against each other. Export the series again.")

    heights = heights[distinct]
    steps = np.diff(heights)
    # The lower quartile is still the true step when most of the slices are lost.
    usual = float(np.quantile(steps, 0.25, method="lower"))
    _refuse_gaps(heights, usual, thickness_mm[distinct])
    off_grid = np.abs(heights - np.linspace(heights[0], heights[-1], len(heights))).max()
    if off_grid <= _EVEN_TOLERANCE * usual:
        return Stack(places, None, positions[first], span / len(steps))
    # Jitter keeps its number of slices. Where thick and thin ones mix, the thin ones set the step.
    count = len(steps) if steps.max() <= _GAP_RATIO * usual else round(extent / usual)
    grid = np.linspace(heights[0], heights[-1], count + 1)
    even_grid = np.interp(grid, heights, np.arange(len(heights)))
    return Stack(places, even_grid, positions[first], span / count)


def _refuse_gaps(heights: NDArray, usual: float, thickness_mm: NDArray) -> None:
    steps = np.diff(heights)
    # A long step is no gap if the slices beside it are thicker than the rest and fill it.
    reach = (thickness_mm[:-1] + thickness_mm[1:]) / 2
    filled = (reach > 1.1 * thickness_mm.min()) & (
        steps <= 1.1 * np.maximum(thickness_mm[:-1], thickness_mm[1:])
    )
    gaps = np.flatnonzero((steps > _GAP_RATIO * usual) & ~filled)
    if len(gaps):
        low, high = heights[gaps[0] : gaps[0] + 2]
        raise ScanError(
            f"slices are missing: there is a gap of {high - low:.4g} mm between positions "
            f"{low:g} and {high:g} mm, where the usual step is {usual:.4g} mm. "
            "Copy the whole series again and rerun."
        )


def resample(volume: NDArray[np.int16], even_grid: NDArray[np.float64]) -> NDArray[np.int16]:
    """Interpolate linearly between slices."""
    even = np.empty((len(even_grid), *volume.shape[1:]), np.int16)
    for plane, z in zip(even, even_grid, strict=True):
        below = min(int(z), len(volume) - 2)
        weight = np.float32(z - below)
        plane[...] = np.rint(volume[below] * (1 - weight) + volume[below + 1] * weight)
    return even
