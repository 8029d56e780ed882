"""Phones, tablets and computers, with their drives and accessories."""

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    Dice,
    Part,
    box,
    disc,
    egg,
    moved,
    rod,
    row,
    strand,
)


def phone(r: Dice) -> list[Part]:
    if r.chance(0.3):  # one with keys
        length, depth, width = r(95, 120), r(12, 19), r(42, 54)
        keys = box((0.4 * length, 3, 0.8 * width), m.RUBBER, (0.25 * length, 2 - depth / 2, 0))
        return [*c.touch_slab(r, length, depth, width, r(0.35, 0.45)), keys]
    length, depth, width = r(120, 162), r(7.5, 11), r(60, 78)
    cover = [box((length + 4, depth + 3, width + 4), m.RUBBER, edge=4).hollow(1.5)]
    lens = disc(9, depth - 2, m.GLASS, (-0.42 * length, 0, 0.3 * width))
    return [*cover * r.chance(0.5), *c.touch_slab(r, length, depth, width, r(0.4, 0.58)), lens]


def tablet(r: Dice) -> list[Part]:
    length = r(190, 260)
    return c.touch_slab(r, length, r(7.5, 11), length * r(0.6, 0.72), r(0.5, 0.68))


def tablet_variant(r: Dice) -> list[Part]:
    """Often in a folding cover with magnets."""
    length, depth = r(190, 290), r(6.5, 10)
    width, count = length * r(0.6, 0.77), r.count(1, 3)
    cell = r(0.55, 0.8) * length / count, r(2.8, 4), r(0.55, 0.8) * width
    cover = box((length + 8, depth + 7, width + 8), r.pick(m.LEATHER, m.RUBBER), edge=4)
    return [
        *[cover.hollow(r(1.5, 3))] * r.chance(0.5),
        *c.case(r, (length, depth, width), 3, 0.6),
        *c.screen(r, length - 4, width - 4, (0, 1.5 - depth / 2, 0)),
        *[c.pouch_cell(cell, (z, 1, -0.07 * width)) for z in row(count, cell[0] + 3)],
        *c.board(r, (r(0.4, 0.75) * length, 2.5, 0.14 * width), (0, 1, 0.4 * width)),
        *[box((r(8, 25), 3, 10), m.MAGNET, (z, 1, 0.3 * width)) for z in row(2, length - 30)],
        c.socket((length / 2 - 5, 1, 0)),
    ]


def e_reader(r: Dice) -> list[Part]:
    return c.touch_slab(r, r(155, 180), r(8, 11), r(108, 128), r(0.25, 0.4))


def laptop(r: Dice) -> list[Part]:
    length, depth = r(265, 350), r(14, 28)
    width = length * r(0.66, 0.72)
    if depth > 23:
        pack = c.cells(c.LITHIUM_18650, r.count(1, 2), 3, (0, 1, -0.38 * width))
    else:
        cell = (0.24 * length, r(4, 6.5), 0.3 * width)
        pack = [c.pouch_cell(cell, (z, 1, -0.31 * width)) for z in row(3, 0.25 * length)]
    fan, rear = (-0.38 * length, 2, 0.3 * width), 0.46 * width
    return [
        *c.housing(r, (length, depth, width), metal=0.4),
        *moved(c.housing(r, (length, 6, width), 2, metal=0.4), (0, -depth / 2 - 3, 0)),
        *c.screen(r, 0.92 * length, 0.86 * width, (0, -depth / 2 - 3, 0)),
        box((0.88 * length, 3, 0.45 * width), m.MECHANISM, (0, 2.5 - depth / 2, 0.15 * width)),
        box((0.88 * length, 0.25, 0.45 * width), m.STEEL, (0, 4.2 - depth / 2, 0.15 * width)),
        *c.board(r, (r(0.4, 0.6) * length, depth - 9, 0.4 * width), (0, 1, 0.24 * width)),
        *pack,
        *moved(_disk_unit(r, 100, 7, 70), (0.28 * length, 1, -0.03 * width)) * r.chance(0.5),
        disc(55, depth - 8, m.MECHANISM, fan),
        disc(18, 5, m.WINDING, fan),
        box((0.4 * length, 2.5, 7), m.COPPER, (-0.2 * length, 0, 0.41 * width)).hollow(0.5),
        *[rod(30, 5, m.STEEL, (z, -depth / 2, rear)) for z in row(2, 0.75 * length)],
        *[c.socket((length / 2 - 6, 2, x)) for x in row(3, 25)],
        *c.screws(r, length - 16, width - 16),
    ]


