"""Devices that store or convert power."""

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    OPEN,
    Dice,
    Part,
    box,
    disc,
    plate,
    rod,
    row,
)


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


def power_bank_variant(r: Dice) -> list[Part]:
    """Or the battery of a tool or camera."""
    if r.chance(0.5):
        count, layers = r.count(1, 5), r.pick(1, 1, 2)
        size = r(82, 105), 19.5 * layers + 5, 19.5 * count + 5
        rows = [c.cells(c.LITHIUM_18650, count, at=(-6, y, 0)) for y in row(layers, 19.5)]
        pack = [part for cells in rows for part in cells]
    else:
        size, layers = (r(55, 160), r(10, 28), r(36, 78)), r.count(1, 3)
        cell = size[0] - r(18, 28), (size[1] - 4) / layers - 0.4, size[2] - 7
        pack = [c.pouch_cell(cell, (-6, y, 0)) for y in row(layers, cell[1] + 0.4)]
    end = size[0] / 2 - 8
    return [
        *c.case(r, size, 6, 0.35),
        *pack,
        *c.board(r, (12, 5, size[2] - 8), (end, 0, 0)),
        *[c.socket((end + 2, -2, x)) for x in row(r.count(1, 2), 15)],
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


def charger_variant(r: Dice) -> list[Part]:
    """A plug, a travel adapter, or a brick with leads."""
    is_brick = r.chance(0.4)
    length = r(85, 160) if is_brick else r(32, 75)
    depth, width = r(22, 36 if is_brick else 50), r(28, 68)
    side = min(0.8 * width, 0.5 * length, r(14, 30))
    pins = [
        box((r(16, 22), r(1.5, 4), r(4, 6.5)), m.BRASS, (length / 2 + 8, 0, x))
        for x in row(r.count(2, 3), r(10, 19))
    ]
    fins = [
        box((0.6 * length, 0.6 * depth, 1.5), m.ALUMINIUM, (0, 0, x)) for x in row(2, width - 9)
    ]
    capacitors = [r.within(length - 18, 0, width - 18) for _ in range(r.count(1, 4))]
    return [
        *c.case(r, (length, depth, width), 5, 0),
        *c.board(r, (length - 7, depth - 7, width - 7)),
        *[disc(r(7, 14), 0.55 * depth, m.ELECTROLYTE, at) for at in capacitors],
        *c.transformer(side, (r(-0.15, 0.15) * length, 0, 0)),
        *([*fins, *c.lead(r, 4, (0, 0, width / 2 + r(5, 30)))] if is_brick else pins),
        c.socket((6 - length / 2, 0, 0)),
    ]


def charging_pad(r: Dice) -> list[Part]:
    diameter, depth = r(55, 105), r(6, 12)
    return [
        disc(diameter, depth, r.pick(m.PLASTIC, m.ALUMINIUM)).hollow(1.2),
        disc(r(38, 48), 1.2, m.WINDING, (0, -1.5, 0)).hollow(11, OPEN),
        disc(50, 0.8, m.FERRITE),
        *c.board(r, (0.6 * diameter, 2.5, 0.35 * diameter), (0, 2, 0.1 * diameter)),
        c.socket((diameter / 2 - 5, 1, 0)),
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
