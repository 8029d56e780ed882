"""Further devices that are mostly boards and cells."""

from uxpr_gpu.simulate.things import components as c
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


def case(r: Dice, size: Triple, edge: float = 5, metal: float = 0.1) -> list[Part]:
    """As `housing`, but of any roundness, and often bare inside."""
    wall = r.pick((r(1, 2.5), m.PLASTIC), (r(1, 2.5), m.PLASTIC), (r(1, 2.2), m.FILLED_PLASTIC))
    if r.chance(metal):
        wall = r.pick((r(0.6, 1.5), m.ALUMINIUM), (r(0.6, 1.5), m.ALUMINIUM), (0.4, m.STEEL))
    shell = box(size, wall[1], edge=edge * r(0.3, 1.5)).hollow(min(wall[0], min(size) / 5))
    return shell.holding(r.pick(m.AIR, m.AIR, m.RIBS))


def small_cells(r: Dice, count: int, at: Triple, thin: bool = False) -> list[Part]:
    """Disposable or rechargeable, side by side."""
    length, diameter, _ = c.AAA if thin or r.chance(0.3) else c.AA
    cell = length, diameter, r.pick(m.ALKALINE, m.ALKALINE, m.HYDRIDE, m.LITHIUM)
    return c.cells(cell, count, at=at)


