"""Pack a bag: lower each thing in until it rests on those below.

All of it is in mm and on a grid of its own, so the result does not depend on the scan's voxels.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.settings import FIELD_MM, Contents, Grid
from uxpr_gpu.simulate.solids import Solids, bounds_mm, posed, to_solids
from uxpr_gpu.simulate.textures import random_field
from uxpr_gpu.simulate.things import Thing, draw_things
from uxpr_gpu.simulate.things.luggage import draw_luggage, draw_table
from uxpr_gpu.simulate.things.parts import Dice, Matrix, Triple, rotation

_CELL_MM = (4.0, 1.5, 4.0)
_POSES = 6
_SPOTS = 24
_MOST_THINGS = 64
_BACK_MM = 18.0  # The handle's tubes or the padding take this much of the bag's depth.
_SMALL_MM = 190.0  # Longer things have to lie flat.


class Placed(NamedTuple):
    name: str
    electrical: bool
    solids: Solids


class PackedBag(NamedTuple):
    """A packed bag on its table, about the centre of the scanner's field."""

    things: list[Placed]
    surroundings: list[Solids]  # the bag, its loose clothing and the table
    field: NDArray[np.float64]  # the source of all textures


class _Relief(NamedTuple):
    """The y of a thing's top and bottom over (z, x). Where it is absent: inf and -inf."""

    top: Matrix
    bottom: Matrix


def pack_bag(rng: np.random.Generator, contents: Contents = "named") -> PackedBag:
    """Choose a bag and its contents, and pack it. Things that find no room stay at home."""
    r, field = Dice(rng), random_field(rng)
    luggage = draw_luggage(r)
    clothing = to_solids([luggage.clothing], rng)
    lining = clothing.copy()
    lining["fill"] = 1
    top, bottom = _relief(lining, field)
    room = _Room(_Relief(top, np.minimum(bottom, luggage.size[1] / 2 - _BACK_MM)))
    untidiness = r.pick(1, 3, 8, 20)
    piling = 0 if contents == "named" else r.pick(0, 0.3, 0.7)
    if contents != "named":
        clothing["density"] *= r.pick(0, 1, 1, r(0.3, 2))
    placed = []
    for thing, solids in _in_packing_order(draw_things(r, contents), r):
        for attempt in range(_POSES):
            turned = _centred(posed(solids, _pose(r, solids, untidiness / (1 + attempt))))
            shift = room.add(_relief(turned, field), r, bool(piling and r.chance(piling)))
            if shift is not None:
                placed.append(Placed(thing.name, thing.electrical, posed(turned, np.eye(3), shift)))
                break
    turn, shift = _place_on_table(r, luggage.size)
    table = to_solids(draw_table(r), rng)
    return PackedBag(
        [thing._replace(solids=posed(thing.solids, turn, shift)) for thing in placed],
        [
            posed(to_solids(luggage.shell, rng), turn, shift),
            posed(clothing, turn, shift),
            posed(table, np.eye(3), (0, shift[1] + luggage.size[1] / 2, 0)),
        ],
        field,
    )


def _in_packing_order(things: list[Thing], r: Dice) -> list[tuple[Thing, Solids]]:
    """Broad things tend to go in first."""
    pairs = [(thing, to_solids(thing.parts, r.rng)) for thing in things]
    return sorted(pairs, key=lambda pair: -_size(pair[1])[::2].prod() * r.rng.lognormal(0, 0.8))


def _size(solids: Solids) -> Matrix:
    low, high = bounds_mm(solids)
    return high - low


def _centred(solids: Solids) -> Solids:
    low, high = bounds_mm(solids)
    return posed(solids, np.eye(3), -(low + high) / 2)


def _pose(r: Dice, solids: Solids, tilt_degrees: float) -> Matrix:
    """Mostly flat, either side up. Long things line up with the bag; small ones may tumble."""
    pitch, roll = r.rng.normal(0, tilt_degrees, 2)
    roll += r.pick(0, 180)
    if _size(solids).max() > _SMALL_MM:
        return rotation(r.pick(0, 0, 90, 180, 180, 270) + r.rng.normal(0, 8), pitch / 2, roll)
    if r.chance(0.2):
        pitch, roll = r(-90, 90), r(0, 360)
    return rotation(r(0, 360), pitch, roll)


