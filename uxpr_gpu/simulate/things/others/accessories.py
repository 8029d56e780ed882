"""Things with metal in them that are worn or kept in a pocket."""

from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.others.shared import any_metal
from uxpr_gpu.simulate.things.parts import (
    OPEN,
    Dice,
    Part,
    box,
    disc,
    egg,
    hank,
    moved,
    plate,
    ring,
    rod,
    rotation,
    row,
    strand,
)


def keys(r: Dice) -> list[Part]:
    parts = [ring(r(22, 32), 1.8, m.STEEL)]
    for y in row(r.count(2, 7), 2.2):
        metal, blade = r.pick(m.BRASS, m.STEEL), r(28, 50)
        key = [disc(22, 2, metal, (20, 0, 0)), box((blade, 2, 7), metal, (30 + blade / 2, 0, 0))]
        parts += moved(key, (0, y, 0), rotation(r(-70, 70)))
    return [*parts, *[plate((50, 7, 28), m.PLASTIC, (-36, 0, 0))] * r.chance(0.5)]


def coins(r: Dice) -> list[Part]:
    spread, metals = r(15, 55), (m.COPPER, m.BRASS, m.STEEL)
    heap = [(r(-0.5, 0.5) * spread, y, r(-0.5, 0.5) * spread) for y in row(r.count(2, 9), 1.9)]
    return [disc(r(17, 27), 1.8, r.pick(*metals), at) for at in heap]


def wallet(r: Dice) -> list[Part]:
    length, depth, width = r(100, 180), r(14, 28), r(80, 98)
    return [
        *box((length, depth, width), m.LEATHER, edge=5).hollow(2.5).holding(m.CRUMBS),
        plate((86, r(2, 7), 54), m.FILLED_PLASTIC, (0, 3, 8)),
        *moved(coins(r), (0.15 * length, 0, 0)) * r.chance(0.7),
        disc(11, 3, m.BRASS, (0, -depth / 2, 0.3 * width)),
        *[box((length, 2, 4), m.CHAIN, (0, 0, -width / 2))] * r.chance(0.5),
    ]


def card_case(r: Dice) -> list[Part]:
    """For cards, cigarettes or mints."""
    size = length, depth, width = r(80, 125), r(7, 22), r(52, 90)
    wall = r.pick((r(0.25, 0.7), m.STEEL), (r(0.6, 2), m.ALUMINIUM), (0.5, m.BRASS))
    cards = plate((min(86, length - 4), depth * r(0.3, 0.7), 48), r.pick(m.FILLED_PLASTIC, m.PAPER))
    sticks = [rod(length - 8, min(8, depth - 2), m.CRUMBS, (0, 0, x)) for x in row(5, 9)]
    return [
        plate(size, wall[1], corner=r(2, 12)).hollow(wall[0]),
        *r.pick([cards], [cards], sticks, f.pans(r, (length - 6, depth - 2, width - 6))),
        *f.springs(r, (0.7 * length, 3, 3)) * r.chance(0.5),
        *[box((55, 0.8, 20), m.STEEL, (0, -depth / 2 - 2, 0))] * r.chance(0.3),
    ]


def belt(r: Dice) -> list[Part]:
    diameter, width = r(65, 105), r(25, 40)
    buckle = box((r(3, 5), width + 8, r(35, 60)), r.pick(m.ZINC, m.BRASS), (diameter / 2 + 2, 0, 0))
    turns = [disc(diameter - 11 * i, width, m.LEATHER).hollow(3.5, OPEN) for i in range(4)]
    return [*turns, buckle.hollow(5, OPEN) if r.chance(0.7) else buckle]


def jewellery(r: Dice) -> list[Part]:
    size = (r(55, 110), r(22, 40), r(50, 85))
    room = (size[0] - 24, size[1] - 12, size[2] - 24)
    return [
        *box(size, r.pick(m.PAPER, m.WOOD, m.PLASTIC)).hollow(2.5).holding(m.FOAM),
        *strand(hank(r, room[0], room[2], 2), r(1.5, 3.5), m.CHAIN),
        *[ring(r(10, 21), 2, m.BRASS, r.within(*room)) for _ in range(r.count(1, 4))],
        *[egg((8, 7, 8), m.GLASS, r.within(*room)) for _ in range(r.count(0, 8))],
    ]


def spectacles(r: Dice) -> list[Part]:
    shell = r.pick((0.4, m.STEEL), (0.8, m.ALUMINIUM), (2.0, m.PLASTIC))
    frame, lens = r.pick((1.3, m.STEEL), (3.5, m.PLASTIC)), r.pick(m.GLASS, m.PLASTIC)
    return [
        box((r(150, 165), r(32, 48), r(56, 68)), shell[1], edge=15).hollow(shell[0]),
        *[disc(44, 2.5, lens, (z, 5, 0)) for z in row(2, 62)],
        *[ring(47, *frame, (z, 5, 0)) for z in row(2, 62)],
        *[rod(125, *frame, (0, -4, x)) for x in row(2, 12)],
        rod(30, 4, m.CHAIN, (0, 0, 27)),
    ]


def umbrella(r: Dice) -> list[Part]:
    length, diameter = r(190, 280), r(40, 56)
    rib = [rod(0.8 * length, r(1.5, 2.6), r.pick(m.STEEL, m.ALUMINIUM), (0, 0, 0.3 * diameter))]
    return [
        rod(length, diameter, m.ROLLED),
        rod(length, 10, m.STEEL).hollow(0.8),
        rod(40, 32, m.PLASTIC, (length / 2 + 18, 0, 0)),
        *[part for i in range(12) for part in moved(rib, turn=rotation(roll=30 * i))],
    ]


def lighter(r: Dice) -> list[Part]:
    if r.chance(0.4):
        case = box((r(52, 60), 13, r(30, 39)), m.BRASS, edge=2).hollow(0.8).holding(m.FABRIC)
        return [*case, disc(8, 5, m.STEEL, (18, 0, 5))]
    tank = (
        box((68, r(10, 14), r(20, 26)), m.PLASTIC, edge=5).hollow(1.5).holding(m.SPIRIT, r(0.3, 1))
    )
    return [*tank, box((13, 11, 18), m.STEEL, (40, 0, 0)).hollow(0.4)]


def clockwork(r: Dice) -> list[Part]:
    """A wind-up watch, clock, timer or compass."""
    diameter = r.spread(34, 100)
    depth, wall = diameter * r(0.25, 0.55), r.pick((r(0.5, 1.5), any_metal(r)), (1.8, m.PLASTIC))
    strap = box((r(150, 220), 3, 20), r.pick(m.LEATHER, m.CHAIN))
    return [
        *[strap] * (diameter < 46),
        *disc(diameter, depth, wall[1]).hollow(wall[0]).holding(m.AIR),
        disc(diameter - 4, r(1, 2), m.GLASS, (0, -depth / 2, 0)),
        *f.gears(r, (0.68 * diameter, 0.5 * depth, 0.68 * diameter)),
        disc(0.3 * diameter, 0.25 * depth, m.WINDING, (0.15 * diameter, 0, 0)),
        *[disc(0.75 * diameter, 0.7, m.BRASS, (0, y, 0)) for y in row(2, 0.4 * depth)]
        * r.chance(0.6),
    ]
