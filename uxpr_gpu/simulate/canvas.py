"""Draw solids on a grid of voxels.

Numba's cache watches only this file: touch it after changing `solids` or `textures`.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uxpr_gpu.simulate.settings import Grid
from uxpr_gpu.simulate.solids import Solids, ramp, reach_mm, share_filled
from uxpr_gpu.simulate.textures import texture
from uxpr_gpu.simulate.things.parts import Triple

_LIGHT = 1500.0  # Materials up to this density harden the beam much as water does.
_OWNED_SHARE = 0.4
_OWNED_DENSITY = 400.0  # A wire or a foil owns the voxels that it visibly brightens.


class Canvas(NamedTuple):
    """A bag before it is scanned."""

    density: NDArray[np.float32]
    heavy: NDArray[np.float32]  # the part of `density` that metal, glass and the like add
    labels: NDArray[np.uint8]
    spacing_mm: Triple

    @classmethod
    def blank(cls, grid: Grid) -> "Canvas":
        density, heavy = np.zeros((2, *grid.shape), np.float32)
        return cls(density, heavy, np.zeros(grid.shape, np.uint8), grid.spacing_mm)

    def draw(self, solids: Solids, field: np.ndarray, value: int = 0) -> None:
        """Add one thing and label it. A thing with no `value` gives way to those that have one."""
        spacing, shape = np.array(self.spacing_mm), np.array(self.labels.shape)
        reach = reach_mm(solids)
        centre = solids["centre"] / spacing + (shape - 1) / 2
        margin = reach / spacing + 1
        first = np.ceil(centre - margin).clip(0, shape).astype(np.int64)
        stop = (np.floor(centre + margin) + 1).clip(0, shape).astype(np.int64)
        surface_y = solids["centre"][:, 1] + reach[:, 1] * (1 - 2 * solids["fill"])
        surface_y[solids["fill"] >= 1] = -1e9
        voxel_mm = np.linalg.norm(solids["axes"] * spacing, axis=2)
        _draw(self, solids, _Layout(first, stop, surface_y, voxel_mm), field, value)


class _Layout(NamedTuple):
    """For each solid: its box of voxels, its level if it is a liquid, and a voxel on its axes."""

    first: NDArray[np.int64]
    stop: NDArray[np.int64]
    surface_y: NDArray[np.float64]
    voxel_mm: NDArray[np.float64]


# The sums kept for one row of voxels.
_DENSITY, _HEAVY, _FILLED, _INSIDE = range(4)


@njit(cache=True)
def _draw(canvas: Canvas, solids: Solids, layout: _Layout, field: np.ndarray, value: int) -> None:
    first, stop, (depth, height, width) = layout.first, layout.stop, canvas.labels.shape
    step_z, step_y, step_x = canvas.spacing_mm
    sums = np.zeros((4, width))
    for z in range(first[:, 0].min(), stop[:, 0].max()):
        # Later parts go first, as each takes only the room that is still free.
        present = np.flatnonzero((first[:, 0] <= z) & (z < stop[:, 0]))[::-1]
        for y in range(first[:, 1].min(), stop[:, 1].max()):
            start_mm = (
                (z - (depth - 1) / 2) * step_z,
                (y - (height - 1) / 2) * step_y,
                -(width - 1) / 2 * step_x,
            )
            low, high = width, 0
            for i in present:
                if first[i, 1] <= y < stop[i, 1]:
                    wet = ramp(start_mm[1] - layout.surface_y[i], step_y)
                    voxel = _triple(layout.voxel_mm[i])
                    a, b = _add_row(sums, solids[i], field, start_mm, step_x, voxel, wet)
                    if a < b:
                        low, high = min(low, a), max(high, b)
            _commit_row(canvas, sums, (z, y), low, high, value)


@njit(cache=True, inline="always")
def _triple(array: np.ndarray) -> Triple:
    return array[0], array[1], array[2]


@njit(cache=True, error_model="numpy", fastmath=True)
def _add_row(
    sums: np.ndarray,
    solid: np.void,
    field: np.ndarray,
    start_mm: Triple,
    step_mm: float,
    voxel: Triple,
    wet: float,
) -> tuple[int, int]:
    """Add one solid to the row that starts at `start_mm`. Return the span that it touched."""
    if wet == 0:
        return 0, 0
    axes, centre = solid["axes"], solid["centre"]
    z, y, x = start_mm[0] - centre[0], start_mm[1] - centre[1], start_mm[2] - centre[2]
    start = (
        axes[0, 0] * z + axes[0, 1] * y + axes[0, 2] * x,
        axes[1, 0] * z + axes[1, 1] * y + axes[1, 2] * x,
        axes[2, 0] * z + axes[2, 1] * y + axes[2, 2] * x,
    )
    step = (axes[0, 2] * step_mm, axes[1, 2] * step_mm, axes[2, 2] * step_mm)
    half, radius, wall = _triple(solid["half"]), _triple(solid["radius"]), _triple(solid["wall"])
    taper = (0.0, solid["taper"][0], solid["taper"][1])
    low, high = _crossing(start, step, half, taper, voxel, sums.shape[1])
    textured = solid["mottle"] > 0 or solid["sheet_mm"] > 0
    heavy = max(solid["density"] - _LIGHT, 0.0)
    for i in range(low, high):
        at = (start[0] + i * step[0], start[1] + i * step[1], start[2] + i * step[2])
        along = min(max(0.5 + at[0] / (2 * half[0]), 0.0), 1.0)
        outer, edge = _narrowed(half, taper, along), _narrowed(radius, taper, along)
        inside = share = share_filled(at, outer, edge, voxel)
        if share == 0:
            continue
        if max(wall) > 0:
            share -= share_filled(at, _less(outer, wall), _inner_edge(edge, wall), voxel)
        sums[_INSIDE, i] = max(sums[_INSIDE, i], wet * (share if min(wall) < 0 else inside))
        share = min(share * wet, 1 - sums[_FILLED, i])
        if share > 0:
            sums[_FILLED, i] += share
            if textured:
                share *= texture(solid, field, at, max(voxel))
            sums[_DENSITY, i] += share * solid["density"]
            sums[_HEAVY, i] += share * heavy
    return low, high


@njit(cache=True, inline="always", error_model="numpy")
def _crossing(
    start: Triple, step: Triple, half: Triple, taper: Triple, voxel: Triple, width: int
) -> tuple[int, int]:
    """The voxels of a row that come within reach of a box."""
    low, high = 0.0, float(width)
    for axis in range(3):
        reach = half[axis] * max(1 - taper[axis], 1.0) + voxel[axis]
        if abs(step[axis]) > 1e-9:
            a, b = (-reach - start[axis]) / step[axis], (reach - start[axis]) / step[axis]
            low, high = max(low, min(a, b)), min(high, max(a, b) + 1)
        elif abs(start[axis]) > reach:
            return 0, 0
    return int(low), int(high)


@njit(cache=True, inline="always")
def _narrowed(size: Triple, taper: Triple, along: float) -> Triple:
    return size[0], size[1] * (1 - taper[1] * along), size[2] * (1 - taper[2] * along)


@njit(cache=True, inline="always")
def _less(size: Triple, wall: Triple) -> Triple:
    return size[0] - wall[0], size[1] - wall[1], size[2] - wall[2]


@njit(cache=True, inline="always")
def _inner_edge(edge: Triple, wall: Triple) -> Triple:
    z, y, x = _less(edge, wall)
    return max(z, 0.0) * (wall[0] > 0), max(y, 0.0) * (wall[1] > 0), max(x, 0.0) * (wall[2] > 0)


@njit(cache=True)
def _commit_row(
    canvas: Canvas, sums: np.ndarray, row: tuple[int, int], low: int, high: int, value: int
) -> None:
    """Move a row's sums to the canvas."""
    density, heavy, labels = canvas.density[row], canvas.heavy[row], canvas.labels[row]
    for x in range(low, high):
        taken = labels[x] != 0
        if sums[_DENSITY, x] > 0 and (value or not taken):
            density[x] += sums[_DENSITY, x]
            if sums[_HEAVY, x] > 0:
                heavy[x] += sums[_HEAVY, x]
        owned = sums[_INSIDE, x] >= _OWNED_SHARE or sums[_DENSITY, x] >= _OWNED_DENSITY
        if value and owned and (not taken or sums[_INSIDE, x] > 0.5):
            labels[x] = value
        for kind in range(4):
            sums[kind, x] = 0