def _disk_unit(r: Dice, length: float, depth: float, width: float) -> list[Part]:
    """A casting with a steel lid, and in it the platters, their motor and the arm's magnets."""
    hub, magnet = width / 2 - length / 2, (0.38 * length, 0, 0.22 * width)
    platters = row(r.count(1, 3), depth / 5)
    return [
        box((length, depth, width), m.ALUMINIUM).hollow(0.17 * depth),
        box((length, 0.4, width), m.STEEL, (0, -depth / 2, 0)),
        *[disc(0.92 * width, 0.9, m.GLASS, (hub, y, 0)) for y in platters],
        disc(0.28 * width, 0.7 * depth, m.WINDING, (hub, 0, 0)),
        box((0.14 * length, 0.55 * depth, 0.42 * width), m.STEEL, magnet),
        *strand([magnet, (0, 0, -0.3 * width)], 0.35 * depth, m.ALUMINIUM),
        *c.board(r, (0.4 * length, 2, 0.9 * width), (0.25 * length, depth / 2 + 1, 0)),
    ]


def hard_drive(r: Dice) -> list[Part]:
    length, depth, width = (147, 25, 101) if r.chance(0.25) else (100, r.pick(7, 9.5, 14), 70)
    outside = (length + r(10, 25), depth + r(7, 11), width + r(6, 14))
    case = [*c.housing(r, outside, metal=0.3), c.socket((length / 2 + 2, 0, 0))]
    return case * r.chance(0.75) + _disk_unit(r, length, depth, width)


def hard_drive_variant(r: Dice) -> list[Part]:
    """Bare or in a case, with platters of glass or aluminium, and magnets on steel yokes."""
    length, depth, width = (147, 26, 101) if r.chance(0.25) else (100, r(7, 15), 70)
    hub, side = width / 2 - length / 2 + 1, r.pick(-1, 1)
    pivot, platter = (0.27 * length, 0, side * 0.17 * width), r.pick(m.GLASS, m.ALUMINIUM)
    yokes = [(0.39 * length, y, side * 0.25 * width) for y in row(2, 0.5 * depth)]
    magnet = 0.14 * length, 0.14 * depth, r(0.3, 0.45) * width
    outside = length + r(8, 26), depth + r(4, 12), width + r(5, 14)
    return [
        *[*c.case(r, outside, 5, 0.3), c.socket((length / 2 + 1, 0, 0))] * r.chance(0.8),
        *box((length, depth, width), m.ALUMINIUM).hollow(r(0.1, 0.25) * depth).holding(m.AIR),
        box((length, r(0.3, 0.6), width), r.pick(m.STEEL, m.ALUMINIUM), (0, -depth / 2, 0)),
        *[disc(0.93 * width, r(0.6, 1.3), platter, (hub, y, 0)) for y in row(r.count(1, 4), 2)],
        disc(r(0.22, 0.32) * width, 0.7 * depth, r.pick(m.WINDING, m.STEEL), (hub, 0, 0)),
        *[box(magnet, r.pick(m.STEEL, m.MAGNET), at) for at in yokes],
        disc(0.12 * width, 0.7 * depth, m.STEEL, pivot),
        *strand([pivot, (0, 0, -0.3 * side * width)], 0.25 * depth, m.ALUMINIUM),
        *c.board(r, (r(0.3, 0.6) * length, 2, 0.85 * width), (0.2 * length, depth / 2 + 1, 0)),
    ]


def memory_drive(r: Dice) -> list[Part]:
    """A stick, a card reader or a solid-state drive."""
    if r.chance(0.4):
        size = length, depth, width = r(35, 65), r(7, 11), r(16, 24)
        plug = [box((14, 4.5, 12), m.STEEL, (length / 2 + 6, 0, 0)).hollow(0.3, OPEN)]
    else:
        size = length, depth, width = r(70, 115), r(7, 13), r(30, 72)
        plug = [c.socket((length / 2 - 5, 0, 0))]
    board = r(0.6, 0.9) * length, min(depth - 2, 4), 0.8 * width
    return [*c.case(r, size, 3, 0.5), *c.board(r, board), *plug]


