"""What the fitted methods share: from ranked detections to devices with masks."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree, build_tree, outermost
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.predict.members import Member
from uxpr_gpu.predict.table import Probabilities
from uxpr_gpu.predict.vote import SUSPECT
from uxpr_gpu.repack.findings import Candidate, Findings, Repacker, make_device
from uxpr_gpu.scans.geometry import spacing_of
from uxpr_gpu.settings import Settings

OTHER = "other device"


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

    @abstractmethod
    def detect(
        self, segments: Segments, tree: SegmentTree, electrical: np.ndarray, settings: Settings
    ) -> list[Detection]:
        """Return the devices and the near misses, most probable first. The bag has segments."""

    def repack(
        self, backend: Backend, segments: Segments, vote: Probabilities, settings: Settings
    ) -> Findings:
        tree, electrical = build_tree(segments), 1 - vote[:, 0]
        detections = self.detect(segments, tree, electrical, settings) if len(tree) else []
        suspects = outermost(tree, electrical > SUSPECT)
        return report_detections(segments, detections, suspects, self.threshold)


def report_detections(
    segments: Segments, detections: list[Detection], suspects: np.ndarray, threshold: float
) -> Findings:
    """A device's parts are rated likely within its box, and other suspect segments unlikely."""
    regions, kept = segments.regions, [each for each in detections if each.probability >= threshold]
    devices, masks, candidates = [], [], []
    for number, (members, box_mm, kind, probability) in enumerate(detections, 1):
        box = np.rint(box_mm / spacing_of(segments.affine)).astype(int).clip(0, regions.shape)
        whole = regions.select(members)
        if not len(mask := whole.cropped(box)):  # The box lies between its parts.
            mask, box = whole, np.array([whole.boxes[:, 0].min(0), whole.boxes[:, 1].max(0)])
        candidates.append(Candidate(kind, probability, box.tolist()))
        if probability >= threshold:
            devices.append(make_device(number, kind, probability, box, mask.voxels.sum(), segments))
            masks.append(mask)
    parts = np.array([part for detection in kept for part in detection.members], int)
    numbers = np.repeat(np.arange(len(kept)) + 1, [len(mask) for mask in masks])
    voted = regions.select(np.union1d(parts, suspects))
    likely = Regions.join(masks) if masks else regions.select(parts)
    score = detections[0].probability if detections else 0.0
    return Findings(devices, score, voted, likely, numbers, candidates)


def log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-6, 1 - 1e-6))


def calibrated(scores: np.ndarray, calibration: list[float]) -> np.ndarray:
    return expit(calibration[0] * log_odds(scores) + calibration[1])
