"""Devices that are built about a motor, a lamp or a heater."""

import numpy as np

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import fillings as f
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
    oval,
    plate,
    rod,
    row,
    strand,
)


def _flex(r: Dice, at: tuple[float, float, float]) -> list[Part]:
    """A mains lead and its plug, wound about the thing or beside it."""
    points = hank(r, r(70, 150), r(35, 90), r(2, 5))
    pins = [rod(20, r(3, 5), m.BRASS, (24, 0, x)) for x in row(r.count(2, 3), 15)]
    plug = [box((30, r(14, 30), 34), m.FILLED_PLASTIC, edge=5), *pins]
    lead = c.wire([np.negative(at), *points], r(5, 7)) + moved(plug, points[-1])
    return moved(lead, at) * r.chance(0.85)


def _element(r: Dice, points: np.ndarray) -> list[Part]:
    """A heating wire in packed powder, in a metal sheath."""
    gauge = r(5, 8)
    sheath = [part.hollow(0.5, OPEN) for part in strand(points, gauge, m.STEEL)]
    return strand(points, gauge, m.CERAMIC) + sheath + strand(points, 1.5, m.CHAIN)


def _thermostat(r: Dice, at: tuple[float, float, float]) -> list[Part]:
    blades = [box((r(18, 35), 0.6, 8), m.STEEL, (6, y, 0)) for y in row(3, 3.5)]
    return moved([disc(8, 14, m.CERAMIC), disc(3, 20, m.BRASS), *blades], at)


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


