"""A thing as a list of primitive parts, in millimetres along its (length, width, height)."""

import numpy as np
from scipy.spatial.transform import Rotation

BOX, CYLINDER, ELLIPSOID, RING = range(4)
ORIGIN = (0, 0, 0)
PART = np.dtype(
    [
        ("shape", "i8"),
        ("centre", "f8", 3),
        ("axes", "f8", (3, 3)),  # one row for each of the part's own axes
        ("half", "f8", 3),
        ("radius", "f8"),  # of a box's four upright edges, or of a ring's bends
        ("wall", "f8"),  # 0 is solid
        ("open_ends", "i8"),  # 1 leaves off the top of a shell, 2 also the bottom
        ("taper", "f8"),  # a cylinder's top diameter over its bottom diameter
        ("folds", "f8"),  # period of wavy layers of density, 0 for none
        ("material", "f8", 2),
    ]
)


def rotation(axis: int, degrees: float) -> np.ndarray:
    return Rotation.from_rotvec(np.eye(3)[axis] * degrees, degrees=True).as_matrix()


def moved(parts: np.ndarray, turn: np.ndarray, shift) -> np.ndarray:
    """Return the parts rotated about the origin, then shifted."""
    parts = parts.copy()
    parts["centre"] = parts["centre"] @ turn.T + shift
    parts["axes"] = parts["axes"] @ turn.T
    return parts


def bounds(parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    reach = np.einsum("pi,pij->pj", parts["half"], np.abs(parts["axes"]))
    return (parts["centre"] - reach).min(0), (parts["centre"] + reach).max(0)


class Thing:
    """Collects parts. A later part displaces earlier ones, and a part of air cuts a hole.

    The label takes in parts of air and the inside of closed shells, but not of open ones.
    """

    def __init__(self, rng: np.random.Generator):
        self.rng = rng
        self.uniform = rng.uniform
        self.rows = []

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def add(self, shape, material, size, at, axes, r=0, wall=0, open_ends=0, taper=1, folds=0):
        half = np.divide(size, 2)
        r = min(r, half[0], half[1])
        self.rows.append((shape, at, axes, half, r, wall, open_ends, taper, folds, material))

    def box(self, material, size, at=ORIGIN, turn=0, **options):
        self.add(BOX, material, size, at, rotation(2, -turn) if turn else np.eye(3), **options)

    def cylinder(self, material, diameter, length, at=ORIGIN, axis=2, **options):
        axes = np.roll(np.eye(3), 2 - axis, 0)
        self.add(CYLINDER, material, (diameter, diameter, length), at, axes, **options)

    def ball(self, material, size, at=ORIGIN, **options):
        self.add(ELLIPSOID, material, np.broadcast_to(size, 3), at, np.eye(3), **options)

    def ring(self, material, length, width, wire, at=ORIGIN, axis=2):
        axes = np.roll(np.eye(3), 2 - axis, 0)
        self.add(RING, material, (length, width, wire), at, axes, r=np.inf)

    def rod(self, material, diameter, start, end, **options):
        along = np.subtract(end, start, dtype=float)
        axes = np.roll(np.linalg.svd(along[None])[2], -1, 0)
        size = (diameter, diameter, np.linalg.norm(along))
        self.add(CYLINDER, material, size, np.add(start, end) / 2, axes, **options)

    def parts(self) -> np.ndarray:
        return np.array(self.rows, PART)


def build(design, rng: np.random.Generator) -> np.ndarray:
    """Build one example of a design, centred, and vary its size and densities by a few percent."""
    thing = Thing(rng)
    design(thing)
    parts = thing.parts()
    scale = rng.uniform(0.95, 1.05)
    for field in ("centre", "half", "radius"):
        parts[field] *= scale
    parts["material"] *= rng.uniform(0.96, 1.04, (len(parts), 1))
    return moved(parts, np.eye(3), -sum(bounds(parts)) / 2)
