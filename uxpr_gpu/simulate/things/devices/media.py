"""Devices that record or play sound and pictures."""

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    UPRIGHT,
    Dice,
    Part,
    arc,
    box,
    disc,
    egg,
    moved,
    oval,
    plate,
    rod,
    rotation,
    row,
    strand,
)


def music_player(r: Dice) -> list[Part]:
    return c.touch_slab(r, r(55, 105), r(8, 15), r(35, 62), r(0.3, 0.5))


def camera(r: Dice) -> list[Part]:
    length, depth, width = r(90, 135), r(24, 55), r(55, 85)
    lens, reach = 0.6 * width, depth * r(0.7, 1.7)
    centre = (0.15 * length, depth / 2 - 8 - reach / 2, 0)
    grip = (-0.33 * length, 0, 0)
    power = r.pick([c.pouch_cell((45, 0.3 * depth, 0.25 * length))], c.cells(c.AA, 2))
    elements = [centre[1] + y for y in row(4, reach / 4)]
    return [
        *c.housing(r, (length, depth, width), 6, metal=0.4),
        box((0.9 * length, 0.5 * depth, 0.85 * width), m.MECHANISM),
        disc(lens, reach, r.pick(m.ALUMINIUM, m.PLASTIC), centre).hollow(3, 1),
        *[disc(r(0.4, 0.8) * lens, r(2, 5), m.GLASS, (centre[0], y, 0)) for y in elements],
        *c.screen(r, 0.6 * length, 0.75 * width, (0, depth / 2 - 3, 0)),
        *c.board(r, (0.7 * length, 4, 0.8 * width), (0, depth / 2 - 7, 0)),
        *moved(power, grip, ACROSS),
        *c.motor(12, 8, (-0.08 * length, 0, 0.35 * width)),
        *c.screws(r, length - 12, width - 12),
    ]


def camera_variant(r: Dice) -> list[Part]:
    """A small one for sport or a car, or one with a large lens."""
    is_small = r.chance(0.5)
    size = (r(50, 72), r(24, 36), r(38, 55)) if is_small else (r(105, 145), r(40, 65), r(65, 100))
    length, depth, width = size
    bore, reach = (r(14, 26), r(14, 24)) if is_small else (r(50, 72), r(30, 90))
    lens = moved(f.lenses(r, (reach, bore, bore)), turn=UPRIGHT)
    cell = r(10, 20), 0.6 * depth, 0.65 * width
    return [
        *c.case(r, size, 7, 0.25),
        *moved(lens, (0.18 * length, (0.15 - 0.65 * (not is_small)) * depth - reach / 2, 0)),
        c.pouch_cell(cell, (cell[0] / 2 + 4 - length / 2, 0, 0)),
        *c.board(r, (0.6 * length, 4, 0.75 * width), (0.12 * length, depth / 2 - 8, 0)),
        *c.screen(r, 0.65 * length, 0.65 * width, (0, depth / 2 - 3, 0)),
        *moved(f.gears(r, (0.3 * length, 10, 0.5 * width)), (0.15 * length, 0, 0)) * (not is_small),
    ]


def radio(r: Dice) -> list[Part]:
    length, depth, width = r(95, 170), r(28, 45), r(55, 95)
    return [
        *c.handheld(r, length, depth, width, c.AA),
        *c.loudspeaker(r(0.5, 0.7) * width, (-0.22 * length, 2, 0)),
        rod(0.5 * length, 7, m.FERRITE, (-0.15 * length, 4, 7 - width / 2)),
        rod(0.8 * length, 5, m.BRASS, (0, 0, width / 2 + 2)).hollow(0.6),
    ]


def headphones(r: Dice) -> list[Part]:
    cup, depth, span = r(60, 95), r(22, 36), r(60, 78)
    ear = [
        disc(cup, depth, m.PLASTIC).hollow(1.8),
        disc(cup, 16, m.FOAM, (0, -depth / 2 - 8, 0)),
        *c.loudspeaker(r(32, 48), (0, -4, 0)),
    ]
    radio_parts = [c.pouch_cell((30, 5, 22), (0, 5, 0)), *c.board(r, (36, 3, 30), (0, 9, 0))]
    wireless = r.chance(0.6)
    return [
        *strand(arc(span + 10, 190), r(10, 16), m.PLASTIC),
        *strand(arc(span + 10, 190), 2, m.STEEL),
        *moved(ear + radio_parts * wireless, (-30, 0, span), rotation(roll=r(0, 90))),
        *moved(ear, (-30, 0, -span), rotation(roll=-r(0, 90))),
        *moved(c.lead(r, 3, (40, 0, -span)), (-30, 0, span)) * (not wireless),
    ]


def headphones_variant(r: Dice) -> list[Part]:
    """Spread or folded, and with a cell or a lead."""
    diameter, apart = r(55, 95), r(55, 130)
    cup = [
        disc(diameter, r(16, 28), m.PLASTIC).hollow(1.5),
        disc(diameter, 14, m.FOAM, (0, -18, 0)).hollow(16, OPEN),
        *c.loudspeaker(r(28, 45), (0, -6, 0)),
        disc(r(9, 16), 2.5, m.MAGNET, (0, -3, 0)),
    ]
    works = [c.pouch_cell((r(25, 40), r(4, 7), r(18, 30)), (0, 5, 0))]
    board, is_wireless = c.board(r, (0.5 * diameter, 3, 0.4 * diameter), (0, 5, 0)), r.chance(0.75)
    turn, band = r.pick(rotation(), rotation(roll=90)), arc(r(65, 85), 210)
    return [
        *moved(cup + works * is_wireless, (0, 0, apart / 2), turn),
        *moved(cup + board * is_wireless, (0, 0, -apart / 2), turn.T),
        *moved(strand(band, r(9, 16), m.SOLE) + strand(band, r(1, 2.5), m.STEEL), (45, 0, 0)),
        *c.lead(r, 3, (40, 0, 0)) * (not is_wireless),
    ]


