"""Mottled materials and crumpled cloth, both read off one smooth random field."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from uxpr_gpu.simulate.things.parts import Triple

_SIDE = 32
_SHEETS_PER_UNIT = 2.2


def random_field(rng: np.random.Generator) -> NDArray[np.float64]:
    """A smooth field of unit variance that repeats along each axis."""
    field = ndimage.gaussian_filter(rng.standard_normal((_SIDE,) * 3), 1.0, mode="wrap")
    return field / field.std()


@njit(cache=True, inline="always")
def _sample(field: np.ndarray, at: Triple) -> tuple[float, float, float, float]:
    """The field's value and gradient at a point with positive coordinates."""
    z, y, x = int(at[0]), int(at[1]), int(at[2])
    fz, fy, fx = at[0] - z, at[1] - y, at[2] - x
    value = dz = dy = dx = 0.0
    for k in range(2):
        wz = fz if k else 1 - fz
        for j in range(2):
            wy = fy if j else 1 - fy
            left = field[(z + k) & (_SIDE - 1), (y + j) & (_SIDE - 1), x & (_SIDE - 1)]
            step = field[(z + k) & (_SIDE - 1), (y + j) & (_SIDE - 1), (x + 1) & (_SIDE - 1)] - left
            here = left + fx * step
            value += wz * wy * here
            dz += (2 * k - 1) * wy * here
            dy += (2 * j - 1) * wz * here
            dx += wz * wy * step
    return value, dz, dy, dx


@njit(cache=True, inline="always")
def _cloth_below(phase: float, duty: float) -> float:
    whole = math.floor(phase)
    return whole * duty + min(phase - whole, duty)


@njit(cache=True, inline="always", error_model="numpy")
def texture(solid: np.void, field: np.ndarray, at: Triple, voxel_mm: float) -> float:
    """The factor on a solid's density at a point on its own axes, averaged over a voxel."""
    scale, start = 1 / solid["grain_mm"], solid["grain_at"]
    point = (start[0] + at[0] * scale, start[1] + at[1] * scale, start[2] + at[2] * scale)
    value, dz, dy, dx = _sample(field, point)
    if solid["sheet_mm"] == 0:
        blurring = math.sqrt(1 + (voxel_mm * scale / 3) ** 3)
        return max(1 + solid["mottle"] * value / blurring, 0.0)
    # The sheets of cloth follow the field's contours.
    layers, gain = solid["layers_per_mm"], _SHEETS_PER_UNIT * scale
    phase = _SHEETS_PER_UNIT * value + layers * at[1]
    per_mm = math.sqrt((gain * dz) ** 2 + (gain * dy + layers) ** 2 + (gain * dx) ** 2) + 1e-6
    duty, span = min(solid["sheet_mm"] * per_mm, 0.8), voxel_mm * per_mm
    cloth = (_cloth_below(phase + span / 2, duty) - _cloth_below(phase - span / 2, duty)) / span
    # Garments differ in weight, and leave pockets of air.
    wider = (point[1] * 0.4, point[2] * 0.4, point[0] * 0.4)
    return cloth * min(max(1 + solid["mottle"] * _sample(field, wider)[0], 0.0), 1.5)
