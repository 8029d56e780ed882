"""Electrical components that many devices share. Each adds its parts to the thing `t`."""

import numpy as np

from . import materials as m


def board(t, length, width, at, copper_mm=0.07, shields=0):
    """A laminate with its copper layers, and chips on solder and shielding cans on top."""
    t.box(m.LAMINATE, (length, width, t.uniform(0.8, 1.5)), at)
    t.box(m.COPPER, (length, width, copper_mm * t.uniform(0.6, 1.3)), at)
    for index in range(shields + 2 + int(np.sqrt(length * width) / 7)):
        size = np.minimum(t.uniform(3, 13, 2) * (2 if index < shields else 1), (length, width))
        x, y = at[:2] + t.uniform(-0.5, 0.5, 2) * ((length, width) - size)
        if index < shields:
            t.box(m.STEEL, (*size, 1.6), (x, y, at[2] + 1.4), wall=0.15)
        else:
            t.box(t.pick(m.CHIP, m.CHIP, m.CHIP, m.FERRITE), (*size, 1), (x, y, at[2] + 1.2))
            t.box(m.SOLDER, (*size, 0.06), (x, y, at[2] + 0.7))


def pouch_cell(t, size, at):
    t.box(m.COBALT_ELECTRODES, size, at, r=2)
    t.box(m.ALUMINIUM, size, at, r=2, wall=0.05)
    t.box(m.COPPER, (size[0] / 3, 3, 0.1), np.add(at, (size[0] / 3, size[1] / 5, 0)))


def round_cell(t, kind, diameter, length, at, axis=0):
    """A steel can round a winding with a hollow core, or round an alkaline cell's zinc and pin."""
    if kind == "alkaline":
        t.cylinder(m.MANGANESE_DIOXIDE, diameter - 0.5, length - 4, at, axis)
        t.cylinder(m.ZINC_GEL, 0.62 * diameter, length - 6, at, axis)
        t.cylinder(m.BRASS, 1.4, 0.7 * length, at - np.eye(3)[axis] * 0.15 * length, axis)
    else:
        winding = {"lithium": m.NICKEL_ELECTRODES, "hydride": m.HYDRIDE_ELECTRODES}[kind]
        t.cylinder(winding, diameter - 0.5, length - 5, at, axis, wall=0.4 * diameter, open_ends=2)
    t.cylinder(m.STEEL, diameter, length, at, axis, wall=0.22)
    t.cylinder(m.STEEL, diameter / 2, 0.8, at + np.eye(3)[axis] * (length / 2 - 1), axis)


def coin_cell(t, diameter, height, at):
    t.cylinder(m.MANGANESE_DIOXIDE, diameter - 2, 0.65 * height, at)
    t.cylinder(m.STEEL, diameter, height, at, wall=0.22)


def motor(t, diameter, length, at, axis=0):
    """A brushed motor: can, magnets, wound iron rotor and shaft."""
    t.cylinder(m.STEEL, diameter, length, at, axis, wall=diameter / 30)
    t.cylinder(m.FERRITE, 0.92 * diameter, 0.6 * length, at, axis, wall=diameter / 8, open_ends=2)
    t.cylinder(m.WINDING, 0.5 * diameter, 0.7 * length, at, axis)
    t.cylinder(m.STEEL, 0.6 * diameter, 0.4 * length, at, axis, wall=diameter / 12, open_ends=2)
    t.cylinder(m.STEEL, diameter / 10, 1.3 * length, at, axis)


def loudspeaker(t, diameter, at):
    """A magnet in a steel cup, under a cone."""
    t.cylinder(t.pick(m.NEODYMIUM, m.FERRITE), 0.35 * diameter, diameter / 10, at)
    t.cylinder(m.STEEL, 0.45 * diameter, diameter / 7, at, wall=diameter / 45, open_ends=1)
    cone_at = np.add(at, (0, 0, diameter / 6))
    t.cylinder(m.ABS, diameter, diameter / 5, cone_at, wall=0.6, open_ends=2)


def socket(t, at):
    t.box(m.STEEL, (7, 9, 3.2), at, wall=0.3)


def screws(t, length, width, height=4, z=0):
    for x, y in np.ndindex(3, 2):
        t.cylinder(m.STEEL, 1.8, height, ((x - 1) * length / 2, (y - 0.5) * width, z))


def mains_lead(t, at):
    """An appliance's own lead, coiled beside it, with its plug."""
    length, width = t.uniform(80, 130), t.uniform(35, 60)
    for turn in range(t.pick(3, 4, 5)):
        centre = np.add(at, (*t.uniform(-4, 4, 2), 5.5 * turn - 10))
        t.ring(m.PVC, length, width, 6, centre)
        t.ring(m.COPPER, length - 4.6, width - 4.6, 1.4, centre)
    t.box(m.PVC, (34, 30, 16), np.add(at, (length / 2 + 10, 0, 0)), r=6)
    for y in (-9, 9):
        t.cylinder(m.BRASS, 4, 30, np.add(at, (length / 2 + 30, y, 0)), 0)
