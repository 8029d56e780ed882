"""The unlabelled background: the case, its soft filling and what carries it through the scanner."""

import numpy as np

from . import materials as m

CORNER_MM = 30


def case(t, size):
    """A hard or soft shell round an interior of `size`, with a zip and perhaps wheels."""
    length, width, height = size
    shell, wall = t.pick((m.POLYCARBONATE, 2), (m.ALUMINIUM, 0.9), *[(m.organic(0.5), 3)] * 2)
    t.box(shell, size + 2 * wall, r=CORNER_MM + wall, wall=wall)
    seam, zip_teeth = t.uniform(0, 0.4) * height, t.pick((m.BRASS, 0.5), (m.ABS, 2.5), (m.ABS, 2))
    outline = (length + 10, width + 10, 5)
    t.box(zip_teeth[0], outline, (0, 0, seam), r=35, wall=zip_teeth[1], open_ends=2)
    for x in t.uniform(-0.35, 0.35, 2) * length:
        t.box(m.ZAMAK, (24, 3, 8), (x, width / 2 + 6, seam))
    t.ring(t.pick(m.RUBBER, m.LEATHER), 130, 24, 10, (0, -width / 2 - 5, 0))
    if t.uniform() < 0.65:
        tube, wall = t.pick((m.ALUMINIUM, 1.1), (m.STEEL, 0.5))
        for side in (-1, 1):
            for diameter in (17, 13):
                t.cylinder(tube, diameter, length, (0, 65 * side, 9 - height / 2), 0, wall=wall)
            hub = (-length / 2 - 2, side * (width / 2 - 14), 22 - height / 2)
            t.cylinder(m.RUBBER, 46, 18, hub, 1, wall=7)
            t.cylinder(m.STEEL, 7, 30, hub, 1)
        t.cylinder(m.ABS, 20, 160, (length / 2 + 10, 0, 9 - height / 2), 1, wall=3)


def clothes(t, size):
    """Stacks of folded and rolled garments, which do not always reach the lid."""
    stacks = t.pick((1, 1), (2, 1), (2, 2), (3, 1))
    length, width = (size[:2] - 4) / stacks
    for index in np.ndindex(stacks):
        x, y = (np.add(index, 0.5) - np.divide(stacks, 2)) * (length, width)
        z, top = -size[2] / 2, t.uniform(0.25, 0.5) * size[2]
        while z < top - 12:
            height = min(t.uniform(20, 75), top - z)
            cloth, folds = m.organic(t.uniform(0.07, 0.3)), t.uniform(7, 20)
            if height > 55 and t.uniform() < 0.5:
                for dx in np.arange((height - length) / 2, (length - height) / 2, height):
                    at = (x + dx, y, z + height / 2)
                    t.cylinder(cloth, height, width - 20, at, 1, folds=folds)
            else:
                footprint = t.uniform(0.85, 1, 2) * (length, width)
                t.box(cloth, (*footprint, height), (x, y, z + height / 2), r=45, folds=folds)
            for _ in range(t.pick(0, 0, 0, 2, 5)):
                at = (x, y, z + height / 2) + t.uniform(-0.35, 0.35, 3) * (length, width, height)
                t.cylinder(t.pick(m.BRASS, m.ABS, m.ABS), t.uniform(7, 15), 1.5, at)
            z += height


def carrier(t, size):
    """A conveyor belt, with or without a plastic tray, under a load of `size`."""
    length, width, height = size
    if t.pick(True, False):
        at = (0, 0, 41 - height / 2)
        t.box(m.POLYPROPYLENE, (length + 8, width + 8, 90), at, r=20, wall=3.5, open_ends=1)
    t.box(t.pick(m.RUBBER, m.PVC), (length + 200, width + 14, 2.5), (0, 0, -height / 2 - 5.5))


def shoe(t):
    length = t.uniform(230, 290)
    t.ball(m.organic(t.uniform(0.4, 0.9)), (length - 10, 88, 62), (0, 0, 20), wall=2.5)
    t.cylinder(m.LEATHER, 72, 65, (42 - length / 2, 0, 36), wall=3, open_ends=2)
    t.box(t.pick(m.RUBBER, m.organic(0.3)), (length, 90, t.uniform(14, 24)), r=42)
    t.box(t.pick(m.STEEL, m.ABS, m.ABS), (90, 14, 1), (-25, 0, 4))


def book(t):
    t.box(m.PAPER, t.uniform((170, 108, 4), (245, 175, 32)))


def bottle(t):
    diameter, length = t.uniform((35, 80), (68, 190))
    t.cylinder(m.WATER, diameter - 1, length - 14, (0, 0, -6))
    t.cylinder(m.POLYPROPYLENE, diameter, length, wall=0.8)
    t.cylinder(m.POLYPROPYLENE, 28, 20, (0, 0, length / 2 + 10), wall=2)


FILLING = (shoe, book, bottle, bottle)
