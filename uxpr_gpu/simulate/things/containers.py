"""Cans, bottles, toiletries and food."""

from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    OPEN,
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
    row,
    strand,
)


def _can(r: Dice, length: float, diameter: float, steel: bool) -> list[Part]:
    """A drawn can, whose ends and seams are heavier than its side. The first part is its wall."""
    metal, wall = (m.STEEL, r(0.16, 0.3)) if steel else (m.ALUMINIUM, r(0.3, 0.6))
    seams = [rod(3, diameter + 1, metal, (z, 0, 0)).hollow(4 * wall, OPEN) for z in row(2, length)]
    return [rod(length, diameter, metal).hollow(wall, 1.8 * wall), *seams]


def spray_can(r: Dice) -> list[Part]:
    length, diameter = r(85, 200), r(35, 66)
    wall, *seams = _can(r, length, diameter, r.chance(0.6))
    top = length / 2
    return [
        *wall.holding(m.SPIRIT, r(0.15, 0.9)),
        *seams,
        rod(14, diameter, wall.material, (top + 7, 0, 0)).hollow(0.35, OPEN).tapered(0.5, 0.5),
        rod(5, 27, wall.material, (top + 15, 0, 0)).hollow(1.2, 0.3),
        rod(10, 4, m.CHAIN, (top + 9, 0, 0)),
        rod(length, 4, m.PLASTIC).hollow(0.7),
        rod(38, diameter, m.PLASTIC, (top + 20, 0, 0)).hollow(1),
    ]


def food_tin(r: Dice) -> list[Part]:
    wall, *seams = _can(r, r(35, 115), r(55, 86), steel=True)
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


def _necked(r: Dice, body: Part, contents: m.Material, neck: float) -> list[Part]:
    length, depth, _ = body.size
    cap = r.pick((2, m.PLASTIC), (0.3, m.ALUMINIUM))
    bore = min(28, 0.7 * depth)
    return [
        *body.holding(contents, r(0.3, 1)),
        rod(neck, bore, body.material, (length / 2 + neck / 2, 0, 0)).hollow(body.wall[1]),
        rod(16, bore + 4, cap[1], (length / 2 + neck - 7, 0, 0)).hollow(cap[0]),
    ]


def water_bottle(r: Dice) -> list[Part]:
    return _necked(r, rod(r(120, 220), r(52, 78), m.PLASTIC).hollow(r(0.4, 1.5)), m.WATER, 25)


def glass_bottle(r: Dice) -> list[Part]:
    body = rod(r(70, 190), r(32, 76), m.GLASS).hollow(r(2.2, 4), r(4, 8))
    return _necked(r, body, r.pick(m.SPIRIT, m.WATER), r(25, 70))


def shampoo(r: Dice) -> list[Part]:
    body = oval((r(75, 190), r(28, 48), r(40, 78)), m.PLASTIC).hollow(1)
    return _necked(r, body, m.CREAM, 18)


def perfume(r: Dice) -> list[Part]:
    length = r(40, 100)
    body = box((length, r(22, 40), r(30, 70)), m.GLASS, edge=r(2, 10)).hollow(r(3, 6), r(5, 11))
    collar = rod(12, 17, r.pick(m.ALUMINIUM, m.ZINC), (length / 2 + 6, 0, 0)).hollow(1)
    return [*_necked(r, body, m.SPIRIT, 22), collar, rod(14, 4, m.CHAIN, (length / 2 + 5, 0, 0))]


def jar(r: Dice) -> list[Part]:
    length, diameter = r(35, 115), r(42, 80)
    glass = rod(length, diameter, m.GLASS).hollow(r(2.5, 5))
    lid = r.pick((0.25, m.STEEL), (2, m.PLASTIC))
    return [
        *glass.holding(r.pick(m.FOOD, m.CREAM, m.POWDER), r(0.5, 1)),
        rod(11, diameter + 3, lid[1], (length / 2 - 3, 0, 0)).hollow(lid[0]),
    ]


def paste_tube(r: Dice) -> list[Part]:
    length, diameter = r(80, 175), r(20, 42)
    skin = r.pick((0.4, m.PLASTIC), (0.15, m.ALUMINIUM))
    tube = rod(length, diameter, skin[1]).hollow(skin[0]).tapered(0.85, -0.4)
    cap = rod(18, 0.7 * diameter, m.PLASTIC, (-length / 2 - 9, 0, 0)).hollow(1.5)
    return [*tube.holding(r.pick(m.PASTE, m.PASTE, m.CREAM)), cap]


def deodorant(r: Dice) -> list[Part]:
    length = r(85, 125)
    case = oval((length, r(26, 34), r(45, 62)), m.PLASTIC).hollow(1.5)
    return [case, oval((r(0.3, 0.7) * length, 22, 40), m.PASTE), rod(0.8 * length, 5, m.PLASTIC)]


def soap(r: Dice) -> list[Part]:
    return [box((r(65, 100), r(20, 35), r(45, 62)), r.pick(m.WAX, m.CREAM), edge=r(4, 12))]


def lipstick(r: Dice) -> list[Part]:
    length, sleeve = r(62, 85), r.pick((0.5, m.BRASS), (0.8, m.ALUMINIUM), (2, m.PLASTIC))
    weight = [rod(10, 13, m.STEEL, (7 - length / 2, 0, 0))] * r.chance(0.4)
    return [rod(length, r(17, 22), sleeve[1]).hollow(sleeve[0]), rod(40, 12, m.PASTE), *weight]


def make_up(r: Dice) -> list[Part]:
    """A palette: a mirror in the lid, and pressed powder in metal pans."""
    count, width, pan = r.count(2, 5), r(58, 80), r.pick(m.STEEL, m.ALUMINIUM)
    length = 28.0 * count + 14
    pans = [disc(25, 4, pan, (z, 2, x)).hollow(0.25) for z in row(count, 28) for x in row(2, 27)]
    return [
        box((length, r(12, 17), width), m.PLASTIC, edge=3).hollow(2),
        box((length - 12, r(1, 2), width - 12), m.GLASS, (0, -3, 0)),
        *[part for pan in pans for part in pan.holding(m.PASTE)],
        rod(0.6 * length, 1.5, m.STEEL, (0, 0, width / 2 - 2)),
    ]


def pills(r: Dice) -> list[Part]:
    count, depth = r.count(4, 7), r(16, 30)
    spots = [(z, y, x) for z in row(count, 15) for y in row(2, 7) for x in row(2, 18)]
    foils = [box((15 * count, 0.1, 40), m.ALUMINIUM, (0, y + 2, 0)) for y in row(2, 7)]
    carton = box((15 * count + 10, depth, 50), m.PAPER).hollow(0.6)
    return [carton, *foils, *[disc(10, 4, m.PASTE, at) for at in spots]]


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
