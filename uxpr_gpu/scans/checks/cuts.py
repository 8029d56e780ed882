"""Tell whether a scan ends in the middle of its bag.

A face of the scan is compared with the planes about 5, 10 and 15 mm inside it:

- A belt or a table also shows at the opposite face, or runs right across this one. It is left out.
- A wall is thin, so it differs from what lies behind it. A face that is mostly wall is closed.
- Where a bag is cut, its outline goes on inwards, and surrounds something lighter than itself.
- Where a thing or a tight filling is cut, it goes on inwards at the same density and size.
- A wall with nothing behind it is where a bag begins, so all the rest of it is missing.

Densities are counted from air, and averaged over cells of about 4 mm.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uxpr_gpu.scans.checks.sampling import MATTER_HU, Sampling
from uxpr_gpu.scans.units import AIR_HU

Densities = NDArray[np.float32]

_CELL_MM, _DEPTH_MM = 4, 5
_FAINTEST, _NOISIEST = 35, 30  # the density of thin clothing, and the most that is taken for noise
_SOLID = 400  # denser than clothing, and than most streaks
_OPEN_CM2, _STEADY_CM2 = 25, 8
_THICKEST_TABLE_MM = 100
_BEGUN_CM2, _BEGUN_MM = 4, 60


class Face(NamedTuple):
    """The last plane before a scan ends, or is interrupted."""

    axis: int
    plane: int  # its index in `Sampling.hu`
    inwards: int  # 1 or -1


def is_cut(grid: Sampling, face: Face) -> bool:
    """Return whether the bag or its contents go on beyond this face."""
    return _is_open(grid, face) or (face.axis == 0 and _has_only_begun(grid, face))


def _has_only_begun(grid: Sampling, face: Face) -> bool:
    """Return whether something lies in this slice, and next to nothing but belt in the others."""
    steps, point_mm = grid.steps, grid.steps * grid.spacing_mm
    slices = grid.hu[
        :, grid.anchor[1] % steps[1] :: steps[1], grid.anchor[2] % steps[2] :: steps[2]
    ]
    belt = _dilated((slices[-1 if face.inwards > 0 else 0] - np.float32(AIR_HU)).clip(0))
    least_hu, fewest = 1.5 * belt + MATTER_HU, _BEGUN_CM2 * 100 / point_mm[1:].prod()
    if np.count_nonzero(slices[face.plane] > least_hu) < fewest:
        return False
    held = (plane for plane in grid.view if np.count_nonzero(plane > least_hu) >= fewest)
    return next(islice(held, round(_BEGUN_MM / point_mm[0]), None), None) is None


def _is_open(grid: Sampling, face: Face) -> bool:
    """Return whether a face shows the inside of a bag or of a thing."""
    planes = np.moveaxis(grid.hu, face.axis, 0)
    spacing_mm, anchor = np.delete(grid.spacing_mm, face.axis), np.delete(grid.anchor, face.axis)
    steps = np.rint(_CELL_MM / spacing_mm).astype(np.int64).clip(1)
    cell_cm2 = float((steps * spacing_mm).prod() / 100)

    outer_hu = _cell_means(planes[face.plane], anchor % steps, steps)
    air_hu = min(max(_quantile(outer_hu, 0.5), AIR_HU), -1000)
    outer, faintest = (outer_hu - air_hu).clip(0), _FAINTEST + 3 * _noise(outer_hu)
    if np.count_nonzero(outer > faintest) * cell_cm2 < _STEADY_CM2:
        return False

    def at(plane: int) -> Densities:
        values = planes[min(max(plane, 0), len(planes) - 1)]
        return (_cell_means(values, anchor % steps, steps) - air_hu).clip(0)

    depth = _DEPTH_MM / grid.spacing_mm[face.axis]
    depths = [face.inwards * max(k, round(k * depth)) for k in (1, 2, 3)]
    opposite = len(planes) - 1 if face.inwards > 0 else 0
    beyond = np.maximum(at(opposite), at(opposite - face.inwards))  # Resampling dims the last.
    side = max(2, round(_THICKEST_TABLE_MM / (10 * cell_cm2**0.5)))
    beyond -= _opened(beyond, side)  # What is broader is the bag's other wall.
    beyond = np.minimum(beyond, _dilated(at(opposite - depths[-1])))  # A tray's end is not there.
    table = np.minimum(_dilated(beyond), _dilated(at(grid.anchor[face.axis])))
    if np.count_nonzero(outer > 1.5 * table + faintest) * cell_cm2 < _STEADY_CM2:
        return False

    inside = [at(face.plane + each) for each in depths]
    areas = _measure(outer, inside, np.minimum(table, outer), faintest, cell_cm2)
    if areas.wall > 0.8 * areas.section:
        return False
    # A bag that is cropped at a corner or a curved wall widens inwards.
    goes_on = areas.widening < areas.own / 2 and areas.wall < 0.4 * areas.section
    if face.axis == 0:
        is_filled = areas.filled >= _OPEN_CM2 or areas.hollow + areas.steady >= _STEADY_CM2
        is_open = areas.hollow + areas.solid >= max(_OPEN_CM2, areas.widening / 4)
        return is_open or (goes_on and is_filled)
    # At the sides there are streaks in the air, and the open top of a tray is hollow too.
    is_open = areas.hollow >= 3 * _OPEN_CM2 and areas.filled >= _STEADY_CM2
    return is_open or (goes_on and areas.solid >= max(_STEADY_CM2, areas.own / 10))


class _Areas(NamedTuple):
    """Parts of a face, in cm²."""

    section: float  # all matter, and what it surrounds
    own: float  # matter, other than the belt or table
    wall: float  # a sheet that differs from what lies behind it
    hollow: float  # lighter than an outline round it, which goes on inwards
    filled: float  # matter that goes on inwards, and is broader than an outline
    steady: float  # the same, at an unchanged density
    solid: float  # the same, and denser than clothing
    widening: float  # where matter begins only further in


def _measure(
    outer: Densities,
    inside: list[Densities],
    table: Densities,
    faintest: float,
    cell_cm2: float,
) -> _Areas:
    """Measure a face from it, three planes inside it, and what runs through the whole scan."""
    near, far, deep = inside
    across = np.maximum(outer.min(axis=0), outer.min(axis=1, keepdims=True))
    least = 1.5 * np.maximum(table, across) + faintest
    own = outer > least
    lasting = np.minimum(outer, np.minimum(_dilated(near), _dilated(far)))
    # The belt may stand in for the bag's outline on one side.
    up, down, left, right = _densest_around(lasting * (outer > 1.5 * table + faintest))
    three_sides = np.maximum(
        np.minimum(np.minimum(up, down), np.maximum(left, right)),
        np.minimum(np.maximum(up, down), np.minimum(left, right)),
    )
    outline = np.minimum(three_sides, _densest_around(lasting).min(axis=0))
    is_ridge = np.maximum(outer, near) > 1.5 * far + faintest
    wall = _opened((outer > faintest) & (is_ridge | (near > 1.5 * outer + faintest)), 3)
    changes = np.maximum(abs(near - outer) - 0.2 * outer, abs(far - outer) - 0.3 * outer)
    is_deep = own & (np.minimum(far, deep) > 0.5 * outer)  # A blurred wall is not.
    steady = _opened(is_deep & (changes < faintest / 4), 3)
    is_broad = _opened(outer, 5) >= 0.3 * outer
    masks = (
        (outline > faintest) | (outer > faintest),
        own,
        wall,
        _opened((outline > faintest) & (outer < 0.6 * outline - faintest / 2), 2),
        _opened(is_deep & (lasting > 0.6 * outer) & ~wall, 3) & is_broad,
        steady,
        steady & (outer > _SOLID),
        (far > least) & (far > 2 * _dilated(outer) + faintest / 2),
    )
    return _Areas(*(np.count_nonzero(mask) * cell_cm2 for mask in masks))


@njit(cache=True, nogil=True)
def _cell_means(plane: NDArray[np.int16], first: np.ndarray, steps: np.ndarray) -> Densities:
    """Average a plane round each point of a grid. A cell's sides are odd, so it has no bias."""
    (height, width), down, across = plane.shape, steps[0] // 2, steps[1] // 2
    rows, columns = range(first[0], height, steps[0]), range(first[1], width, steps[1])
    means = np.empty((len(rows), len(columns)), np.float32)
    sums = np.empty(width, np.int32)
    for i, v in enumerate(rows):
        band = plane[max(v - down, 0) : v + down + 1]
        sums[:] = 0
        for row in range(len(band)):
            for u in range(width):
                sums[u] += band[row, u]
        for j, u in enumerate(columns):
            start, stop, total = max(u - across, 0), min(u + across + 1, width), 0
            for at in range(start, stop):
                total += sums[np.uint64(at)]
            means[i, j] = total / (len(band) * (stop - start))
    return means


