"""One bag of an evaluation: what it holds, and what was found in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.geometry.boxes import LEAST_IOU, iou, match
from uxpr_gpu.repack.findings import Candidate, Device

#: In place of a device's index: a detection that finds none.
FALSE = -1


class Truth(NamedTuple):
    """A bag's devices."""

    classes: Sequence[str]
    boxes: np.ndarray  # in voxels
    sought: frozenset[str] = frozenset()  # If given, other classes count neither way.

    @property
    def counted(self) -> NDArray[np.bool_]:
        return np.array([name in self.sought or not self.sought for name in self.classes], bool)

    def found_by(
        self, detections: Sequence[Device | Candidate], least_iou: float = LEAST_IOU
    ) -> np.ndarray:
        """Return, for each detection, best first, the device that it finds, or `FALSE`."""
        finds = np.full(len(detections), FALSE)
        if len(detections) and len(self.boxes):
            matched, devices = match(iou(boxes_in(detections), self.boxes), least_iou)
            finds[matched] = devices
        return finds

    def tally(self, finds: np.ndarray) -> np.ndarray:
        """Return, for each detection, whether it is true and whether it is false."""
        return np.column_stack((np.append(self.counted, False)[finds], finds == FALSE)).astype(int)


def boxes_in(detections: Sequence[Device | Candidate]) -> np.ndarray:
    return np.array([each.box_voxels for each in detections], int).reshape(-1, 2, 3)


@dataclass(frozen=True, eq=False)
class Case:
    """Where only a yes or no is known of a bag, it has no `truth`, and needs nothing after it."""

    scan: str
    electrical: bool
    score: float
    devices: Sequence[Device]  # as reported
    truth: Truth | None = None
    candidates: Sequence[Candidate] = ()
    spacing_mm: Sequence[float] = (1, 1, 1)
    segments: Callable[[], Segments] | None = field(default=None, repr=False)

    @cached_property
    def finds(self) -> np.ndarray:
        """See `Truth.found_by`."""
        assert self.truth
        return self.truth.found_by(self.devices)

    @cached_property
    def missed(self) -> list[int]:
        assert self.truth
        return [i for i in np.flatnonzero(self.truth.counted).tolist() if i not in self.finds]

    @cached_property
    def false_detections(self) -> int:
        return int((self.finds == FALSE).sum())

    @property
    def reported(self) -> int:
        return int(self.truth.tally(self.finds).sum()) if self.truth else len(self.devices)

    @property
    def errors(self) -> int:
        if self.truth:
            return len(self.missed) + self.false_detections
        return int(self.electrical != bool(self.devices))

    def row(self) -> dict[str, object]:
        """Return this bag's row of bags.csv."""
        row = {"scan": self.scan, "electrical": self.electrical, "score": self.score}
        return row | {
            "reported": self.reported,
            "devices": self.truth and int(self.truth.counted.sum()),
            "missed": "; ".join(self.truth.classes[i] for i in self.missed) if self.truth else "",
            "false_detections": self.truth and self.false_detections,
        }
