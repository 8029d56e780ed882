"""Clothes, shoes, paper and other things with little or no metal."""

from dataclasses import replace

from uxpr_gpu.simulate.things import fillings as f
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.others.shared import any_metal
from uxpr_gpu.simulate.things.parts import (
    ACROSS,
    OPEN,
    Dice,
    Part,
    box,
    disc,
    egg,
    moved,
    plate,
    ring,
    rod,
    row,
)


def shirt(r: Dice) -> list[Part]:
    length, depth = r(190, 300), r(14, 40)
    buttons = [disc(11, 2, m.FILLED_PLASTIC, (z, -depth / 2, 0)) for z in row(4, length / 4)]
    return [box((length, depth, r(140, 220)), m.FOLDED, edge=12), *buttons * r.chance(0.5)]


def jeans(r: Dice) -> list[Part]:
    length, depth, width = r(220, 320), r(28, 50), r(160, 230)
    room = (length - 30, depth - 10, width - 30)
    return [
        box((length, depth, width), m.FOLDED, edge=14),
        box((r(90, 140), 2, 5), m.CHAIN, (0.2 * length, 0, 0)),
        disc(16, 4, m.BRASS, (0.44 * length, 0, 0)),
        *[disc(7, 2.5, m.COPPER, r.within(*room)) for _ in range(6)],
    ]


def towel(r: Dice) -> list[Part]:
    return [rod(r(140, 280), r(55, 100), m.ROLLED)]


def socks(r: Dice) -> list[Part]:
    return [egg((r(80, 120), r(45, 65), r(55, 80)), m.ROLLED)]


def shoe(r: Dice) -> list[Part]:
    length, height, width, sole = r(230, 300), r(60, 85), r(82, 102), r(8, 22)
    upper = box((length, height, width), r.pick(m.LEATHER, m.FABRIC), edge=30)
    eyelets = [(z, -0.38 * height, x) for z in row(4, 17) for x in row(2, 28)]
    return [
        *upper.hollow(r(2, 4)).tapered(0.3, 0.1).holding(r.pick(m.AIR, m.ROLLED)),
        plate((length, sole, width), r.pick(m.SOLE, m.RUBBER), (0, height / 2, 0), 38),
        plate((length, 4, width), m.RUBBER, (0, height / 2 + sole / 2, 0), 38),
        *[box((100, 1.2, 15), m.STEEL, (-25, height / 2, 0))] * r.chance(0.35),
        *[disc(6, 1.2, m.BRASS, at) for at in eyelets] * r.chance(0.5),
    ]


def sandal(r: Dice) -> list[Part]:
    sole = plate((r(230, 290), r(12, 24), r(85, 105)), r.pick(m.SOLE, m.RUBBER), corner=40)
    return [sole, box((25, 26, 80), m.RUBBER, (40, -16, 0), 10).hollow(2.5)]


def boot(r: Dice) -> list[Part]:
    """With a steel shank, toecap, heel pin or cleat."""
    length, width = r(230, 300), r(75, 105)
    eyelets = [ring(8, 1.5, m.BRASS, (z, -55, x)) for z in row(5, 18) for x in row(2, 28)]
    cap = egg((70, 45, 0.9 * width), m.STEEL, (length / 2 - 40, -18, 0)).hollow(1.2)
    return [
        plate((length, r(10, 26), width), r.pick(m.RUBBER, m.SOLE), corner=36),
        egg((length, 80, width), m.LEATHER, (0, -25, 0)).hollow(2.5),
        box((r(80, 120), 1.3, r(12, 25)), m.STEEL, (-0.12 * length, 0, 0)),
        *eyelets * r.chance(0.6),
        *r.pick([replace(cap, fill=0.9)], f.bits(r, (60, 6, 45)), []),
    ]


def book(r: Dice) -> list[Part]:
    size = (r(170, 245), r(10, 42), r(108, 170))
    return box(size, m.PAPER).hollow(r(0.4, 2.5)).holding(r.pick(m.PAPER, m.PAPER, m.GLOSSY_PAPER))


def magazine(r: Dice) -> list[Part]:
    length, width = r(240, 295), r(180, 210)
    staples = [rod(12, 0.6, m.STEEL, (z, 0, width / 2)) for z in row(2, length / 2)]
    return [box((length, r(3, 10), width), m.GLOSSY_PAPER), *staples]


def notebook(r: Dice) -> list[Part]:
    """With a spiral or a clip, and covers that may be of metal."""
    length = r.spread(110, 320)
    depth, width = r(6, 24), length * r(0.6, 0.78)
    cover = r.pick((2, m.PAPER), (2, m.LEATHER), (1.5, m.PLASTIC), (1, m.ALUMINIUM))
    spiral = rod(length - 10, depth + 4, m.CHAIN, (0, 0, 3 - width / 2)).hollow(0.8, OPEN)
    clip = moved(f.pressings(r, (0.4 * width, 9, 24)), (length / 2 - 18, -depth / 2, 0), ACROSS)
    return [
        box((length, depth, width), r.pick(m.PAPER, m.GLOSSY_PAPER)),
        *[box((length, cover[0], width), cover[1], (0, y, 0)) for y in row(2, depth)],
        *r.pick([spiral], clip),
        *[rod(135, 9, any_metal(r), (0, 0, width / 2 + 4)).hollow(0.5)] * r.chance(0.4),
    ]


def playing_cards(r: Dice) -> list[Part]:
    return [plate((r(88, 95), r(15, 20), r(58, 66)), r.pick(m.PAPER, m.GLOSSY_PAPER), corner=3)]


def picture_frame(r: Dice) -> list[Part]:
    length, width = r(120, 220), r(90, 160)
    rim = r.pick(m.WOOD, m.PLASTIC, m.ALUMINIUM)
    return [
        *[box((length, 12, 10), rim, (0, 0, x)) for x in row(2, width)],
        *[box((10, 12, width + 10), rim, (z, 0, 0)) for z in row(2, length)],
        box((length, 2, width), m.GLASS, (0, -2, 0)),
        box((length, 3, width), m.PAPER, (0, 1, 0)),
        *[box((12, 0.6, 5), m.STEEL, (z, 3, x)) for z in row(2, 80) for x in row(2, width - 14)],
    ]


def ornament(r: Dice) -> list[Part]:
    stuff, size = r.pick(m.STONE, m.CERAMIC, m.GLASS, m.FILLED_PLASTIC), r(30, 70)
    body = egg((size * r(1, 1.8), size * r(0.4, 1), size), stuff)
    head = egg((0.5 * size,) * 3, stuff, (0.6 * size, 0, 0))
    return [body.hollow(4) if r.chance(0.4) else body, head]
