"""Toys, instruments, optics and sports gear that are not electric."""

import numpy as np

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.others.shared import any_metal
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    Dice,
    Part,
    arc,
    box,
    disc,
    egg,
    moved,
    plate,
    rod,
    rotation,
    row,
    strand,
)


def model_car(r: Dice) -> list[Part]:
    length = r(65, 140)
    depth, width = 0.28 * length, 0.4 * length
    wheels = [rod(6, 0.6 * depth, m.RUBBER, (z, 0, 0)) for z in row(2, width)]
    axle = [rod(width, 1.5, m.STEEL), *wheels]
    shell = r.pick((1.0, m.ZINC), (2.0, m.PLASTIC))
    return [
        *box((length, depth, width), shell[1], edge=7).hollow(shell[0]).holding(m.MECHANISM, 0.5),
        *[p for z in row(2, 0.6 * length) for p in moved(axle, (z, 0.4 * depth, 0), ACROSS)],
    ]


def game(r: Dice) -> list[Part]:
    """Magnetic chess, dominoes, chips or a puzzle cube."""
    size = length, depth, width = r(60, 190), r(16, 45), r(50, 130)
    pitch = r(14, 28)
    piece = r.pick(
        [disc(9, 10, m.PLASTIC), disc(r(4, 8), 2, r.pick(m.FERRITE, m.MAGNET), (0, 5, 0))],
        [box((pitch - 2, 0.6 * depth, pitch - 2), r.pick(m.FILLED_PLASTIC, m.PASTE, m.PLASTIC))],
        [disc(pitch - 1, 0.6 * depth, m.FILLED_PLASTIC), disc(0.6 * pitch, 0.4 * depth, m.CHAIN)],
    )
    along, across = (row(int(np.clip(side // pitch - 1, 1, 6)), pitch) for side in (length, width))
    return [
        *c.case(r, size, 4, 0.2),
        *[box((length - 8, 0.3, width - 8), m.STEEL, (0, depth / 2 - 3, 0))] * r.chance(0.5),
        *[p for z in along for x in across for p in moved(piece, (z, 0, x)) * r.chance(0.85)],
    ]


def balls(r: Dice) -> list[Part]:
    """For golf or boules, or marbles."""
    diameter = r.pick(r(14, 25), 43, 43, r(50, 74))
    core = r.pick(m.RUBBER, m.PASTE, m.GLASS, m.STONE)
    ball = egg((diameter,) * 3, r.pick(m.PLASTIC, m.PLASTIC, m.STEEL)).hollow(r(1, 2)).holding(core)
    places = [(z, 0, x) for z in row(r.count(1, 3), diameter) for x in row(r.count(1, 2), diameter)]
    return [part for at in places for part in moved(ball, at)]


def wheels(r: Dice) -> list[Part]:
    """On ball bearings, as in a skate, a castor, a yo-yo or a spinner."""
    diameter, depth = r(30, 76), r(8, 32)
    wheel = [
        disc(diameter, depth, r.pick(m.RUBBER, m.PLASTIC, m.ALUMINIUM)).hollow(r(4, 20), OPEN),
        *[disc(22, 7, m.STEEL, (0, y, 0)).hollow(r(3, 7), OPEN) for y in row(1 + (depth > 16), 14)],
    ]
    count = r.count(1, 4)
    frame = box((count * diameter, 3, 24), r.pick(m.ALUMINIUM, m.PLASTIC), (0, depth / 2 + 2, 0))
    return [p for z in row(count, diameter) for p in moved(wheel, (z, 0, 0))] + [frame] * r.chance(
        0.5
    )


def harmonica(r: Dice) -> list[Part]:
    length, width = r(95, 160), r(24, 40)
    return [
        box((length, r(6, 11), width), r.pick(m.WOOD, m.MECHANISM)),
        *[box((length, r(0.8, 1.1), width), m.BRASS, (0, y, 0)) for y in row(2, 9)],
        box((0.85 * length, r(17, 26), width), m.STEEL, edge=4).hollow(0.4, OPEN),
        *[disc(3, 18, m.STEEL, (z, 0, 0)) for z in row(2, 0.9 * length)],
        *c.case(r, (length + 10, 30, width + 10))[1:] * r.chance(0.5),
    ]


def music_box(r: Dice) -> list[Part]:
    """Or a wind-up toy."""
    size = r(55, 130), r(28, 60), r(45, 85)
    return [
        box(size, r.pick(m.WOOD, m.PLASTIC, m.PAPER), edge=r(0, 12)).hollow(r(1.5, 6)),
        box((48, 3, 40), m.ZINC, (0, 9, 0)),
        rod(22, 13, m.BRASS, (-8, 0, 6)).hollow(0.6),
        box((20, 1, 20), m.STEEL, (-8, 3, -10)),
        disc(21, 8, m.WINDING, (14, 1, 6)),
        *f.gears(r, (30, 12, 24)),
    ]


def binoculars(r: Dice) -> list[Part]:
    length, diameter = r(90, 140), r(30, 48)
    barrel = [
        rod(length, diameter, m.RUBBER).hollow(1.5, OPEN),
        rod(length, diameter - 3, r.pick(m.ALUMINIUM, m.MAGNESIUM)).hollow(1.5, OPEN),
        box((26, 0.5 * diameter, 0.55 * diameter), m.GLASS),
        *[rod(r(5, 9), diameter - 7, m.GLASS, (z, 0, 0)) for z in row(2, length - 16)],
    ]
    hinge = [box((40, 9, 30), m.FILLED_PLASTIC), rod(55, 5, m.STEEL)]
    return hinge + [part for x in row(2, diameter + 20) for part in moved(barrel, (0, 0, x))]


def optics(r: Dice) -> list[Part]:
    """A monocular, magnifier or manual lens."""
    length, diameter = r(40, 150), r(28, 70)
    glass = r.pick(m.GLASS, m.OPTICAL_GLASS)
    places = row(r.count(2, 6), length / 7)
    return [
        rod(length, diameter, r.pick(m.PLASTIC, m.RUBBER, m.ALUMINIUM)).hollow(2, OPEN),
        rod(0.7 * length, diameter - 5, r.pick(m.ALUMINIUM, m.BRASS)).hollow(r(0.5, 1.5), OPEN),
        *[rod(r(2, 9), r(0.45, 0.8) * diameter, glass, (z, 0, 0)) for z in places],
        *[rod(2, diameter - 4, m.STEEL, (length / 2, 0, 0)).hollow(5, OPEN)] * r.chance(0.5),
    ]


def climbing_gear(r: Dice) -> list[Part]:
    """Carabiners, hooks or handcuffs."""
    parts, metal = [], r.pick(m.ALUMINIUM, m.ALUMINIUM, m.STEEL)
    for y in row(r.count(1, 4), 8):
        loop = strand(arc(r(24, 45), 340) * (1, 1, 0.6), r(4, 10), metal)
        gate = rod(r(18, 35), 9, r.pick(metal, m.CHAIN), (0, 0, 18))
        parts += moved([*loop, gate], (r(-25, 25), y, r(-15, 15)), rotation(r(0, 360)))
    return parts


def gas_cartridges(r: Dice) -> list[Part]:
    length, diameter = r(60, 90), r(17, 26)
    bulb = [
        *Part((length, diameter, diameter), m.STEEL, radius=(diameter / 2,) * 3)
        .hollow(r(0.8, 1.6))
        .holding(m.SPIRIT, 0.8),
        rod(14, 8, m.STEEL, (length / 2 + 4, 0, 0)).hollow(1.5),
    ]
    return [p for x in row(r.count(1, 5), diameter + 1) for p in moved(bulb, (0, 0, x))]


def fishing_reel(r: Dice) -> list[Part]:
    side = r(42, 70)
    crank = strand([(0, 0, 0), (0, -0.7 * side, 0), (45, -0.7 * side, 0)], 4, any_metal(r))
    return [
        egg((1.2 * side, 0.6 * side, side), r.pick(m.FILLED_PLASTIC, m.ALUMINIUM)).hollow(2),
        *f.gears(r, (0.8 * side, 0.4 * side, 0.7 * side)),
        rod(0.55 * side, 0.85 * side, m.ALUMINIUM, (0.85 * side, 0, 0)).hollow(1.5),
        rod(0.35 * side, 0.75 * side, m.PLASTIC, (0.85 * side, 0, 0)).hollow(6, OPEN),
        rod(1.7 * side, 4, m.STEEL, (0.35 * side, 0, 0)),
        *moved(strand(arc(0.6 * side, 180), 1.6, m.STEEL), (0.8 * side, 0, 0)),
        *crank,
    ]


def souvenirs(r: Dice) -> list[Part]:
    """Magnets, medals, badges or a snow globe."""
    if r.chance(0.25):
        side = r(45, 90)
        globe = egg((side,) * 3, m.GLASS).hollow(2).holding(m.WATER)
        return [
            *globe,
            disc(side, 0.4 * side, m.PASTE, (0, side / 2, 0)),
            egg((20, 35, 20), m.PASTE),
        ]
    parts = []
    for y in row(r.count(1, 4), 7):
        size = r(35, 80), r(2, 6), r(30, 55)
        face = plate(size, r.pick(m.CERAMIC, m.PASTE, m.ZINC, m.PLASTIC), corner=r(0, 25))
        back = disc(r(10, 24), r(1.5, 3), r.pick(m.FERRITE, m.MAGNET, m.BRASS), (0, 3.5, 0))
        parts += moved([face, back], (r(-12, 12), y, r(-12, 12)), rotation(r(0, 180)))
    return parts
