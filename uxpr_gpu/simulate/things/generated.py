"""Generated things. Devices and harmless things share their cases, fittings and mechanics.

Only cells, boards, motors, coils and heaters tell them apart, so that is what a model must learn.
"""

from dataclasses import replace

import numpy as np

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    ORIGIN,
    Dice,
    Part,
    Triple,
    arc,
    box,
    disc,
    egg,
    hank,
    moved,
    oval,
    plate,
    ring,
    rod,
    row,
    strand,
)

_SMALLEST_BAY_MM = 9


def other_device(r: Dice) -> list[Part]:
    case, room = _case(r)
    while 105 < room[0] < 175 and room[1] < 12 and 50 < room[2] < 85:  # That would be a phone.
        case, room = _case(r)
    has_cell = r.chance(0.65 if min(room) < 25 else 0.4)
    if has_cell:
        wanted = [f.cells, *[f.board] * r.chance(0.9), *[r.pick(*f.LOADS)] * r.chance(0.7)]
    elif min(room) > 12 and r.chance(0.6):
        wanted = [r.pick(f.heater, f.heater, f.heater, f.motor, f.motor, f.transformer)]
        wanted += [f.board] * r.chance(0.3) + [r.pick(f.motor, f.heater)] * r.chance(0.2)
    else:
        wanted = [f.board, *[r.pick(f.board, f.transformer, *f.LOADS)] * r.chance(0.8)]
    wanted += [f.board] * (len(wanted) == 1 and has_cell)
    wanted += [r.pick(*f.PASSIVE) for _ in range(r.pick(0, 0, 0, 1, 1, 2))]
    parts = [*_filled(r, room, wanted), *c.wiring(r, room) * r.chance(0.5)]
    if room[1] < 22 and r.chance(0.35 + 0.3 * (room[0] > 190)):
        parts += moved(r.pick(f.screen, f.keys)(r, room), (0, -room[1] / 2, 0))
    parts += [c.socket((room[0] / 2 - 3, 0, 0))] * r.chance(0.4)
    if not has_cell and room[0] > 40 and r.chance(0.6):
        parts += c.lead(r, r(3, 7), (r(-0.3, 0.3) * room[0], 0, room[2] / 2 + r(15, 35)))
    elif not has_cell and room[1] > 14 and r.chance(0.5):
        pins = row(r.count(2, 3), r(10, 19))
        parts += [rod(20, r(3, 5), m.BRASS, (room[0] / 2 + 10, 0, x)) for x in pins]
    return case + parts + _fittings(r, room)


def phone(r: Dice) -> list[Part]:
    """A glass slab in a frame, with any layout."""
    size = length, depth, width = r(125, 170), r(7, 11), r(60, 82)
    frame = r.pick((1.3, m.ALUMINIUM), (1.3, m.ALUMINIUM), (0.7, m.STEEL), (1.3, m.PLASTIC))
    cover = box((length + 4, depth + 3, width + 4), r.pick(m.RUBBER, m.PLASTIC), edge=4)
    cell = r(0.4, 0.62) * length, r(3.5, 5.5), r(0.55, 0.88) * width
    board = r(0.2, 0.32) * length, 3.5, r(0.5, 0.85) * width
    return [
        *[cover.hollow(r(1, 2))] * r.chance(0.6),
        *plate(size, m.PLASTIC).hollow(0.5).holding(r.pick(m.AIR, m.RIBS, m.MECHANISM)),
        Part(size, frame[1], radius=(8, 0, 8), wall=(frame[0], OPEN, frame[0])),
        *c.screen(r, length - 3, width - 3, (0, 1.5 - depth / 2, 0)),
        *[plate((length, 0.7, width), m.GLASS, (0, depth / 2, 0))] * r.chance(0.4),
        c.pouch_cell(cell, (0.38 * length - cell[0] / 2, 1, r(-0.4, 0.4) * (width - cell[2]))),
        *c.board(r, board, (board[0] / 2 - 0.47 * length, 1, r(-0.4, 0.4) * (width - board[2]))),
        *[box((r(9, 25), 6, 11), m.STEEL, (-0.4 * length, 1, 0.33 * width)).hollow(0.4)],
        *moved(c.loudspeaker(r(10, 20)), (0.44 * length, 1, 0.28 * width)),
        disc(8, 2.5, m.STEEL, (0.44 * length, 1, -0.3 * width)),
        c.socket((length / 2 - 5, 1, 0)),
    ]


