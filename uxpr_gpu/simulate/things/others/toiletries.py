"""Toiletries, cosmetics and medicines."""

from dataclasses import replace

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.others.shared import any_metal, can, necked_bottle, pouch
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    Dice,
    Part,
    box,
    disc,
    moved,
    oval,
    plate,
    rod,
    rotation,
    row,
)


def spray_can(r: Dice) -> list[Part]:
    length, diameter = r(85, 200), r(35, 66)
    wall, *seams = can(r, length, diameter, r.chance(0.6))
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


def shampoo(r: Dice) -> list[Part]:
    body = oval((r(75, 190), r(28, 48), r(40, 78)), m.PLASTIC).hollow(1)
    return necked_bottle(r, body, m.CREAM, 18)


def perfume(r: Dice) -> list[Part]:
    length = r(40, 100)
    body = box((length, r(22, 40), r(30, 70)), m.GLASS, edge=r(2, 10)).hollow(r(3, 6), r(5, 11))
    collar = rod(12, 17, r.pick(m.ALUMINIUM, m.ZINC), (length / 2 + 6, 0, 0)).hollow(1)
    return [
        *necked_bottle(r, body, m.SPIRIT, 22),
        collar,
        rod(14, 4, m.CHAIN, (length / 2 + 5, 0, 0)),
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


def make_up_variant(r: Dice) -> list[Part]:
    """A palette or paint box, from a compact to the size of a tablet."""
    length = r.spread(60, 230)
    depth, width = r(9, 22), length * r(0.4, 0.95)
    along, across = r.count(1, 2 + int(length // 35)), r.count(1, 1 + int(width // 32))
    pitch = (length - 12) / along, (width - 16) / across
    size = pitch[0] - r(2, 6), r(2.5, min(7, depth / 2)), pitch[1] - r(2, 6)
    metal = r.pick((r(0.15, 0.4), m.STEEL), (r(0.2, 0.5), m.ALUMINIUM), (0.6, m.PLASTIC))
    pan = plate(size, metal[1], corner=r.pick(0, 2, 50))
    fillings = [r.pick(m.POWDER, m.PASTE, m.CERAMIC, m.STONE) for _ in range(r.count(1, 3))]
    parts = c.case(r, (length, depth, width), 3, 0.2)
    if r.chance(0.25):
        parts = [box((length, depth, width), m.PAPER)]
    for z in row(along, pitch[0]):
        for x in row(across, pitch[1]):
            powder = replace(pan.hollow(metal[0]).holding(r.pick(*fillings))[0], at=(0, -0.4, 0))
            parts += moved([pan, powder], (z, 0.15 * depth, x))
    mirror = r(0.6, 0.9) * length, r(0.8, 2), r(0.6, 0.88) * width
    clasps = [disc(5, 2, m.MAGNET, (z, 0, 4 - width / 2)) for z in row(r.count(1, 2), length / 2)]
    return [
        *parts,
        *[box(mirror, m.GLASS, (0, -0.28 * depth, 0))] * r.chance(0.8),
        *[rod(r(0.2, 0.8) * length, 1.5, m.STEEL, (0, 0, width / 2 - 2))] * r.chance(0.7),
        *clasps * r.chance(0.4),
    ]


def cosmetics(r: Dice) -> list[Part]:
    """A bag of lipsticks, mascara, varnish, brushes and tweezers."""
    size = length, depth, width = r(110, 190), r(28, 55), r(60, 110)
    parts = pouch(r, size)
    for x in row(int(width // 21), 20):
        sleeve = r.pick((0.5, m.BRASS), (0.7, m.ALUMINIUM), (1.5, m.PLASTIC), (3, m.GLASS))
        tube = rod(r(55, length - 20), r(11, 20), sleeve[1]).hollow(sleeve[0])
        brush = [rod(length - 20, 8, m.WOOD), rod(28, 9, m.ALUMINIUM, (25, 0, 0)).hollow(0.4)]
        tweezers = [box((90, 0.8, 7), m.STEEL, (0, y, 0)) for y in row(2, 4)]
        thing = r.pick(*[tube.holding(r.pick(m.CREAM, m.PASTE, m.WAX))] * 3, brush, tweezers)
        parts += moved(thing, (r(-8, 8), r(-0.2, 0.2) * depth, x), rotation(r(-8, 8)))
    return parts


def pills(r: Dice) -> list[Part]:
    count, depth = r.count(4, 7), r(16, 30)
    spots = [(z, y, x) for z in row(count, 15) for y in row(2, 7) for x in row(2, 18)]
    foils = [box((15 * count, 0.1, 40), m.ALUMINIUM, (0, y + 2, 0)) for y in row(2, 7)]
    carton = box((15 * count + 10, depth, 50), m.PAPER).hollow(0.6)
    return [carton, *foils, *[disc(10, 4, m.PASTE, at) for at in spots]]


def inhaler(r: Dice) -> list[Part]:
    """Or an injection pen, or an atomiser."""
    length, diameter = r(55, 150), r(15, 28)
    wall = r.pick((0.4, m.ALUMINIUM), (0.3, m.STEEL), (1, m.GLASS))
    canister = rod(min(length - 12, r(35, 60)), diameter - 5, wall[1], (-0.15 * length, 0, 0))
    mouthpiece = moved([oval((30, 16, 24), m.PLASTIC).hollow(1.2)], (length / 2, 0, 14), ACROSS)
    return [
        rod(length, diameter, m.PLASTIC).hollow(1.3),
        *canister.hollow(wall[0]).holding(m.WATER, r(0.3, 1)),
        *moved(f.springs(r, (0.35 * length, 8, 8)), (0.28 * length, 0, 0)),
        *mouthpiece * (length < 90),
    ]


def razor(r: Dice) -> list[Part]:
    length = r(80, 130)
    handle = rod(length, r(9, 16), r.pick(m.PLASTIC, m.RUBBER, any_metal(r)))
    head = [box((r(10, 24), r(4, 8), 42), r.pick(m.PLASTIC, m.ZINC)), box((9, 1, 38), m.STEEL)]
    return [
        handle.hollow(r(1.5, 4.5)),
        *[rod(0.6 * length, 5, any_metal(r))] * r.chance(0.5),
        *moved(head, (length / 2 + 6, 0, 0)),
        *moved(f.sheets(r, (45, 6, 24)), (0, 0, 24)) * r.chance(0.4),
        *c.case(r, (length + 35, 26, 60))[1:] * r.chance(0.4),
    ]


def hairbrush(r: Dice) -> list[Part]:
    body, pins = r.pick(m.PLASTIC, m.WOOD), r.pick(m.CRUMBS, m.MECHANISM)
    head = (r(80, 110), 12, r(40, 70))
    return [
        plate(head, body, corner=20),
        plate((head[0] - 8, 14, head[2] - 8), pins, (0, -13, 0), 18),
        rod(105, r(16, 26), body, (head[0] / 2 + 48, 0, 0)),
    ]
