"""Hand tools, locks, fittings and office things."""

from dataclasses import replace

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.others.shared import any_metal, pouch
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    UPRIGHT,
    Dice,
    Part,
    arc,
    box,
    disc,
    hank,
    moved,
    plate,
    ring,
    rod,
    rotation,
    row,
    strand,
)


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


def multi_tool(r: Dice) -> list[Part]:
    """Folding pliers, a bicycle tool, a corkscrew or a tin opener."""
    size = length, depth, width = r(65, 130), r(12, 24), r(20, 48)
    side = r.pick((1.2, m.STEEL), (2.5, m.ALUMINIUM), (3, m.PLASTIC))
    return [
        *[plate((length, side[0], width), side[1], (0, y, 0)) for y in row(2, depth)],
        *f.pressings(r, size),
        *f.gears(r, (0.4 * length, depth, width)) * r.chance(0.25),
        *[disc(r(4, 8), depth + 3, m.STEEL, (z, 0, 0)) for z in row(2, 0.8 * length)],
    ]


def small_tools(r: Dice) -> list[Part]:
    """A set for nails, sewing, drawing or screws, in its case."""
    size = length, _, width = r(80, 170), r(14, 32), r(45, 105)
    parts, is_set = r.pick(pouch(r, size), c.case(r, size)), r.chance(0.4)
    for x in row(int(width // 13), 12):
        tool = r.pick(
            [box((r(45, length - 14), r(0.8, 2), r(5, 10)), m.STEEL)],
            [box((r(50, 65), 1.4, 11), m.STEEL, (0, y, 0)) for y in row(3, 3.5)],
            [rod(r(50, length - 14), r(1, 6), m.STEEL)],
            [rod(28, 11, m.FABRIC), rod(30, 6, m.PLASTIC)],
            [rod(r(50, length - 14), 8, m.PLASTIC), rod(25, 3, m.BRASS, (20, 0, 0))],
        )
        bit = rod(25, r(6, 11), m.STEEL).hollow(r(1.5, 3), OPEN)
        sockets = [replace(bit, at=(z, 0, 0)) for z in row(int(length // 34), 30)]
        parts += moved(sockets if is_set else tool, (0, 0, x))
    return parts


def tape_measure(r: Dice) -> list[Part]:
    """Or a retractable lead: a coiled band about a spring."""
    diameter, depth = r(45, 85), r(18, 38)
    band = r.pick(m.CHAIN, m.FERRITE, m.WINDING, m.FABRIC)
    return [
        plate((diameter + 4, depth, diameter), m.PLASTIC, corner=r(12, 40)).hollow(r(2, 4)),
        disc(diameter - 10, 0.65 * depth, band).hollow(r(3, 9), OPEN),
        disc(0.5 * diameter, 0.5 * depth, r.pick(m.CHAIN, m.WINDING)).hollow(r(2, 7), OPEN),
        disc(4, depth, m.STEEL),
        *[box((0.5 * diameter, 0.8, 18), m.STEEL, (0, -depth / 2 - 2, 0))] * r.chance(0.7),
    ]


def padlock(r: Dice) -> list[Part]:
    side = r(25, 48)
    body = box((0.8 * side, 0.4 * side, side), r.pick(m.BRASS, m.ALUMINIUM, m.ZINC), edge=2)
    shackle = strand(arc(0.35 * side, 240), 0.14 * side, m.STEEL)
    return [body, *moved(shackle, (0.55 * side, 0, 0)), rod(0.7 * side, 9, m.BRASS)]


def cable_lock(r: Dice) -> list[Part]:
    points, gauge = hank(r, r(70, 120), r(60, 100), r(2, 4)), r(4, 8)
    barrel = moved([rod(55, 22, m.PLASTIC), rod(40, 13, m.ZINC)], points[0], ACROSS)
    return strand(points, gauge, m.PLASTIC) + strand(points, 0.45 * gauge, m.STEEL) + barrel


def lock(r: Dice) -> list[Part]:
    """With dials or pins, in a thin or a solid body."""
    size = length, depth, width = r(32, 75), r(12, 26), r(25, 55)
    dials = [rod(4, depth, r.pick(m.ZINC, m.PLASTIC), (z, 0, 6)) for z in row(r.count(3, 4), 6)]
    body = box(size, r.pick(m.ZINC, m.STEEL, m.PLASTIC, m.ALUMINIUM), edge=4).hollow(r(1, 4))
    return [
        body,
        *r.pick(dials, f.gears(r, size), f.cartridges(r, size)),
        *f.springs(r, (0.8 * length, 4, 4)),
        *moved(strand(arc(0.33 * width, 220), r(3, 7), m.STEEL), (0.6 * length, 0, 0)),
    ]


def fitting(r: Dice) -> list[Part]:
    """A tap, valve, hand pump or shower head."""
    length, diameter, metal = r(60, 220), r(18, 42), any_metal(r)
    branch = [rod(r(30, 70), 0.8 * diameter, metal).hollow(2, OPEN), rod(40, 7, m.BRASS)]
    gauge = [disc(45, 18, m.STEEL).hollow(0.5), *f.gears(r, (28, 10, 28))]
    return [
        rod(length, diameter, r.pick(metal, m.PLASTIC)).hollow(r(1, 3), OPEN),
        *f.springs(r, (0.8 * length, 0.5 * diameter, 0.5 * diameter)),
        *[rod(r(8, 20), diameter + 4, metal, (z, 0, 0)).hollow(4, OPEN) for z in row(2, length)]
        * r.chance(0.6),
        *moved(r.pick(branch, branch, gauge, []), (r(-0.3, 0.3) * length, 0, diameter), ACROSS),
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


def slab(r: Dice) -> list[Part]:
    """A tile, mirror, whetstone or picture, as large as a phone or tablet."""
    length = r.spread(80, 300)
    width, layers, y = length * r(0.35, 0.8), [], 0.0
    for _ in range(r.count(1, 3)):
        stuff = r.pick(m.GLASS, m.GLASS, m.CERAMIC, m.STONE, m.ALUMINIUM, m.WOOD, m.FOOD)
        thickness = r(1.5, 5 if length > 180 else 11)
        layers.append(plate((length, thickness, width), stuff, (0, y + thickness / 2, 0), r(0, 12)))
        y += thickness + r(0, 1.5)
    frame = Part(
        (length + 6, y + 3, width + 6), r.pick(m.PLASTIC, m.WOOD, m.ALUMINIUM), (0, y / 2, 0)
    )
    stand = f.levers(r, (0.7 * length, 3, 0.7 * width)) + f.bits(r, (length, 3, width))[:5]
    return [
        *layers,
        *[replace(frame, wall=(4, OPEN, 4))] * r.chance(0.5),
        *moved(stand, (0, y + 2, 0)) * r.chance(0.4),
    ]


def stapler(r: Dice) -> list[Part]:
    length, width = r(65, 140), r(22, 34)
    return [
        box((length, 36, width), m.PLASTIC, edge=6).hollow(2),
        box((0.9 * length, 10, 14), m.STEEL, (0, -4, 0)).hollow(0.8, OPEN),
        box((0.9 * length, 1.2, 0.7 * width), m.STEEL, (0, 14, 0)),
        rod(0.5 * length, 4, m.CHAIN, (0, -4, 0)),
    ]


def office_tool(r: Dice) -> list[Part]:
    """A stapler, hole punch, stamp or tape dispenser."""
    size = length, depth, width = r(55, 160), r(25, 55), r(20, 75)
    return [
        *c.case(r, size, 7, 0.2),
        *f.pressings(r, (0.9 * length, 0.7 * depth, 0.8 * width)),
        plate((0.9 * length, r(0.8, 1.5), 0.8 * width), m.STEEL, (0, depth / 2 - 3, 0)),
        *moved(f.springs(r, (0.7 * depth, 9, 9)), (-0.3 * length, 0, 0), UPRIGHT),
    ]


def ring_binder(r: Dice) -> list[Part]:
    length, depth, width = r(200, 300), r(20, 32), r(150, 220)
    spine = 14 - width / 2
    return [
        box((length, depth, width), m.PAPER).hollow(2, OPEN),
        box((length - 14, r(0.2, 0.7) * depth, width - 35), m.PAPER, (0, 0, 10)),
        box((0.8 * length, 0.8, 18), m.STEEL, (0, depth / 2 - 3, spine)),
        *[rod(2.5, depth - 5, m.STEEL, (z, 0, spine)).hollow(2.5, OPEN) for z in row(3, 75)],
    ]


def pencil_case(r: Dice) -> list[Part]:
    count, length = r.count(2, 5), r(175, 205)
    parts = [box((length, 30, 12 * count + 14), m.FABRIC, edge=10).hollow(1.5)]
    for at in [(r(-12, 12), y, x) for y in row(2, 11) for x in row(count, 11.5)]:
        barrel = r.pick((3, m.WOOD), (1.5, m.PLASTIC), (1, m.ALUMINIUM), (0.4, m.STEEL))
        core = r.pick((2, m.CARBON), (3, m.PLASTIC), (2, m.BRASS))
        parts += [rod(140, 9, barrel[1], at).hollow(barrel[0]), rod(110, *core, at)]
    return [*parts, box((length - 20, 2, 4), m.CHAIN, (0, -15, 0))]


def pens(r: Dice) -> list[Part]:
    """Or darts, loose or in a box."""
    count, length, parts = r.count(1, 4), r(120, 150), []
    for x in row(count, 15):
        barrel = r.pick((0.5, m.BRASS), (0.4, m.STEEL), (1, m.ALUMINIUM), (1.6, m.PLASTIC))
        parts += [
            rod(length, r(9, 14), barrel[1], (0, 0, x)).hollow(barrel[0]),
            rod(r(40, 95), r(3, 7), r.pick(m.BRASS, m.WATER, m.STEEL), (15, 0, x)).hollow(1),
            box((40, 1, 4), m.STEEL, (-0.3 * length, -7, x)),
        ]
    return c.case(r, (length + 18, 24, 15 * count + 22), 5, 0.3) * r.chance(0.5) + parts