def _noise(hu: Densities) -> float:
    """Estimate the standard deviation of the cells, from the smaller steps between them."""
    steps = abs(np.diff(hu, axis=0))[np.maximum(hu[1:], hu[:-1]) > AIR_HU]
    return min(_quantile(steps, 0.25) / 0.45, _NOISIEST) if len(steps) else 0


def _quantile(values: Densities, share: float) -> float:
    """Return a quantile without interpolation, in a fraction of `np.quantile`'s time."""
    return float(np.sort(values, axis=None)[int(share * values.size)])


def _densest_around(plane: Densities) -> Densities:
    """Return the highest value above, below, left and right of each cell, as four planes."""
    return np.array(
        [
            np.flip(np.maximum.accumulate(np.flip(plane, flipped), axis), flipped)
            for axis in (0, 1)
            for flipped in ((), axis)
        ]
    )


def _dilated(plane: Densities) -> Densities:
    return _filtered(plane, np.maximum, 3, 1)


def _opened(plane: np.ndarray, side: int) -> np.ndarray:
    """Remove what is narrower than `side` cells."""
    return _filtered(_filtered(plane, np.minimum, side, 0), np.maximum, side, side - 1)


def _filtered(plane: np.ndarray, combine: np.ufunc, side: int, before: int) -> np.ndarray:
    """Take the extreme of a square that starts `before` cells before each cell, with 0 outside.

    On planes this small it is several times as fast as `scipy.ndimage`.
    """
    padded = np.zeros(np.add(plane.shape, side - 1), plane.dtype)
    padded[before : before + plane.shape[0], before : before + plane.shape[1]] = plane
    covered = 1
    while step := min(covered, side - covered):
        padded = combine(padded[step:], padded[:-step])
        padded = combine(padded[:, step:], padded[:, :-step])
        covered += step
    return padded
