"""Score the candidates, and keep the best by non-maximum suppression."""

from dataclasses import dataclass

import numpy as np

from uxpr_gpu.extract.features import segment_features
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree, parent_links
from uxpr_gpu.geometry.boxes import intersections, volumes
from uxpr_gpu.network.network import NetworkOutput
from uxpr_gpu.predict.members import Member
from uxpr_gpu.repack.learned.candidates import Candidates, propose
from uxpr_gpu.repack.ranked import Detection, RankedRepacker, calibrated
from uxpr_gpu.settings import Settings

#: A box that has more than this share inside another is the same thing.
_MOSTLY = 0.8
_LEAST_SCORE = 0.02


@dataclass(frozen=True, eq=False)
class Learned(RankedRepacker):
    iou_regressor: Member  # of a segment: how well its box fits a device's
    class_predictor: Member  # a candidate's class

    def detect(
        self,
        segments: Segments,
        tree: SegmentTree,
        electrical: np.ndarray,
        settings: Settings,
        network_output: NetworkOutput | None,
    ) -> list[Detection]:
        predicted_iou = self.iou_regressor.predict(segment_features(segments, settings))[:, 1]
        candidates = propose(tree, electrical, predicted_iou, self.join_parts)
        scores = self.ranker.predict(candidates.features)[:, 1]
        chosen = nms(tree, candidates, scores)
        classes = self.class_predictor.predict(candidates.features)[chosen]
        probabilities = calibrated(scores[chosen], self.calibration).tolist()
        return [
            Detection(candidates.members[i], candidates.boxes[i], self.name(own), probability)
            for i, own, probability in zip(chosen, classes, probabilities, strict=True)
        ]


def nms(tree: SegmentTree, candidates: Candidates, scores: np.ndarray) -> list[int]:
    """Non-maximum suppression: take the best candidate, drop those that overlap it, and repeat.

    Two overlap if they share voxels, or if most of one's box lies in the other's.
    """
    taken, chosen = np.zeros(len(tree), bool), list[int]()
    families, boxes = list(parent_links(tree)), candidates.boxes
    for i in np.argsort(-scores, kind="stable").tolist():
        if chosen and scores[i] < _LEAST_SCORE:
            break
        if taken[candidates.members[i]].any():
            continue
        smaller = np.minimum(volumes(boxes[chosen]), volumes(boxes[i]))
        if (intersections(boxes[i : i + 1], boxes[chosen])[0] > _MOSTLY * smaller).any():
            continue
        chosen.append(i)
        inside = np.zeros(len(tree), bool)
        inside[candidates.members[i]] = True
        around = inside.copy()
        for children, parents in families:
            around[parents[around[children]]] = True
        for children, parents in reversed(families):
            inside[children] |= inside[parents]
        taken |= inside | around
    return chosen
