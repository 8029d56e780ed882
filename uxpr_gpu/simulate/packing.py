"""Place objects in a suitcase, on a grid of voxels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from uxpr_gpu.simulate.objects import AIR, Part, Thing

FIELD_MM = 512.0
_TRIES = 25


class Packed(NamedTuple):
    """A bag before it is scanned. `labels` holds i + 1 in the voxels of `things[i]`."""

    density: NDArray[np.float32]
    labels: NDArray[np.uint8]
    things: list[Thing]


def pack(things: list[Thing], side_voxels: int, rng: np.random.Generator) -> Packed:
    """Put the things in a case full of clothing. They may touch; those that find no room stay out."""
    voxel_mm = FIELD_MM / side_voxels
    density = np.zeros((side_voxels,) * 3, np.float32)
    labels = np.zeros(density.shape, np.uint8)
    inside = _add_case(density, voxel_mm, rng)
    taken = np.zeros(density[inside].shape, bool)
    placed: list[Thing] = []
    for thing in things:
        solid, outline = _render(thing, _pose(rng), voxel_mm)
        box = _find_room(taken, outline, rng)
        if box is None:
            continue
        placed.append(thing)
        taken[box] |= outline
        density[inside][box][outline] = solid[outline]
        labels[inside][box][outline & (solid > AIR)] = len(placed)
    return Packed(density, labels, placed)


def _add_case(
    density: NDArray[np.float32], voxel_mm: float, rng: np.random.Generator
) -> tuple[slice, ...]:
    """Draw a case of clothing on a belt, and return the box of its inside."""
    size_mm = rng.uniform((420, 220, 340), (490, 300, 440))
    low = np.round((FIELD_MM - size_mm) / 2 / voxel_mm).astype(int)
    wall = max(1, round(3 / voxel_mm))
    side = density.shape[0]
    density[:, side - low[1] : side - low[1] + 2 * wall, :] = 1200
    # A wall thinner than a voxel reads lower, by the share of the voxel that it fills.
    shell = rng.uniform(700, 1300) * min(1, 3 / voxel_mm)
    density[tuple(slice(a, side - a) for a in low)] = shell
    inside = tuple(slice(a + wall, side - a - wall) for a in low)
    folds = rng.normal(90, 45, (14, 24, 12)).astype(np.float32)
    zoom = np.divide(density[inside].shape, folds.shape)
    density[inside] = np.maximum(ndimage.zoom(folds, zoom, order=1), AIR)
    return inside


def _pose(rng: np.random.Generator) -> NDArray[np.float64]:
    """Turn freely about the vertical (y) and tip a little, as things lie in a packed case."""
    angles = [rng.uniform(0, 360), rng.normal(0, 12), rng.normal(0, 12)]
    return Rotation.from_euler("yxz", angles, degrees=True).as_matrix()


def _render(
    thing: Thing, pose: NDArray[np.float64], voxel_mm: float
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return the thing's density and its outline, in a box just large enough."""
    reach = np.ceil(np.abs(pose) @ thing.parts[0].size_mm / 2 / voxel_mm).astype(int)
    z, y, x = np.ix_(*(np.arange(-r, r + 1, dtype=np.float32) * voxel_mm for r in reach))
    own_mm = [a * z + b * y + c * x for a, b, c in pose.T.astype(np.float32)]
    solid = np.zeros(own_mm[0].shape, np.float32)
    outline = np.zeros(solid.shape, bool)
    for part in thing.parts:
        share = np.clip(0.5 - _distance_mm(part, own_mm) / voxel_mm, 0, 1)
        solid += share * (part.density - solid)
        outline |= share > 0.25
    return solid, outline


def _distance_mm(part: Part, own_mm: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    """Roughly how far outside the part each point lies; negative inside."""
    z, y, x = (np.abs(axis - float(at)) for axis, at in zip(own_mm, part.centre_mm, strict=True))
    half_z, half_y, half_x = (float(size) / 2 for size in part.size_mm)
    if part.form == "box":
        return np.maximum(np.maximum(z - half_z, y - half_y), x - half_x)
    if part.form == "cylinder":
        return np.maximum(z - half_z, np.hypot(y, x) - half_x)
    radius = np.sqrt((z / half_z) ** 2 + (y / half_y) ** 2 + (x / half_x) ** 2)
    return (radius - 1) * min(half_z, half_y, half_x)


def _find_room(
    taken: NDArray[np.bool_], outline: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[slice, ...] | None:
    slack = np.subtract(taken.shape, outline.shape)
    if slack.min() < 0:
        return None
    for _ in range(_TRIES):
        corner = rng.integers(0, slack + 1)
        box = tuple(slice(a, a + n) for a, n in zip(corner, outline.shape, strict=True))
        if not (taken[box] & outline).any():
            return box
    return None
