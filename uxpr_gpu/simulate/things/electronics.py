"""Electric devices that are mostly boards, screens and cells."""

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import materials as m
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


def _slab(r: Dice, length: float, depth: float, width: float, cell_share: float) -> list[Part]:
    """A screen on one face and, behind it, a cell beside a board."""
    room, cell = depth - 5, cell_share * length
    rest = 0.88 * length - cell
    return [
        *c.housing(r, (length, depth, width), 3, metal=0.4),
        *c.screen(r, r(0.8, 0.95) * length, 0.9 * width, (0, 2 - depth / 2, 0)),
        c.pouch_cell((cell, min(room, 6), r(0.6, 0.85) * width), (0.42 * length - cell / 2, 1, 0)),
        *c.board(r, (rest, room, r(0.5, 0.85) * width), (rest / 2 - 0.47 * length, 1, 0)),
        *c.loudspeaker(r(10, 16), (0.44 * length, 1, 0.3 * width)),
        c.socket((length / 2 - 5, 1, 0)),
    ]


def phone(r: Dice) -> list[Part]:
    if r.chance(0.3):  # one with keys
        length, depth, width = r(95, 120), r(12, 19), r(42, 54)
        keys = box((0.4 * length, 3, 0.8 * width), m.RUBBER, (0.25 * length, 2 - depth / 2, 0))
        return [*_slab(r, length, depth, width, r(0.35, 0.45)), keys]
    length, depth, width = r(120, 162), r(7.5, 11), r(60, 78)
    cover = [box((length + 4, depth + 3, width + 4), m.RUBBER, edge=4).hollow(1.5)]
    lens = disc(9, depth - 2, m.GLASS, (-0.42 * length, 0, 0.3 * width))
    return [*cover * r.chance(0.5), *_slab(r, length, depth, width, r(0.4, 0.58)), lens]


def tablet(r: Dice) -> list[Part]:
    length = r(190, 260)
    return _slab(r, length, r(7.5, 11), length * r(0.6, 0.72), r(0.5, 0.68))


def e_reader(r: Dice) -> list[Part]:
    return _slab(r, r(155, 180), r(8, 11), r(108, 128), r(0.25, 0.4))


def music_player(r: Dice) -> list[Part]:
    return _slab(r, r(55, 105), r(8, 15), r(35, 62), r(0.3, 0.5))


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


def power_bank(r: Dice) -> list[Part]:
    if r.chance(0.5):
        count = r.count(1, 4)
        length, depth, width = r(90, 102), 23.0, 19.3 * count + 5
        store = c.cells(c.LITHIUM_18650, count, at=(9, 0, 0))
    else:
        length, depth, width = r(95, 150), r(11, 22), r(60, 75)
        store = [c.pouch_cell((length - 28, depth - 4, width - 7), (9, 0, 0))]
    return [
        *c.housing(r, (length, depth, width), metal=0.4),
        *store,
        *c.board(r, (16, depth - 6, width - 6), (11 - length / 2, 0, 0)),
        c.socket((5 - length / 2, 0, 0)),
    ]


def charger(r: Dice) -> list[Part]:
    brick = r.chance(0.4)
    size = (r(90, 140), r(26, 36), r(44, 62)) if brick else (r(38, 68), r(22, 30), r(30, 48))
    length, depth, width = size
    pins = [rod(20, 4, m.BRASS, (length / 2 + 7, 0, x)) for x in row(2, 17)]
    heat_sink = box((0.7 * length, depth - 8, 1.5), m.ALUMINIUM, (0, 0, width / 2 - 5))
    return [
        *c.housing(r, size),
        *c.board(r, (length - 6, depth - 6, width - 6)),
        *c.transformer(r(0.55, 0.8) * depth, r.within(0.3 * length, 0, 0.2 * width)),
        *([heat_sink] if brick else pins),
        *c.lead(r, r(3, 4.5), (0, 0, width / 2 + 25)) * (brick or r.chance(0.5)),
    ]


