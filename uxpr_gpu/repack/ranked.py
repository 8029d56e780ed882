"""What the fitted methods share: from ranked detections to devices with masks."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree, build_tree, outermost
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.labels.objects import OTHER_DEVICE
from uxpr_gpu.network.network import NetworkOutput
from uxpr_gpu.predict.members import Member
from uxpr_gpu.predict.table import Probabilities
from uxpr_gpu.predict.vote import SUSPECT
from uxpr_gpu.repack.findings import Candidate, Findings, Repacker, make_device
from uxpr_gpu.settings import Settings


class Detection(NamedTuple):
    members: NDArray[np.int64]  # its segments
    box_mm: NDArray[np.float64]  # as in `SegmentTree`
    kind: str
    probability: float


@dataclass(frozen=True, eq=False)
class RankedRepacker(Repacker):
    is_fitted = True

    calibration: list[float]  # Platt's slope and intercept, on the ranker's log odds
    #: Out of fold, rows of: threshold, share of devices found, false detections a bag.
    curve: list[list[float]]
    ranker: Member  # of a candidate: how well its box fits a device's
    classes: list[str]
    join_parts: bool
    #: A class is named from this probability on. Formats 1 and 2 name the likeliest.
    named_from: float = field(default=0, kw_only=True)

    @property
    def reached(self) -> list[float]:
        """The share of devices found at the threshold, and false detections a bag, out of fold."""
        return [[0.0, 0.0], *(rest for lowest, *rest in self.curve if lowest >= self.threshold)][-1]

    def name(self, probabilities: np.ndarray) -> str:
        """Return the class to report, from the probability of each class."""
        totals = {OTHER_DEVICE: 0.0}
        for name, probability in zip(self.classes, probabilities.tolist(), strict=True):
            totals[name] = totals.get(name, 0) + probability
        totals.pop("", None)
        best = max(totals, key=totals.__getitem__)
        return best if totals[best] >= self.named_from * sum(totals.values()) else OTHER_DEVICE

    @abstractmethod
    def detect(
        self,
        segments: Segments,
        tree: SegmentTree,
        electrical: np.ndarray,
        settings: Settings,
        network_output: NetworkOutput | None,
    ) -> list[Detection]:
        """Return the devices and the near misses, most probable first. The bag has segments."""

    def repack(
        self,
        backend: Backend,
        segments: Segments,
        vote: Probabilities,
        settings: Settings,
        network_output: NetworkOutput | None = None,
    ) -> Findings:
        tree, electrical = build_tree(segments), 1 - vote[:, 0]
        detections = []
        if len(tree):
            found = network_output or self.ask_network(backend, segments.miniature, tree, vote)
            detections = self.detect(segments, tree, electrical, settings, found)
        suspects = outermost(tree, electrical > SUSPECT)
        return report_detections(segments, detections, suspects, self.threshold)


def report_detections(
    segments: Segments, detections: list[Detection], suspects: np.ndarray, threshold: float
) -> Findings:
    """A device's parts are rated likely within its box, and other suspect segments unlikely."""
    regions, shape = segments.regions, segments.scan_shape
    devices, masks, candidates = [], [], []
    for number, (members, box_mm, kind, probability) in enumerate(detections, 1):
        box = np.rint(box_mm / segments.scan_spacing_mm).astype(int).clip(0, shape)
        if probability >= threshold:
            whole = regions.select(members).regridded(shape).union()
            if not len(mask := whole.cropped(box)):  # The box lies between its parts.
                mask, box = whole, whole.boxes[0]
            devices.append(make_device(number, kind, probability, box, mask.voxels[0], segments))
            masks.append(mask)
        box[1] = np.maximum(box[1], box[0] + 1)
        candidates.append(Candidate(kind, probability, box.tolist()))
    parts = np.array([part for each in detections[: len(devices)] for part in each.members], int)
    voted = regions.select(np.union1d(parts, suspects)).regridded(shape)
    likely = Regions.join(masks) if masks else regions.select(parts).regridded(shape)
    numbers = np.arange(len(masks)) + 1
    score = detections[0].probability if detections else 0.0
    return Findings(devices, score, voted, likely, numbers, candidates)


def log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-6, 1 - 1e-6))


def calibrated(scores: np.ndarray, calibration: list[float]) -> np.ndarray:
    return expit(calibration[0] * log_odds(scores) + calibration[1])