def keyboard(r: Dice) -> list[Part]:
    """With or without a steel plate, and with cells or a lead."""
    length, depth, width = r(220, 400), r(8, 28), r(95, 140)
    cap, rear = (r(13, 17), r(2, 9), r(13, 17)), (r(-0.3, 0.3) * length, 1, width / 2 - 12)
    places = [(z, x) for z in row(int(length // 19) - 1, 19) for x in row(int(width // 22), 19)]
    backing = r.pick((r(0.3, 1), m.STEEL), (r(1, 1.6), m.BOARD), (1.5, m.ALUMINIUM), (1, m.PLASTIC))
    power = r.pick(
        c.cells(c.AAA, 1, 2, rear),
        c.cells(c.AA, 1, r.count(1, 2), rear),
        [c.pouch_cell((r(45, 110), r(2.5, 5), r(25, 50)), (rear[0], 3, 0))],
        c.lead(r, 3.5, (0, 0, width / 2 + 20)),
    )
    contacts = [box((4, 3, 5), m.CHAIN, (z, 0, x)) for z, x in places] * r.chance(0.25)
    return [
        *c.case(r, (length, depth, width), 3, 0.25),
        *[box(cap, m.PLASTIC, (z, -depth / 2, x)).hollow(1) for z, x in places],
        box((length - 12, backing[0], width - 26), backing[1], (0, r(-0.2, 0.2) * depth, -8)),
        *contacts,
        *c.board(r, (r(35, 90), 3, r(14, 24)), (-rear[0], 1, rear[2])),
        *power,
    ]


def mouse(r: Dice) -> list[Part]:
    length, depth, width = r(90, 122), r(32, 42), r(54, 70)
    wireless = r.chance(0.7)
    return [
        egg((length, depth, width), m.PLASTIC).hollow(r(1.5, 2.5)),
        *c.board(r, (0.55 * length, 9, 0.55 * width), (-0.1 * length, 4, 0)),
        *moved([rod(7, 22, m.RUBBER)], (-0.25 * length, -6, 0), ACROSS),
        *c.cells(r.pick(c.AA, c.AAA), r.count(1, 2), at=(0.12 * length, -4, 0)) * wireless,
        *c.lead(r, 3, (0, 0, width / 2 + 22)) * (not wireless),
    ]


def router(r: Dice) -> list[Part]:
    """A board with sockets in a roomy case, as in a hub or a streaming box too."""
    length, depth, width = r.spread(60, 210), r(16, 40), r(45, 130)
    port = r.pick((16, 13, 16), (14, 6, 13))
    ports = [(z, 0, width / 2 - 10) for z in row(r.count(1, int(length // 30)), 19)]
    aerials = [rod(r(80, 150), 9, m.PLASTIC, (0, -depth / 2 - 5, x)) for x in row(2, 0.6 * width)]
    return [
        *c.case(r, (length, depth, width), 6, 0.2) * r.chance(0.85),
        *c.board(r, (r(0.6, 0.9) * length, min(depth - 6, 12), r(0.6, 0.88) * width)),
        *[box(port, m.STEEL, at).hollow(0.3) for at in ports],
        *[box((25, 7, 25), m.ALUMINIUM, (0, -3, 0))] * r.chance(0.4),
        *aerials * r.chance(0.25),
    ]


def calculator(r: Dice) -> list[Part]:
    length, depth, width = r(115, 170), r(11, 17), r(68, 85)
    return [
        *c.housing(r, (length, depth, width)),
        box((0.55 * length, 3, 0.85 * width), m.MECHANISM, (0.17 * length, 3 - depth / 2, 0)),
        *c.screen(r, 0.2 * length, 0.8 * width, (-0.3 * length, 3 - depth / 2, 0)),
        *c.board(r, (r(0.3, 0.8) * length, 3, 0.8 * width), (0, 2, 0)),
        *c.button_cell(r.pick(12, 20), (-0.38 * length, 2, 0.25 * width)),
        *c.screws(r, length - 14, width - 14),
    ]


def games_console(r: Dice) -> list[Part]:
    length, depth, width = r(125, 200), r(20, 32), r(68, 95)
    return [
        *c.handheld(r, length, depth, width, r.pick(c.AA, c.AAA, (50, 14, m.LITHIUM))),
        *c.screen(r, 0.5 * length, 0.7 * width, (0, 1.5 - depth / 2, 0)),
        *c.loudspeaker(20, (-0.38 * length, 3, 0)),
    ]


def game_controller(r: Dice) -> list[Part]:
    length, depth, width = r(110, 160), r(25, 42), r(50, 70)
    grip = [egg((r(70, 100), 38, 42), m.PLASTIC).hollow(2), *c.motor(18, r(12, 22)) * r.chance(0.8)]
    stick = [box((14, 11, 14), m.STEEL).hollow(0.4), disc(18, 14, m.PLASTIC, (0, -14, 0))]
    pouch = c.pouch_cell((r(35, 60), r(6, 12), r(25, 36)), (0, 0.25 * depth, 0))
    return [
        *c.case(r, (length, depth, width), 14, 0),
        *[p for z in row(2, length - 36) for p in moved(grip, (z, 3, -0.55 * width), ACROSS)],
        *c.board(r, (0.75 * length, 3, 0.65 * width), (0, -2, 0)),
        *[p for z in row(2, r(45, 75)) for p in moved(stick, (z, -8, -8))],
        *r.pick([pouch], c.small_cells(r, 2, (0, 0.28 * depth, 0))),
    ]
