"""Further harmless things, most of which have the size, shape or metal of some device."""

from dataclasses import replace

import numpy as np

from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    UPRIGHT,
    Dice,
    Part,
    Triple,
    arc,
    box,
    disc,
    egg,
    moved,
    oval,
    plate,
    ring,
    rod,
    rotation,
    row,
    strand,
)
from uxpr_gpu.simulate.things.products.gadgets import case


def _metal(r: Dice) -> m.Material:
    return r.pick(m.STEEL, m.STEEL, m.BRASS, m.ZINC, m.ALUMINIUM, m.TITANIUM)


def _pouch(r: Dice, size: Triple) -> list[Part]:
    zip_fastener = box((size[0] - 10, 2, 4), m.CHAIN, (0, 0, size[2] / 2))
    skin = box(size, r.pick(m.FABRIC, m.LEATHER, m.PLASTIC), edge=8).hollow(r(1, 2.5))
    return [skin, *[zip_fastener] * r.chance(0.6)]


def make_up(r: Dice) -> list[Part]:
    """A palette or paint box, from a compact to the size of a tablet."""
    length = r.spread(60, 230)
    depth, width = r(9, 22), length * r(0.4, 0.95)
    along, across = r.count(1, 2 + int(length // 35)), r.count(1, 1 + int(width // 32))
    pitch = (length - 12) / along, (width - 16) / across
    size = pitch[0] - r(2, 6), r(2.5, min(7, depth / 2)), pitch[1] - r(2, 6)
    metal = r.pick((r(0.15, 0.4), m.STEEL), (r(0.2, 0.5), m.ALUMINIUM), (0.6, m.PLASTIC))
    pan = plate(size, metal[1], corner=r.pick(0, 2, 50))
    fillings = [r.pick(m.POWDER, m.PASTE, m.CERAMIC, m.STONE) for _ in range(r.count(1, 3))]
    parts = case(r, (length, depth, width), 3, 0.2)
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
    parts = _pouch(r, size)
    for x in row(int(width // 21), 20):
        sleeve = r.pick((0.5, m.BRASS), (0.7, m.ALUMINIUM), (1.5, m.PLASTIC), (3, m.GLASS))
        tube = rod(r(55, length - 20), r(11, 20), sleeve[1]).hollow(sleeve[0])
        brush = [rod(length - 20, 8, m.WOOD), rod(28, 9, m.ALUMINIUM, (25, 0, 0)).hollow(0.4)]
        tweezers = [box((90, 0.8, 7), m.STEEL, (0, y, 0)) for y in row(2, 4)]
        thing = r.pick(*[tube.holding(r.pick(m.CREAM, m.PASTE, m.WAX))] * 3, brush, tweezers)
        parts += moved(thing, (r(-8, 8), r(-0.2, 0.2) * depth, x), rotation(r(-8, 8)))
    return parts


def harmonica(r: Dice) -> list[Part]:
    length, width = r(95, 160), r(24, 40)
    return [
        box((length, r(6, 11), width), r.pick(m.WOOD, m.MECHANISM)),
        *[box((length, r(0.8, 1.1), width), m.BRASS, (0, y, 0)) for y in row(2, 9)],
        box((0.85 * length, r(17, 26), width), m.STEEL, edge=4).hollow(0.4, OPEN),
        *[disc(3, 18, m.STEEL, (z, 0, 0)) for z in row(2, 0.9 * length)],
        *case(r, (length + 10, 30, width + 10))[1:] * r.chance(0.5),
    ]


def razor(r: Dice) -> list[Part]:
    length = r(80, 130)
    handle = rod(length, r(9, 16), r.pick(m.PLASTIC, m.RUBBER, _metal(r)))
    head = [box((r(10, 24), r(4, 8), 42), r.pick(m.PLASTIC, m.ZINC)), box((9, 1, 38), m.STEEL)]
    return [
        handle.hollow(r(1.5, 4.5)),
        *[rod(0.6 * length, 5, _metal(r))] * r.chance(0.5),
        *moved(head, (length / 2 + 6, 0, 0)),
        *moved(f.sheets(r, (45, 6, 24)), (0, 0, 24)) * r.chance(0.4),
        *case(r, (length + 35, 26, 60))[1:] * r.chance(0.4),
    ]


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


def clockwork(r: Dice) -> list[Part]:
    """A wind-up watch, clock, timer or compass."""
    diameter = r.spread(34, 100)
    depth, wall = diameter * r(0.25, 0.55), r.pick((r(0.5, 1.5), _metal(r)), (1.8, m.PLASTIC))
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


def music_box(r: Dice) -> list[Part]:
    """Or a wind-up toy."""
    size = r(55, 130), r(28, 60), r(45, 85)
    return [
        box(size, r.pick(m.WOOD, m.PLASTIC, m.PAPER), edge=r(0, 12)).hollow(r(1.5, 6)),
        box((48, 3, 40), m.ZINC, (0, 9, 0)),
        rod(22, 13, m.BRASS, (-8, 0, 6)).hollow(0.6),
        box((20, 1, 20), m.STEEL, (-8, 3, -10)),
        disc(21, 8, m.WINDING, (14, 1, 6)),
        *f.gears(r, (30, 12, 24)),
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


def small_tools(r: Dice) -> list[Part]:
    """A set for nails, sewing, drawing or screws, in its case."""
    size = length, _, width = r(80, 170), r(14, 32), r(45, 105)
    parts, is_set = r.pick(_pouch(r, size), case(r, size)), r.chance(0.4)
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


def climbing_gear(r: Dice) -> list[Part]:
    """Carabiners, hooks or handcuffs."""
    parts, metal = [], r.pick(m.ALUMINIUM, m.ALUMINIUM, m.STEEL)
    for y in row(r.count(1, 4), 8):
        loop = strand(arc(r(24, 45), 340) * (1, 1, 0.6), r(4, 10), metal)
        gate = rod(r(18, 35), 9, r.pick(metal, m.CHAIN), (0, 0, 18))
        parts += moved([*loop, gate], (r(-25, 25), y, r(-15, 15)), rotation(r(0, 360)))
    return parts


def balls(r: Dice) -> list[Part]:
    """For golf or boules, or marbles."""
    diameter = r.pick(r(14, 25), 43, 43, r(50, 74))
    core = r.pick(m.RUBBER, m.PASTE, m.GLASS, m.STONE)
    ball = egg((diameter,) * 3, r.pick(m.PLASTIC, m.PLASTIC, m.STEEL)).hollow(r(1, 2)).holding(core)
    places = [(z, 0, x) for z in row(r.count(1, 3), diameter) for x in row(r.count(1, 2), diameter)]
    return [part for at in places for part in moved(ball, at)]


def gas_cartridges(r: Dice) -> list[Part]:
    length, diameter = r(60, 90), r(17, 26)
    bulb = [
        *Part((length, diameter, diameter), m.STEEL, radius=(diameter / 2,) * 3)
        .hollow(r(0.8, 1.6))
        .holding(m.SPIRIT, 0.8),
        rod(14, 8, m.STEEL, (length / 2 + 4, 0, 0)).hollow(1.5),
    ]
    return [p for x in row(r.count(1, 5), diameter + 1) for p in moved(bulb, (0, 0, x))]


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
    return case(r, (length + 18, 24, 15 * count + 22), 5, 0.3) * r.chance(0.5) + parts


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


def fishing_reel(r: Dice) -> list[Part]:
    side = r(42, 70)
    crank = strand([(0, 0, 0), (0, -0.7 * side, 0), (45, -0.7 * side, 0)], 4, _metal(r))
    return [
        egg((1.2 * side, 0.6 * side, side), r.pick(m.FILLED_PLASTIC, m.ALUMINIUM)).hollow(2),
        *f.gears(r, (0.8 * side, 0.4 * side, 0.7 * side)),
        rod(0.55 * side, 0.85 * side, m.ALUMINIUM, (0.85 * side, 0, 0)).hollow(1.5),
        rod(0.35 * side, 0.75 * side, m.PLASTIC, (0.85 * side, 0, 0)).hollow(6, OPEN),
        rod(1.7 * side, 4, m.STEEL, (0.35 * side, 0, 0)),
        *moved(strand(arc(0.6 * side, 180), 1.6, m.STEEL), (0.8 * side, 0, 0)),
        *crank,
    ]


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


def notebook(r: Dice) -> list[Part]:
    """With a spiral or a clip, and covers that may be of metal."""
    length = r.spread(110, 320)
    depth, width = r(6, 24), length * r(0.6, 0.78)
    cover = r.pick((2, m.PAPER), (2, m.LEATHER), (1.5, m.PLASTIC), (1, m.ALUMINIUM))
    spiral = rod(length - 10, depth + 4, m.CHAIN, (0, 0, 3 - width / 2)).hollow(0.8, OPEN)
    clip = moved(f.pressings(r, (0.4 * width, 9, 24)), (length / 2 - 18, -depth / 2, 0), ACROSS)
    return [
        box((length, depth, width), r.pick(m.PAPER, m.GLOSSY_PAPER)),
        *[box((length, cover[0], width), cover[1], (0, y, 0)) for y in row(2, depth)],
        *r.pick([spiral], clip),
        *[rod(135, 9, _metal(r), (0, 0, width / 2 + 4)).hollow(0.5)] * r.chance(0.4),
    ]


def game(r: Dice) -> list[Part]:
    """Magnetic chess, dominoes, chips or a puzzle cube."""
    size = length, depth, width = r(60, 190), r(16, 45), r(50, 130)
    pitch = r(14, 28)
    piece = r.pick(
        [disc(9, 10, m.PLASTIC), disc(r(4, 8), 2, r.pick(m.FERRITE, m.MAGNET), (0, 5, 0))],
        [box((pitch - 2, 0.6 * depth, pitch - 2), r.pick(m.FILLED_PLASTIC, m.PASTE, m.PLASTIC))],
        [disc(pitch - 1, 0.6 * depth, m.FILLED_PLASTIC), disc(0.6 * pitch, 0.4 * depth, m.CHAIN)],
    )
    along, across = (row(int(np.clip(side // pitch - 1, 1, 6)), pitch) for side in (length, width))
    return [
        *case(r, size, 4, 0.2),
        *[box((length - 8, 0.3, width - 8), m.STEEL, (0, depth / 2 - 3, 0))] * r.chance(0.5),
        *[p for z in along for x in across for p in moved(piece, (z, 0, x)) * r.chance(0.85)],
    ]


def wheels(r: Dice) -> list[Part]:
    """On ball bearings, as in a skate, a castor, a yo-yo or a spinner."""
    diameter, depth = r(30, 76), r(8, 32)
    wheel = [
        disc(diameter, depth, r.pick(m.RUBBER, m.PLASTIC, m.ALUMINIUM)).hollow(r(4, 20), OPEN),
        *[disc(22, 7, m.STEEL, (0, y, 0)).hollow(r(3, 7), OPEN) for y in row(1 + (depth > 16), 14)],
    ]
    count = r.count(1, 4)
    frame = box((count * diameter, 3, 24), r.pick(m.ALUMINIUM, m.PLASTIC), (0, depth / 2 + 2, 0))
    return [p for z in row(count, diameter) for p in moved(wheel, (z, 0, 0))] + [frame] * r.chance(
        0.5
    )


def fitting(r: Dice) -> list[Part]:
    """A tap, valve, hand pump or shower head."""
    length, diameter, metal = r(60, 220), r(18, 42), _metal(r)
    branch = [rod(r(30, 70), 0.8 * diameter, metal).hollow(2, OPEN), rod(40, 7, m.BRASS)]
    gauge = [disc(45, 18, m.STEEL).hollow(0.5), *f.gears(r, (28, 10, 28))]
    return [
        rod(length, diameter, r.pick(metal, m.PLASTIC)).hollow(r(1, 3), OPEN),
        *f.springs(r, (0.8 * length, 0.5 * diameter, 0.5 * diameter)),
        *[rod(r(8, 20), diameter + 4, metal, (z, 0, 0)).hollow(4, OPEN) for z in row(2, length)]
        * r.chance(0.6),
        *moved(r.pick(branch, branch, gauge, []), (r(-0.3, 0.3) * length, 0, diameter), ACROSS),
    ]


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


def office_tool(r: Dice) -> list[Part]:
    """A stapler, hole punch, stamp or tape dispenser."""
    size = length, depth, width = r(55, 160), r(25, 55), r(20, 75)
    return [
        *case(r, size, 7, 0.2),
        *f.pressings(r, (0.9 * length, 0.7 * depth, 0.8 * width)),
        plate((0.9 * length, r(0.8, 1.5), 0.8 * width), m.STEEL, (0, depth / 2 - 3, 0)),
        *moved(f.springs(r, (0.7 * depth, 9, 9)), (-0.3 * length, 0, 0), UPRIGHT),
    ]


def optics(r: Dice) -> list[Part]:
    """A monocular, magnifier or manual lens."""
    length, diameter = r(40, 150), r(28, 70)
    glass = r.pick(m.GLASS, m.OPTICAL_GLASS)
    places = row(r.count(2, 6), length / 7)
    return [
        rod(length, diameter, r.pick(m.PLASTIC, m.RUBBER, m.ALUMINIUM)).hollow(2, OPEN),
        rod(0.7 * length, diameter - 5, r.pick(m.ALUMINIUM, m.BRASS)).hollow(r(0.5, 1.5), OPEN),
        *[rod(r(2, 9), r(0.45, 0.8) * diameter, glass, (z, 0, 0)) for z in places],
        *[rod(2, diameter - 4, m.STEEL, (length / 2, 0, 0)).hollow(5, OPEN)] * r.chance(0.5),
    ]


def souvenirs(r: Dice) -> list[Part]:
    """Magnets, medals, badges or a snow globe."""
    if r.chance(0.25):
        side = r(45, 90)
        globe = egg((side,) * 3, m.GLASS).hollow(2).holding(m.WATER)
        return [
            *globe,
            disc(side, 0.4 * side, m.PASTE, (0, side / 2, 0)),
            egg((20, 35, 20), m.PASTE),
        ]
    parts = []
    for y in row(r.count(1, 4), 7):
        size = r(35, 80), r(2, 6), r(30, 55)
        face = plate(size, r.pick(m.CERAMIC, m.PASTE, m.ZINC, m.PLASTIC), corner=r(0, 25))
        back = disc(r(10, 24), r(1.5, 3), r.pick(m.FERRITE, m.MAGNET, m.BRASS), (0, 3.5, 0))
        parts += moved([face, back], (r(-12, 12), y, r(-12, 12)), rotation(r(0, 180)))
    return parts


def boot(r: Dice) -> list[Part]:
    """With a steel shank, toecap, heel pin or cleat."""
    length, width = r(230, 300), r(75, 105)
    eyelets = [ring(8, 1.5, m.BRASS, (z, -55, x)) for z in row(5, 18) for x in row(2, 28)]
    cap = egg((70, 45, 0.9 * width), m.STEEL, (length / 2 - 40, -18, 0)).hollow(1.2)
    return [
        plate((length, r(10, 26), width), r.pick(m.RUBBER, m.SOLE), corner=36),
        egg((length, 80, width), m.LEATHER, (0, -25, 0)).hollow(2.5),
        box((r(80, 120), 1.3, r(12, 25)), m.STEEL, (-0.12 * length, 0, 0)),
        *eyelets * r.chance(0.6),
        *r.pick([replace(cap, fill=0.9)], f.bits(r, (60, 6, 45)), []),
    ]
