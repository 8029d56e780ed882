"""What the two learned repacks share: from ranked choices to devices with a probability."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from uxpr_gpu.extract import Segments
from uxpr_gpu.layout import Layout
from uxpr_gpu.settings import Settings

if TYPE_CHECKING:
    from uxpr_gpu.classifiers.members import Member

OTHER = "other device"


class Pick(NamedTuple):
    members: NDArray[np.int64]
    box_mm: NDArray[np.float64]  # as in `Layout`
    kind: str
    probability: float


@dataclass(frozen=True, eq=False)
class Assembler(ABC):
    #: The fields that are fitted estimators. The others are plain values.
    FITTED: ClassVar[tuple[str, ...]]

    ranker: "Member"  # of a candidate: how well its box fits a device's
    classes: list[str]
    join_parts: bool
    calibration: list[float]  # slope and intercept, from the ranker's log odds to a device's
    threshold: float  # a pick of at least this probability is a device
    #: For held-out bags, rows of: threshold, share of devices found, false detections a bag.
    curve: list[list[float]]

    @abstractmethod
    def assemble(
        self, segments: Segments, layout: Layout, electrical: np.ndarray, settings: Settings
    ) -> list[Pick]:
        """Return the devices and the near misses, most probable first. The bag has segments."""


def log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-6, 1 - 1e-6))


def calibrated(scores: np.ndarray, calibration: list[float]) -> np.ndarray:
    return expit(calibration[0] * log_odds(scores) + calibration[1])
