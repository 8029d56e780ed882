"""The `tuning` half. Each function builds one class, and its name is the class name."""

import numpy as np

from . import components as c
from . import materials as m


def phone(t):
    length, height = t.uniform(135, 163), t.uniform(7.5, 9.5)
    width, frame = 0.475 * length, t.pick(m.ALUMINIUM, m.ALUMINIUM, m.STEEL, m.POLYCARBONATE)
    t.box(t.pick(m.SILICONE, m.ABS), (length + 3, width + 3, height + 3), r=11, wall=1.2)
    t.box(frame, (length, width, height), r=9, wall=1.2, open_ends=2)
    t.box(m.GLASS, (length - 2, width - 2, 1.3), (0, 0, height / 2 - 0.6), r=8)
    t.box(*t.pick((m.STEEL, (length - 9, width - 6, 0.15)), (m.ALUMINIUM, (length, width, 0.6))))
    c.pouch_cell(t, (0.53 * length, t.uniform(0.65, 0.88) * width, 4.6), (-12, 0, -1))
    c.board(t, 0.27 * length, 0.55 * width, (0.33 * length, -11, -1.5), 0.2, shields=3)
    for lens in range(t.pick(1, 2, 3)):
        t.box(m.STEEL, (11, 11, 7), (length / 2 - 12 - 14 * lens, width / 2 - 12, -1), wall=0.4)
        t.cylinder(m.POLYCARBONATE, 8, 6, (length / 2 - 12 - 14 * lens, width / 2 - 12, -1))
    t.box(m.NEODYMIUM, (8, 13, 2), (11 - length / 2, 19, 0))
    t.cylinder(t.pick(m.TUNGSTEN, m.STEEL), 8, 2.5, (11 - length / 2, -20, 0))
    c.socket(t, (4 - length / 2, 0, 0))


def hard_drive(t):
    s, height = t.pick((1, 7), (1, 9.5), (1, 14), (1.46, 26))
    if s == 1:
        t.box(t.pick(m.ABS, m.ALUMINIUM), (116, 79, height + 6), (-4, 0, 0), r=6, wall=1.4)
    t.box(m.AIR, (100 * s, 70 * s, height - 1))
    t.box(m.ALUMINIUM, (100 * s, 70 * s, height - 1), wall=2.2 * s**2, open_ends=1)
    t.box(m.STEEL, (99 * s, 69 * s, 0.4), (0, 0, height / 2 - 0.5))
    for z in np.arange(3.5 * s, height - 2, 2.5 * s) - height / 2:
        t.cylinder(m.GLASS if s == 1 else m.ALUMINIUM, 65 * s, 0.7 * s, (15 * s, 0, z))
    c.motor(t, 20 * s, 0.65 * height, (15 * s, 0, 0), 2)
    for z in (-0.2 * height, 0.2 * height):
        t.box(m.STEEL, (14 * s, 32 * s, 1.2 * s), (-38 * s, 14 * s, 1.4 * z), turn=-20, r=6)
        t.box(m.NEODYMIUM, (9 * s, 24 * s, 1.2 * s), (-38 * s, 14 * s, 0.7 * z), turn=-20)
    t.cylinder(m.STEEL, 9 * s, 0.7 * height, (-24 * s, 19 * s, 0))
    t.rod(m.ALUMINIUM, 3 * s, (-24 * s, 19 * s, 0), (10 * s, 27 * s, 0))
    c.board(t, 40 * s, 62 * s, (-28 * s, 0, -height / 2))
    c.screws(t, 92 * s, 63 * s, 0.7 * height)


def power_bank(t):
    count, cylindrical = t.pick(1, 2, 3, 4), t.pick(True, False)
    length, width, height = (94, 19 * count + 5, 23) if cylindrical else (135, 68, 6 * count + 5)
    t.box(t.pick(m.ABS, m.ALUMINIUM), (length, width, height), r=5, wall=1.3)
    for offset in np.arange(count) - (count - 1) / 2:
        if cylindrical:
            c.round_cell(t, "lithium", 18.3, 65, (-11, 19 * offset, 0))
        else:
            c.pouch_cell(t, (108, 61, 5.7), (-10, 0, 6 * offset))
    c.board(t, 18, width - 7, (length / 2 - 12, 0, -2), 0.12)
    t.box(m.FERRITE, (7, 7, 4), (length / 2 - 17, -4, 1))
    t.box(m.STEEL, (12, 13, 6), (length / 2 - 7, 2, 2), wall=0.3)