def earbuds(r: Dice) -> list[Part]:
    """Two buds, each with its own cell and magnet, in their charging case."""
    length, depth, width = r(45, 80), r(20, 34), r(30, 54)
    bud = [
        egg((r(15, 22), 15, 17), m.PLASTIC).hollow(1),
        *r.pick(c.button_cell(r(8, 12)), [rod(18, 4.5, m.LITHIUM, (0, 0, -14))]),
        disc(r(4, 7), r(1, 2.5), m.MAGNET, (0, 4, 0)),
        box((9, 1, 7), m.BOARD, (0, -3, 0)),
    ]
    cell = r(0.3, 0.6) * length, r(4, 10), r(0.3, 0.5) * width
    return [
        *case(r, (length, depth, width), 12, 0.05),
        *[p for z in row(2, 0.5 * length) for p in moved(bud, (z, -2, 0.2 * width))],
        c.pouch_cell(cell, (0, r(0, 0.2) * depth, r(-0.22, 0) * width)),
        *c.board(r, (0.55 * length, 2.5, r(8, 18)), (0, 0.3 * depth, -0.2 * width)),
        *[box((5, 2, 3), m.MAGNET, r.within(length - 12, 8, width - 8)) for _ in range(3)],
        *moved(f.coil(r, (30, 1, 0.7 * width)), (0, 0.35 * depth, 0)) * r.chance(0.3),
        c.socket((0, 2, 6 - width / 2)),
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


def memory_drive(r: Dice) -> list[Part]:
    """A stick, a card reader or a solid-state drive."""
    if r.chance(0.4):
        size = length, depth, width = r(35, 65), r(7, 11), r(16, 24)
        plug = [box((14, 4.5, 12), m.STEEL, (length / 2 + 6, 0, 0)).hollow(0.3, OPEN)]
    else:
        size = length, depth, width = r(70, 115), r(7, 13), r(30, 72)
        plug = [c.socket((length / 2 - 5, 0, 0))]
    board = r(0.6, 0.9) * length, min(depth - 2, 4), 0.8 * width
    return [*case(r, size, 3, 0.5), *c.board(r, board), *plug]


def hard_drive(r: Dice) -> list[Part]:
    """Bare or in a case, with platters of glass or aluminium, and magnets on steel yokes."""
    length, depth, width = (147, 26, 101) if r.chance(0.25) else (100, r(7, 15), 70)
    hub, side = width / 2 - length / 2 + 1, r.pick(-1, 1)
    pivot, platter = (0.27 * length, 0, side * 0.17 * width), r.pick(m.GLASS, m.ALUMINIUM)
    yokes = [(0.39 * length, y, side * 0.25 * width) for y in row(2, 0.5 * depth)]
    magnet = 0.14 * length, 0.14 * depth, r(0.3, 0.45) * width
    outside = length + r(8, 26), depth + r(4, 12), width + r(5, 14)
    return [
        *[*case(r, outside, 5, 0.3), c.socket((length / 2 + 1, 0, 0))] * r.chance(0.8),
        *box((length, depth, width), m.ALUMINIUM).hollow(r(0.1, 0.25) * depth).holding(m.AIR),
        box((length, r(0.3, 0.6), width), r.pick(m.STEEL, m.ALUMINIUM), (0, -depth / 2, 0)),
        *[disc(0.93 * width, r(0.6, 1.3), platter, (hub, y, 0)) for y in row(r.count(1, 4), 2)],
        disc(r(0.22, 0.32) * width, 0.7 * depth, r.pick(m.WINDING, m.STEEL), (hub, 0, 0)),
        *[box(magnet, r.pick(m.STEEL, m.MAGNET), at) for at in yokes],
        disc(0.12 * width, 0.7 * depth, m.STEEL, pivot),
        *strand([pivot, (0, 0, -0.3 * side * width)], 0.25 * depth, m.ALUMINIUM),
        *c.board(r, (r(0.3, 0.6) * length, 2, 0.85 * width), (0.2 * length, depth / 2 + 1, 0)),
    ]


def tablet(r: Dice) -> list[Part]:
    """Often in a folding cover with magnets."""
    length, depth = r(190, 290), r(6.5, 10)
    width, count = length * r(0.6, 0.77), r.count(1, 3)
    cell = r(0.55, 0.8) * length / count, r(2.8, 4), r(0.55, 0.8) * width
    cover = box((length + 8, depth + 7, width + 8), r.pick(m.LEATHER, m.RUBBER), edge=4)
    return [
        *[cover.hollow(r(1.5, 3))] * r.chance(0.5),
        *case(r, (length, depth, width), 3, 0.6),
        *c.screen(r, length - 4, width - 4, (0, 1.5 - depth / 2, 0)),
        *[c.pouch_cell(cell, (z, 1, -0.07 * width)) for z in row(count, cell[0] + 3)],
        *c.board(r, (r(0.4, 0.75) * length, 2.5, 0.14 * width), (0, 1, 0.4 * width)),
        *[box((r(8, 25), 3, 10), m.MAGNET, (z, 1, 0.3 * width)) for z in row(2, length - 30)],
        c.socket((length / 2 - 5, 1, 0)),
    ]


def keyboard(r: Dice) -> list[Part]:
    """With or without a steel plate, and with cells or a lead."""
    length, depth, width = r(220, 400), r(8, 28), r(95, 140)
    cap, rear = (r(13, 17), r(2, 9), r(13, 17)), (r(-0.3, 0.3) * length, 1, width / 2 - 12)
    places = [(z, x) for z in row(int(length // 19) - 1, 19) for x in row(int(width // 22), 19)]
    backing = r.pick((r(0.3, 1), m.STEEL), (r(1, 1.6), m.BOARD), (1.5, m.ALUMINIUM), (1, m.PLASTIC))
    power = r.pick(
        c.cells(c.AAA, 1, 2, rear),
        c.cells(c.AA, 1, r.count(1, 2), rear),
        [c.pouch_cell((r(45, 110), r(2.5, 5), r(25, 50)), (rear[0], 3, 0))],
        c.lead(r, 3.5, (0, 0, width / 2 + 20)),
    )
    contacts = [box((4, 3, 5), m.CHAIN, (z, 0, x)) for z, x in places] * r.chance(0.25)
    return [
        *case(r, (length, depth, width), 3, 0.25),
        *[box(cap, m.PLASTIC, (z, -depth / 2, x)).hollow(1) for z, x in places],
        box((length - 12, backing[0], width - 26), backing[1], (0, r(-0.2, 0.2) * depth, -8)),
        *contacts,
        *c.board(r, (r(35, 90), 3, r(14, 24)), (-rear[0], 1, rear[2])),
        *power,
    ]


def game_controller(r: Dice) -> list[Part]:
    length, depth, width = r(110, 160), r(25, 42), r(50, 70)
    grip = [egg((r(70, 100), 38, 42), m.PLASTIC).hollow(2), *c.motor(18, r(12, 22)) * r.chance(0.8)]
    stick = [box((14, 11, 14), m.STEEL).hollow(0.4), disc(18, 14, m.PLASTIC, (0, -14, 0))]
    pouch = c.pouch_cell((r(35, 60), r(6, 12), r(25, 36)), (0, 0.25 * depth, 0))
    return [
        *case(r, (length, depth, width), 14, 0),
        *[p for z in row(2, length - 36) for p in moved(grip, (z, 3, -0.55 * width), ACROSS)],
        *c.board(r, (0.75 * length, 3, 0.65 * width), (0, -2, 0)),
        *[p for z in row(2, r(45, 75)) for p in moved(stick, (z, -8, -8))],
        *r.pick([pouch], small_cells(r, 2, (0, 0.28 * depth, 0))),
    ]


def camera(r: Dice) -> list[Part]:
    """A small one for sport or a car, or one with a large lens."""
    is_small = r.chance(0.5)
    size = (r(50, 72), r(24, 36), r(38, 55)) if is_small else (r(105, 145), r(40, 65), r(65, 100))
    length, depth, width = size
    bore, reach = (r(14, 26), r(14, 24)) if is_small else (r(50, 72), r(30, 90))
    lens = moved(f.lenses(r, (reach, bore, bore)), turn=UPRIGHT)
    cell = r(10, 20), 0.6 * depth, 0.65 * width
    return [
        *case(r, size, 7, 0.25),
        *moved(lens, (0.18 * length, (0.15 - 0.65 * (not is_small)) * depth - reach / 2, 0)),
        c.pouch_cell(cell, (cell[0] / 2 + 4 - length / 2, 0, 0)),
        *c.board(r, (0.6 * length, 4, 0.75 * width), (0.12 * length, depth / 2 - 8, 0)),
        *c.screen(r, 0.65 * length, 0.65 * width, (0, depth / 2 - 3, 0)),
        *moved(f.gears(r, (0.3 * length, 10, 0.5 * width)), (0.15 * length, 0, 0)) * (not is_small),
    ]


def router(r: Dice) -> list[Part]:
    """A board with sockets in a roomy case, as in a hub or a streaming box too."""
    length, depth, width = r.spread(60, 210), r(16, 40), r(45, 130)
    port = r.pick((16, 13, 16), (14, 6, 13))
    ports = [(z, 0, width / 2 - 10) for z in row(r.count(1, int(length // 30)), 19)]
    aerials = [rod(r(80, 150), 9, m.PLASTIC, (0, -depth / 2 - 5, x)) for x in row(2, 0.6 * width)]
    return [
        *case(r, (length, depth, width), 6, 0.2) * r.chance(0.85),
        *c.board(r, (r(0.6, 0.9) * length, min(depth - 6, 12), r(0.6, 0.88) * width)),
        *[box(port, m.STEEL, at).hollow(0.3) for at in ports],
        *[box((25, 7, 25), m.ALUMINIUM, (0, -3, 0))] * r.chance(0.4),
        *aerials * r.chance(0.25),
    ]


def handset(r: Dice) -> list[Part]:
    """A two-way radio, recorder, meter or satellite receiver."""
    length, depth, width = r(85, 170), r(16, 40), r(36, 80)
    bay = -0.22 * length, 0.18 * depth, 0
    pouch = c.pouch_cell((0.4 * length, r(0.2, 0.4) * depth, 0.7 * width), bay)
    aerial = rod(r(30, 120), r(4, 9), m.CHAIN, (length / 2 + 20, 0, 0.3 * width))
    return [
        *case(r, (length, depth, width), 8),
        *r.pick([pouch], small_cells(r, r.count(1, int(width // 17)), bay, depth < 24)),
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
        *case(r, (length, depth, width), 8, 0.05),
        *c.board(r, (min(0.75 * length, 60), 2.5, 0.7 * width), (0, -2, 0)),
        *c.button_cell(min(width - 5, r(12, 24)), (-0.15 * length, 2, 0)),
        *[blade] * r.chance(0.35),
        *[ring(25, 1.6, m.STEEL, (-length / 2 - 9, 0, 0))] * r.chance(0.3),
        *[plate((22, 2, 10), m.GLASS, (0.1 * length, 2 - depth / 2, 0))] * r.chance(0.4),
    ]


def charger(r: Dice) -> list[Part]:
    """A plug, a travel adapter, or a brick with leads."""
    is_brick = r.chance(0.4)
    length = r(85, 160) if is_brick else r(32, 75)
    depth, width = r(22, 36 if is_brick else 50), r(28, 68)
    side = min(0.8 * width, 0.5 * length, r(14, 30))
    pins = [
        box((r(16, 22), r(1.5, 4), r(4, 6.5)), m.BRASS, (length / 2 + 8, 0, x))
        for x in row(r.count(2, 3), r(10, 19))
    ]
    fins = [
        box((0.6 * length, 0.6 * depth, 1.5), m.ALUMINIUM, (0, 0, x)) for x in row(2, width - 9)
    ]
    capacitors = [r.within(length - 18, 0, width - 18) for _ in range(r.count(1, 4))]
    return [
        *case(r, (length, depth, width), 5, 0),
        *c.board(r, (length - 7, depth - 7, width - 7)),
        *[disc(r(7, 14), 0.55 * depth, m.ELECTROLYTE, at) for at in capacitors],
        *c.transformer(side, (r(-0.15, 0.15) * length, 0, 0)),
        *([*fins, *c.lead(r, 4, (0, 0, width / 2 + r(5, 30)))] if is_brick else pins),
        c.socket((6 - length / 2, 0, 0)),
    ]


def charging_pad(r: Dice) -> list[Part]:
    diameter, depth = r(55, 105), r(6, 12)
    return [
        disc(diameter, depth, r.pick(m.PLASTIC, m.ALUMINIUM)).hollow(1.2),
        disc(r(38, 48), 1.2, m.WINDING, (0, -1.5, 0)).hollow(11, OPEN),
        disc(50, 0.8, m.FERRITE),
        *c.board(r, (0.6 * diameter, 2.5, 0.35 * diameter), (0, 2, 0.1 * diameter)),
        c.socket((diameter / 2 - 5, 1, 0)),
    ]


def lamp(r: Dice) -> list[Part]:
    """For the head, a bicycle or a tent."""
    length, depth, width = r(48, 100), r(24, 45), r(30, 55)
    band = moved(strand(arc(r(25, 50), 330), 6, m.FABRIC), (0, depth / 2, 0))
    return [
        *case(r, (length, depth, width), 9, 0.25),
        *moved(f.cells(r, (length - 6, 0.55 * depth, width - 6)), (0, 0.15 * depth, 0)),
        *c.board(r, (0.6 * length, 3, 0.6 * width), (0, -0.2 * depth, 0)),
        disc(0.55 * width, 6, r.pick(m.PLASTIC, m.ALUMINIUM), (0, 4 - depth / 2, 0)).hollow(1.5),
        *band * r.chance(0.4),
    ]


def e_cigarette(r: Dice) -> list[Part]:
    length, depth, width = r(60, 110), r(12, 28), r(18, 50)
    tank = rod(r(25, 45), min(depth, 22), r.pick(m.GLASS, m.PLASTIC), (length / 2 + 15, 0, 0))
    cell = min(65, 0.7 * length), min(18, depth - 3), m.LITHIUM
    pouch = c.pouch_cell((0.6 * length, 0.6 * depth, 0.65 * width))
    return [
        *case(r, (length, depth, width), 6, 0.6),
        *r.pick([pouch], c.cells(cell, 1 + (width > 43))),
        *c.board(r, (0.5 * length, 2, 0.5 * width), (0, 2.5 - depth / 2, 0)),
        *tank.hollow(1.2).holding(m.CREAM, r(0.3, 1)),
        rod(20, r(3, 9), m.STEEL, (length / 2 + 13, 0, 0)).hollow(0.5),
    ]


def power_bank(r: Dice) -> list[Part]:
    """Or the battery of a tool or camera."""
    if r.chance(0.5):
        count, layers = r.count(1, 5), r.pick(1, 1, 2)
        size = r(82, 105), 19.5 * layers + 5, 19.5 * count + 5
        rows = [c.cells(c.LITHIUM_18650, count, at=(-6, y, 0)) for y in row(layers, 19.5)]
        pack = [part for cells in rows for part in cells]
    else:
        size, layers = (r(55, 160), r(10, 28), r(36, 78)), r.count(1, 3)
        cell = size[0] - r(18, 28), (size[1] - 4) / layers - 0.4, size[2] - 7
        pack = [c.pouch_cell(cell, (-6, y, 0)) for y in row(layers, cell[1] + 0.4)]
    end = size[0] / 2 - 8
    return [
        *case(r, size, 6, 0.35),
        *pack,
        *c.board(r, (12, 5, size[2] - 8), (end, 0, 0)),
        *[c.socket((end + 2, -2, x)) for x in row(r.count(1, 2), 15)],
    ]


def scale(r: Dice) -> list[Part]:
    """A load cell and a display, in a handle or under a plate."""
    length, depth, width = r(100, 200), r(15, 32), r.pick(r(28, 45), r(70, 150))
    top = plate((length, r(0.5, 3), width), r.pick(m.GLASS, m.ALUMINIUM), (0, -depth / 2, 0))
    bay = -0.28 * length, 2, 0
    return [
        *case(r, (length, depth, width), 8),
        *[top] * (width > 60),
        box((r(35, 70), r(5, 12), 12), m.ALUMINIUM, (0.05 * length, 0, 0)),
        *r.pick(c.button_cell(20, bay), small_cells(r, 2, bay, True)),
        *c.board(r, (40, 3, 22), (0.3 * length, 0, 0)),
        plate((36, 2.5, 18), m.GLASS, (0.3 * length, -4, 0)),
        *c.wiring(r, (0.6 * length, 6, 18)),
    ]


def microphone(r: Dice) -> list[Part]:
    length, diameter = r(110, 190), r(24, 46)
    head = length / 2 + 12, 0, 0
    return [
        oval((length, diameter, diameter), r.pick(m.PLASTIC, m.ALUMINIUM, m.ZINC)).hollow(1.2),
        egg((diameter + 14,) * 3, m.CHAIN, head).hollow(0.8),
        *moved(c.loudspeaker(24), head, UPRIGHT),
        *c.board(r, (0.45 * length, 5, 0.6 * diameter), (0.15 * length, -3, 0)),
        *small_cells(r, 1, (-0.25 * length, 2, 0)) * r.chance(0.6),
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
        *case(r, (length, depth, width), 12, 0),
        *[part for yaw in yaws for part in moved(arm, turn=rotation(yaw))],
        c.pouch_cell((0.55 * length, 0.4 * depth, 0.6 * width), (-0.1 * length, 0.15 * depth, 0)),
        *c.board(r, (0.6 * length, 4, 0.65 * width), (0, -0.25 * depth, 0)),
    ]


def headphones(r: Dice) -> list[Part]:
    """Spread or folded, and with a cell or a lead."""
    diameter, apart = r(55, 95), r(55, 130)
    cup = [
        disc(diameter, r(16, 28), m.PLASTIC).hollow(1.5),
        disc(diameter, 14, m.FOAM, (0, -18, 0)).hollow(16, OPEN),
        *c.loudspeaker(r(28, 45), (0, -6, 0)),
        disc(r(9, 16), 2.5, m.MAGNET, (0, -3, 0)),
    ]
    works = [c.pouch_cell((r(25, 40), r(4, 7), r(18, 30)), (0, 5, 0))]
    board, is_wireless = c.board(r, (0.5 * diameter, 3, 0.4 * diameter), (0, 5, 0)), r.chance(0.75)
    turn, band = r.pick(rotation(), rotation(roll=90)), arc(r(65, 85), 210)
    return [
        *moved(cup + works * is_wireless, (0, 0, apart / 2), turn),
        *moved(cup + board * is_wireless, (0, 0, -apart / 2), turn.T),
        *moved(strand(band, r(9, 16), m.SOLE) + strand(band, r(1, 2.5), m.STEEL), (45, 0, 0)),
        *c.lead(r, 3, (40, 0, 0)) * (not is_wireless),
    ]


def speaker(r: Dice) -> list[Part]:
    length, depth = r(60, 200), r(38, 80)
    width, count = depth * r(0.9, 1.4), 1 + (length > 120)
    driver = [*c.loudspeaker(0.75 * width), disc(0.35 * width, 5, m.MAGNET, (0, 6, 0))]
    grille = box((0.9 * length, 0.3, 0.85 * width), m.CHAIN, (0, -depth / 2, 0))
    return [
        *case(r, (length, depth, width), 20, 0.15),
        *[p for z in row(count, length / 2) for p in moved(driver, (z, -0.25 * depth, 0))],
        *moved(f.cells(r, (0.8 * length, 19, 0.6 * width)), (0, 0.2 * depth, -0.1 * width)),
        *c.board(r, (0.6 * length, 5, 0.3 * width), (0, 0.3 * depth, 0.25 * width)),
        *[grille] * r.chance(0.5),
    ]
