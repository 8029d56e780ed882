"""Run the network, group the parts, rank the groups, and regress the boxes of the best."""

from dataclasses import dataclass

import numpy as np

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.network.network import Network, NetworkOutput
from uxpr_gpu.predict.members import Member
from uxpr_gpu.predict.table import Probabilities
from uxpr_gpu.repack.linked.box_regression import BoxFeatures
from uxpr_gpu.repack.linked.groups import Groups
from uxpr_gpu.repack.linked.parts import Parts, network_rows, select_parts
from uxpr_gpu.repack.ranked import Detection, RankedRepacker, calibrated
from uxpr_gpu.settings import Settings


@dataclass(frozen=True, eq=False)
class Linked(RankedRepacker):
    """The repack method `linked`.

    `classes` has what to call each of the network's classes, and "" for those of no device.
    """

    needs_miniature = True

    network: Network
    linker: Member  # of two parts: whether they lie within one object
    box_regressor: Member  # see `BoxFeatures`

    def ask_network(
        self, backend: Backend, miniature: Miniature | None, tree: SegmentTree, vote: Probabilities
    ) -> NetworkOutput | None:
        if not len(tree):
            return None
        assert miniature
        return self.network.predict(backend, miniature, tree, network_rows(tree, 1 - vote[:, 0]))

    def detect(
        self,
        segments: Segments,
        tree: SegmentTree,
        electrical: np.ndarray,
        settings: Settings,
        network_output: NetworkOutput | None,
    ) -> list[Detection]:
        assert network_output
        groups = propose_groups(
            tree, electrical, network_output.values, self.linker, self.join_parts
        )
        chosen, scores = groups.soft_nms(self.ranker.predict(groups.features)[:, 1])
        rows, boxes = groups.parts.rows, BoxFeatures(groups, chosen).predict(self.box_regressor)
        probabilities = calibrated(scores, self.calibration)
        return [
            Detection(
                rows[groups.members[i]],
                box,
                self.name(groups.core[i] @ network_output.classes[rows, 1:]),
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
