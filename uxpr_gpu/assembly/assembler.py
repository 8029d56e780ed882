"""Choose among the candidates, and give each choice a class and a calibrated probability."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from uxpr_gpu.assembly.candidates import Candidates, propose
from uxpr_gpu.boxes import shared_volumes, volumes
from uxpr_gpu.classifiers.table import Features
from uxpr_gpu.layout import Layout, generations

if TYPE_CHECKING:
    from uxpr_gpu.classifiers.members import Member

#: A box that has more than this share inside another is the same thing.
_MOSTLY = 0.8
_LEAST_SCORE = 0.02


class Pick(NamedTuple):
    members: NDArray[np.int64]
    kind: str
    probability: float


@dataclass(frozen=True, eq=False)
class Assembler:
    wholeness: "Member"  # of a segment: how well its box fits a device's
    ranker: "Member"  # the same of a candidate
    namer: "Member"  # a candidate's class
    classes: list[str]
    join_parts: bool
    calibration: list[float]  # slope and intercept, from the ranker's log odds to a device's
    threshold: float  # a pick of at least this probability is a device
    #: For held-out bags, rows of: threshold, share of devices found, false detections a bag.
    curve: list[list[float]]

    def assemble(self, features: Features, layout: Layout, electrical: np.ndarray) -> list[Pick]:
        """Return the devices and the near misses, most probable first."""
        if not len(layout):
            return []
        wholeness = self.wholeness.probabilities(features)[:, 1]
        candidates = propose(layout, electrical, wholeness, self.join_parts)
        scores = self.ranker.probabilities(candidates.features)[:, 1]
        chosen = choose(layout, candidates, scores)
        kinds = self.namer.probabilities(candidates.features[chosen]).argmax(axis=1)
        return [
            Pick(candidates.members[i], self.classes[kind], float(probability))
            for i, kind, probability in zip(
                chosen, kinds, calibrated(scores[chosen], self.calibration), strict=True
            )
        ]


def log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-6, 1 - 1e-6))


def calibrated(scores: np.ndarray, calibration: list[float]) -> np.ndarray:
    return expit(calibration[0] * log_odds(scores) + calibration[1])


def choose(layout: Layout, candidates: Candidates, scores: np.ndarray) -> list[int]:
    """Take the best first. It rules out all that hold it, lie in it or share a part with it."""
    taken, chosen = np.zeros(len(layout), bool), list[int]()
    families, boxes = list(generations(layout)), candidates.boxes
    for i in np.argsort(-scores, kind="stable").tolist():
        if chosen and scores[i] < _LEAST_SCORE:
            break
        if taken[candidates.members[i]].any():
            continue
        smaller = np.minimum(volumes(boxes[chosen]), volumes(boxes[i]))
        if (shared_volumes(boxes[i : i + 1], boxes[chosen])[0] > _MOSTLY * smaller).any():
            continue
        chosen.append(i)
        inside = np.zeros(len(layout), bool)
        inside[candidates.members[i]] = True
        around = inside.copy()
        for children, parents in families:
            around[parents[around[children]]] = True
        for children, parents in reversed(families):
            inside[children] |= inside[parents]
        taken |= inside | around
    return chosen
