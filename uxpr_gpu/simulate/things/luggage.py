"""The bag itself, its loose clothing, and what carries it through the scanner.

Here the axes are the scanner's, with y downwards.
"""

from dataclasses import replace
from typing import NamedTuple

from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    Dice,
    Part,
    Triple,
    box,
    disc,
    moved,
    oval,
    rod,
    row,
)

_ENDLESS_MM = 1200.0


class Luggage(NamedTuple):
    size: Triple
    shell: list[Part]
    clothing: Part  # fills the inside


def draw_luggage(r: Dice) -> Luggage:
    """A hard or soft suitcase, or a holdall or rucksack."""
    size = _, depth, width = r(380, 470), r(170, 260), r(290, 380)
    suitcase = r.chance(0.6)
    edge = r(20, 45) if suitcase else r(55, 85)
    skins = [(r(1.5, 3), m.PLASTIC), (r(2, 4), m.FABRIC)] * 3 + [(0.9, m.ALUMINIUM)]
    wall, skin = r.pick(*skins) if suitcase else (r(1, 2.5), r.pick(m.FABRIC, m.FABRIC, m.LEATHER))
    fold = r(8, 16)
    cloth = m.KNIT._replace(grain_mm=fold, sheet_mm=fold * r(0.08, 0.16), layers_per_mm=r(0, 0.08))
    clothing, shell = box(size, skin, edge=edge).hollow(wall).holding(cloth, r(0.7, 1.1))
    fastener = _hoop(size, edge, r(-0.2, 0) * depth, 4, 1.5, r.pick(m.PLASTIC, m.PLASTIC, m.CHAIN))
    pulls = [box((24, 2, 8), m.ZINC, (r(-99, 99), -0.1 * depth, x)) for x in row(2, width + 6)]
    fittings = _trolley(r, size, edge) if suitcase else _harness(r, size, edge)
    return Luggage(size, [shell, fastener, *pulls, *fittings], clothing)


def _hoop(size: Triple, edge: float, y: float, tall: float, thick: float, of: m.Material) -> Part:
    """A band that runs round the bag."""
    outside = (size[0] + 2 * thick, tall, size[2] + 2 * thick)
    return Part(outside, of, (0, y, 0), (edge, 0, edge), (thick, OPEN, thick))


def _trolley(r: Dice, size: Triple, edge: float) -> list[Part]:
    """The frame, the telescopic handle, the wheels and the rivets."""
    length, depth, width = size
    frame = r.pick((2.5, 2.5, m.STEEL), (18, 1.5, m.ALUMINIUM), (40, 2, m.PLASTIC))
    wall, tube = r.pick((1.0, m.ALUMINIUM), (1.0, m.ALUMINIUM), (0.6, m.STEEL))
    gauge, floor, diameter = r(110, 190), depth / 2 - 10, r(40, 55)
    parts = [_hoop(size, edge, y, *frame) for y in row(r.count(1, 2), depth - 2 * edge)]
    for x in row(2, gauge):
        parts += [rod(length - 30, d, tube, (0, floor, x)).hollow(wall, OPEN) for d in (16, 12)]
        parts += [disc(7, 3, m.STEEL, (z, floor + 9, x)) for z in row(3, 0.4 * length)]
    parts.append(box((20, 16, gauge + 30), m.PLASTIC, (length / 2, floor, 0), 6).hollow(3))
    wheel = [rod(18, diameter, m.RUBBER), rod(8, 17, m.STEEL).hollow(3, OPEN), rod(34, 6, m.STEEL)]
    for x in row(2, width - 50):
        parts += moved(wheel, (10 - length / 2, depth / 2 - diameter / 2, x), ACROSS)
    return parts


def _harness(r: Dice, size: Triple, edge: float) -> list[Part]:
    """The padded back, straps with their buckles, and studs."""
    length, depth, width = size
    flat = (length - 2 * edge, 0, width - 2 * edge)
    parts = [box((flat[0], 10, flat[2]), m.FOAM, (0, depth / 2 - 6, 0))]
    for x in row(2, 0.5 * flat[2]):
        parts.append(box((flat[0], 3, 35), m.FABRIC, (0, -depth / 2 - 2, x)))
        buckle = r.pick((2.5, m.PLASTIC), (2.5, m.FILLED_PLASTIC), (1.2, m.ZINC))
        at = (r(-0.4, 0.4) * flat[0], -depth / 2 - 6, x)
        parts.append(box((r(12, 45), 9, 38), buckle[1], at).hollow(buckle[0], OPEN))
    for _ in range(r.count(0, 14)):
        z, _, x = r.within(*flat)
        parts.append(disc(r(7, 14), r(2, 4), m.BRASS, (z, r.pick(-0.5, 0.5) * depth, x)))
    return parts


def draw_table(r: Dice) -> list[Part]:
    """A conveyor belt, a tray on one, or a medical scanner's couch. The bag rests at y = 0."""
    kind, width = r.pick("belt", "tray", "couch"), r(400, 470)
    if kind == "couch":
        return _couch(r, width)
    belt, lift = r(2.5, 5), 4 * (kind == "tray")
    bed = box((_ENDLESS_MM, r(10, 25), width), m.CARBON).hollow(r(1.5, 3))
    parts = [
        box((_ENDLESS_MM, belt, width), m.RUBBER, (0, lift + belt / 2, 0)),
        *moved(bed.holding(m.FOAM), (0, lift + belt + 1 + bed.size[1] / 2, 0)),
    ]
    if kind == "tray":
        tub = box((500, 2 * r(60, 90), width), m.PLASTIC, edge=18).hollow(lift)
        parts += moved([replace(tub, fill=0.5)], (0, lift - tub.size[1] / 2, 0))
    return parts


def _couch(r: Dice, width: float) -> list[Part]:
    """A hollow cradle with a foam core, under a mattress in its cover."""
    pad, depth = r(8, 25), r(35, 65)
    mattress = box((_ENDLESS_MM, pad, width - 30), m.LEATHER, (0, pad / 2, 0), 4).hollow(0.6)
    skin = r(1.2, 3)
    cradle = oval((_ENDLESS_MM, 2 * depth, width), m.CARBON, (0, pad, 0)).hollow(skin)
    return [
        *[replace(part, fill=0.5) for part in cradle.holding(m.FOAM)],
        box((_ENDLESS_MM, skin, width), m.CARBON, (0, pad + skin / 2, 0)),
        *mattress.holding(m.FOAM),
    ]