def wall_charger(t):
    length, width, height = t.uniform(1, 1.8) * np.array([40, 34, 20]) + t.uniform(0, 6, 3)
    t.box(m.POLYCARBONATE, (length, width, height), r=5, wall=1.8)
    c.board(t, length - 6, width - 6, (0, 0, 4 - height / 2))
    t.box(m.FERRITE, (0.4 * width, 0.45 * width, 0.55 * height), (2, width / 6, 0), wall=2.5)
    t.cylinder(m.WINDING, 0.3 * width, 0.3 * height, (2, width / 6, 0))
    for x in (-0.3, -0.05, 0.25):
        t.cylinder(m.ELECTROLYTIC, width / 4.5, 0.55 * height, (x * length, -width / 4, 0))
    for y in (-8, 8):
        t.cylinder(m.BRASS, 4, 22, (length / 2 + 7, y, 0), 0)
    c.socket(t, (4 - length / 2, 4, 0))


def earbud_case(t):
    length, width = t.uniform(50, 66), t.uniform(40, 48)
    t.box(m.POLYCARBONATE, (length, width, t.uniform(22, 27)), r=16, wall=2)
    c.pouch_cell(t, (t.uniform(20, 32), 13, 6), (0, -11, -2))
    c.board(t, 28, 12, (0, -11, 4))
    for x in (-13, 13):
        t.ball(m.ABS, (19, 21, 17), (x, 7, 0), wall=1.2)
        c.coin_cell(t, t.pick(9.5, 12), 4.5, (x, 7, -3))
        c.loudspeaker(t, 11, (x, 8, 3))
        t.box(m.NEODYMIUM, (5, 2, 3), (x, width / 2 - 4, 7))
    t.cylinder(m.STEEL, 2, 18, (0, 10, -9), 0)


def hair_dryer(t):
    diameter, length = t.uniform(58, 85), t.uniform(130, 200)
    t.cylinder(m.POLYCARBONATE, diameter, length, axis=0, wall=2, taper=0.75)
    c.motor(t, t.uniform(24, 36), 38, (-0.17 * length, 0, 0))
    t.cylinder(m.ABS, diameter - 12, 16, (12 - length / 2, 0, 0), 0, wall=4, open_ends=2)
    for size in ((0.6 * diameter, 0.7), (0.7, 0.6 * diameter)):
        t.box(m.MICA, (0.4 * length, *size), (length / 4, 0, 0))
    for x in np.linspace(0.1, 0.42, 7) * length:
        t.ring(m.STEEL, 0.6 * diameter, 0.6 * diameter, 0.9, (x, 0, 0), 0)
    t.cylinder(m.POLYCARBONATE, 36, 105, (-25, -diameter / 2 - 45, 0), 1, wall=2)
    t.box(m.BRASS, (8, 20, 7), (-20, -diameter / 2 - 30, 0), wall=0.4)
    c.mains_lead(t, (35, -diameter / 2 - 65, 0))


def electric_toothbrush(t):
    length = t.uniform(140, 170)
    t.cylinder(m.ABS, t.uniform(26, 31), length, axis=0, wall=2.5, taper=0.85)
    c.round_cell(t, t.pick("lithium", "hydride", "alkaline"), 14, 49, (-32, 0, -2))
    c.motor(t, t.uniform(14, 19), 30, (22, 0, 0))
    c.board(t, 75, 11, (-15, 0, 7))
    t.ring(m.WINDING, 17, 17, 4, (7 - length / 2, 0, 0), 0)
    t.rod(m.STEEL, 3, (40, 0, 0), (length / 2 + 20, 0, 0))
    t.cylinder(m.POLYPROPYLENE, 13, 65, (length / 2 + 32, 0, 0), 0, wall=3, taper=0.55)


def camera(t):
    length, width, height = t.uniform(1, 1.3) * np.array([98, 60, t.uniform(27, 38)])
    t.box(t.pick(m.ALUMINIUM, m.POLYCARBONATE), (length, width, height), r=6, wall=1.3)
    barrel = t.uniform(20, 60)
    t.cylinder(m.ALUMINIUM, 0.85 * width, barrel, (14, 0, barrel / 2), wall=1.8)
    for z in np.linspace(4, barrel - 5, 4):
        t.ball(m.OPTICAL_GLASS, (14 + z / 2, 14 + z / 2, 5), (14, 0, z))
    c.pouch_cell(t, (8, 42, height - 7), (11 - length / 2, 0, 0))
    c.board(t, length - 24, width - 10, (7, 0, 7 - height / 2), 0.15, shields=1)
    t.box(m.GLASS, (68, 50, 1.6), (8, 0, 2.5 - height / 2))
    c.motor(t, 8, 15, (-18, -18, 3))
    t.cylinder(m.ELECTROLYTIC, 10, 28, (-22, 9, 5), 1)
    c.screws(t, length - 8, width - 8)