def _relief(solids: Solids, field: np.ndarray) -> _Relief:
    """Measure solids that are centred on the origin."""
    z, y, x = (np.ceil(_size(solids) / _CELL_MM).astype(int) + 1).tolist()
    plain = solids.copy()
    plain["mottle"] = plain["sheet_mm"] = 0
    plain["density"] = 5000  # so that thin plastic shows, too
    canvas = Canvas.blank(Grid((z, y, x), _CELL_MM))
    canvas.draw(plain, field, 1)
    there = canvas.labels > 0
    # The labels reach about half a cell beyond the surface, which is thus at their last centres.
    top = (there.argmax(1) - (y - 1) / 2) * _CELL_MM[1]
    bottom = ((y - 1) / 2 - there[:, ::-1].argmax(1)) * _CELL_MM[1]
    seen = there.any(1)
    return _Relief(np.where(seen, top, np.inf), np.where(seen, bottom, -np.inf))


class _Room:
    """The inside of a bag, and the things in it so far."""

    def __init__(self, lining: _Relief) -> None:
        self.lining = lining
        self.count = np.zeros(lining.top.shape, np.int64)
        self.spans = np.zeros((*lining.top.shape, _MOST_THINGS, 2))  # their tops and bottoms
        self.last: np.ndarray = np.array(self.count.shape) // 2  # the middle of the last thing

    def add(self, thing: _Relief, r: Dice, on_last: bool) -> Triple | None:
        """Rest the thing at the lowest of a few spots. Return its shift in mm, if it fits."""
        slack = np.subtract(self.count.shape, thing.top.shape)
        if slack.min() < 0:
            return None
        spots = r.rng.integers(0, slack + 1, (_SPOTS, 2))
        half = np.array(thing.top.shape) // 2
        if on_last:
            spots = (self.last - half + r.rng.integers(-half, half + 1, spots.shape)).clip(0, slack)
        # Now and then a fold of the loose clothing lies underneath.
        padded = _Relief(thing.top, thing.bottom + r.chance(0.25) * r(2, 25))
        rests = [_rest(self.lining, self.count, self.spans, padded, z, x) for z, x in spots]
        fitting = [i for i, rest in enumerate(rests) if rest > -np.inf][: r.count(2, _SPOTS)]
        if not fitting:
            return None
        best = max(fitting, key=rests.__getitem__)
        there = np.isfinite(thing.top)
        z, x = (np.argwhere(there) + spots[best]).T
        self.spans[z, x, self.count[z, x]] = np.stack(thing, -1)[there] + rests[best]
        self.count[z, x] += 1
        self.last = spots[best] + half
        shift_z, shift_x = (spots[best] - slack / 2) * _CELL_MM[::2]
        return shift_z, rests[best], shift_x


@njit(cache=True)
def _rest(
    lining: _Relief, count: np.ndarray, spans: np.ndarray, thing: _Relief, z0: int, x0: int
) -> float:
    """The lowest y at which the thing is clear of all others, even under one, or else -inf."""
    rest, highest, before = 1e6, -np.inf, np.inf
    while rest < before:
        before = rest
        for z in range(z0, z0 + thing.top.shape[0]):
            for x in range(x0, x0 + thing.top.shape[1]):
                top, bottom = thing.top[z - z0, x - x0], thing.bottom[z - z0, x - x0]
                if top == np.inf:
                    continue
                rest = min(rest, lining.bottom[z, x] - bottom)
                highest = max(highest, lining.top[z, x] - top)
                for i in range(count[z, x]):
                    if spans[z, x, i, 0] - bottom < rest < spans[z, x, i, 1] - top:
                        rest = spans[z, x, i, 0] - bottom
                if rest < highest:
                    return -np.inf
    return rest


def _place_on_table(r: Dice, size: Triple) -> tuple[Matrix, Triple]:
    """Skew the bag as far as keeps it in the scanner's round field."""
    yaw, shift = r(-15, 15), (r(-8, 8), r(-15, 0), r(-6, 6))
    while True:
        turn = rotation(yaw)
        z, y, x = np.abs(turn) @ size / 2 + np.abs(shift)
        if max(z, np.hypot(y, x)) < FIELD_MM / 2:
            return turn, shift
        yaw *= 0.7
