"""Sample parts on a grid with analytic partial volume.

A voxel weighs its surroundings with a triangular filter one voxel wide at half height. A shell
is its outer solid less its inner solid, so a foil keeps its mass however thin it is.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from .materials import WATER
from .parts import BOX, CYLINDER, ELLIPSOID, bounds

jit = njit(cache=True, fastmath=True, error_model="numpy")
inline = njit(fastmath=True, error_model="numpy", inline="always")


class Patch(NamedTuple):
    where: tuple[slice, ...]
    compton: np.ndarray
    photoelectric: np.ndarray
    envelope: np.ndarray  # share of each voxel inside the thing, enclosed air included

    def mask(self) -> np.ndarray:
        """The voxels mostly inside the thing, or made bright by a thin metal part of it."""
        inside = self.envelope >= min(0.4, 0.6 * self.envelope.max())
        return inside | (self.compton + self.photoelectric > 2 * sum(WATER))


def voxelize(parts: np.ndarray, spacing_mm, shape) -> Patch:
    """Sample the parts on a grid whose first voxel has its corner at the origin."""
    spacing = np.array(spacing_mm, float)
    low, high = bounds(parts)
    start = np.clip(np.floor(low / spacing) - 1, 0, shape).astype(int)
    stop = np.clip(np.ceil(high / spacing) + 1, 0, shape).astype(int)
    fields = np.zeros((4, *(stop - start)), np.float32)
    _paint(parts, (start + 0.5) * spacing, spacing, fields)
    return Patch(tuple(map(slice, start, stop)), *fields[:3])


@inline
def _edge(depth):
    depth = min(1.0, max(-1.0, depth))
    return 0.5 + depth - 0.5 * depth * abs(depth)


@inline
def _slab(offset, half, width):
    return _edge((half - offset) / width) - _edge((-half - offset) / width) if half > 0 else 0.0


@inline
def _disc(distance, radius, width):
    """A slab's profile, scaled so that its integral over the plane is the disc's area."""
    if radius <= 0:
        return 0.0
    spread = (width**2 - max(width - radius, 0.0) ** 4 / width**2) / 6
    return _slab(distance, radius, width) * radius**2 / (radius**2 + spread)


@inline
def _coverage(part, point, widths, inset):
    """The share of a voxel inside the part, shrunk by `inset` on every side that has a wall."""
    (u, v, w), (wu, wv, ww) = point, widths
    a, b, c = part.half[0] - inset, part.half[1] - inset, part.half[2] - inset
    if part.shape == ELLIPSOID:
        u, v, w = abs(u) + 1e-3, abs(v) + 1e-3, abs(w) + 1e-3
        level = math.sqrt((u / a) ** 2 + (v / b) ** 2 + (w / c) ** 2)
        width = math.sqrt((u * wu / a**2) ** 2 + (v * wv / b**2) ** 2 + (w * ww / c**2) ** 2)
        width /= level
        return _slab(level, 1.0, width) / (1 + width**2 / 2)
    du = max(abs(u) - part.half[0] + part.radius, 0.0) if part.shape != CYLINDER else u
    dv = max(abs(v) - part.half[1] + part.radius, 0.0) if part.shape != CYLINDER else v
    distance = math.sqrt(du**2 + dv**2)
    width = math.sqrt((du * wu) ** 2 + (dv * wv) ** 2) / distance if distance > 1e-6 else wu
    if part.shape != BOX and part.shape != CYLINDER:
        return _disc(math.sqrt((distance - part.radius + c) ** 2 + w**2), c, (width + ww) / 2)
    extra = part.open_ends * inset / 2
    height = _slab(w - (extra if part.open_ends == 1 else 0.0), c + extra, ww)
    if part.shape == CYLINDER:
        rise = min(1.0, max(0.0, 0.5 + w / (2 * part.half[2])))
        return height * _disc(distance, part.half[0] * (1 + (part.taper - 1) * rise) - inset, width)
    section = _slab(u, a, wu) * _slab(v, b, wv)
    if du > 0 and dv > 0 and part.radius > inset:
        section = min(section, _edge((part.radius - inset - distance) / width))
    return height * section


@inline
def _wave(turns):
    phase = 2 * (turns - math.floor(turns)) - 1
    return 4 * phase * (1 - abs(phase))


@inline
def _texture(part, point):
    u, v, w = point
    depth = math.sqrt(u**2 + v**2) if part.shape == CYLINDER else w
    seed = 7.3 * part.folds
    warp = 5 * _wave(u / 131 + seed) + 4 * _wave((v + w) / 83 + 0.3 * _wave(u / 57 - seed))
    return 1 + 0.6 * _wave((depth + warp) / part.folds)


@inline
def _deposit(part, point, widths, fields, z, y, x):
    """Add the part to one voxel. It takes the empty share first, then displaces what is there."""
    outer = _coverage(part, point, widths, 0.0)
    if outer <= 0:
        return
    share = max(outer - _coverage(part, point, widths, part.wall), 0.0) if part.wall else outer
    filled = fields[3, z, y, x]
    if part.material[0] == 0:
        kept, share = 1 - share, 0.0
    else:
        kept = (1 - share) / filled if filled + share > 1 and filled > 0 else 1.0
    amount = share * _texture(part, point) if part.folds else share
    for basis in range(2):
        fields[basis, z, y, x] = fields[basis, z, y, x] * kept + amount * part.material[basis]
    fields[3, z, y, x] = filled = filled * kept + share
    fields[2, z, y, x] = max(fields[2, z, y, x], filled, 0.0 if part.open_ends else outer)


@jit
def _paint(parts, origin, spacing, fields):
    """Fill `fields`: two attenuations, the envelope and the share of each voxel that is filled."""
    shape = np.array(fields.shape[1:])
    for part in parts:
        steps = part.axes * spacing
        norms = np.sqrt((steps**2).sum(1))
        widths, reach = (norms[0], norms[1], norms[2]), part.half + norms
        corner = (part.axes * (origin - part.centre)).sum(1)
        middle = (part.centre - origin) / spacing
        extent = (np.abs(part.axes.T) * reach).sum(1) / spacing
        low, high = np.maximum(middle - extent, 0), np.minimum(middle + extent + 1, shape)
        for z in range(int(low[0]), int(high[0])):
            for y in range(int(low[1]), int(high[1])):
                first, last = low[2], high[2]
                for i in range(3):  # clip the row to the part's own bounding box
                    offset = corner[i] + z * steps[i, 0] + y * steps[i, 1]
                    step = steps[i, 2] if abs(steps[i, 2]) > 1e-6 else 1e-6
                    first = max(first, -offset / step - reach[i] / abs(step))
                    last = min(last, -offset / step + reach[i] / abs(step) + 1)
                for x in range(int(first), int(last)):
                    u = corner[0] + z * steps[0, 0] + y * steps[0, 1] + x * steps[0, 2]
                    v = corner[1] + z * steps[1, 0] + y * steps[1, 1] + x * steps[1, 2]
                    w = corner[2] + z * steps[2, 0] + y * steps[2, 1] + x * steps[2, 2]
                    _deposit(part, (u, v, w), widths, fields, z, y, x)