def keyboard(t):
    length, width = t.uniform(250, 340), t.uniform(110, 130)
    t.box(m.ABS, (length, width, 15), r=8, wall=1.4)
    t.box(t.pick(m.STEEL, m.ALUMINIUM, m.LAMINATE), (length - 10, width - 28, 0.6), (0, -9, 2))
    for x, y in np.ndindex(int(length / 19) - 1, 5):
        t.box(m.ABS, (16, 15, 4), (19 * x + 20 - length / 2, 17 * y + 14 - width / 2, 9), wall=1.2)
    c.board(t, 65, 18, (60, width / 2 - 13, 0))
    for x in (-80, -33):
        c.round_cell(t, "alkaline", 10.5, 44, (x, width / 2 - 11, 0))
    c.screws(t, length - 16, width - 16)


def travel_iron(t):
    length, width, sole = t.uniform(150, 210), t.uniform(75, 100), t.uniform(4, 8)
    t.box(m.ALUMINIUM, (length, width, sole), r=35)
    t.ring(m.STEEL, length - 30, width - 22, 7, (0, 0, 5))
    t.ring(m.CERAMIC, length - 31, width - 23, 6, (0, 0, 5))
    t.box(m.POLYPROPYLENE, (length - 4, width - 4, 42), (0, 0, 21 + sole / 2), r=34, wall=2.2)
    t.box(m.STEEL, (32, 10, 6), (0, 0, 12), wall=0.7)
    t.cylinder(m.CERAMIC, 9, 20, (10, 0, 18))
    for start, end in (((-55, 0, 42), (-50, 0, 80)), ((-58, 0, 80), (50, 0, 76))):
        t.rod(m.POLYPROPYLENE, 26, start, end, wall=2.5)
    c.mains_lead(t, (-20, width / 2 + 22, 25))


def torch(t):
    kind, diameter, cell, count = t.pick(("lithium", 18.3, 65, 1), ("alkaline", 14.2, 50, 2))
    body, length, head = t.pick(m.ALUMINIUM, m.ABS), cell * count + 26, t.uniform(24, 42)
    t.cylinder(body, diameter + 6, length, axis=0, wall=2)
    for x in (np.arange(count) - (count - 1) / 2) * cell:
        c.round_cell(t, kind, diameter, cell, (x, 0, 0))
    t.cylinder(body, head, 30, (length / 2 + 15, 0, 0), 0, wall=2.5)
    t.cylinder(m.GLASS, head - 4, 2, (length / 2 + 27, 0, 0), 0)
    t.cylinder(m.COPPER, 16, 1, (length / 2 + 3, 0, 0), 0)
    for x in (4, 7, 10):
        t.ring(m.STEEL, 9, 9, 0.9, (x - length / 2, 0, 0), 0)


def padlock(t):
    width = t.uniform(22, 48)
    t.ring(m.STEEL, 1.3 * width, 0.75 * width, width / 7, (0.35 * width, 0, 0))
    t.box(t.pick(m.BRASS, m.ZAMAK, m.ALUMINIUM), (0.85 * width, width, 0.4 * width), r=3)
    t.cylinder(m.BRASS, width / 3.5, 0.7 * width, (-3, 0, 0), 0)
    t.box(m.AIR, (0.7 * width, 1.5, 5), (-3, 0, 0))


def keys(t):
    t.ring(m.STEEL, 30, 30, 2.2)
    for index in range(t.pick(2, 3, 5, 7)):
        metal, angle = t.pick(m.BRASS, m.BRASS, m.STEEL, m.ALUMINIUM), t.uniform(-0.8, 0.8)
        x, y, z = np.cos(angle), np.sin(angle), 2.3 * index - 4
        t.cylinder(metal, 23, 2, (21 * x, 21 * y, z))
        t.box(metal, (34, 8, 2), (47 * x, 47 * y, z), turn=np.degrees(angle))
    t.box(t.pick(m.LEATHER, m.PVC), (45, 28, 6), (-35, 0, 0), r=8)


