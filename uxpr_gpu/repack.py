"""Repack: from judged segments back to the bag, by letting the channels vote on each voxel."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.classifiers.table import Probabilities
from uxpr_gpu.extract import Segments
from uxpr_gpu.regions import Regions
from uxpr_gpu.settings import Settings


@dataclass(frozen=True)
class Device:
    number: int  # its value in `device_labels`; 1 is the most probable
    kind: str  # its class
    probability: float
    box_voxels: list[list[int]]  # [[z, y, x] of the lowest voxel, [z, y, x] one past the highest]
    box_mm: list[list[float]]  # [lowest [x, y, z], highest [x, y, z]] on the scanner's (LPS) axes
    volume_mm3: float


@dataclass(frozen=True, eq=False)
class Findings:
    """What a bag holds."""

    devices: list[Device]
    score: float  # ranks bags; every flagged bag scores above every other
    voted: Regions  # rated 1 or 2
    likely: Regions  # rated 2
    outlines: Regions  # of the devices
    numbers: NDArray[np.int64]  # the device of each outline

    @property
    def flagged(self) -> bool:
        return bool(self.devices)

    @cached_property
    def rating(self) -> NDArray[np.uint8]:
        """Per voxel: 0 very unlikely, 1 unlikely, 2 likely to be part of an electric device."""
        return self.likely.paint(2, np.uint8, onto=self.voted.paint(1, np.uint8))

    @cached_property
    def device_labels(self) -> np.ndarray:
        """Per voxel: the number of its device, or 0."""
        return self.outlines.paint(
            self.numbers, np.uint16 if len(self.devices) < 2**16 else np.uint32
        )


def repack(
    backend: Backend, segments: Segments, vote: Probabilities, settings: Settings
) -> Findings:
    """A device is a connected set of the voxels that two channels or more call electrical.

    Its probability is the mean over the segments that voted for it; the paper gives none.
    """
    threshold = settings.predict.threshold
    electrical = 1 - vote[:, 0]
    chosen = segments.by_channel(electrical > threshold)
    voters = [c.select(keep) for c, keep in zip(segments.channels, chosen, strict=True)]
    rating = backend.rate(voters)
    voted, likely = backend.label(rating, 1), backend.label(rating, 2)

    totals = np.zeros((len(likely), vote.shape[1]))
    for voter, keep, opinions in zip(voters, chosen, segments.by_channel(vote), strict=True):
        segment, device = voter.overlaps(likely).T
        np.add.at(totals, device, opinions[keep][segment])
    means = totals / totals.sum(axis=1, keepdims=True)
    order = np.argsort(means[:, 0], kind="stable")
    devices = [
        Device(
            number,
            settings.labels.names[1 + means[i, 1:].argmax()],
            float(1 - means[i, 0]),
            likely.boxes[i].tolist(),
            _box_mm(likely.boxes[i], segments.affine),
            float(likely.voxels[i] * segments.voxel_mm3),
        )
        for number, i in enumerate(order, 1)
    ]
    # A device's probability is above the threshold, and a near miss scores at most that.
    score = devices[0].probability if devices else threshold * float(electrical.max(initial=0))
    return Findings(devices, score, voted, likely, likely, order.argsort() + 1)


def _box_mm(box: NDArray[np.int64], affine: NDArray[np.float64]) -> list[list[float]]:
    corners = np.array(list(product(*(box.T - 0.5)))) @ affine[:3, :3].T + affine[:3, 3]
    return [corners.min(axis=0).tolist(), corners.max(axis=0).tolist()]
