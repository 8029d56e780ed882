"""Electric devices built about a motor, a lamp or a heater."""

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
    oval,
    rod,
    row,
)


def torch(r: Dice) -> list[Part]:
    cell, count = r.pick((c.AAA, 2), (c.AA, 1), (c.AA, 2), (c.C_CELL, 2), (c.LITHIUM_18650, 1))
    length, diameter = count * cell[0] + r(15, 30), cell[1] + r(5, 10)
    head, front = diameter * r(1.1, 1.7), length / 2 + 14
    body = r.pick(m.ALUMINIUM, m.PLASTIC)
    return [
        rod(length, diameter, body).hollow(r(1.5, 2.5)),
        rod(28, head, body, (front, 0, 0)).hollow(1.8),
        rod(2, head - 4, m.GLASS, (front + 11, 0, 0)),
        rod(3, diameter - 4, m.BOARD, (front - 11, 0, 0)),
        rod(8, 7, m.CHAIN, (6 - length / 2, 0, 0)).hollow(1, OPEN),
        *c.cells(cell, in_line=count, at=(3, 0, 0)),
    ]


def shaver(r: Dice) -> list[Part]:
    length, depth, width = r(120, 160), r(28, 42), r(40, 58)
    head = (length / 2 - 9, 0, 0)
    return [
        *c.housing(r, (length, depth, width), 13),
        *c.cells(r.pick(c.AA, c.AAA, (50, 14, m.LITHIUM)), r.count(1, 2), at=(-0.2 * length, 2, 0)),
        *c.board(r, (0.5 * length, 4, 0.5 * width), (-0.15 * length, 7 - depth / 2, 0)),
        *c.motor(r(22, 32), r(17, 24), (0.17 * length, 0, 0)),
        box((14, 0.6 * depth, 0.8 * width), m.MECHANISM, head),
        box((12, 0.5 * depth, 0.75 * width), m.STEEL, head).hollow(0.25),
    ]


def electric_toothbrush(r: Dice) -> list[Part]:
    length, diameter = r(135, 175), r(21, 30)
    return [
        rod(length, diameter, m.PLASTIC).hollow(r(2, 3)),
        rod(65, 7, m.PLASTIC, (length / 2 + 32, 0, 0)),
        rod(45, 3, m.STEEL, (length / 2, 0, 0)),
        *c.motor(r(22, 30), diameter - 7, (0.2 * length, 0, 0)),
        *c.cells(r.pick(c.AA, c.AAA), at=(-0.2 * length, 1, 0)),
        *c.board(r, (0.5 * length, 2, 10), (-0.1 * length, 4 - diameter / 2, 0)),
        *[rod(7, 15, m.WINDING, (7 - length / 2, 0, 0)).hollow(2.5, OPEN)] * r.chance(0.6),
    ]


def hair_dryer(r: Dice) -> list[Part]:
    length, diameter, grip = r(130, 200), r(58, 82), r(95, 125)
    handle = [oval((grip, 30, 40), m.PLASTIC).hollow(2), *c.wiring(r, (grip, 12, 16))]
    heater = [(0.22 * length + z, 0, 0) for z in row(6, 8)]
    return [
        rod(length, diameter, m.PLASTIC).hollow(2.2, 0.6).tapered(0.2, 0.2),
        *moved(handle, (-0.2 * length, 0, diameter / 2 + grip / 2 - 4), ACROSS),
        rod(18, diameter - 12, m.MECHANISM, (-0.36 * length, 0, 0)),
        *c.motor(r(32, 46), r(24, 34), (-0.13 * length, 0, 0)),
        box((0.35 * length, 0.8, 0.6 * diameter), m.CERAMIC, (0.22 * length, 0, 0)),
        *[rod(3, 0.6 * diameter, m.CHAIN, at).hollow(1.2, OPEN) for at in heater],
        *c.lead(r, r(5, 6.5), (0.25 * length, 0, diameter / 2 + 45)),
    ]


def hair_straightener(r: Dice) -> list[Part]:
    length, width = r(200, 280), r(28, 40)
    arm = [
        box((length, 16, width), m.FILLED_PLASTIC, edge=6).hollow(2),
        box((90, 3, width - 6), m.ALUMINIUM, (length / 2 - 52, 0, 0)),
        box((70, 2, 12), m.STONE, (length / 2 - 52, 3, 0)),
        *c.wiring(r, (0.7 * length, 5, 14)),
    ]
    return [
        *moved(arm, (0, -8, 0)),
        *moved(arm, (0, 8, 0)),
        *c.board(r, (60, 8, width - 10), (-0.22 * length, 8, 0)),
        *c.lead(r, 6, (-0.2 * length, 0, width / 2 + 30)),
    ]


def toy(r: Dice) -> list[Part]:
    """A car with a motor, or a soft toy with a sound box."""
    length, depth, width = r(110, 200), r(45, 80), r(60, 100)
    works = [
        *c.cells(r.pick(c.AA, c.AAA), r.count(2, 3), at=(0, 0.2 * depth, 0)),
        *c.board(r, (r(22, 45), 7, r(18, 32)), (0, -0.1 * depth, 0)),
        *c.wiring(r, (0.6 * length, 0.4 * depth, 0.5 * width)),
    ]
    if r.chance(0.4):
        body = egg((length, 1.3 * depth, 1.2 * width), m.FABRIC).hollow(2).holding(m.FOAM)
        return [*body, *works, *c.loudspeaker(r(26, 40), (0.25 * length, 0, 0))]
    axle = [rod(width, 2.5, m.STEEL), *[rod(12, 32, m.RUBBER, (z, 0, 0)) for z in row(2, width)]]
    return [
        *c.housing(r, (length, depth, width), 15),
        *[p for z in row(2, 0.65 * length) for p in moved(axle, (z, 0.35 * depth, 0), ACROSS)],
        *moved(c.motor(25, 18), (-0.33 * length, 0, 0), ACROSS),
        *works,
    ]


def hand_fan(r: Dice) -> list[Part]:
    guard, grip = r(70, 105), r(85, 110)
    hub = (grip / 2 + guard / 2 - 4, 0, 0)
    return [
        oval((grip, 28, 36), m.PLASTIC).hollow(1.8),
        disc(guard, 28, m.PLASTIC, hub).hollow(2, 0.5),
        *c.motor(r(14, 24), r(16, 22), hub),
        *r.pick(c.cells(c.LITHIUM_18650), c.cells(c.AA, 2)),
        *c.board(r, (35, 3, 14), (0.2 * grip, -10, 0)),
    ]


def electric_screwdriver(r: Dice) -> list[Part]:
    length, diameter = r(150, 190), r(36, 46)
    return [
        rod(length, diameter, m.FILLED_PLASTIC).hollow(2.5),
        *c.cells(c.LITHIUM_18650, at=(38 - length / 2, 2, 0)),
        *c.board(r, (45, 4, 18), (38 - length / 2, -11, 0)),
        *c.motor(36, 26, (0.1 * length, 0, 0)),
        rod(24, 28, m.CHAIN, (length / 2 - 24, 0, 0)),
        rod(45, 8, m.STEEL, (length / 2 + 10, 0, 0)),
    ]
