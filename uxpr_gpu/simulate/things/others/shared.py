"""The containers and metals that several kinds of harmless thing are made of."""

from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    OPEN,
    Dice,
    Part,
    Triple,
    box,
    rod,
    row,
)


def can(r: Dice, length: float, diameter: float, steel: bool) -> list[Part]:
    """A drawn can, whose ends and seams are heavier than its side. The first part is its wall."""
    metal, wall = (m.STEEL, r(0.16, 0.3)) if steel else (m.ALUMINIUM, r(0.3, 0.6))
    seams = [rod(3, diameter + 1, metal, (z, 0, 0)).hollow(4 * wall, OPEN) for z in row(2, length)]
    return [rod(length, diameter, metal).hollow(wall, 1.8 * wall), *seams]


def necked_bottle(r: Dice, body: Part, contents: m.Material, neck: float) -> list[Part]:
    length, depth, _ = body.size
    cap = r.pick((2, m.PLASTIC), (0.3, m.ALUMINIUM))
    bore = min(28, 0.7 * depth)
    return [
        *body.holding(contents, r(0.3, 1)),
        rod(neck, bore, body.material, (length / 2 + neck / 2, 0, 0)).hollow(body.wall[1]),
        rod(16, bore + 4, cap[1], (length / 2 + neck - 7, 0, 0)).hollow(cap[0]),
    ]


def pouch(r: Dice, size: Triple) -> list[Part]:
    zip_fastener = box((size[0] - 10, 2, 4), m.CHAIN, (0, 0, size[2] / 2))
    skin = box(size, r.pick(m.FABRIC, m.LEATHER, m.PLASTIC), edge=8).hollow(r(1, 2.5))
    return [skin, *[zip_fastener] * r.chance(0.6)]


def any_metal(r: Dice) -> m.Material:
    return r.pick(m.STEEL, m.STEEL, m.BRASS, m.ZINC, m.ALUMINIUM, m.TITANIUM)
