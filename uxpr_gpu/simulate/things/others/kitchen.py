"""Food, drink, and what they are kept or made in."""

from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.others.shared import can, necked_bottle
from uxpr_gpu.simulate.things.parts import (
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


def food_tin(r: Dice) -> list[Part]:
    wall, *seams = can(r, r(35, 115), r(55, 86), steel=True)
    return [*wall.holding(m.FOOD, r(0.88, 1)), *seams]


def drink_can(r: Dice) -> list[Part]:
    can = rod(r(90, 168), r(53, 66), m.ALUMINIUM).hollow(0.12, 0.35)
    return can.holding(m.WATER, 0.92)


def flask(r: Dice) -> list[Part]:
    length, diameter = r(150, 250), r(60, 80)
    cap = rod(30, 0.7 * diameter, m.PLASTIC, (length / 2 + 12, 0, 0)).hollow(5)
    if r.chance(0.4):
        return [*rod(length, diameter, m.ALUMINIUM).hollow(0.8).holding(m.WATER, r(0, 1)), cap]
    liner = rod(length - 14, diameter - 10, m.STEEL).hollow(0.35).holding(m.WATER, r(0, 1))
    return [rod(length, diameter, m.STEEL).hollow(0.45), *liner, cap]


def hip_flask(r: Dice) -> list[Part]:
    """Or a flat tin of fish."""
    size = length, depth, width = r(80, 130), r(18, 30), r(58, 98)
    wall = r.pick((r(0.2, 0.7), m.STEEL), (0.3, m.ALUMINIUM))
    body = plate(size, wall[1], corner=r(3, 25)).hollow(wall[0])
    cap = rod(14, 17, m.STEEL, (length / 2 + 7, 0, 0)).hollow(1.2)
    return [
        *[box((length, depth + 3, width + 3), m.LEATHER).hollow(1.5, OPEN)] * r.chance(0.3),
        *body.holding(r.pick(m.SPIRIT, m.FOOD), r.pick(1, r(0, 1))),
        *[cap] * r.chance(0.6),
    ]


def water_bottle(r: Dice) -> list[Part]:
    return necked_bottle(r, rod(r(120, 220), r(52, 78), m.PLASTIC).hollow(r(0.4, 1.5)), m.WATER, 25)


def glass_bottle(r: Dice) -> list[Part]:
    body = rod(r(70, 190), r(32, 76), m.GLASS).hollow(r(2.2, 4), r(4, 8))
    return necked_bottle(r, body, r.pick(m.SPIRIT, m.WATER), r(25, 70))


def jar(r: Dice) -> list[Part]:
    length, diameter = r(35, 115), r(42, 80)
    glass = rod(length, diameter, m.GLASS).hollow(r(2.5, 5))
    lid = r.pick((0.25, m.STEEL), (2, m.PLASTIC))
    return [
        *glass.holding(r.pick(m.FOOD, m.CREAM, m.POWDER), r(0.5, 1)),
        rod(11, diameter + 3, lid[1], (length / 2 - 3, 0, 0)).hollow(lid[0]),
    ]


def mug(r: Dice) -> list[Part]:
    height, diameter, wall = r(75, 110), r(70, 88), r(3.5, 6)
    return [
        rod(height, diameter, m.CERAMIC).hollow(wall, OPEN),
        rod(wall, diameter, m.CERAMIC, (-height / 2, 0, 0)),
        *[rod(height - wall, diameter - 2 * wall, m.ROLLED)] * r.chance(0.5),
        *moved(strand(arc(28, 180)[:, ::-1], 10, m.CERAMIC), (0, 0, diameter / 2)),
    ]


def snacks(r: Dice) -> list[Part]:
    if r.chance(0.4):
        return [plate((r(100, 180), r(8, 22), r(35, 85)), m.FOOD, corner=2)]
    return [egg((r(110, 200), r(35, 65), r(70, 130)), m.CRUMBS)]


def fruit(r: Dice) -> list[Part]:
    size = r(55, 85)
    return [egg((size * r(1, 1.3), size, size), m.WAX), egg((18, 14, 14), m.CRUMBS)]


def candle(r: Dice) -> list[Part]:
    cup = r.pick((r(3, 5), m.GLASS), (0.25, m.STEEL))
    return disc(r(50, 80), r(35, 70), cup[1]).hollow(cup[0]).holding(m.WAX)


def cutlery(r: Dice) -> list[Part]:
    parts = []
    for y in row(r.count(1, 4), 4):
        grip = r(85, 120)
        handle = r.pick(box((grip, 2.5, 11), m.STEEL), box((grip, 11, 17), m.PLASTIC, edge=4))
        end = plate((r(50, 95), 1.3, r(16, 36)), m.STEEL, (grip / 2 + 24, 0, 0), 14)
        parts += moved([handle, end], (0, y, r(-12, 12)), rotation(r(-8, 8)))
    return parts


def grinder(r: Dice) -> list[Part]:
    """For pepper or coffee, turned by hand."""
    length, diameter = r(70, 190), r(35, 62)
    wall = r.pick((r(4, 10), m.WOOD), (3, m.PLASTIC), (0.6, m.STEEL), (r(1.5, 4), m.ALUMINIUM))
    burr = rod(r(14, 24), r(22, 34), r.pick(m.STEEL, m.CERAMIC), (16 - length / 2, 0, 0))
    crank = strand([(length / 2, 0, 0), (length / 2, 0, 70), (length / 2 + 20, 0, 70)], 4, m.STEEL)
    return [
        *rod(length, diameter, wall[1]).hollow(wall[0]).holding(m.CRUMBS, r(0, 1)),
        rod(length, r(4, 7), r.pick(m.STEEL, m.ALUMINIUM)),
        burr.hollow(r(3, 8), OPEN),
        rod(12, 11, m.CHAIN, (34 - length / 2, 0, 0)),
        *crank * r.chance(0.3),
    ]


def coffee_pot(r: Dice) -> list[Part]:
    """Or a camping stove on its canister."""
    length, diameter = r(110, 180), r(65, 100)
    wall = r.pick((r(2, 3.5), m.ALUMINIUM), (r(0.3, 0.8), m.STEEL))
    half = rod(length / 2, diameter, wall[1], (length / 4, 0, 0)).hollow(wall[0])
    pot = [*moved([half], turn=rotation(180)), half.tapered(-0.1, -0.1)]
    burner = moved(f.pressings(r, (45, 30, 40)) + f.levers(r, (50, 50, 50)), (length / 4, 0, 0))
    return [
        *r.pick(pot, pot[:1] + burner),
        rod(r(10, 22), 0.7 * diameter, wall[1]).hollow(0.6),
        rod(0.7 * length, 10, r.pick(wall[1], m.BRASS)).hollow(1, OPEN),
        rod(9, 9, m.BRASS, (-0.15 * length, 0, diameter / 2)),
        *moved(strand(arc(26, 180)[:, ::-1], 12, m.PLASTIC), (length / 4, 0, diameter / 2)),
    ]
