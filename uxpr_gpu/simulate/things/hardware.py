"""Things with metal in them that are not electric."""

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


def cutlery(r: Dice) -> list[Part]:
    parts = []
    for y in row(r.count(1, 4), 4):
        grip = r(85, 120)
        handle = r.pick(box((grip, 2.5, 11), m.STEEL), box((grip, 11, 17), m.PLASTIC, edge=4))
        end = plate((r(50, 95), 1.3, r(16, 36)), m.STEEL, (grip / 2 + 24, 0, 0), 14)
        parts += moved([handle, end], (0, y, r(-12, 12)), rotation(r(-8, 8)))
    return parts


def screwdriver(r: Dice) -> list[Part]:
    grip, shaft = r(70, 110), r(60, 130)
    handle = rod(grip, r(18, 32), r.pick(m.PLASTIC, m.FILLED_PLASTIC, m.WOOD))
    return [handle, rod(shaft + grip / 2, r(3.5, 7), m.STEEL, (grip / 4 + shaft / 2, 0, 0))]


def pliers(r: Dice) -> list[Part]:
    grip, angle = r(85, 125), r(6, 13)
    half = [
        rod(0.8 * grip, 13, m.RUBBER, (-0.6 * grip, 0, 0)),
        box((grip, 6, 6), m.STEEL, (-grip / 2, 0, 0)),
        box((r(35, 60), 8, 12), m.STEEL, (18, 0, 0)).tapered(0.4, 0.6),
    ]
    return moved(half, turn=rotation(angle)) + moved(half, turn=rotation(-angle))


def spanner(r: Dice) -> list[Part]:
    length, gauge = r(110, 220), r(4, 7)
    ends = [ring(4.5 * gauge, gauge, m.STEEL, (z, 0, 0)) for z in row(2, length + 4 * gauge)]
    return [box((length, 0.8 * gauge, 2.5 * gauge), m.STEEL), *ends]


def scissors(r: Dice) -> list[Part]:
    blade, loop = r(45, 110), r.pick((6, m.PLASTIC), (3, m.STEEL))
    half = [
        box((blade + 35, 1.8, 12), m.STEEL, (blade / 2 - 17, 0, 0)).tapered(0, 0.7),
        ring(r(24, 36), *loop, (-48, 0, 0)),
    ]
    return moved(half, (0, -1, 0), rotation(14)) + moved(half, (0, 1, 0), rotation(-14))


def pocket_knife(r: Dice) -> list[Part]:
    length, width, count = r(58, 110), r(17, 27), r.count(2, 6)
    scales = plate((length, 2.6 * count + 6, width), r.pick(m.PLASTIC, m.WOOD, m.ALUMINIUM))
    return [scales, *[box((0.9 * length, 1.7, 14), m.STEEL, (0, y, 0)) for y in row(count, 2.6)]]


def padlock(r: Dice) -> list[Part]:
    side = r(25, 48)
    body = box((0.8 * side, 0.4 * side, side), r.pick(m.BRASS, m.ALUMINIUM, m.ZINC), edge=2)
    shackle = strand(arc(0.35 * side, 240), 0.14 * side, m.STEEL)
    return [body, *moved(shackle, (0.55 * side, 0, 0)), rod(0.7 * side, 9, m.BRASS)]


def cable_lock(r: Dice) -> list[Part]:
    points, gauge = hank(r, r(70, 120), r(60, 100), r(2, 4)), r(4, 8)
    barrel = moved([rod(55, 22, m.PLASTIC), rod(40, 13, m.ZINC)], points[0], ACROSS)
    return strand(points, gauge, m.PLASTIC) + strand(points, 0.45 * gauge, m.STEEL) + barrel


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


def pencil_case(r: Dice) -> list[Part]:
    count, length = r.count(2, 5), r(175, 205)
    parts = [box((length, 30, 12 * count + 14), m.FABRIC, edge=10).hollow(1.5)]
    for at in [(r(-12, 12), y, x) for y in row(2, 11) for x in row(count, 11.5)]:
        barrel = r.pick((3, m.WOOD), (1.5, m.PLASTIC), (1, m.ALUMINIUM), (0.4, m.STEEL))
        core = r.pick((2, m.CARBON), (3, m.PLASTIC), (2, m.BRASS))
        parts += [rod(140, 9, barrel[1], at).hollow(barrel[0]), rod(110, *core, at)]
    return [*parts, box((length - 20, 2, 4), m.CHAIN, (0, -15, 0))]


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


def stapler(r: Dice) -> list[Part]:
    length, width = r(65, 140), r(22, 34)
    return [
        box((length, 36, width), m.PLASTIC, edge=6).hollow(2),
        box((0.9 * length, 10, 14), m.STEEL, (0, -4, 0)).hollow(0.8, OPEN),
        box((0.9 * length, 1.2, 0.7 * width), m.STEEL, (0, 14, 0)),
        rod(0.5 * length, 4, m.CHAIN, (0, -4, 0)),
    ]


def metal_box(r: Dice) -> list[Part]:
    """A tin of sweets, tea, screws or sewing things."""
    size = (r(60, 170), r(18, 70), r(50, 120))
    wall = r.pick((r(0.2, 0.35), m.STEEL), (r(0.5, 0.9), m.STEEL), (r(0.6, 1.2), m.ALUMINIUM))
    tin = plate(size, wall[1], corner=r(4, 30)).hollow(wall[0])
    if r.chance(0.55):
        return tin.holding(r.pick(m.CRUMBS, m.POWDER, m.FOOD), r(0.4, 1))
    parts = tin.holding(r.pick(m.CRUMBS, m.FOAM), r(0.3, 0.9))
    for _ in range(r.count(5, 25)):
        bit = r.pick(rod(r(10, 28), r(1, 4), m.STEEL), disc(r(9, 18), 3, m.FILLED_PLASTIC))
        at = r.within(size[0] - 34, size[1] - 10, size[2] - 34)
        parts += moved([bit], at, rotation(r(0, 180), r(-15, 15)))
    return parts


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


def ring_binder(r: Dice) -> list[Part]:
    length, depth, width = r(200, 300), r(20, 32), r(150, 220)
    spine = 14 - width / 2
    return [
        box((length, depth, width), m.PAPER).hollow(2, OPEN),
        box((length - 14, r(0.2, 0.7) * depth, width - 35), m.PAPER, (0, 0, 10)),
        box((0.8 * length, 0.8, 18), m.STEEL, (0, depth / 2 - 3, spine)),
        *[rod(2.5, depth - 5, m.STEEL, (z, 0, spine)).hollow(2.5, OPEN) for z in row(3, 75)],
    ]
