"""The `held` half. Do not read on if you tune or train the model: it is the blind test."""

import numpy as np

from . import components as c
from . import materials as m


def laptop(t):
    length, base = t.uniform(280, 350), t.uniform(11, 18)
    width, case = 0.68 * length, t.pick(m.ALUMINIUM, m.POLYCARBONATE)
    t.box(case, (length, width, base), r=9, wall=1.2)
    t.box(case, (length, width, 5), (0, 0, base / 2 + 2.5), r=9, wall=0.9)
    t.box(m.GLASS, (length - 14, width - 22, 1.2), (0, 0, base / 2 + 2.5))
    t.box(t.pick(m.STEEL, m.ALUMINIUM), (length - 40, 105, 0.35), (0, 30, base / 2 - 2.5))
    count = t.pick(3, 4, 6)
    for x in (np.arange(count) + 0.5 - count / 2) * (pitch := 0.8 * length / count):
        c.pouch_cell(t, (pitch - 3, 0.36 * width, 5.5), (x, -0.26 * width, -1))
    c.board(t, 0.58 * length, 0.4 * width, (-0.17 * length, 0.22 * width, -2), 0.18, shields=3)
    t.cylinder(m.ABS, 62, 7, (fan := (0.3 * length, 0.22 * width, -1)), wall=9, open_ends=2)
    c.motor(t, 18, 5, fan, 2)
    t.box(m.COPPER, (0.5 * length, 9, 2.5), (0.12 * length, 0.4 * width, 1), wall=0.4)
    for side in (-1, 1):
        t.cylinder(m.STEEL, 5, 35, (0.37 * side * length, width / 2 - 5, base / 2 - 2), 0)
        t.box(m.NEODYMIUM, (9, 22, 2.5), (0.45 * side * length, -0.3 * width, -1))
        c.socket(t, (side * (length / 2 - 5), 0.3 * width, 0))
    c.screws(t, length - 16, width - 16)


def tablet(t):
    length = t.uniform(170, 270)
    width = t.uniform(0.62, 0.74) * length
    t.box(t.pick(m.ALUMINIUM, m.ABS), (length, width, 7.5), r=10, wall=0.9)
    t.box(m.GLASS, (length - 3, width - 3, 1.6), (0, 0, 3), r=9)
    for side in t.pick((-1, 1), (0,)):
        c.pouch_cell(t, (0.6 * length, 0.4 * width, 3.3), (-12, 0.21 * side * width, -0.8))
    c.board(t, 0.14 * length, 0.8 * width, (0.36 * length, 0, -1.5), 0.16, shields=3)
    for y in (-0.3, 0.3):
        t.box(m.NEODYMIUM, (9, 15, 2), (11 - length / 2, y * width, 0))
    c.socket(t, (4 - length / 2, 0, 0))


def shaver(t):
    length = t.uniform(110, 140)
    t.box(m.ABS, (length, t.uniform(42, 52), 32), r=18, wall=2.2)
    for y in t.pick((0,), (-8, 8)):
        c.round_cell(t, t.pick("lithium", "hydride"), 14, 48, (-22, y, -3))
    c.board(t, 60, 26, (-15, 0, 8))
    c.motor(t, t.uniform(18, 25), 27, (26, 0, 0))
    t.cylinder(m.ABS, 52, 18, (length / 2 + 6, 0, 0), 0, wall=2)
    for y, z in ((0, 13), (11, -7), (-11, -7)):
        t.cylinder(m.STEEL, 20, 5, (length / 2 + 13, y, z), 0, wall=0.35)


def headphones(t):
    cup, span = t.uniform(62, 92), t.uniform(28, 45)
    for side in (-1, 1):
        t.cylinder(m.ABS, cup, 24, (0, 0, side * (span + 6)), wall=2)
        t.ring(m.organic(0.15), cup, cup, 20, (0, 0, side * (span - 15)))
        c.loudspeaker(t, 40, (0, 0, side * span))
    arc = [(30 + 100 * np.sin(a), 0, (span + 20) * np.cos(a)) for a in np.linspace(0, np.pi, 10)]
    for index in range(9):
        t.rod(m.organic(0.5), 17, *arc[index : index + 2])
        t.rod(m.STEEL, 2.6, *arc[index : index + 2])
    c.pouch_cell(t, (32, 24, 5), (0, 0, -span - 11))
    c.board(t, 38, 34, (0, 0, span + 12))