def vacuum_flask(t):
    diameter, length = t.uniform(60, 80), t.uniform(150, 240)
    t.cylinder(m.STEEL, diameter, length, wall=0.45)
    t.cylinder(m.STEEL, diameter - 9, length - 14, wall=0.35, open_ends=1)
    t.cylinder(m.POLYPROPYLENE, diameter - 10, 30, (0, 0, length / 2), wall=6)
    t.cylinder(t.pick(m.WATER, m.FOAM), diameter - 10, length - 50, (0, 0, -17))


def aerosol_can(t):
    diameter, length = t.uniform(35, 55), t.uniform(85, 170)
    metal, wall = t.pick((m.ALUMINIUM, 0.45), (m.STEEL, 0.2))
    fill = t.uniform(0.3, 0.85) * length
    t.cylinder(m.organic(t.uniform(0.6, 0.95)), diameter - 1, fill, (0, 0, (fill - length) / 2))
    t.cylinder(metal, diameter, length, wall=wall)
    t.ring(metal, 26, 26, 2.5, (0, 0, length / 2))
    t.cylinder(m.STEEL, 4, 9, (0, 0, length / 2 - 4), wall=0.5)
    t.cylinder(m.POLYPROPYLENE, diameter, 28, (0, 0, length / 2 + 14), wall=1)


def perfume(t):
    size, r = t.uniform((40, 25, 50), (70, 42, 90)), t.uniform(3, 20)
    t.box(m.GLASS, size, r=r, wall=t.uniform(3, 7))
    t.box(m.ALCOHOL, size - (10, 10, 20), (0, 0, -2), r=r - 3)
    t.cylinder(t.pick(m.ZAMAK, m.ALUMINIUM, m.ABS), 24, 26, (0, 0, size[2] / 2 + 13), wall=2)
    t.cylinder(m.STEEL, 4, 16, (0, 0, size[2] / 2 + 4), wall=0.6)


def toothpaste(t):
    diameter, length = t.uniform(24, 38), t.uniform(85, 160)
    paste = m.mix(t.uniform(1.3, 1.6), O=60, C=15, H=7, Si=8, Ca=t.uniform(0, 16), Ti=1)
    t.cylinder(paste, diameter, length, axis=0, taper=0.35)
    t.box(m.POLYPROPYLENE, (20, 1.3 * diameter, 2), (length / 2, 0, 0))
    t.cylinder(m.POLYPROPYLENE, 0.8 * diameter, 18, (-length / 2 - 9, 0, 0), 0, wall=2)


def chocolate(t):
    columns, rows, height = t.pick(5, 6, 7), t.pick(2, 3, 4), t.uniform(7, 14)
    t.box(m.ALUMINIUM, (24 * columns + 2, 21 * rows + 2, height + 1), wall=0.02)
    t.box(m.organic(1.28), (24 * columns, 21 * rows, height / 2), (0, 0, -height / 4))
    for x, y in np.ndindex(columns, rows):
        at = (24 * (x - columns / 2 + 0.5), 21 * (y - rows / 2 + 0.5), height / 4)
        t.box(m.organic(1.28), (20, 17, height / 2), at)


def food_tin(t):
    size, r = t.pick(((105, 62, 27), 20), ((84, 84, 38), 42), ((73, 73, 105), 36.5))
    t.box(m.organic(t.uniform(1, 1.15)), np.subtract(size, (1, 1, 5)), (0, 0, -2), r=r)
    t.box(m.STEEL, size, r=r, wall=0.21)
    t.box(m.STEEL, (*size[:2], 3), (0, 0, size[2] / 2), r=r, wall=0.9, open_ends=2)
    t.ring(m.STEEL, 28, 20, 1.6, (15, 0, size[2] / 2 + 1))


def multitool(t):
    length, layers, scales = t.uniform(58, 105), t.pick(2, 3, 4, 6), t.pick(m.ABS, m.ALUMINIUM)
    t.box(scales, (length, 24, 3 * layers + 7), r=11, wall=2.8)
    for z in 3 * (np.arange(layers) - (layers - 1) / 2):
        t.box(m.STEEL, (t.uniform(0.5, 0.9) * length, 11, 1.8), (0, 3, z), turn=t.uniform(-4, 4))
        t.box(m.STEEL, (0.9 * length, 4, 2), (0, -8, z))
    for x in (-0.4, 0, 0.4):
        t.cylinder(m.BRASS, 3, 3 * layers + 4, (x * length, -3, 0))


