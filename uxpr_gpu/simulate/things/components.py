"""The components that electric devices share."""

from numpy.typing import ArrayLike

from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    OPEN,
    ORIGIN,
    Dice,
    Part,
    Triple,
    box,
    disc,
    hank,
    moved,
    rod,
    row,
    strand,
)

#: Length, diameter and filling of the common round cells.
Cell = tuple[float, float, m.Material]
AAA: Cell = (44, 10.5, m.ALKALINE)
AA: Cell = (50, 14.2, m.ALKALINE)
C_CELL: Cell = (50, 26, m.ALKALINE)
LITHIUM_18650: Cell = (65, 18.3, m.LITHIUM)


def cells(kind: Cell, abreast: int = 1, in_line: int = 1, at: Triple = ORIGIN) -> list[Part]:
    """Round cells in steel cans, lying along the length."""
    length, diameter, filling = kind
    cans = [
        rod(length, diameter, m.STEEL, (z, 0, x)).hollow(0.25, 0.6)
        for z in row(in_line, length + 1)
        for x in row(abreast, diameter + 1)
    ]
    return moved([part for can in cans for part in can.holding(filling)], at)


def pouch_cell(size: Triple, at: Triple = ORIGIN) -> Part:
    return box(size, m.LITHIUM, at)


def button_cell(diameter: float, at: Triple = ORIGIN) -> list[Part]:
    return disc(diameter, 3.2, m.STEEL, at).hollow(0.3).holding(m.LITHIUM)


def board(r: Dice, size: Triple, at: Triple = ORIGIN) -> list[Part]:
    """A circuit board on the floor of the box `size`, with its components above it."""
    length, depth, width = size
    thickness = r(0.8, 1.6)
    room, floor = max(depth - thickness, 0.8), depth / 2 - thickness
    parts = [box((length, thickness, width), m.BOARD, (0, floor + thickness / 2, 0))]
    largest = min(16, 0.5 * min(length, width))
    for _ in range(min(40, 3 + round(length * width / r(130, 350)))):
        side, height = r(0.25, 1) * largest, min(room, r(1, 3))
        z, _, x = r.within(length - side, 0, width - side)
        kind = r.pick("chip", "chip", "joints", "joints", "shield", "inductor", "capacitor")
        if kind == "capacitor" and room > 5:
            height = min(room, r(5, 14))
            parts.append(disc(0.7 * side, height, m.ELECTROLYTE, (z, floor - height / 2, x)))
            continue
        on_board = (z, floor - height / 2, x)
        if kind == "shield":
            parts.append(box((side, height, side), m.STEEL, on_board).hollow(0.2))
        elif kind == "inductor":
            parts.append(disc(0.45 * side, height, m.FERRITE, on_board))
        elif kind == "joints":
            parts.append(box((side, 0.7, r(1.5, 4)), m.SOLDER, (z, floor - 0.35, x)))
        else:
            parts.append(box((side, height, side * r(0.5, 1)), m.CHIP, on_board))
    return moved(parts, at)


def screen(r: Dice, length: float, width: float, at: Triple = ORIGIN) -> list[Part]:
    """Glass over a backlight and a thin metal tray, about 3 mm deep in all."""
    tray = r.pick((0.15, m.STEEL), (0.5, m.ALUMINIUM), (0.6, m.MAGNESIUM))
    layers = [(r(0.8, 1.5), m.GLASS, -0.8), (1.0, m.PLASTIC, 0.5), (*tray, 1.3)]
    return moved([box((length, t, width), stuff, (0, y, 0)) for t, stuff, y in layers], at)


def motor(length: float, diameter: float, at: Triple = ORIGIN) -> list[Part]:
    """A steel can lined with magnets, about a wound rotor on its shaft."""
    parts = [
        rod(length, diameter, m.STEEL).hollow(0.7),
        rod(0.7 * length, diameter - 1.4, m.FERRITE).hollow(0.12 * diameter, OPEN),
        rod(0.6 * length, 0.6 * diameter, m.WINDING),
        rod(1.4 * length, max(1, 0.1 * diameter), m.STEEL, (0.15 * length, 0, 0)),
    ]
    return moved(parts, at)


def loudspeaker(diameter: float, at: Triple = ORIGIN) -> list[Part]:
    """A magnet behind a pressed basket, facing up."""
    depth = 0.14 * diameter
    parts = [
        disc(diameter, depth, m.STEEL, (0, -depth / 2, 0)).hollow(0.35, OPEN),
        disc(0.5 * diameter, depth, m.FERRITE, (0, depth / 2, 0)),
        disc(0.25 * diameter, depth, m.STEEL, (0, depth / 2, 0)),
    ]
    return moved(parts, at)