def smart_watch(t):
    size, r = t.uniform(36, 46), t.pick(10, 23)
    t.box(t.pick(m.ALUMINIUM, m.STEEL, m.ABS), (size, size, 11), r=r, wall=1.1)
    t.box(m.GLASS, (size - 3, size - 3, 1.5), (0, 0, 5), r=r)
    c.pouch_cell(t, (24, 20, 3.8), (0, -2, 1.5))
    c.board(t, 25, 25, (0, 0, -3), 0.18, shields=1)
    t.box(m.TUNGSTEN, (9, 4, 2), (0, 12, 1))
    for side in (-1, 1):
        t.box(m.SILICONE, (88, 21, 2.8), (side * (size / 2 + 43), 0, -2), r=8)


def portable_speaker(t):
    length, width, height = t.uniform((90, 58, 42), (190, 75, 65))
    t.box(m.ABS, (length, width, height), r=18, wall=3)
    t.box(t.pick(m.STEEL, m.ABS), (length - 12, width - 10, 0.3), (0, 0, height / 2), r=14)
    for x in (-length / 4, length / 4):
        c.loudspeaker(t, 42, (x, 0, height / 2 - 16))
    c.round_cell(t, "lithium", 18.3, 65, (0, 14 - width / 2, 13 - height / 2))
    c.board(t, 0.6 * length, 24, (0, 12, 6 - height / 2))


def hair_straightener(t):
    length, width = t.uniform(190, 290), t.uniform(28, 42)
    for side in (-1, 1):
        t.box(m.POLYCARBONATE, (length, width, 15), (0, 0, 9 * side), r=13, wall=2)
        t.box(m.ALUMINIUM, (90, width - 5, 3), (length / 2 - 52, 0, 2.5 * side))
        t.box(m.CERAMIC, (70, 14, 2), (length / 2 - 52, 0, 5 * side))
        t.rod(m.COPPER, 1.2, (10 - length / 2, 3, 9 * side), (length / 2 - 80, 3, 6 * side))
    c.board(t, 60, 18, (-length / 5, 0, 7))
    t.cylinder(m.STEEL, 5, width, (14 - length / 2, 0, 0), 1)
    c.mains_lead(t, (-length / 4, width / 2 + 22, 0))


def travel_kettle(t):
    diameter, height = t.uniform(100, 125), t.uniform(115, 150)
    body, wall = t.pick((m.POLYPROPYLENE, 2.2), (m.STEEL, 0.45))
    t.cylinder(body, diameter, height, wall=wall, taper=0.85)
    t.cylinder(m.STEEL, diameter - 8, 0.6, (0, 0, 28 - height / 2))
    t.ring(m.ALUMINIUM, 0.7 * diameter, 0.7 * diameter, 9, (0, 0, 23 - height / 2))
    t.ring(m.STEEL, 0.7 * diameter - 7, 0.7 * diameter - 7, 1.5, (0, 0, 23 - height / 2))
    t.box(m.BRASS, (26, 20, 8), (10, 0, 11 - height / 2), wall=0.4)
    t.rod(m.POLYPROPYLENE, 22, (diameter / 2 - 10, 0, 45), (diameter / 2 + 24, 0, -35), wall=3)
    c.mains_lead(t, (0, diameter / 2 + 22, -20))


def game_controller(t):
    t.box(m.ABS, (t.uniform(125, 150), 62, 32), r=25, wall=2)
    c.board(t, 100, 42, (0, 0, 3))
    for side in (-1, 1):
        t.ball(m.ABS, (44, 90, 42), (54 * side, -32, -4), wall=2)
        c.motor(t, 20, 18, (54 * side, -38, -4), 1)
        t.box(m.STEEL, (15, 5, 8), (54 * side, -53, -1))
        t.box(m.STEEL, (14, 14, 10), (24 * side, -10, 9), wall=0.4)
        t.cylinder(m.RUBBER, 18, 9, (24 * side, -10, 20))
        c.round_cell(t, "alkaline", 14.2, 50, (0, 7.5 * side + 6, -7))


def calculator(t):
    length, width = t.uniform((105, 65), (165, 85))
    t.box(m.ABS, (length, width, 13), r=7, wall=1.5)
    t.box(m.GLASS, (26, width - 14, 2.2), (length / 2 - 22, 0, 3))
    c.board(t, 0.55 * length, width - 12, (-0.15 * length, 0, 0), 0.025)
    c.coin_cell(t, *t.pick((20, 3.2), (11.6, 5.4)), (length / 2 - 20, 12, -2))
    for x, y in np.ndindex(6, 4):
        t.box(m.SILICONE, (7, 9, 4), ((0.1 * x - 0.4) * length, (y - 1.5) * width / 5, 6))
    c.screws(t, length - 12, width - 10)