def laptop(r: Dice) -> list[Part]:
    """Thick or thin, with any layout."""
    length, depth = r(260, 360), r(9, 24)
    width = length * r(0.64, 0.74)
    room, lid = (length - 10, depth - 5, r(0.4, 0.55) * width), (0, -depth / 2 - 2.5, 0)
    rest = room[0], room[1], width - 12 - room[2]
    works: list[f.Filling] = [
        f.board,
        f.board,
        r.pick(f.motor, f.gears),
        *[r.pick(f.sheets, f.levers)] * r.chance(0.6),
    ]
    count = r.count(2, 4)
    cell = r(0.55, 0.9) * length / count - 2, min(room[1], r(4, 7)), r(0.6, 0.95) * rest[2]
    pack = [c.pouch_cell(cell, (z, 0, 0)) for z in row(count, cell[0] + 2)]
    if depth > 20 and r.chance(0.6):
        pack = c.cells(c.LITHIUM_18650, r.count(1, 3), 3)
    return [
        *c.housing(r, (length, depth, width), metal=0.5),
        *moved(
            [*c.housing(r, (length, 5, width), 2, 0.5), *c.screen(r, length - 12, width - 16)], lid
        ),
        *moved(f.keys(r, (room[0] - 15, 3, 0.48 * width)), (0, 1.5 - depth / 2, 0.15 * width)),
        *moved(_filled(r, room, works), (0, 1.5, (width - room[2]) / 2 - 5)),
        *moved(pack, (0, 1, (rest[2] - width) / 2 + 5)),
        *[rod(r(20, 50), 5, m.STEEL, (z, -depth / 2, width / 2 - 5)) for z in row(2, 0.7 * length)],
        *c.screws(r, length - 16, width - 16),
    ]


def other_thing(r: Dice) -> list[Part]:
    case, room = _case(r)
    parts = _filled(r, room, [r.pick(*f.PASSIVE) for _ in range(r.pick(1, 1, 2, 2, 3, 4))])
    if room[1] < 22 and r.chance(0.25):
        parts += moved(f.sheets(r, (room[0], 2, room[2])), (0, -room[1] / 2, 0))
    return case * r.chance(0.9) + parts + _fittings(r, room)


def loose_cells(r: Dice) -> list[Part]:
    kind = r.pick(c.AAA, c.AA, c.AA, c.C_CELL, c.LITHIUM_18650)
    return r.pick(c.cells(kind, r.count(1, 6)), [c.pouch_cell((r(40, 90), r(5, 14), r(30, 55)))])


def cable(r: Dice) -> list[Part]:
    points, gauge = hank(r, r(60, 160), r(30, 110), r(2, 6)), r(3, 7)
    plug = [box((r(18, 35), r(7, 20), r(12, 30)), m.FILLED_PLASTIC), c.socket((16, 0, 0))]
    ends = [part for end in (points[0], points[-1]) for part in moved(plug, end)]
    return c.wire(points, gauge) + ends


def casting(r: Dice) -> list[Part]:
    """A block of metal or stone with bores, some of them lined, and studs."""
    size = length, depth, width = r(60, 220), r(30, 110), r(45, 150)
    body = box(size, r.pick(m.ALUMINIUM, m.MAGNESIUM, m.CERAMIC, m.STONE, m.PASTE), edge=r(2, 20))
    parts = [body.hollow(r(4, 14)) if r.chance(0.5) else body]
    for _ in range(r.count(1, 7)):
        diameter = min(depth, width) * r(0.15, 0.6)
        at = r.within(length - diameter, 0, width - diameter)
        parts.append(disc(diameter, depth + 1, m.AIR, at))
        lining = r.pick(m.STEEL, m.FERRITE, m.STONE, m.ALUMINIUM)
        parts += [disc(diameter, r(0.1, 1) * depth, lining, at).hollow(r(1, 4), OPEN)] * r.chance(
            0.6
        )
    return parts + f.levers(r, size) * r.chance(0.5)


def vessel(r: Dice) -> list[Part]:
    """A pot, jug or grinder, which may have other things packed inside."""
    diameter, height = r(60, 170), r(40, 140)
    wall = r.pick((r(0.4, 1), m.STEEL), (r(1.5, 4), m.ALUMINIUM), (r(3, 7), m.CERAMIC))
    body = r.pick(disc(diameter, height, wall[1]), egg((diameter, height, diameter), wall[1]))
    handle = strand(arc(r(18, 40), 200), r(4, 14), r.pick(m.PLASTIC, wall[1], m.WOOD))
    spout = rod(r(25, 70), r(10, 25), wall[1], (-0.6 * diameter, 0, 0)).hollow(wall[0], OPEN)
    inside = r.pick(*f.PASSIVE)(r, (0.65 * diameter, 0.5 * height, 0.6 * diameter))
    return [
        body.hollow(wall[0]),
        *moved(handle, (diameter / 2, 0, 0)),
        *[spout] * r.chance(0.5),
        *inside * r.chance(0.6),
    ]


def varied(r: Dice, parts: list[Part]) -> list[Part]:
    """The same thing, from a maker whose dense materials are others, and rougher or plainer."""
    roughness, changed = r.pick(0, 1, 1, r(0, 1.5)), {}
    for material in dict.fromkeys(part.material for part in parts):
        factor = r.rng.lognormal(-0.08, 0.17) if material.low > 2000 else 1
        mottle = material.mottle * (1 if material.sheet_mm else roughness)
        changed[material] = material._replace(
            low=factor * material.low, high=factor * material.high, mottle=mottle
        )
    return [replace(part, material=changed[part.material]) for part in parts]


