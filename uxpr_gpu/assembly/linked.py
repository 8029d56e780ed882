"""`repack.method: linked`: the network looks again, and parts are grouped by learned links."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from uxpr_gpu.assembly.assembler import OTHER, Assembler, Pick, calibrated
from uxpr_gpu.assembly.faces import Faces
from uxpr_gpu.assembly.groups import Groups
from uxpr_gpu.assembly.parts import Parts, select_parts, worth_a_look
from uxpr_gpu.extract import Segments
from uxpr_gpu.layout import Layout
from uxpr_gpu.network.network import Network
from uxpr_gpu.settings import Settings

if TYPE_CHECKING:
    from uxpr_gpu.classifiers.members import Member


@dataclass(frozen=True, eq=False)
class Linked(Assembler):
    """`classes` has what to call each of the network's classes, and "" for those of no device."""

    FITTED = ("network", "linker", "ranker", "framer")

    network: Network
    linker: "Member"  # of two parts: whether they lie within one object
    framer: "Member"  # see `Faces`

    def assemble(
        self, segments: Segments, layout: Layout, electrical: np.ndarray, settings: Settings
    ) -> list[Pick]:
        assert segments.miniature
        sight = self.network.look(segments.miniature, layout, worth_a_look(layout, electrical))
        groups = propose_groups(layout, electrical, sight.seen, self.linker, self.join_parts)
        chosen, scores = groups.choose(self.ranker.probabilities(groups.features)[:, 1])
        rows, boxes = groups.parts.rows, Faces(groups, chosen).placed(self.framer)
        probabilities = calibrated(scores, self.calibration)
        return [
            Pick(
                rows[groups.members[i]],
                box,
                self._name(groups.core[i] @ sight.classes[rows, 1:]),
                float(probability),
            )
            for i, box, probability in zip(chosen, boxes, probabilities, strict=True)
        ]

    def _name(self, probabilities: np.ndarray) -> str:
        totals = {OTHER: 0.0}
        for name, probability in zip(self.classes, probabilities.tolist(), strict=True):
            totals[name] = totals.get(name, 0) + probability
        return max(filter(None, totals), key=totals.__getitem__)


def propose_groups(
    layout: Layout, vote: np.ndarray, seen: np.ndarray, linker: "Member", join_parts: bool
) -> Groups:
    parts = Parts(layout, select_parts(layout, vote, seen), vote, seen)
    return Groups(parts, parts.links(linker), join_parts)
