"""The other ways in which people and their tools write a box."""

from collections.abc import Iterator
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from uxpr_gpu.labels.boxes import Box, Grid
from uxpr_gpu.scans.geometry import spacing_of

_RAS = (-1, -1, 1)
_RAREST = 2.5
_RARITY_OF_ORDER: dict[tuple[int, ...], float] = {(0, 1, 2): 0, (2, 1, 0): 0, (0, 2, 1): 1}


class Convention(NamedTuple):
    description: str  # follows "would fit the scan if"
    rarity: float  # the evidence that it needs beyond the commonest, as natural log odds


def other_readings(box: Box, grid: Grid, section_start: float = 0) -> dict[Convention, Box]:
    """Return where a box would lie, in the scan's voxels, under each other convention."""
    readings = _of_voxels(box, grid) if box.space == "voxels" else _of_millimetres(box, grid)
    found = {Convention(how, rarity): other.in_voxels(grid) for how, rarity, other in readings}
    if section_start:
        how = "z counted the frames of the section that it refers to"
        found[Convention(how, -1)] = box.scaled(1, (section_start, 0, 0))
    return found


def _of_voxels(box: Box, grid: Grid) -> Iterator[tuple[str, float, Box]]:
    for axes in permutations(range(3)):
        order = [f"the axes were in the order ({', '.join('zyx'[a] for a in np.argsort(axes))})"]
        order *= axes != (0, 1, 2)
        turned, rarity = _reordered(box, axes), _RARITY_OF_ORDER.get(axes, 2)
        if order:
            yield order[0], rarity, turned
        for how, more, mirrored in _mirrored(turned, grid):
            if (combined := rarity + more + 1.5 * len(order)) <= _RAREST:
                yield " and ".join([*order, how]), combined, mirrored
    shape, in_mm = np.array(grid.shape), _reordered(box, (2, 1, 0))._replace(space="mm")
    yield "the numbers were percent of the scan's sides", 0, box.scaled(shape / 100)
    from_corner = box.scaled(1 / np.array(spacing_of(grid.affine)))
    yield "the numbers were mm from the scan's corner", 0.5, from_corner
    yield "the numbers were the scanner's (LPS) mm", 1, in_mm
    yield "the numbers were RAS mm", 1.5, in_mm.scaled(_RAS)
    yield "they counted the voxels of a copy at half the resolution", 2, box.scaled(2)
    yield "they counted the voxels of a copy at twice the resolution", 2, box.scaled(0.5)
    low, high = box.ends
    if (high > 0).all():
        yield "each stop were a size", 1, Box.between(low, low + high)
        centred = Box.between(low - high / 2, low + high / 2)
        yield "each start were the centre and each stop a size", 2, centred


def _of_millimetres(box: Box, grid: Grid) -> Iterator[tuple[str, float, Box]]:
    swap = "RAS and LPS were exchanged" if box.space == "itk" else "the mm were RAS, not LPS"
    yield f"{swap}, so that x and y change sign", -0.5, box.scaled(_RAS)
    for name, signs in zip("xyz", 1 - 2 * np.eye(3), strict=True):
        yield f"{name} had the other sign", 1, box.scaled(signs)
    for how, rarity, mirrored in _mirrored(box.in_voxels(grid), grid):
        yield how, rarity + 0.5, mirrored
    yield "x and z were exchanged", 1, _reordered(box, (2, 1, 0))
    yield "x and y were exchanged", 1.5, _reordered(box, (1, 0, 2))
    yield "the numbers were cm", 1, box.scaled(10)
    yield "the numbers were metres", 1, box.scaled(1000)
    numbers = _reordered(box, (2, 1, 0))._replace(space="voxels")
    per_mm = 1 / np.array(spacing_of(grid.affine))
    yield "the mm were counted from the scan's corner", 0.5, numbers.scaled(per_mm, 0.5)
    if box.space == "mm":
        yield "the numbers were voxels", 0, numbers
    else:  # ITK gives 1 mm to each side of a voxel that it finds no size for.
        yield "the scan's voxels were 1 mm, as ITK may read it", -0.5, numbers.scaled(1, 0.5)
        in_plane = numbers.scaled((1, *per_mm[1:]), 0.5)
        yield "the scan's slices were 1 mm apart, as ITK may read it", 0, in_plane


def _mirrored(box: Box, grid: Grid) -> Iterator[tuple[str, float, Box]]:
    for flips in map(np.array, product((0, 1), repeat=3)):
        if names := [axis for axis, flip in zip("zyx", flips, strict=True) if flip]:
            how = f"{' and '.join(names)} were mirrored (counted from the far side)"
            yield how, 0.5 * (len(names) - 1), box.scaled(1 - 2 * flips, flips * grid.shape)


def _reordered(box: Box, axes: tuple[int, ...]) -> Box:
    return Box.of(np.take(box.centre, axes), np.take(box.half_edges, axes, axis=0), box.space)
