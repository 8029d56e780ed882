"""Harmless things of no plain shape. Lumpy and mottled, they can pass for a blurred device."""

import numpy as np

from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    Dice,
    Part,
    box,
    egg,
    moved,
    rotation,
    strand,
)


def _stuff(r: Dice) -> m.Material:
    """From resin through bone and shell to stone."""
    density = r.spread(1200, 3400)
    return m.Material(0.9 * density, 1.1 * density, r.pick(0.03, r(0.1, 0.5)), r(2, 8))


def _lump(r: Dice, size: float, material: m.Material) -> list[Part]:
    """Solid, or a crust about something lighter."""
    lump = egg((size, size * r(0.3, 0.9), size * r(0.4, 1)), material)
    crust = lump.hollow(min(r(0.8, 3), 0.12 * size)).holding(r.pick(m.AIR, m.FOOD, m.CRUMBS))
    return moved(r.pick([lump], crust), turn=rotation(r(0, 360), r(-40, 40), r(-40, 40)))


def figure(r: Dice) -> list[Part]:
    """A body with limbs: a toy animal, a carving, a root or a piece of coral. It may be boxed."""
    length, material, parts = r.spread(40, 170), _stuff(r), []
    spine = np.cumsum([r.within(0, 0.2 * length, 0.25 * length) for _ in range(r.count(2, 5))], 0)
    spine += np.outer(np.linspace(-0.35, 0.35, len(spine)), (length, 0, 0))
    for joint in spine:
        parts += moved(_lump(r, length * r(0.18, 0.45), material), joint)
        for _ in range(r.count(0, 3)):
            steps = [joint, *(r.within(*[0.5 * length] * 3) for _ in range(r.count(1, 2)))]
            limb = np.cumsum(steps, axis=0)
            parts += strand(limb, max(1.5, length * r(0.02, 0.1)), material)
            parts += moved(_lump(r, length * r(0.1, 0.3), material), limb[-1]) * r.chance(0.3)
    packing = box((1.2 * length, 0.7 * length, 0.8 * length), r.pick(m.PAPER, m.PLASTIC, m.GLASS))
    return packing.hollow(r(1, 3)).holding(m.FOAM) * r.chance(0.25) + parts


def pebbles(r: Dice) -> list[Part]:
    """Or shells, nuts or sweets, in a heap."""
    size, material, count = r.spread(12, 60), _stuff(r), r.count(1, 8)
    room = size * count**0.5
    heap = (
        moved(_lump(r, size * r(0.5, 1.3), material), r.within(room, size, room))
        for _ in range(count)
    )
    return [part for lump in heap for part in lump]