def _handset(r: Dice, length: float, depth: float, width: float, cell: c.Cell) -> list[Part]:
    """A roomy case with a board under its buttons and a bay of round cells."""
    count = min(r.count(1, 4), max(1, int((width - 6) // (cell[1] + 1))))
    bay = (length / 2 - cell[0] / 2 - 6, depth / 2 - cell[1] / 2 - 2, 0)
    return [
        *c.housing(r, (length, depth, width), r(4, 10)),
        *c.board(r, (r(0.5, 0.85) * length, 4, 0.75 * width), (-0.05 * length, 5 - depth / 2, 0)),
        *c.cells(cell, count, at=bay),
        *c.wiring(r, (0.7 * length, 0.4 * depth, 0.7 * width)),
        *c.screws(r, length - 16, width - 14),
    ]


def remote_control(r: Dice) -> list[Part]:
    length, depth, width = r(120, 210), r(19, 26), r(38, 54)
    keys = box((0.7 * length, 2, 0.7 * width), m.RUBBER, (0, 1 - depth / 2, 0))
    return [*_handset(r, length, depth, width, r.pick(c.AAA, c.AA)), keys]


def radio(r: Dice) -> list[Part]:
    length, depth, width = r(95, 170), r(28, 45), r(55, 95)
    return [
        *_handset(r, length, depth, width, c.AA),
        *c.loudspeaker(r(0.5, 0.7) * width, (-0.22 * length, 2, 0)),
        rod(0.5 * length, 7, m.FERRITE, (-0.15 * length, 4, 7 - width / 2)),
        rod(0.8 * length, 5, m.BRASS, (0, 0, width / 2 + 2)).hollow(0.6),
    ]


def games_console(r: Dice) -> list[Part]:
    length, depth, width = r(125, 200), r(20, 32), r(68, 95)
    return [
        *_handset(r, length, depth, width, r.pick(c.AA, c.AAA, (50, 14, m.LITHIUM))),
        *c.screen(r, 0.5 * length, 0.7 * width, (0, 1.5 - depth / 2, 0)),
        *c.loudspeaker(20, (-0.38 * length, 3, 0)),
    ]


def alarm_clock(r: Dice) -> list[Part]:
    length, depth, width = r(65, 100), r(24, 42), r(55, 80)
    movement = [box((30, 10, 34), m.MECHANISM), rod(14, 7, m.WINDING), *c.loudspeaker(14)]
    return [
        *_handset(r, length, depth, width, r.pick(c.AA, c.AAA)),
        *moved(movement, (-0.25 * length, 0, 0.2 * width)),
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


def e_cigarette(r: Dice) -> list[Part]:
    length, diameter = r(110, 145), r(21, 26)
    tank = rod(30, diameter, m.GLASS, (length / 2 - 15, 0, 0)).hollow(1.5)
    return [
        rod(length - 30, diameter, r.pick(m.STEEL, m.ALUMINIUM), (-15, 0, 0)).hollow(0.6),
        *tank.holding(m.CREAM, r(0.3, 1)),
        rod(30, 7, m.STEEL, (length / 2 - 15, 0, 0)).hollow(0.8, OPEN),
        *c.cells(c.LITHIUM_18650, at=(35 - length / 2, 0, 0)),
        *c.board(r, (14, 5, 14), (length / 2 - 37, 0, 0)),
    ]


def power_strip(r: Dice) -> list[Part]:
    count = r.count(1, 3)
    size = (48.0 * count + 30, r(32, 45), r(45, 58))
    contacts = [(z + 12, 0, x) for z in row(count, 48) for x in row(2, 19)]
    return [
        *c.housing(r, size, 6),
        plate((size[0] - 30, 0.5 * size[1], size[2] - 8), m.MECHANISM, (12, 0, 0)),
        *[box((9, 12, 5), m.BRASS, at).hollow(0.5) for at in contacts],
        *c.board(r, (24, 16, size[2] - 10), (16 - size[0] / 2, 0, 0)),
        *c.transformer(14, (16 - size[0] / 2, 0, 0)),
        *c.lead(r, 6, (0, 0, size[2] / 2 + 28)) * (count > 1),
    ]
