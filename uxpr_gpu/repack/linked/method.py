"""Run the network, group the parts, rank the groups, and regress the boxes of the best."""

from dataclasses import dataclass

import numpy as np

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.predict.members import Member
from uxpr_gpu.repack.linked.box_regression import BoxFeatures
from uxpr_gpu.repack.linked.groups import Groups
from uxpr_gpu.repack.linked.network.network import Network
from uxpr_gpu.repack.linked.parts import Parts, network_rows, select_parts
from uxpr_gpu.repack.ranked import Detection, RankedRepacker, calibrated
from uxpr_gpu.settings import Settings


@dataclass(frozen=True, eq=False)
class Linked(RankedRepacker):
    """`classes` has what to call each of the network's classes, and "" for those of no device."""

    needs_miniature = True

    network: Network
    linker: Member  # of two parts: whether they lie within one object
    box_regressor: Member  # see `BoxFeatures`

    def detect(
        self, segments: Segments, tree: SegmentTree, electrical: np.ndarray, settings: Settings
    ) -> list[Detection]:
        assert segments.miniature
        found = self.network.predict(segments.miniature, tree, network_rows(tree, electrical))
        groups = propose_groups(tree, electrical, found.values, self.linker, self.join_parts)
        chosen, scores = groups.soft_nms(self.ranker.predict(groups.features)[:, 1])
        rows, boxes = groups.parts.rows, BoxFeatures(groups, chosen).predict(self.box_regressor)
        probabilities = calibrated(scores, self.calibration)
        return [
            Detection(
                rows[groups.members[i]],
                box,
                self.name(groups.core[i] @ found.classes[rows, 1:]),
                float(probability),
            )
            for i, box, probability in zip(chosen, boxes, probabilities, strict=True)
        ]


def propose_groups(
    tree: SegmentTree,
    vote: np.ndarray,
    network_output: np.ndarray,
    linker: Member,
    join_parts: bool,
) -> Groups:
    parts = Parts(tree, select_parts(tree, vote, network_output), vote, network_output)
    return Groups(parts, parts.links(linker), join_parts)
