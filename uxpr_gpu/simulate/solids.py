"""Parts as an array of records for the compiled loops, and the share of a voxel that one fills."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uxpr_gpu.simulate.things.materials import Material
from uxpr_gpu.simulate.things.parts import Matrix, Part, Triple

Solids = NDArray[np.void]

_SOLID = np.dtype(
    [(name, "f8", 3) for name in ("centre", "half", "radius", "wall", "grain_at")]
    + [("axes", "f8", (3, 3)), ("taper", "f8", 2)]
    + [(name, "f8") for name in ("fill", "density", *Material._fields[2:])]
)


def to_solids(parts: Sequence[Part], rng: np.random.Generator) -> Solids:
    """Settle each material's density, and where each part's texture starts."""
    density = {m: rng.uniform(m.low, m.high) for m in dict.fromkeys(p.material for p in parts)}
    solids = np.zeros(len(parts), _SOLID)
    solids["centre"] = [part.at for part in parts]
    solids["half"] = np.divide([part.size for part in parts], 2)
    solids["axes"] = [part.turn.T for part in parts]
    solids["density"] = [density[part.material] for part in parts]
    solids["grain_at"] = rng.uniform(1000, 2000, (len(parts), 3))
    for name in ("radius", "wall", "taper", "fill"):
        solids[name] = [getattr(part, name) for part in parts]
    for name in Material._fields[2:]:
        solids[name] = [getattr(part.material, name) for part in parts]
    return solids


def posed(solids: Solids, turn: Matrix, shift_mm: Matrix | Triple = (0, 0, 0)) -> Solids:
    """The solids turned about the origin and then shifted."""
    solids = solids.copy()
    solids["centre"] = solids["centre"] @ turn.T + shift_mm
    solids["axes"] = solids["axes"] @ turn.T
    return solids


def reach_mm(solids: Solids) -> Matrix:
    """How far each solid extends from its centre along (z, y, x)."""
    axes, radius = np.abs(solids["axes"]), solids["radius"]
    straight = solids["half"] - radius
    straight[:, 1:] += solids["half"][:, 1:] * np.maximum(-solids["taper"], 0)
    return (straight[..., None] * axes).sum(1) + np.linalg.norm(radius[..., None] * axes, axis=1)


def bounds_mm(solids: Solids) -> tuple[Matrix, Matrix]:
    reach = reach_mm(solids)
    return (solids["centre"] - reach).min(0), (solids["centre"] + reach).max(0)


@njit(cache=True, inline="always", error_model="numpy")
def ramp(depth: float, width: float) -> float:
    """The share of a voxel under a surface, when its centre lies `depth` below it."""
    return min(max(0.5 + depth / width, 0.0), 1.0)


@njit(cache=True, inline="always", error_model="numpy")
def _slab(offset: float, half: float, width: float) -> float:
    return ramp(half - offset, width) - ramp(-half - offset, width)


@njit(cache=True, error_model="numpy", fastmath=True)
def share_filled(at: Triple, half: Triple, radius: Triple, voxel: Triple) -> float:
    """The share of the voxel at `at` that a rounded box fills. All are on the box's own axes.

    Sheets, wires and beads smaller than a voxel keep their mass, so they read lower.
    """
    if min(half) <= 0:
        return 0.0
    z, y, x = abs(at[0]), abs(at[1]), abs(at[2])
    lengthwise = _slab(z, half[0], voxel[0])
    in_box = lengthwise * _slab(y, half[1], voxel[1]) * _slab(x, half[2], voxel[2])
    # How far the point has gone into each rounded edge, from 0 to 1 at the surface.
    ez = max(z - half[0] + radius[0], 0.0) / radius[0] if radius[0] > 0 else 0.0
    ey = max(y - half[1] + radius[1], 0.0) / radius[1] if radius[1] > 0 else 0.0
    ex = max(x - half[2] + radius[2], 0.0) / radius[2] if radius[2] > 0 else 0.0
    cylinder = radius[0] == 0 and radius[1] >= half[1] and radius[2] >= half[2]
    ellipsoid = radius[0] >= half[0] and radius[1] >= half[1] and radius[2] >= half[2]
    if not (cylinder or ellipsoid) and (in_box == 0 or (ez > 0) + (ey > 0) + (ex > 0) < 2):
        return in_box

    ey += 1e-6  # The centre has no normal.
    nz, ny, nx = ez / max(radius[0], 1e-9), ey / max(radius[1], 1e-9), ex / max(radius[2], 1e-9)
    if radius[1] == 0:
        ny = 0.0
    normal = nz * nz + ny * ny + nx * nx
    out = math.sqrt(ez * ez + ey * ey + ex * ex)
    surface = out / math.sqrt(normal)
    width2 = ((nz * voxel[0]) ** 2 + (ny * voxel[1]) ** 2 + (nx * voxel[2]) ** 2) / normal
    width = math.sqrt(width2)
    if not (cylinder or ellipsoid):
        return min(in_box, ramp(surface * (1 - out), width))

    # A ramp adds more outside a curved surface than it takes from the inside: draw it smaller.
    excess = width2 / 12 if cylinder else width2 / 6
    share = ramp(math.sqrt(max(surface**2 - excess, width2 / 4)) - surface * out, width)
    thinness = min(surface**2 / (width2 / 4 + excess), 1.0)
    return share * thinness * (lengthwise if cylinder else math.sqrt(thinness))