def earbuds(r: Dice) -> list[Part]:
    """Two buds, each with its own cell and magnet, in their charging case."""
    length, depth, width = r(45, 80), r(20, 34), r(30, 54)
    bud = [
        egg((r(15, 22), 15, 17), m.PLASTIC).hollow(1),
        *r.pick(c.button_cell(r(8, 12)), [rod(18, 4.5, m.LITHIUM, (0, 0, -14))]),
        disc(r(4, 7), r(1, 2.5), m.MAGNET, (0, 4, 0)),
        box((9, 1, 7), m.BOARD, (0, -3, 0)),
    ]
    cell = r(0.3, 0.6) * length, r(4, 10), r(0.3, 0.5) * width
    return [
        *c.case(r, (length, depth, width), 12, 0.05),
        *[p for z in row(2, 0.5 * length) for p in moved(bud, (z, -2, 0.2 * width))],
        c.pouch_cell(cell, (0, r(0, 0.2) * depth, r(-0.22, 0) * width)),
        *c.board(r, (0.55 * length, 2.5, r(8, 18)), (0, 0.3 * depth, -0.2 * width)),
        *[box((5, 2, 3), m.MAGNET, r.within(length - 12, 8, width - 8)) for _ in range(3)],
        *moved(f.coil(r, (30, 1, 0.7 * width)), (0, 0.35 * depth, 0)) * r.chance(0.3),
        c.socket((0, 2, 6 - width / 2)),
    ]


def speaker(r: Dice) -> list[Part]:
    length, depth, width = r(85, 180), r(42, 62), r(48, 68)
    drivers = row(1 + (length > 120), length / 2)
    return [
        *c.housing(r, (length, depth, width), r(6, 20), metal=0.2),
        box((0.85 * length, 0.3, 0.8 * width), m.STEEL, (0, 2 - depth / 2, 0)),
        *[part for z in drivers for part in c.loudspeaker(0.8 * width, (z, -0.2 * depth, 0))],
        *c.cells(c.LITHIUM_18650, at=(0, 0.22 * depth, -0.18 * width)),
        *c.board(r, (0.6 * length, 8, 0.35 * width), (0, 0.25 * depth, 0.2 * width)),
        *c.wiring(r, (0.7 * length, 0.5 * depth, 0.6 * width)),
    ]


def speaker_variant(r: Dice) -> list[Part]:
    length, depth = r(60, 200), r(38, 80)
    width, count = depth * r(0.9, 1.4), 1 + (length > 120)
    driver = [*c.loudspeaker(0.75 * width), disc(0.35 * width, 5, m.MAGNET, (0, 6, 0))]
    grille = box((0.9 * length, 0.3, 0.85 * width), m.CHAIN, (0, -depth / 2, 0))
    return [
        *c.case(r, (length, depth, width), 20, 0.15),
        *[p for z in row(count, length / 2) for p in moved(driver, (z, -0.25 * depth, 0))],
        *moved(f.cells(r, (0.8 * length, 19, 0.6 * width)), (0, 0.2 * depth, -0.1 * width)),
        *c.board(r, (0.6 * length, 5, 0.3 * width), (0, 0.3 * depth, 0.25 * width)),
        *[grille] * r.chance(0.5),
    ]


def microphone(r: Dice) -> list[Part]:
    length, diameter = r(110, 190), r(24, 46)
    head = length / 2 + 12, 0, 0
    return [
        oval((length, diameter, diameter), r.pick(m.PLASTIC, m.ALUMINIUM, m.ZINC)).hollow(1.2),
        egg((diameter + 14,) * 3, m.CHAIN, head).hollow(0.8),
        *moved(c.loudspeaker(24), head, UPRIGHT),
        *c.board(r, (0.45 * length, 5, 0.6 * diameter), (0.15 * length, -3, 0)),
        *c.small_cells(r, 1, (-0.25 * length, 2, 0)) * r.chance(0.6),
    ]


def disc_player(r: Dice) -> list[Part]:
    length, depth = r(135, 190), r(14, 34)
    width = length * r(0.85, 1)
    sled = [rod(70, 2.5, m.STEEL, (30, 2, x)) for x in row(2, 38)]
    return [
        *c.case(r, (length, depth, width), 6, 0.3),
        plate((0.85 * length, 0.4, 0.85 * width), m.STEEL, (0, depth / 2 - 3, 0)),
        *moved(c.motor(7, 26), turn=UPRIGHT),
        *sled,
        box((22, 7, 32), r.pick(m.ZINC, m.MAGNESIUM), (35, 2, 0)).hollow(1.2),
        *c.board(r, (0.35 * length, 4, 0.7 * width), (-0.28 * length, 1, 0)),
        *c.small_cells(r, 2, (0, 0, 0.33 * width)) * (depth > 24),
    ]