def e_cigarette(t):
    body, width = t.pick(m.ALUMINIUM, m.ABS, m.ZAMAK), t.uniform(23, 40)
    t.box(body, (82, width, 22), r=5, wall=1)
    if width > 30:
        c.round_cell(t, "lithium", 18.3, 65, (0, -4, 0))
    else:
        c.pouch_cell(t, (48, 15, 11), (-8, 0, -2))
    c.board(t, 45, 8, (0, width / 2 - 7, 6))
    t.cylinder(m.organic(1.15), 19, 28, (55, 0, 0), 0)
    t.cylinder(m.STEEL, 8, 36, (57, 0, 0), 0, wall=0.7)


def wallet(t):
    t.box(m.LEATHER, (t.uniform(100, 125), 90, 20), r=8, wall=3)
    t.box(m.PVC, (85, 54, t.uniform(2, 6)), (0, t.uniform(-12, 12), 4), r=3)
    for _ in range(t.pick(2, 6, 12)):
        at = t.uniform((-35, -26, -6), (35, 26, -1))
        t.cylinder(t.pick(m.BRASS, m.STEEL), t.uniform(17, 26), 1.9, at)
    t.box(m.BRASS, (90, 3, 1), (0, 42, 0))


def mechanical_watch(t):
    size, (strap, thickness) = t.uniform(32, 43), t.pick((m.LEATHER, 3), (m.STEEL, 2))
    t.cylinder(m.AIR, size, 10)
    t.cylinder(m.STEEL, size, 10, wall=1.6, open_ends=1)
    t.cylinder(m.GLASS, size - 3, 1.5, (0, 0, 4.5))
    t.cylinder(m.BRASS, size - 11, 4, folds=3)
    for side, link in np.ndindex(2, 8):
        t.box(strap, (8.4, 19, thickness), ((2 * side - 1) * (size / 2 + 3 + 9 * link), 0, -2))


def belt(t):
    diameter, width = t.uniform(70, 100), t.uniform(28, 40)
    for turn in range(4):
        t.cylinder(m.LEATHER, diameter - 11 * turn, width, wall=3.8, open_ends=2)
    t.ring(t.pick(m.ZAMAK, m.BRASS), 55, width + 12, t.uniform(4, 7), (diameter / 2 + 2, 0, 0), 0)
    t.cylinder(m.STEEL, 3.5, 42, (diameter / 2 + 3, 0, 0), 1)


def harmonica(t):
    length = t.uniform(100, 150)
    t.box(t.pick(m.ABS, m.organic(0.7)), (length, 27, 7))
    for x in np.linspace(-0.4, 0.4, 10) * length:
        t.box(m.AIR, (4.5, 22, 6), (x, 3, 0))
    for z in (-4, 4):
        t.box(m.BRASS, (length, 27, 0.9), (0, 0, z))
    t.box(m.STEEL, (length - 12, 27, 19), wall=0.35)
    c.screws(t, length - 10, 14, 11)


def safety_razor(t):
    metal, length = t.pick(m.ZAMAK, m.BRASS, m.ALUMINIUM), t.uniform(75, 100)
    t.box(t.pick(m.ABS, m.LEATHER), (length + 22, 52, 30), r=8, wall=2)
    t.cylinder(metal, 12, length, (-4, 0, 0), 0, wall=t.uniform(1, 5))
    t.box(metal, (5, 42, 23), (length / 2, 0, 0))
    t.box(m.STEEL, (43, 14, 1), (-10, 16, 0))


def cream_jar(t):
    diameter, height = t.uniform((45, 32), (80, 65))
    t.cylinder(m.mix(1.05, C=30, H=11, O=55, Zn=t.uniform(0, 9)), diameter - 6, height - 9)
    t.cylinder(t.pick(m.GLASS, m.GLASS, m.ABS), diameter, height, wall=t.uniform(3, 6))
    lid, wall = t.pick((m.STEEL, 0.25), (m.ALUMINIUM, 0.6), (m.ABS, 2))
    t.cylinder(lid, diameter + 2, 13, (0, 0, height / 2), wall=wall)


def lipstick(t):
    diameter, length = t.uniform((17, 65), (23, 90))
    t.cylinder(t.pick(m.ALUMINIUM, m.BRASS), diameter, length, wall=0.5)
    t.cylinder(m.ABS, diameter - 1, length / 2, (0, 0, -length / 4), wall=2.5)
    t.cylinder(m.mix(1.15, C=70, H=11, O=11, Ti=5, Fe=3), 12, length / 2, (0, 0, length / 6))
    t.cylinder(m.STEEL, 12, t.uniform(2, 9), (0, 0, 8 - length / 2))


