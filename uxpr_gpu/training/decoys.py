"""More practice for the ranker: bags in which some other objects pass for devices.

Few training bags have devices that touch, but most have other things that do. Given the odds that
real devices got, those teach the ranker to keep neighbours apart.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from uxpr_gpu.assembly.parts import odds_of
from uxpr_gpu.classifiers.table import Table
from uxpr_gpu.model import TrainingBag
from uxpr_gpu.network.network import ODDS, SMALLEST_MM3

_VERSIONS, _CHANCE = 4, 0.35  # of each bag, and of each dense object in one
#: What a version counts for beside the bag itself.
WEIGHT = 1 / _VERSIONS


class Decoys:
    def __init__(self, bags: Sequence[tuple[TrainingBag, Table, np.ndarray]], seed: int) -> None:
        """Each bag comes with its rows, and the held-out vote on them."""
        self.rng, self.donors = np.random.default_rng(seed), []
        for bag, rows, vote in bags:
            table = np.column_stack((_looks(rows), odds_of(vote), rows.seen[:, ODDS]))
            things = rows.thing * (rows.layout["volume"] >= SMALLEST_MM3)
            self.donors += [
                table[things == n] for n in np.unique(things) if 0 < n <= len(bag.boxes)
            ]

    def versions(
        self, bag: TrainingBag, rows: Table, vote: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the vote, what was seen, and the boxes of all that now count as devices."""
        if not self.donors:
            return
        looks, boxes = _looks(rows), np.array(bag.boxes + bag.other_boxes).reshape(-1, 2, 3)
        usual = np.median([np.median(donor[:, 1]) for donor in self.donors])
        dense = (looks[:, 1] > 0.75 * usual) & (rows.layout["volume"] > 2 * SMALLEST_MM3)
        able = np.flatnonzero(np.bincount(rows.thing[dense]) >= 3)
        able = able[able > len(bag.boxes)]
        for _ in range(_VERSIONS if len(able) else 0):
            decoys = able[self.rng.random(len(able)) < _CHANCE]
            odds, seen = odds_of(vote), rows.seen.copy()
            for decoy in decoys:
                # Each segment gets the odds of the donor's likest, less if it sticks out.
                own = np.flatnonzero((rows.owner == decoy) & (rows.owned > 0.15))
                donor = self.donors[self.rng.integers(len(self.donors))]
                likest = abs(looks[own, None] - donor[:, :2]).sum(axis=2).argmin(axis=1)
                given = donor[likest, 2:].T + np.interp(rows.owned[own], [0.15, 0.7], [-5, 0])
                odds[own], seen[own, ODDS] = np.maximum((odds[own], seen[own, ODDS]), given)
            yield expit(odds), seen, np.concatenate((bag.device_boxes, boxes[decoys - 1]))


def _looks(rows: Table) -> np.ndarray:
    return np.column_stack((np.log(rows.layout["volume"]), rows.layout["level"] / 40))
