"""The solids that things are built from.

Lengths are in mm. A thing's own axes are (length, depth, width), so that it lies flat when they
are the scanner's (z, y, x). Where parts overlap, the later one wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uxpr_gpu.simulate.things.materials import Material

Triple = tuple[float, float, float]
Matrix = NDArray[np.float64]

ORIGIN = (0.0, 0.0, 0.0)
OPEN = -1000.0  # As a wall's thickness: there is no wall across this axis.


@dataclass(frozen=True, eq=False)
class Part:
    """A box with rounded edges. Fully rounded, it is a cylinder or an ellipsoid."""

    size: Triple
    material: Material
    at: ArrayLike = ORIGIN
    radius: Triple = ORIGIN  # of the edges, along each axis
    wall: Triple = ORIGIN  # all 0 if it is solid
    taper: tuple[float, float] = (0.0, 0.0)  # the share of depth and width lost at the far end
    fill: float = 1.0  # only this share of its height in the scanner is there, as with a liquid
    turn: Matrix = field(default_factory=lambda: np.eye(3))

    def hollow(self, wall: float, ends: float | None = None) -> "Part":
        return replace(self, wall=(wall if ends is None else ends, wall, wall))

    def tapered(self, depth: float, width: float) -> "Part":
        return replace(self, taper=(depth, width))

    def holding(self, material: Material, fill: float = 1.0) -> list["Part"]:
        """Return this hollow part and its contents."""
        size = np.subtract(self.size, np.multiply(2, self.wall))
        radius = np.maximum(np.subtract(self.radius, self.wall), 0)
        contents = replace(self, size=tuple(size), radius=tuple(radius), wall=ORIGIN)
        return [replace(contents, material=material, fill=fill), self]


class Dice:
    """Random choices, spelt briefly: `r(3, 5)` is a number between 3 and 5."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def spread(self, low: float, high: float) -> float:
        """Evenly on a logarithmic scale."""
        return low * (high / low) ** self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def count(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def pick[T](self, *options: T) -> T:
        return options[self.count(0, len(options) - 1)]

    def within(self, length: float, depth: float, width: float) -> Triple:
        """A point in a centred box."""
        return length * self(-0.5, 0.5), depth * self(-0.5, 0.5), width * self(-0.5, 0.5)


def rotation(yaw: float = 0, pitch: float = 0, roll: float = 0) -> Matrix:
    """Roll about the length, pitch about the width, then yaw about the depth, in degrees."""
    angles = np.radians([yaw, pitch, roll])
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
    return (
        np.array([[cy, 0, -sy], [0, 1, 0], [sy, 0, cy]])
        @ np.array([[cp, -sp, 0], [sp, cp, 0], [0, 0, 1]])
        @ np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    )


ACROSS = rotation(yaw=90)
UPRIGHT = rotation(pitch=90)


def moved(parts: Sequence[Part], by: ArrayLike = ORIGIN, turn: Matrix | None = None) -> list[Part]:
    """The parts turned about the origin and then shifted."""
    turn = np.eye(3) if turn is None else turn
    return [replace(p, at=np.add(turn @ np.asarray(p.at), by), turn=turn @ p.turn) for p in parts]


def box(size: Triple, material: Material, at: Triple = ORIGIN, edge: float = 0) -> Part:
    """A box whose edges are all rounded to the radius `edge`."""
    return Part(size, material, at, (min(edge, *(side / 2 for side in size)),) * 3)


def plate(size: Triple, material: Material, at: Triple = ORIGIN, corner: float = 6) -> Part:
    """A box with flat faces and rounded corners, like a playing card."""
    corner = min(corner, size[0] / 2, size[2] / 2)
    return Part(size, material, at, (corner, 0, corner))


def egg(size: Triple, material: Material, at: Triple = ORIGIN) -> Part:
    return Part(size, material, at, (size[0] / 2, size[1] / 2, size[2] / 2))


def oval(size: Triple, material: Material, at: Triple = ORIGIN) -> Part:
    """A cylinder of elliptical section that lies along the length."""
    return Part(size, material, at, (0, size[1] / 2, size[2] / 2))


def rod(length: float, diameter: float, material: Material, at: Triple = ORIGIN) -> Part:
    return oval((length, diameter, diameter), material, at)


def disc(diameter: float, depth: float, material: Material, at: Triple = ORIGIN) -> Part:
    """A cylinder that lies flat, like a coin."""
    return replace(rod(depth, diameter, material, at), turn=UPRIGHT)


def ring(diameter: float, gauge: float, material: Material, at: Triple = ORIGIN) -> Part:
    return disc(diameter, gauge, material, at).hollow(gauge, OPEN)


def strand(points: ArrayLike, diameter: float, material: Material) -> list[Part]:
    """Rods from each point to the next."""
    parts = []
    for start, stop in pairwise(np.asarray(points, float)):
        z, y, x = step = stop - start
        turn = rotation(*np.degrees([np.arctan2(x, z), np.arctan2(y, np.hypot(z, x))]))
        piece = rod(float(np.linalg.norm(step)), diameter, material)
        parts.append(replace(piece, at=(start + stop) / 2, turn=turn))
    return parts


def hank(r: Dice, length: float, width: float, turns: float) -> Matrix:
    """Points along a cord that is wound loosely into flat loops."""
    angle = np.linspace(0, 2 * np.pi * turns, round(10 * turns) + 1)
    slack = 1 + 0.15 * np.sin(angle * r(0.2, 0.7) + r(0, 6))
    rise = 1.2 * turns * np.sin(angle * r(0.3, 0.8))
    return np.c_[length / 2 * slack * np.cos(angle), rise, width / 2 * slack * np.sin(angle)]


def arc(radius: float, degrees: float) -> Matrix:
    """Points on a flat arc about the origin, with its middle on the length axis."""
    angle = np.radians(np.linspace(-degrees / 2, degrees / 2, 9))
    return radius * np.c_[np.cos(angle), np.zeros(9), np.sin(angle)]


def row(count: int, pitch: float) -> list[float]:
    """Evenly spaced positions about 0."""
    return [pitch * (i - (count - 1) / 2) for i in range(count)]
