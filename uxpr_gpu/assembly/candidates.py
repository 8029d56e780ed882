"""Propose what may be whole devices: single segments, and groups of parts that lie close."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage

from uxpr_gpu.boxes import overlap, shared_volumes, volumes
from uxpr_gpu.classifiers.table import SUSPECT
from uxpr_gpu.layout import Layout, gathered, generations, outermost, radii

#: Parts are grouped at each of these probabilities, so that some group leaves out what is glued on.
_PART_PROBABILITIES = (0.15, SUSPECT, 0.5, 0.7, 0.85)
_FARTHEST_PART_MM = 45
_MOST_PARTS = 500  # the largest are grouped; the rest can still stand alone
_AT_ONCE = 128  # candidates compared with every segment


class Candidates(NamedTuple):
    members: list[NDArray[np.int64]]  # the segments of each, largest first; none holds another
    boxes: NDArray[np.float64]  # as in `Layout`
    features: NDArray[np.float32]


def propose(
    layout: Layout, electrical: np.ndarray, wholeness: np.ndarray, join_parts: bool
) -> Candidates:
    """`electrical` and `wholeness` say how likely each segment is part, or all, of a device.

    A bag with any segment has a candidate, so that near misses are ranked too.
    """
    bag = _Bag(layout, electrical, wholeness)
    plausible = (electrical > 0.02) | (wholeness > 0.2) | (bag.share[:, 1] > 0.1)
    single = (bag.likeliest > SUSPECT) & plausible & (layout["channel"] > 0)
    single[[*outermost(layout, electrical > SUSPECT), electrical.argmax()]] = True
    gaps: dict[tuple[int, ...], float] = {(i,): 0 for i in np.flatnonzero(single).tolist()}
    for least in _PART_PROBABILITIES if join_parts else ():
        gaps |= _groups(layout, outermost(layout, electrical > least))

    members = [np.array(sorted(group, key=lambda i: -bag.volume[i])) for group in gaps]
    boxes = np.array([[bag.boxes[m, 0].min(0), bag.boxes[m, 1].max(0)] for m in members])
    own = np.array([bag.measure(*pair) for pair in zip(members, boxes, strict=True)])
    around = [bag.survey(boxes[i : i + _AT_ONCE]) for i in range(0, len(boxes), _AT_ONCE)]
    features = np.column_stack((list(gaps.values()), own, np.concatenate(around)))
    return Candidates(members, boxes, features.astype(np.float32))


def _groups(layout: Layout, parts: NDArray[np.int64]) -> dict[tuple[int, ...], float]:
    """Every group that forms as the nearest parts are joined, with the widest gap in it."""
    parts = parts[np.argsort(-layout["volume"][parts], kind="stable")[:_MOST_PARTS]]
    if len(parts) < 2:
        return {}
    a, b = (layout[parts[side]] for side in np.triu_indices(len(parts), 1))
    between = np.maximum(a["box"][:, 0] - b["box"][:, 1], b["box"][:, 0] - a["box"][:, 1]).clip(0)
    apart = np.linalg.norm(between, axis=1) + np.linalg.norm(a["centre"] - b["centre"], axis=1) / 10
    groups: list[tuple[int, ...]] = [(part,) for part in parts.tolist()]
    gaps = {}
    for one, other, gap, _ in linkage(apart, "single"):
        if gap > _FARTHEST_PART_MM:
            break
        groups.append(tuple(sorted(groups[int(one)] + groups[int(other)])))
        gaps[groups[-1]] = gap
    return gaps


class _Bag:
    """A segment's *mass* is the volume that none of its children has, times its mean level."""

    def __init__(self, layout: Layout, electrical: np.ndarray, wholeness: np.ndarray) -> None:
        self.layout, self.electrical, self.wholeness = layout, electrical, wholeness
        self.volume, self.boxes, self.radii = (
            layout["volume"],
            layout["box"],
            radii(layout["spread"]),
        )
        taken = np.bincount(layout["parent"] + 1, self.volume, len(layout) + 1)[1:]
        own = (self.volume - taken).clip(0) + 1e-3
        self.amount = np.column_stack((own, own * (layout["level"] + 1)))  # volume and mass
        self.suspect = self.amount * electrical[:, None]
        self.amount_inside = gathered(layout, self.amount)
        self.suspect_inside = gathered(layout, self.suspect)
        self.share = self.suspect_inside / self.amount_inside
        self.likeliest = gathered(layout, electrical, np.maximum)
        sized = electrical * self.volume / (self.volume + 2000)  # A speck proves little.
        self.likeliest_sized = gathered(layout, sized, np.maximum)

        # Two things that each look like a whole device are better taken apart.
        self.whole = wholeness**2 * sized
        self.best_whole = gathered(layout, self.whole, np.maximum)
        self.best_split = np.zeros(len(layout))
        for children, parents in generations(layout):
            np.add.at(self.best_split, parents, np.maximum(self.whole, self.best_split)[children])
        self.best_split = np.maximum(self.whole, self.best_split)

    def measure(self, members: NDArray[np.int64], box: np.ndarray) -> list[float]:
        """A candidate's shape, and what was thought of its parts."""
        parts, main = self.layout[members], members[0]
        volume, parent = parts["volume"].sum(), self.layout["parent"][main]
        weights = parts["volume"] / volume
        offsets = parts["centre"] - weights @ parts["centre"]
        spreads = parts["spread"] + offsets[:, :, None] * offsets[:, None]
        own = radii((weights[:, None, None] * spreads).sum(axis=0))
        sides = np.sort(box[1] - box[0])
        suspect = self.suspect_inside[members].sum(axis=0)
        p, whole = self.electrical[members], self.wholeness[members]
        split, best = self.best_split[members].sum(), self.best_whole[members].max()
        return [
            *(len(members), volume, volume / sides.prod(), *sides, *own, volume / own.prod()),
            *(np.sqrt(weights @ (offsets**2).sum(axis=1)), *own / self.radii[main]),
            *(weights[0], volumes(self.boxes[main]) / sides.prod(), *self.radii[main]),
            *(parts["level"][0], parts["deviation"][0]),
            *(p[0], weights @ p, p.min(), whole[0], weights @ whole, whole.max()),
            *(self.likeliest[members].max(), self.likeliest_sized[members].max()),
            *((self.electrical[parent], self.wholeness[parent]) if parent >= 0 else (0, 0)),
            *(*suspect, *suspect / self.amount_inside[members].sum(axis=0)),
            *(split, best, split - best, best - self.whole[main]),
        ]

    def survey(self, boxes: np.ndarray) -> np.ndarray:
        """How much of the suspect mass nearby each box takes in, and what else fits it well."""
        near = (self.electrical > 0.02) | (self.wholeness > 0.05) | (self.layout["channel"] > 1)
        others, p, whole = self.boxes[near], self.electrical[near], self.wholeness[near]
        within, close, far = (
            shared_volumes(boxes + np.array([[-margin_mm], [margin_mm]]), others) / volumes(others)
            for margin_mm in (0, 8, 25)
        )
        mass, fits = self.suspect[near, 1], overlap(boxes, others)
        held = within @ mass
        return np.column_stack(
            (
                *(held / (nearby @ mass + 1) for nearby in (close, far)),
                held / (within @ self.amount[near, 1] + 1),
                within @ self.suspect[near, 0] / volumes(boxes),
                *((fits * v).max(1, initial=0) for v in (whole, p, p * whole, (1 - p) * whole)),
            )
        )
