"""Other devices that are mostly a board and cells."""

from uxpr_gpu.simulate.things import components as c
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    OPEN,
    UPRIGHT,
    Dice,
    Part,
    box,
    disc,
    moved,
    plate,
    ring,
    rod,
    rotation,
)


def remote_control(r: Dice) -> list[Part]:
    length, depth, width = r(120, 210), r(19, 26), r(38, 54)
    keys = box((0.7 * length, 2, 0.7 * width), m.RUBBER, (0, 1 - depth / 2, 0))
    return [*c.handheld(r, length, depth, width, r.pick(c.AAA, c.AA)), keys]


def handset(r: Dice) -> list[Part]:
    """A two-way radio, recorder, meter or satellite receiver."""
    length, depth, width = r(85, 170), r(16, 40), r(36, 80)
    bay = -0.22 * length, 0.18 * depth, 0
    pouch = c.pouch_cell((0.4 * length, r(0.2, 0.4) * depth, 0.7 * width), bay)
    aerial = rod(r(30, 120), r(4, 9), m.CHAIN, (length / 2 + 20, 0, 0.3 * width))
    return [
        *c.case(r, (length, depth, width), 8),
        *r.pick([pouch], c.small_cells(r, r.count(1, int(width // 17)), bay, depth < 24)),
        *c.board(r, (0.8 * length, 4, 0.75 * width), (0, -0.15 * depth, 0)),
        *c.screen(r, 0.25 * length, 0.7 * width, (0.25 * length, 3 - depth / 2, 0)) * r.chance(0.8),
        *c.loudspeaker(r(0.4, 0.7) * width, (0.25 * length, 0.15 * depth, 0)) * r.chance(0.6),
        *[aerial] * r.chance(0.3),
    ]


def fob(r: Dice) -> list[Part]:
    """A car key, tracker, thermometer or the like, on a button cell."""
    length, depth, width = r.spread(38, 130), r(8, 18), r(22, 42)
    blade = box((r(35, 50), 2.5, 8), r.pick(m.STEEL, m.BRASS), (length / 2 + r(-18, 18), 0, 8))
    return [
        *c.case(r, (length, depth, width), 8, 0.05),
        *c.board(r, (min(0.75 * length, 60), 2.5, 0.7 * width), (0, -2, 0)),
        *c.button_cell(min(width - 5, r(12, 24)), (-0.15 * length, 2, 0)),
        *[blade] * r.chance(0.35),
        *[ring(25, 1.6, m.STEEL, (-length / 2 - 9, 0, 0))] * r.chance(0.3),
        *[plate((22, 2, 10), m.GLASS, (0.1 * length, 2 - depth / 2, 0))] * r.chance(0.4),
    ]


def alarm_clock(r: Dice) -> list[Part]:
    length, depth, width = r(65, 100), r(24, 42), r(55, 80)
    movement = [box((30, 10, 34), m.MECHANISM), rod(14, 7, m.WINDING), *c.loudspeaker(14)]
    return [
        *c.handheld(r, length, depth, width, r.pick(c.AA, c.AAA)),
        *moved(movement, (-0.25 * length, 0, 0.2 * width)),
    ]


def smart_watch(r: Dice) -> list[Part]:
    side, depth, width = r(34, 48), r(9, 14), r.pick(r(18, 26), r(32, 44), r(32, 44))
    wall = r.pick((1.2, m.PLASTIC), (1.2, m.ALUMINIUM), (0.8, m.STEEL))
    strap = r.pick(m.RUBBER, m.RUBBER, m.LEATHER, m.CHAIN)
    band = r.pick(
        box((r(170, 240), 2.5, 0.6 * width), strap),
        rod(0.6 * width, r(50, 65), strap, (0, 26, 0)).hollow(2.5, OPEN),
    )
    return [
        band,
        *plate((side, depth, width), wall[1], corner=r(5, 24)).hollow(wall[0]).holding(m.RIBS),
        *c.screen(r, 0.8 * side, 0.8 * width, (0, 2 - depth / 2, 0)),
        c.pouch_cell((0.55 * side, r(3, 5), 0.6 * width), (r(-4, 4), 0, 0)),
        *c.board(r, (0.7 * side, 2, 0.7 * width), (0, depth / 2 - 3, 0)),
        disc(7, 2.5, m.STEEL, (0.3 * side, 0, 0)),
    ]


def e_cigarette(r: Dice) -> list[Part]:
    length, diameter = r(110, 145), r(21, 26)
    tank = rod(30, diameter, m.GLASS, (length / 2 - 15, 0, 0)).hollow(1.5)
    return [
        rod(length - 30, diameter, r.pick(m.STEEL, m.ALUMINIUM), (-15, 0, 0)).hollow(0.6),
        *tank.holding(m.CREAM, r(0.3, 1)),
        rod(30, 7, m.STEEL, (length / 2 - 15, 0, 0)).hollow(0.8, OPEN),
        *c.cells(c.LITHIUM_18650, at=(35 - length / 2, 0, 0)),
        *c.board(r, (14, 5, 14), (length / 2 - 37, 0, 0)),
    ]


def e_cigarette_variant(r: Dice) -> list[Part]:
    length, depth, width = r(60, 110), r(12, 28), r(18, 50)
    tank = rod(r(25, 45), min(depth, 22), r.pick(m.GLASS, m.PLASTIC), (length / 2 + 15, 0, 0))
    cell = min(65, 0.7 * length), min(18, depth - 3), m.LITHIUM
    pouch = c.pouch_cell((0.6 * length, 0.6 * depth, 0.65 * width))
    return [
        *c.case(r, (length, depth, width), 6, 0.6),
        *r.pick([pouch], c.cells(cell, 1 + (width > 43))),
        *c.board(r, (0.5 * length, 2, 0.5 * width), (0, 2.5 - depth / 2, 0)),
        *tank.hollow(1.2).holding(m.CREAM, r(0.3, 1)),
        rod(20, r(3, 9), m.STEEL, (length / 2 + 13, 0, 0)).hollow(0.5),
    ]


def scale(r: Dice) -> list[Part]:
    """A load cell and a display, in a handle or under a plate."""
    length, depth, width = r(100, 200), r(15, 32), r.pick(r(28, 45), r(70, 150))
    top = plate((length, r(0.5, 3), width), r.pick(m.GLASS, m.ALUMINIUM), (0, -depth / 2, 0))
    bay = -0.28 * length, 2, 0
    return [
        *c.case(r, (length, depth, width), 8),
        *[top] * (width > 60),
        box((r(35, 70), r(5, 12), 12), m.ALUMINIUM, (0.05 * length, 0, 0)),
        *r.pick(c.button_cell(20, bay), c.small_cells(r, 2, bay, True)),
        *c.board(r, (40, 3, 22), (0.3 * length, 0, 0)),
        plate((36, 2.5, 18), m.GLASS, (0.3 * length, -4, 0)),
        *c.wiring(r, (0.6 * length, 6, 18)),
    ]


def drone(r: Dice) -> list[Part]:
    length, depth, width = r(70, 150), r(28, 55), r(40, 75)
    reach, motor = r(0.5, 0.85) * length, (r(8, 18), r(8, 20))
    arm = [
        box((reach, 7, 10), m.FILLED_PLASTIC, (reach / 2, 0, 0)).hollow(1.2),
        *c.wire([(0, 0, 0), (reach, 0, 0)]),
        *moved(c.motor(*motor), (reach, -3, 0), UPRIGHT),
        box((12, 1.2, 0.9 * reach), m.PLASTIC, (reach, -14, 0)),
    ]
    spread = r(15, 50)
    yaws = spread, -spread, 180 + spread, 180 - spread
    return [
        *c.case(r, (length, depth, width), 12, 0),
        *[part for yaw in yaws for part in moved(arm, turn=rotation(yaw))],
        c.pouch_cell((0.55 * length, 0.4 * depth, 0.6 * width), (-0.1 * length, 0.15 * depth, 0)),
        *c.board(r, (0.6 * length, 4, 0.65 * width), (0, -0.25 * depth, 0)),
    ]
