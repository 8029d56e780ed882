"""The things that go into simulated bags, each built from a few solid parts.

Lengths are in mm, along (z, y, x). Densities have air at 0 and water at 1000.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

Triple = tuple[float, float, float]

AIR = 0.0
STEEL = 17000.0


@dataclass(frozen=True)
class Part:
    """A solid of one density. A cylinder's axis is z."""

    form: Literal["box", "cylinder", "ellipsoid"]
    size_mm: Triple
    density: float
    centre_mm: Triple = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Thing:
    """An object. Its first part is its outline, and later parts replace what they cover."""

    name: str
    electrical: bool
    parts: list[Part]


def _plastic(rng: Generator) -> float:
    return rng.uniform(900, 1900)


def _board(rng: Generator) -> float:
    return rng.uniform(2300, 6100)


def _lithium_cell(rng: Generator) -> float:
    return rng.uniform(3600, 5600)


def _glass(rng: Generator) -> float:
    return rng.uniform(2500, 3200)


def _slab_device(rng: Generator, length: float, width: float, depth: float) -> list[Part]:
    """A flat case with a screen on one face and, behind it, a cell beside a board."""
    cell = rng.uniform(0.3, 0.55) * length
    board = 0.85 * length - cell
    return [
        Part("box", (length, depth, width), _plastic(rng)),
        Part("box", (0.95 * length, 1.5, 0.95 * width), _glass(rng), (0, depth / 2 - 1, 0)),
        Part("box", (cell, 0.55 * depth, 0.85 * width), _lithium_cell(rng), (0.45 * length - cell / 2, -1, 0)),
        Part("box", (board, 0.3 * depth, 0.85 * width), _board(rng), (board / 2 - 0.45 * length, -1, 0)),
    ]  # fmt: skip


def _phone(rng: Generator) -> list[Part]:
    return _slab_device(rng, rng.uniform(115, 160), rng.uniform(58, 78), rng.uniform(8, 13))


def _laptop(rng: Generator) -> list[Part]:
    return _slab_device(rng, rng.uniform(260, 330), rng.uniform(180, 220), rng.uniform(15, 26))


def _hard_drive(rng: Generator) -> list[Part]:
    length, width, depth = rng.uniform(105, 125), rng.uniform(74, 84), rng.uniform(13, 22)
    return [
        Part("box", (length, depth, width), _plastic(rng)),
        Part("box", (100, 0.7 * depth, 70), _glass(rng)),
        Part("box", (60, 2, 60), _board(rng), (15, 0.3 * depth, 0)),
        Part("ellipsoid", (24, 0.6 * depth, 24), STEEL, (-15, 0, 0)),
        Part("box", (14, 0.5 * depth, 30), STEEL, (38, 0, 15)),
    ]


def _torch(rng: Generator) -> list[Part]:
    length, width = rng.uniform(120, 200), rng.uniform(26, 42)
    return [
        Part("cylinder", (length, width, width), _plastic(rng)),
        Part("cylinder", (0.6 * length, 0.7 * width, 0.7 * width), rng.uniform(5200, 9300)),
        Part("cylinder", (0.12 * length, 0.8 * width, 0.8 * width), AIR, (0.4 * length, 0, 0)),
    ]


def _container(rng: Generator, wall: float, wall_mm: float, contents: float) -> list[Part]:
    length, width = rng.uniform(90, 210), rng.uniform(40, 75)
    inside, bore = length - 2 * wall_mm, width - 2 * wall_mm
    filled = rng.uniform(0.4, 1.0) * inside
    return [
        Part("cylinder", (length, width, width), wall),
        Part("cylinder", (inside, bore, bore), AIR),
        Part("cylinder", (filled, bore, bore), contents, ((filled - inside) / 2, 0, 0)),
    ]


def _spray_can(rng: Generator) -> list[Part]:
    return _container(rng, _glass(rng), 1.0, rng.uniform(780, 960))


def _bottle(rng: Generator) -> list[Part]:
    return _container(rng, _plastic(rng), 1.5, rng.uniform(950, 1100))


def _jar(rng: Generator) -> list[Part]:
    return _container(rng, _glass(rng), 3.5, rng.uniform(1000, 1400))


def _paste_tube(rng: Generator) -> list[Part]:
    return [Part("ellipsoid", (rng.uniform(120, 180), 26, 38), rng.uniform(1900, 2400))]


def _book(rng: Generator) -> list[Part]:
    size = (rng.uniform(170, 240), rng.uniform(12, 40), rng.uniform(110, 160))
    return [Part("box", size, rng.uniform(650, 1100))]


def _shoe(rng: Generator) -> list[Part]:
    length = rng.uniform(220, 290)
    return [
        Part("ellipsoid", (length, 80, 95), rng.uniform(500, 1100)),
        Part("ellipsoid", (length - 14, 62, 84), rng.uniform(30, 120), (0, 5, 0)),
    ]


def _tool(rng: Generator) -> list[Part]:
    length, grip = rng.uniform(140, 230), rng.uniform(18, 30)
    shaft = rng.uniform(5, 9)
    return [
        Part("cylinder", (length, grip, grip), AIR),
        Part("cylinder", (0.45 * length, grip, grip), _plastic(rng), (-0.275 * length, 0, 0)),
        Part("cylinder", (0.8 * length, shaft, shaft), STEEL, (0.1 * length, 0, 0)),
    ]


def _coins(rng: Generator) -> list[Part]:
    return [Part("cylinder", (rng.uniform(3, 20), 23, 23), STEEL)]


Builder = Callable[[Generator], list[Part]]

DEVICES: dict[str, Builder] = {
    "phone": _phone,
    "laptop": _laptop,
    "hard drive": _hard_drive,
    "torch": _torch,
}
OTHERS: dict[str, Builder] = {
    "spray can": _spray_can,
    "bottle": _bottle,
    "jar": _jar,
    "paste tube": _paste_tube,
    "book": _book,
    "shoe": _shoe,
    "tool": _tool,
    "coins": _coins,
}


def draw_things(rng: np.random.Generator) -> list[Thing]:
    """Choose the contents of one bag, devices first. About a third of bags hold none."""
    devices = rng.choice(list(DEVICES), rng.choice([0, 0, 1, 1, 2, 3]))
    others = rng.choice(list(OTHERS), rng.integers(10, 19))
    return [Thing(str(name), True, DEVICES[name](rng)) for name in devices] + [
        Thing(str(name), False, OTHERS[name](rng)) for name in others
    ]