def _case(r: Dice) -> tuple[list[Part], Triple]:
    """A case, and the room inside."""
    thickness, material = r.pick(
        *[(r(1, 3), m.PLASTIC)] * 5,
        *[(r(1, 3), m.FILLED_PLASTIC), (r(0.6, 2), m.ALUMINIUM)] * 2,
        (r(0.25, 0.9), m.STEEL),
        (r(0.3, 1), r.pick(m.STEEL, m.ZINC, m.BRASS)),
        (r(1.5, 4), r.pick(m.WOOD, m.LEATHER, m.RUBBER, m.GLASS, m.FABRIC, m.PAPER)),
    )
    form = r.pick(
        "slab", "slab", "wide", "box", "box", "box", "rod", "rod", "disc", "egg", "tiny", "tiny"
    )
    if form == "rod":
        diameter = r.spread(10, 75)
        size = max(2 * diameter, r(60, 250)), diameter, diameter * r.pick(1, 1, r(1, 1.6))
        shell, share = oval(size, material), (0.95, 0.85, 0.85)
    elif form == "disc":
        diameter = r.spread(28, 170)
        size = diameter, max(8, diameter * r(0.1, 0.55)), diameter
        shell, share = disc(diameter, size[1], material), (0.85, 1, 0.7)
    else:
        length, flatness = {
            "slab": (r.spread(55, 200), r(0.08, 0.3)),
            "wide": (r(200, 400), r(0.04, 0.16)),
            "box": (r.spread(45, 240), r(0.3, 0.9)),
            "egg": (r.spread(50, 190), r(0.5, 1)),
            "tiny": (r(25, 70), r(0.3, 0.8)),
        }[form]
        width = min(length * r(0.3, 0.95), 270)
        size = length, float(np.clip(flatness * width, 7, 110)), width
        shell, share = box(size, material, edge=r(0, 0.4) * size[1]), (0.95, 1, 0.95)
        if form == "egg":
            shell, share = egg(size, material), (0.75, 0.7, 0.7)
    thickness = min(thickness, 0.16 * min(size))
    length, depth, width = np.multiply(np.subtract(size, 2 * thickness), share).tolist()
    inside = r.pick(*[m.RIBS, m.AIR] * 4, m.FOAM, m.MECHANISM, m.PLASTIC)
    return shell.hollow(thickness).holding(inside), (length, depth, width)


def _filled(r: Dice, room: Triple, wanted: list[f.Filling]) -> list[Part]:
    """Give each filling a bay, by splitting the roomiest. The first are never left out."""
    bays = [(np.array(ORIGIN), np.array(room))]
    while len(bays) < len(wanted):
        at, size = bays.pop(int(np.argmax([size.prod() for _, size in bays])))
        in_layers = (size[1] > 7 and r.chance(0.3)) or size.max() < 2 * _SMALLEST_BAY_MM
        axis, share = np.eye(3)[1 if in_layers else size.argmax()], r(0.3, 0.7)
        for own, side in ((share, -1), (1 - share, 1)):
            bays.append((at + side * axis * size * (1 - own) / 2, size * (1 - axis * (1 - own))))
        if len(bays) >= 2 and max(size.prod() for _, size in bays) < _SMALLEST_BAY_MM**3 * 2:
            break
    parts = []
    for filling, k in zip(wanted, r.rng.permutation(len(bays)), strict=False):
        at, (length, depth, width) = bays[k][0], bays[k][1].clip(2.5).tolist()
        bay = max(length, width), depth, min(length, width)
        parts += moved(filling(r, bay), at, ACROSS if width > length else None)
    return parts


def _fittings(r: Dice, room: Triple) -> list[Part]:
    length, depth, width = room
    end, reach = length / 2, r(0.15, 0.6) * length
    grip = oval((reach + 20, r(16, 34), r(20, 40)), m.PLASTIC).hollow(2)
    stuff = r.pick(m.STEEL, m.ALUMINIUM, m.PLASTIC, m.PLASTIC, m.WOOD)
    choices = (
        moved([grip], (r(-0.3, 0.3) * length, 0, width / 2 + reach / 2 + 8), ACROSS) * (depth > 20),
        [rod(reach, min(depth, r(3, 20)), stuff, (end + reach / 2, 0, 0)).hollow(r(0.6, 3))],
        [plate((reach, r(1, 3), width * r(0.3, 1)), stuff, (end + reach / 2, 0, 0))],
        [ring(r(18, 32), 1.8, m.STEEL, (-end - 12, 0, 0))],
        moved(
            strand(arc(min(length, r(25, 45)), 300), r(3, 7), r.pick(m.RUBBER, m.CHAIN, m.LEATHER)),
            (end, 0, 0),
        ),
        [rod(0.7 * length, r(1.5, 4), m.STEEL, (0, -depth / 2, width / 2))],
        [box((0.5 * length, 0.7, 0.3 * width), m.STEEL, (0, -depth / 2 - 3, 0))],
        c.screws(r, 0.85 * length, 0.8 * width),
        c.screws(r, 0.85 * length, 0.8 * width),
    )
    return [part for _ in range(r.pick(0, 1, 1, 2)) for part in r.pick(*choices)]
