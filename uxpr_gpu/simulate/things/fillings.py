"""What goes into a generated thing. Each function fills a centred bay, no wider than long."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    UPRIGHT,
    Dice,
    Part,
    Triple,
    arc,
    box,
    disc,
    egg,
    moved,
    plate,
    ring,
    rod,
    row,
    strand,
)

Filling = Callable[[Dice, Triple], list[Part]]

_ROUND_CELLS: tuple[c.Cell, ...] = (
    *(c.AAA, c.AA, c.AA, c.C_CELL, c.LITHIUM_18650, c.LITHIUM_18650),
    *((34, 16.5, m.LITHIUM), (50, 14, m.LITHIUM), (70, 21, m.LITHIUM), (61, 33, m.ALKALINE)),
    *((28, 10, m.ALKALINE), (25, 8, m.LITHIUM)),
)


def _part_of(r: Dice, bay: Triple, depth: float, least: float = 0.6) -> Triple:
    return bay[0] * r(least, 1), min(bay[1], depth), bay[2] * r(least, 1)


def _grid(r: Dice, bay: Triple, pitch: float, most: int = 5) -> list[Triple]:
    along, across = (row(int(np.clip(side // pitch, 1, most)), pitch) for side in bay[::2])
    return [(z, 0, x) for z in along for x in across if r.chance(0.9) or not (z or x)]


def _metal(r: Dice) -> m.Material:
    return r.pick(m.STEEL, m.STEEL, m.STEEL, m.BRASS, m.ZINC, m.ALUMINIUM, m.ALUMINIUM)


def cells(r: Dice, bay: Triple) -> list[Part]:
    """Round ones if they fit, and else a pouch or a button."""
    fitting = [each for each in _ROUND_CELLS if each[0] < bay[0] + 4 and each[1] < min(bay) + 2]
    if fitting and r.chance(0.65):
        kind = r.pick(*fitting)
        abreast, in_line = max(1, int(bay[2] // (kind[1] + 1))), max(1, int(bay[0] // kind[0]))
        return c.cells(kind, r.count(1, min(abreast, 5)), r.count(1, min(in_line, 3)))
    if r.chance(0.6 if bay[0] < 30 else 0.12):
        return c.button_cell(min(bay[2], r(9, 24)))
    length, depth, width = _part_of(r, bay, r.pick(r(3, 7), r(6, 20)))
    count = r.count(1, 1 + min(3, int(length // 70)))
    size = min(length / count - 1, 130), depth, min(width, 110)
    pouches = [c.pouch_cell(size, (z, 0, 0)) for z in row(count, size[0] + 1.5)]
    return pouches + [Part(size, m.STEEL, each.at).hollow(0.25) for each in pouches] * r.chance(0.2)


def board(r: Dice, bay: Triple) -> list[Part]:
    """Crowded, or nearly bare."""
    length, depth, width = _part_of(r, bay, r(3, 18))
    if r.chance(0.35):
        length, width = min(length, r(20, 80)), min(width, r(10, 35))
    parts = c.board(r, (length, depth, width))
    return parts[: r.count(2, 6)] if r.chance(0.25) else parts


def motor(r: Dice, bay: Triple) -> list[Part]:
    diameter = min(min(bay) * r(0.6, 1), r(15, 55))
    if bay[2] > 2 * bay[1] and r.chance(0.6):  # a flat one
        return moved(c.motor(0.6 * bay[1], min(bay[2], 45) * r(0.5, 1)), turn=UPRIGHT)
    return c.motor(min(bay[0] / 1.4, diameter * r(1, 2)), max(diameter, 4))


def loudspeaker(r: Dice, bay: Triple) -> list[Part]:
    return c.loudspeaker(min(bay[2] * r(0.5, 1), 3.6 * bay[1], 80))


def transformer(r: Dice, bay: Triple) -> list[Part]:
    side = min(bay[2], 1.3 * bay[1], r(12, 50)) * r(0.6, 1)
    capacitors = [
        disc(0.45 * side, 0.7 * side, m.ELECTROLYTE, (0.8 * side, 0, x)) for x in row(2, 0.5 * side)
    ]
    return c.transformer(side) + capacitors * (bay[0] > 2 * side)


def coil(r: Dice, bay: Triple) -> list[Part]:
    diameter = min(bay[2], r(15, 60))
    winding = disc(diameter, min(bay[1], r(1, 10)), m.WINDING).hollow(r(0.1, 0.3) * diameter, OPEN)
    return [winding, *[disc(diameter, 0.8, m.FERRITE, (0, 1.5, 0))] * r.chance(0.5)]


def heater(r: Dice, bay: Triple) -> list[Part]:
    """A wire wound on mica, or a sheathed element on a plate. Both have a thermostat and wires."""
    length, depth, width = _part_of(r, bay, 60, 0.7)
    thermostat = [box((9, 4, 7), m.BRASS, (-0.4 * length, 0, 0)).hollow(0.6), *c.wiring(r, bay)]
    if depth > 14 and r.chance(0.5):
        angle = np.linspace(0, 2 * np.pi * (turns := r.count(4, 9)), 8 * turns)
        circle = 0.4 * min(depth, width) * np.c_[np.cos(angle), np.sin(angle)]
        helix = np.c_[np.linspace(-0.4, 0.4, len(angle)) * length, circle]
        mica = box((0.9 * length, 0.8, 0.8 * min(depth, width)), m.CERAMIC)
        return [mica, *strand(helix, r(1, 2.2), m.CHAIN), *thermostat]
    bend = np.array([(-4, 0, -3), (3, 0, -3), (4, 0, 0), (3, 0, 3), (-4, 0, 3)]) / 10
    bend = r.pick(bend, arc(0.4, r(290, 360)))
    points, gauge = bend * (length, 0, width), min(depth, r(4, 8))
    sole = plate((length, min(depth, r(1.5, 9)), width), m.ALUMINIUM, (0, gauge / 2, 0), 15)
    sheath = [part.hollow(0.5, OPEN) for part in strand(points, gauge, m.STEEL)]
    element = [*[sole] * r.chance(0.8), *strand(points, gauge, m.CERAMIC), *sheath]
    return moved(element, (0, r(0, 0.5) * (depth - gauge), 0)) + thermostat


def screen(r: Dice, bay: Triple) -> list[Part]:
    return c.screen(r, bay[0] * r(0.6, 1), bay[2] * r(0.6, 1))


def keys(r: Dice, bay: Triple) -> list[Part]:
    """Over a thin board or plate."""
    length, depth, width = _part_of(r, bay, r(2, 8), 0.85)
    below = r.pick((r(0.6, 1.6), m.BOARD), (r(0.6, 1.6), m.BOARD), (r(0.2, 0.8), m.STEEL))
    caps = [box((length, depth, width), m.MECHANISM)]
    if r.chance(0.6):
        cap = (r(11, 16), depth, r(11, 16))
        caps = [box(cap, m.PLASTIC, at).hollow(1.2) for at in _grid(r, (length, 0, width), 19, 14)]
    return [*caps, box((length, below[0], width), below[1], (0, depth / 2 + 0.8, 0))]


def springs(r: Dice, bay: Triple) -> list[Part]:
    diameter = min(*bay, r(4, 16))
    spring = rod(bay[0] * r(0.3, 0.9), diameter, m.CHAIN).hollow(r(0.8, 1.8), OPEN)
    return [spring, *[rod(bay[0], 0.35 * diameter, _metal(r))] * r.chance(0.6)]


def gears(r: Dice, bay: Triple) -> list[Part]:
    parts, material = [], r.pick(m.BRASS, m.STEEL, m.PLASTIC, m.FILLED_PLASTIC)
    for _ in range(r.count(2, 7)):
        diameter = min(bay[2], 45) * r(0.25, 0.9)
        at = r.within(bay[0] - diameter, 0.7 * bay[1], bay[2] - diameter)
        parts += [disc(diameter, r(0.5, 3), material, at), disc(r(1, 3), bay[1], m.STEEL, at)]
    frames = [plate((bay[0], r(0.4, 1.2), bay[2]), _metal(r), (0, y, 0)) for y in row(2, bay[1])]
    return parts + frames * r.chance(0.4)


def sheets(r: Dice, bay: Triple) -> list[Part]:
    """Blades, cards, mirrors and the like."""
    material = r.pick(_metal(r), _metal(r), m.GLASS, m.FILLED_PLASTIC, m.GLOSSY_PAPER, m.CERAMIC)
    thickness = r(0.2, 2.5)
    count = min(r.count(1, 6), max(1, int(bay[1] // (thickness + 1))))
    return [
        plate(_part_of(r, bay, thickness, 0.4), material, (0, y, 0), r(0, 8))
        for y in row(count, thickness + r(0.3, 1.5))
    ]


def block(r: Dice, bay: Triple) -> list[Part]:
    """Many look like a pouch cell."""
    dense = r.pick(m.STONE, m.GLASS, m.CERAMIC, m.ALUMINIUM, m.PASTE, m.FOOD, m.RUBBER, m.POWDER)
    if r.chance(0.25):
        size = min(bay[0], r(8, 45)), min(bay[1], r(2, 14)), min(bay[2], r(8, 30))
        return [box(size, r.pick(_metal(r), m.FERRITE), edge=r(0, 5))]
    return [box(_part_of(r, bay, r(3, 30)), dense, edge=r(0, 6))]


def cartridges(r: Dice, bay: Triple) -> list[Part]:
    """Many look like round cells."""
    diameter, length = min(*bay, r(7, 26)), min(bay[0], r(25, 110))
    wall = r.pick((r(0.2, 1.2), m.STEEL), (r(0.3, 1), m.BRASS), (r(0.5, 2), m.ALUMINIUM))
    wall = r.pick(wall, wall, (r(1, 2.5), m.GLASS), (1.2, m.PLASTIC))
    inside = r.pick(m.AIR, m.WAX, m.SPIRIT, m.POWDER, m.PASTE, m.PAPER, m.CRUMBS)
    places = row(r.count(1, min(4, max(1, int(bay[2] // diameter)))), diameter + 1)
    tubes = [rod(length, max(diameter, 4), wall[1], (0, 0, x)).hollow(wall[0]) for x in places]
    return [part for tube in tubes for part in tube.holding(inside)]


def pans(r: Dice, bay: Triple) -> list[Part]:
    """Of paint, powder, sweets or pills, often under a mirror or lid."""
    side, depth = min(bay[2], r(10, 40)), min(bay[1], r(2.5, 9))
    inside = r.pick(m.POWDER, m.PASTE, m.FOOD, m.WAX, m.STONE, m.CERAMIC, m.FILLED_PLASTIC)
    wall = r.pick((r(0.15, 0.4), m.STEEL), (r(0.2, 0.6), m.ALUMINIUM), (0.8, m.PLASTIC))
    dish = r.pick(disc(side, depth, wall[1]), *[box((side * r(0.7, 1), depth, side), wall[1])] * 2)
    parts = dish.hollow(wall[0]).holding(inside)
    if r.chance(0.5):  # It is open above.
        parts = [dish, replace(parts[0], at=(0, -wall[0], 0))]
    lid = box((bay[0], r(0.8, 2), bay[2]), m.GLASS, (0, -depth / 2 - r(1, 4), 0))
    places = _grid(r, bay, side + r(1, 6), 7)
    return [part for at in places for part in moved(parts, at)] + [lid] * r.chance(0.5)


def lenses(r: Dice, bay: Triple) -> list[Part]:
    diameter = min(*bay, 50) * r(0.6, 1)
    glasses = [rod(r(2, 8), diameter, m.GLASS, (z, 0, 0)) for z in row(r.count(1, 4), bay[0] / 4)]
    return [*glasses, rod(0.9 * bay[0], diameter + 2, _metal(r)).hollow(r(0.4, 1.2), OPEN)]


def tank(r: Dice, bay: Triple) -> list[Part]:
    wall = r.pick((1.2, m.PLASTIC), (2.0, m.GLASS), (0.4, m.STEEL), (0.6, m.ALUMINIUM))
    shell = box(_part_of(r, bay, 60), wall[1], edge=r(2, 20)).hollow(min(wall[0], min(bay) / 5))
    return shell.holding(r.pick(m.WATER, m.SPIRIT, m.CREAM, m.PASTE), r(0.3, 1))


def bits(r: Dice, bay: Triple) -> list[Part]:
    """Screws, beads, rings and pins. On a card, they look like a circuit board."""
    parts, metal, is_flat = [], _metal(r), r.chance(0.4)
    for _ in range(r.count(3, 22)):
        side = min(bay[2], r(3, 16))
        bit = r.pick(
            rod(min(bay[0], 2 * side), r(1, 4), metal),
            egg((side / 2,) * 3, r.pick(metal, m.GLASS, m.STONE)),
            ring(side + 3, r(1, 2), metal),
            disc(side, r(1, 2.5), r.pick(metal, m.FILLED_PLASTIC)),
        )
        at = r.within(bay[0] - side, 0.6 * bay[1] * (not is_flat), bay[2] - side)
        parts += moved([bit], at, ACROSS if r.chance(0.3) else None)
    card = plate((bay[0], 1.5, bay[2]), r.pick(m.PAPER, m.PLASTIC, m.WOOD), (0, 2, 0))
    return [card] * is_flat + parts


def levers(r: Dice, bay: Triple) -> list[Part]:
    paths = [[r.within(*bay) for _ in range(r.count(2, 4))] for _ in range(r.count(1, 3))]
    return [part for path in paths for part in strand(path, r(1.2, min(bay[1], 6)), _metal(r))]


def pressings(r: Dice, bay: Triple) -> list[Part]:
    """Channels, blades and rivets, packed along the length as in a folding tool."""
    parts = []
    for _ in range(r.count(2, 7)):
        size = bay[0] * r(0.25, 0.95), min(bay[1], r(4, 14)), min(bay[2], r(5, 20))
        piece = r.pick(
            box(size, m.STEEL).hollow(min(r(0.4, 1.2), size[1] / 3), OPEN),
            box((size[0], r(0.8, 2.5), size[2]), m.STEEL),
            box((size[0], size[1], r(0.8, 2.5)), m.STEEL),
            rod(size[0], size[1] / 2, m.STEEL).hollow(0.3, OPEN),
            disc(r(2, 5), bay[1], _metal(r)),
        )
        parts += moved([piece], r.within(*np.subtract(bay, size).clip(0, (300, 25, 15))))
    return parts


def plastic_works(r: Dice, bay: Triple) -> list[Part]:
    material = r.pick(m.MECHANISM, m.MECHANISM, m.PLASTIC, m.FOAM, m.WOOD, m.PAPER, m.CRUMBS)
    return [box(_part_of(r, bay, 80), material, edge=r(0, 5))]


#: What an electric device drives.
LOADS: tuple[Filling, ...] = (motor, motor, loudspeaker, coil, screen, screen, keys, transformer)
#: Devices and harmless things both hold these.
PASSIVE: tuple[Filling, ...] = (
    *(springs, gears, sheets, sheets, block, block, cartridges, cartridges, pans, pans),
    *(lenses, tank, bits, bits, levers, pressings, pressings, plastic_works, plastic_works),
)
