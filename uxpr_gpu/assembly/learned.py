"""`repack.method: learned`: choose among segments, and groups of them that lie close."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from uxpr_gpu.assembly.assembler import Assembler, Pick, calibrated
from uxpr_gpu.assembly.candidates import Candidates, propose
from uxpr_gpu.boxes import shared_volumes, volumes
from uxpr_gpu.extract import Segments
from uxpr_gpu.features import describe
from uxpr_gpu.layout import Layout, generations
from uxpr_gpu.settings import Settings

if TYPE_CHECKING:
    from uxpr_gpu.classifiers.members import Member

#: A box that has more than this share inside another is the same thing.
_MOSTLY = 0.8
_LEAST_SCORE = 0.02


@dataclass(frozen=True, eq=False)
class Learned(Assembler):
    FITTED = ("wholeness", "ranker", "namer")

    wholeness: "Member"  # of a segment: how well its box fits a device's
    namer: "Member"  # a candidate's class

    def assemble(
        self, segments: Segments, layout: Layout, electrical: np.ndarray, settings: Settings
    ) -> list[Pick]:
        wholeness = self.wholeness.probabilities(describe(segments, settings))[:, 1]
        candidates = propose(layout, electrical, wholeness, self.join_parts)
        scores = self.ranker.probabilities(candidates.features)[:, 1]
        chosen = choose(layout, candidates, scores)
        kinds = self.namer.probabilities(candidates.features[chosen]).argmax(axis=1)
        return [
            Pick(candidates.members[i], candidates.boxes[i], self.classes[kind], float(probability))
            for i, kind, probability in zip(
                chosen, kinds, calibrated(scores[chosen], self.calibration), strict=True
            )
        ]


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