def snow_globe(t):
    diameter = t.uniform(45, 95)
    t.ball(m.WATER, diameter - 2)
    t.ball(m.GLASS, diameter, wall=1.8)
    t.cylinder(m.CERAMIC, diameter, 28, (0, 0, -diameter / 2), wall=6, taper=0.75)
    t.cylinder(t.pick(m.CERAMIC, m.ZAMAK, m.PVC), diameter / 4, diameter / 2, (0, 0, -8), taper=0.2)


def hip_flask(t):
    size = t.uniform((65, 20, 80), (98, 26, 125))
    t.box(t.pick(m.ALCOHOL, m.FOAM), size - (1, 1, 16), (0, 0, -7), r=10)
    t.box(m.STEEL, size, r=10, wall=0.5)
    t.cylinder(m.STEEL, 16, 14, (0, 0, size[2] / 2 + 7), wall=1.5)


def binoculars(t):
    diameter, length = t.uniform(1, 1.45) * np.array([32, 98])
    for y in (-31, 31):
        t.cylinder(m.RUBBER, diameter + 3, length, (0, y, 0), 0, wall=1.5)
        t.cylinder(m.ALUMINIUM, diameter, length - 3, (0, y, 0), 0, wall=1.2)
        for x, share in ((0.42, 0.85), (-0.3, 0.5), (-0.42, 0.55)):
            t.cylinder(m.OPTICAL_GLASS, share * diameter, 6, (x * length, y, 0), 0)
        t.box(m.GLASS, (24, 16, 16), (-5, y, 0), turn=30)
    t.box(m.ABS, (50, 34, 10), (0, 0, 8))
    t.cylinder(m.STEEL, 6, 60, (0, 0, 8), 0)


def moka_pot(t):
    diameter, (metal, wall) = t.uniform(65, 95), t.pick((m.ALUMINIUM, 3), (m.STEEL, 0.8))
    t.cylinder(metal, diameter, 58, (0, 0, -29), wall=wall, taper=0.75)
    t.cylinder(metal, 0.85 * diameter, 70, (0, 0, 35), wall=wall)
    t.cylinder(metal, 0.65 * diameter, 20, (0, 0, -10), wall=0.7)
    t.cylinder(metal, 11, 105, wall=1.2, open_ends=2)
    t.cylinder(m.BRASS, 8, 9, (-0.42 * diameter, 0, -18), 0)
    t.rod(m.POLYCARBONATE, 15, (0.43 * diameter, 0, 62), (0.43 * diameter + 30, 0, 10))


def screwdriver_set(t):
    count = t.pick(6, 9, 12)
    t.box(m.ABS, (9 * count + 14, 82, 18), r=6, wall=2)
    t.box(m.RUBBER, (9 * count, 44, 8), (0, 12, -2))
    for x, y in np.ndindex(count, 2):
        t.cylinder(m.STEEL, 4.5, 23, (9 * (x + 0.5 - count / 2), 26 * y - 2, 0), 1)
    t.cylinder(t.pick(m.ALUMINIUM, m.ABS), 13, 9 * count, (0, -27, 0), 0)


def ring_binder(t):
    length, width = t.uniform(1, 1.5) * np.array([190, 135])
    t.box(t.pick(m.PVC, m.LEATHER), (length, width, 26), r=5, wall=2)
    t.box(m.PAPER, (length - 14, width - 26, t.uniform(5, 17)), (0, 7, 0))
    t.box(m.STEEL, (length - 20, 4, 18), (0, 5 - width / 2, 0), wall=0.6)
    for x in np.linspace(-0.35, 0.35, t.pick(2, 4, 6)) * length:
        t.ring(m.STEEL, 22, 21, 2.5, (x, 16 - width / 2, 0), 0)


def tape_measure(t):
    size, width = t.uniform((52, 16), (78, 26))
    t.box(t.pick(m.ABS, m.RUBBER), (size, size, width + 9), r=22, wall=2.5)
    t.cylinder(m.mix(4, Fe=92, C=8), size - 9, width, wall=t.uniform(4, 7), open_ends=2)
    t.cylinder(m.mix(2, Fe=1), size / 2, 0.7 * width, wall=7, open_ends=2)
    t.cylinder(m.STEEL, 4, width + 8)
    t.box(m.STEEL, (38, 18, 0.9), (0, 0, width / 2 + 6))


DEVICES = (
    laptop, tablet, shaver, headphones, smart_watch, portable_speaker, hair_straightener,
    travel_kettle, game_controller, calculator, e_cigarette,
)  # fmt: skip
LOOK_ALIKES = (
    wallet, mechanical_watch, belt, harmonica, safety_razor, cream_jar, lipstick, snow_globe,
    hip_flask, binoculars, moka_pot, screwdriver_set, ring_binder, tape_measure,
)  # fmt: skip
