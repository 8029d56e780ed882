"""Augmentation for the ranker: versions of a bag in which other objects count as devices.

Few training bags have devices that touch, but most have other objects that do. Given the odds that
real devices got, those teach the ranker to keep neighbours apart.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.network.network import ODDS, SMALLEST_MM3
from uxpr_gpu.repack.linked.parts import odds_of

_VERSIONS, _CHANCE = 4, 0.35  # of each bag, and of each dense object in one
#: What a version counts for beside the bag itself.
WEIGHT = 1 / _VERSIONS


class RankerAugmentation:
    def __init__(
        self, bags: Sequence[tuple[TrainingBag, SegmentTable, np.ndarray]], seed: int
    ) -> None:
        """Each bag comes with its rows, and the out-of-fold vote on them."""
        self.rng, self.donors = np.random.default_rng(seed), []
        for bag, rows, vote in bags:
            table = np.column_stack(
                (_appearance(rows), odds_of(vote), rows.network_output[:, ODDS])
            )
            objects = rows.object_id * (rows.tree["volume"] >= SMALLEST_MM3)
            self.donors += [
                table[objects == n] for n in np.unique(objects) if 0 < n <= len(bag.boxes)
            ]

    def versions(
        self, bag: TrainingBag, rows: SegmentTable, vote: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the vote, the network's output, and the boxes of all that now count as devices."""
        if not self.donors:
            return
        appearance, boxes = (
            _appearance(rows),
            np.array(bag.boxes + bag.other_boxes).reshape(-1, 2, 3),
        )
        usual = np.median([np.median(donor[:, 1]) for donor in self.donors])
        dense = (appearance[:, 1] > 0.75 * usual) & (rows.tree["volume"] > 2 * SMALLEST_MM3)
        able = np.flatnonzero(np.bincount(rows.object_id[dense]) >= 3)
        able = able[able > len(bag.boxes)]
        for _ in range(_VERSIONS if len(able) else 0):
            relabelled = able[self.rng.random(len(able)) < _CHANCE]
            odds, network_output = odds_of(vote), rows.network_output.copy()
            for number in relabelled:
                # Each segment gets the odds of the donor's most similar, less if it sticks out.
                own = np.flatnonzero((rows.owner == number) & (rows.owned > 0.15))
                donor = self.donors[self.rng.integers(len(self.donors))]
                nearest = abs(appearance[own, None] - donor[:, :2]).sum(axis=2).argmin(axis=1)
                given = donor[nearest, 2:].T + np.interp(rows.owned[own], [0.15, 0.7], [-5, 0])
                odds[own], network_output[own, ODDS] = np.maximum(
                    (odds[own], network_output[own, ODDS]), given
                )
            yield (
                expit(odds),
                network_output,
                np.concatenate((bag.device_boxes, boxes[relabelled - 1])),
            )


def _appearance(rows: SegmentTable) -> np.ndarray:
    return np.column_stack((np.log(rows.tree["volume"]), rows.tree["level"] / 40))