def spectacles_case(t):
    size, frame = t.uniform((150, 55, 32), (165, 68, 45)), t.pick((m.STEEL, 1.5), (m.ABS, 4.5))
    t.box(m.LEATHER, size + 2, r=23, wall=2.5)
    t.box(t.pick(m.STEEL, m.ALUMINIUM, m.ABS), size, r=22, wall=0.4)
    for side in (-1, 1):
        t.ring(frame[0], 54, 38, frame[1], (33 * side, 0, -7))
        t.ball(t.pick(m.POLYCARBONATE, m.GLASS), (50, 36, 4), (33 * side, 0, -7))
        t.rod(*frame, (63 * side, 10, -3), (-55 * side, -8, 7 + 2 * side))
        t.box(m.STEEL, (16, 5, 4), (40 * side, size[1] / 2 - 4, 0))


def umbrella(t):
    length, diameter, ribs = t.uniform(160, 250), t.uniform(40, 55), t.pick(m.STEEL, m.ALUMINIUM)
    t.cylinder(m.organic(0.25), diameter, length, folds=7)
    t.cylinder(m.STEEL, 11, length, wall=0.9, open_ends=2)
    for angle in np.linspace(0, 2 * np.pi, t.pick(12, 16, 18), endpoint=False):
        x, y = np.cos(angle), np.sin(angle)
        t.rod(ribs, 1.9, (9 * x, 9 * y, length / 2 - 4), (16 * x, 16 * y, 8 - length / 2))
    t.cylinder(m.ABS, 34, 40, (0, 0, -length / 2 - 20), wall=t.uniform(2, 8))


def stapler(t):
    length = t.uniform(60, 140)
    t.box(m.ABS, (length, 28, 8), (0, 0, -14), r=8)
    t.box(m.STEEL, (length - 8, 20, 1.2), (0, 0, -9.5))
    t.box(m.STEEL, (length - 8, 14, 10), (0, 0, 3), wall=0.8, open_ends=1)
    t.box(m.STEEL, (length / 3, 12, 6), (length / 4, 0, 3), wall=0.5)
    t.cylinder(m.STEEL, 5, length / 2, (-length / 5, 0, 3), 0, wall=0.3)
    t.box(m.ABS, (length, 25, 14), (0, 0, 13), r=8, wall=2)
    t.box(m.STEEL, (16, 18, 24), (10 - length / 2, 0, -1), wall=0.8, open_ends=2)


def fridge_magnet(t):
    length, width, height = t.uniform((50, 40, 4), (90, 65, 9))
    body = t.pick(m.CERAMIC, m.PVC, m.mix(1.7, C=35, O=42, H=3, Ca=20))
    t.box(body, (length, width, height), r=t.uniform(2, 20))
    for _ in range(4):
        t.ball(body, t.uniform(8, 22, 3), (*t.uniform(-14, 14, 2), height / 2 + 2))
    t.cylinder(t.pick(m.FERRITE, m.NEODYMIUM), t.uniform(12, 26), 3, (0, 0, -height / 2 - 1.5))


def makeup_palette(t):
    columns, rows, pan = t.pick(2, 4, 5), t.pick(2, 3), t.pick(m.STEEL, m.ALUMINIUM)
    length, width = 27 * columns + 12, 25 * rows + 12
    t.box(t.pick(m.ABS, m.PAPER), (length, width, 13), r=5, wall=2)
    t.box(m.GLASS, (length - 12, width - 12, 1.2), (0, 0, 4))
    for x, y in np.ndindex(columns, rows):
        at = (27 * (x - columns / 2 + 0.5), 25 * (y - rows / 2 + 0.5), -2)
        t.box(m.mix(1.7, O=47, Si=25, Al=12, Ti=8, Fe=t.uniform(0, 12)), (23, 21, 3.5), at)
        t.box(pan, (24, 22, 4), at, wall=0.25, open_ends=1)
    t.cylinder(m.NEODYMIUM, 5, 3, (0, width / 2 - 4, 0))


DEVICES = (
    phone, hard_drive, power_bank, wall_charger, earbud_case, hair_dryer, electric_toothbrush,
    camera, keyboard, travel_iron, torch,
)  # fmt: skip
LOOK_ALIKES = (
    padlock, keys, vacuum_flask, aerosol_can, perfume, toothpaste, chocolate, food_tin, multitool,
    spectacles_case, umbrella, stapler, fridge_magnet, makeup_palette,
)  # fmt: skip