def lamp(r: Dice) -> list[Part]:
    """For the head, a bicycle or a tent."""
    length, depth, width = r(48, 100), r(24, 45), r(30, 55)
    band = moved(strand(arc(r(25, 50), 330), 6, m.FABRIC), (0, depth / 2, 0))
    return [
        *c.case(r, (length, depth, width), 9, 0.25),
        *moved(f.cells(r, (length - 6, 0.55 * depth, width - 6)), (0, 0.15 * depth, 0)),
        *c.board(r, (0.6 * length, 3, 0.6 * width), (0, -0.2 * depth, 0)),
        disc(0.55 * width, 6, r.pick(m.PLASTIC, m.ALUMINIUM), (0, 4 - depth / 2, 0)).hollow(1.5),
        *band * r.chance(0.4),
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


def trimmer(r: Dice) -> list[Part]:
    """For hair, a beard or legs."""
    length, depth, width = r(100, 175), r(24, 44), r(28, 58)
    bay, head = (-0.2 * length, 2, 0), (length / 2, 0, 0)
    lithium = c.cells(r.pick((50, 14, m.LITHIUM), c.LITHIUM_18650), at=bay)
    blades = [plate((r(14, 30), r(0.8, 2), 0.9 * width), m.STEEL, (0, y, 0)) for y in row(2, 2.5)]
    cutters = [rod(6, 18, m.STEEL, (0, y, x)).hollow(0.4) for y, x in ((-9, 0), (7, -10), (7, 10))]
    return [
        *c.case(r, (length, depth, width), 14, 0),
        *r.pick(lithium, c.small_cells(r, 1 + (width > 38), bay)),
        *c.motor(r(20, 36), r(12, min(depth - 6, 26)), (0.2 * length, 0, 0)),
        *c.board(r, (0.4 * length, 3, 0.5 * width), (-0.1 * length, 5 - depth / 2, 0))
        * r.chance(0.8),
        *moved(r.pick(blades, cutters, f.gears(r, (22, 16, 0.8 * width))), head),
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


def hair_dryer_variant(r: Dice) -> list[Part]:
    """With its handle out or folded."""
    length, diameter, grip = r(110, 210), r(50, 85), r(85, 125)
    handle = [oval((grip, 28, 38), m.PLASTIC).hollow(2), *c.wiring(r, (grip, 12, 16))]
    handle += [box((18, 9, 10), m.BRASS).hollow(0.4)]
    folded = moved(handle, (0, 0, diameter / 2 + 18))
    heater = f.heater(r, (0.4 * length, 0.7 * diameter, 0.7 * diameter))
    return [
        rod(length, diameter, m.PLASTIC).hollow(2, 0.5).tapered(*[r(0, 0.35)] * 2),
        *r.pick(folded, moved(handle, (-0.2 * length, 0, (diameter + grip) / 2), ACROSS)),
        *c.motor(r(28, 55), r(22, 42), (-0.15 * length, 0, 0)),
        rod(16, diameter - 10, m.MECHANISM, (-0.38 * length, 0, 0)),
        *moved(heater, (0.25 * length, 0, 0)),
        rod(0.4, diameter - 8, m.CHAIN, (length / 2 - 3, 0, 0)),
        *_flex(r, (0.1 * length, 0, -diameter / 2 - r(0, 25))),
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


def heated_tool(r: Dice) -> list[Part]:
    """A curling tong, soldering iron, glue gun or immersion heater."""
    grip, reach, bore = r(90, 150), r(70, 150), r.pick(r(6, 12), r(18, 34))
    tip = (grip + reach) / 2, 0, 0
    barrel = r.pick((r(0.8, 2), m.ALUMINIUM), (0.5, m.STEEL))
    angle = np.linspace(0, 8 * np.pi, 33)
    helix = np.c_[np.linspace(0, 45, 33) + grip / 2 + 20, 16 * np.cos(angle), 16 * np.sin(angle)]
    heater = [
        rod(reach, bore, barrel[1], tip).hollow(barrel[0]),
        box((0.6 * reach, 0.25 * bore + 1, 0.5 * bore), r.pick(m.CERAMIC, m.STONE, m.FERRITE), tip),
        *c.wire([(0, 0, 2), (tip[0], 0, 2)]),
        *c.wire([(0, 0, -2), (tip[0], 0, -2)]),
    ]
    return [
        rod(grip, r(22, 36), m.PLASTIC).hollow(2),
        *(_element(r, helix) if r.chance(0.2) else heater),
        *c.board(r, (0.5 * grip, 7, 15)) * r.chance(0.6),
        *c.wiring(r, (grip, 10, 10)),
        *_flex(r, (r(-0.3, 0.5) * grip, 0, r(25, 50))),
    ]


def iron(r: Dice) -> list[Part]:
    length, width, height = r(130, 240), r(65, 115), r(30, 55)
    thickness = r(5, 13)
    bend = np.array([(-4, 0, -3), (1, 0, -2.2), (3.6, 0, 0), (1, 0, 2.2), (-4, 0, 3)]) / 10
    sole = plate((length, thickness, width), m.ALUMINIUM, corner=10).tapered(0, r(0.4, 0.9))
    body = box((length, height, width), m.PLASTIC, (0, -height / 2 - 5, 0), 14).tapered(0.2, 0.6)
    handle = oval((0.7 * length, 22, 30), m.PLASTIC, (-10, -height - r(8, 30), 0))
    skin = plate((length, 0.5, width), m.STEEL, (0, thickness / 2, 0), 10).tapered(0, 0.7)
    return [
        body.hollow(2),
        handle.hollow(2),
        sole,
        *[skin] * r.chance(0.4),
        *moved(_element(r, bend * (length, 0, width)), (0, -r(0, 4), 0)),
        *_thermostat(r, (-0.1 * length, -thickness - 8, 0)),
        *c.wiring(r, (0.5 * length, 15, 0.4 * width), (-0.15 * length, -0.6 * height, 0)),
        *_flex(r, (-0.2 * length, -10, width / 2 + r(0, 35))),
    ]


def kettle(r: Dice) -> list[Part]:
    """Or a steamer or bottle warmer: a heater under a vessel."""
    diameter, height = r(75, 140), r(70, 130)
    wall, floor = r.pick((2, m.PLASTIC), (2, m.RUBBER), (0.4, m.STEEL)), height / 2 - 26
    return [
        disc(diameter, height, wall[1]).hollow(wall[0]),
        disc(diameter - 6, 0.6, m.STEEL, (0, floor, 0)),
        disc(0.8 * diameter, r(1.5, 3), m.ALUMINIUM, (0, floor + 2, 0)),
        *moved(_element(r, arc(0.3 * diameter, 310)), (0, floor + 6, 0)),
        *_thermostat(r, (0, floor + 13, 0)),
        *c.wiring(r, (0.6 * diameter, 10, 0.6 * diameter), (0, floor + 14, 0)),
        *moved(strand(arc(30, 200), 16, m.PLASTIC), (diameter / 2, 0, 0)) * r.chance(0.7),
        *_flex(r, r.pick((0, -10, 0), (0, 20, diameter / 2 + 25))),
    ]


def blender(r: Dice) -> list[Part]:
    """A motor in a handle, with a shaft: from a milk frother to a mains blender."""
    is_large = r.chance(0.5)
    length, diameter = (r(130, 200), r(46, 62)) if is_large else (r(95, 140), r(24, 38))
    shaft, at = r(60, 130), 0.25 * length
    return [
        rod(length, diameter, m.PLASTIC).hollow(2),
        *c.motor(0.35 * length if is_large else 22, 0.65 * diameter, (at, 0, 0)),
        *(
            _flex(r, (0, 0, diameter))
            if is_large
            else c.small_cells(r, 2, (-at, 0, 0), diameter < 33)
        ),
        *c.wiring(r, (0.6 * length, 0.4 * diameter, 0.4 * diameter)),
        rod(shaft, r(5, 16) if is_large else 2, m.STEEL, ((length + shaft) / 2, 0, 0)).hollow(1),
        rod(6, 0.8 * diameter, m.CHAIN, (length / 2 + shaft, 0, 0)).hollow(3, OPEN),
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


def drill(r: Dice) -> list[Part]:
    """Or a massage gun: a motor and gears across a handle."""
    length, diameter, grip = r(120, 190), r(42, 60), r(90, 130)
    foot = [*c.case(r, (80, 44, 70), 8, 0), *c.cells(c.LITHIUM_18650, 3)]
    handle = [
        oval((grip, 34, 44), m.FILLED_PLASTIC).hollow(2.5),
        *c.board(r, (35, 10, 22), (-0.25 * grip, 0, 0)),
        *c.wiring(r, (grip, 12, 16)),
        *r.pick(moved(foot, (grip / 2 + 25, 0, 0)), c.cells(c.LITHIUM_18650, 2, at=(20, 0, 0))),
    ]
    return [
        rod(length, diameter, m.FILLED_PLASTIC).hollow(2.5),
        *c.motor(r(40, 60), r(27, 38), (-0.2 * length, 0, 0)),
        rod(r(20, 40), r(28, 38), r.pick(m.CHAIN, m.MECHANISM), (0.17 * length, 0, 0)),
        rod(r(25, 50), r(10, 34), m.STEEL, (length / 2 + 8, 0, 0)).hollow(4),
        *moved(handle, (-0.1 * length, 0, diameter / 2 + grip / 2 - 6), ACROSS),
    ]


def pump(r: Dice) -> list[Part]:
    """For tyres or a mattress, or in a blood pressure monitor."""
    length, depth, width = r(75, 150), r(32, 65), r(58, 105)
    cuff = rod(r(70, 130), r(45, 75), m.FABRIC, (0, depth / 2 + 25, 0)).hollow(7, OPEN)
    bay = 0, 0.2 * depth, -0.18 * width
    return [
        *c.case(r, (length, depth, width), 12, 0),
        *c.motor(r(20, 38), r(12, 26), (-0.15 * length, 0, 0.28 * width)),
        rod(24, 22, r.pick(m.MECHANISM, m.ALUMINIUM), (0.2 * length, 0, 0.28 * width)),
        *r.pick(c.small_cells(r, r.count(2, 3), bay), c.cells(c.LITHIUM_18650, 2, at=bay)),
        *c.board(r, (0.65 * length, 5, 0.55 * width), (0, -0.2 * depth, 0)),
        *c.screen(r, 0.4 * length, 0.45 * width, (0, 3 - depth / 2, 0)) * r.chance(0.7),
        *[cuff] * r.chance(0.4),
    ]