def transformer(side: float, at: Triple = ORIGIN) -> list[Part]:
    core = box((side, 0.4 * side, side), m.FERRITE, at)
    return [core, rod(0.6 * side, 0.75 * side, m.WINDING, at)]


def socket(at: Triple) -> Part:
    return box((9, 4, 11), m.STEEL, at).hollow(0.3, OPEN)


def wire(points: ArrayLike, diameter: float = 1.6) -> list[Part]:
    return strand(points, diameter, m.FILLED_PLASTIC) + strand(points, 0.3 * diameter, m.COPPER)


def wiring(r: Dice, room: Triple, at: Triple = ORIGIN) -> list[Part]:
    """A few wires that wander through a box."""
    paths = [[r.within(*room) for _ in range(4)] for _ in range(r.count(1, 3))]
    return moved([part for path in paths for part in wire(path, r(1.2, 2))], at)


def lead(r: Dice, diameter: float, at: Triple) -> list[Part]:
    """A cable from the thing's middle to a hank at `at`, ending in a plug."""
    points = [(-at[0], -at[1], -at[2]), *hank(r, r(60, 120), r(30, 60), r(2, 5))]
    plug = [box((22, 7, 14), m.FILLED_PLASTIC), socket((14, 0, 0))]
    return moved(wire(points, diameter) + moved(plug, points[-1]), at)


def screws(r: Dice, length: float, width: float) -> list[Part]:
    """One at each corner of a rectangle."""
    height = r(3, 7)
    return [disc(2, height, m.STEEL, (z, 0, x)) for z in row(2, length) for x in row(2, width)]


def housing(r: Dice, size: Triple, edge: float = 4, metal: float = 0.0) -> list[Part]:
    """A moulded case or, with probability `metal`, an aluminium one."""
    if r.chance(metal):
        return box(size, m.ALUMINIUM, edge=edge).hollow(r(0.7, 1.2)).holding(m.RIBS)
    plastic = r.pick(m.PLASTIC, m.PLASTIC, m.FILLED_PLASTIC)
    return box(size, plastic, edge=edge).hollow(r(1.2, 2.2)).holding(m.RIBS)


def case(r: Dice, size: Triple, edge: float = 5, metal: float = 0.1) -> list[Part]:
    """As `housing`, but of any roundness, and often bare inside."""
    wall = r.pick((r(1, 2.5), m.PLASTIC), (r(1, 2.5), m.PLASTIC), (r(1, 2.2), m.FILLED_PLASTIC))
    if r.chance(metal):
        wall = r.pick((r(0.6, 1.5), m.ALUMINIUM), (r(0.6, 1.5), m.ALUMINIUM), (0.4, m.STEEL))
    shell = box(size, wall[1], edge=edge * r(0.3, 1.5)).hollow(min(wall[0], min(size) / 5))
    return shell.holding(r.pick(m.AIR, m.AIR, m.RIBS))


def small_cells(r: Dice, count: int, at: Triple, thin: bool = False) -> list[Part]:
    """Disposable or rechargeable, side by side."""
    length, diameter, _ = AAA if thin or r.chance(0.3) else AA
    cell = length, diameter, r.pick(m.ALKALINE, m.ALKALINE, m.HYDRIDE, m.LITHIUM)
    return cells(cell, count, at=at)


def touch_slab(r: Dice, length: float, depth: float, width: float, cell_share: float) -> list[Part]:
    """A screen on one face and, behind it, a cell beside a board."""
    room, cell = depth - 5, cell_share * length
    rest = 0.88 * length - cell
    return [
        *housing(r, (length, depth, width), 3, metal=0.4),
        *screen(r, r(0.8, 0.95) * length, 0.9 * width, (0, 2 - depth / 2, 0)),
        pouch_cell((cell, min(room, 6), r(0.6, 0.85) * width), (0.42 * length - cell / 2, 1, 0)),
        *board(r, (rest, room, r(0.5, 0.85) * width), (rest / 2 - 0.47 * length, 1, 0)),
        *loudspeaker(r(10, 16), (0.44 * length, 1, 0.3 * width)),
        socket((length / 2 - 5, 1, 0)),
    ]


def handheld(r: Dice, length: float, depth: float, width: float, cell: Cell) -> list[Part]:
    """A roomy case with a board under its buttons and a bay of round cells."""
    count = min(r.count(1, 4), max(1, int((width - 6) // (cell[1] + 1))))
    bay = (length / 2 - cell[0] / 2 - 6, depth / 2 - cell[1] / 2 - 2, 0)
    return [
        *housing(r, (length, depth, width), r(4, 10)),
        *board(r, (r(0.5, 0.85) * length, 4, 0.75 * width), (-0.05 * length, 5 - depth / 2, 0)),
        *cells(cell, count, at=bay),
        *wiring(r, (0.7 * length, 0.4 * depth, 0.7 * width)),
        *screws(r, length - 16, width - 14),
    ]
