"""Repack: from judged segments back to the bag, by the channels' votes or by a learned choice."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.assembly.assembler import Assembler
from uxpr_gpu.backends.base import Backend
from uxpr_gpu.classifiers.table import SUSPECT, Probabilities
from uxpr_gpu.extract import Segments
from uxpr_gpu.layout import lay_out, outermost
from uxpr_gpu.regions import Regions
from uxpr_gpu.scans.geometry import spacing_of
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
    likely: Regions  # rated 2: the devices, or their parts
    numbers: NDArray[np.int64]  # the device of each of `likely`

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
        return self.likely.paint(
            self.numbers, np.uint16 if len(self.devices) < 2**16 else np.uint32
        )


def repack(
    backend: Backend,
    segments: Segments,
    vote: Probabilities,
    settings: Settings,
    assembler: Assembler | None = None,
) -> Findings:
    if assembler:
        return _assemble(segments, 1 - vote[:, 0], settings, assembler)
    return _count_votes(backend, segments, vote, settings)


def _assemble(
    segments: Segments, electrical: np.ndarray, settings: Settings, assembler: Assembler
) -> Findings:
    """A device's parts are rated likely within its box, and other electrical matter unlikely."""
    layout, regions = lay_out(segments), segments.regions
    picks = assembler.assemble(segments, layout, electrical, settings) if len(layout) else []
    kept = [pick for pick in picks if pick.probability >= assembler.threshold]
    devices, masks = [], []
    for number, (members, box_mm, kind, probability) in enumerate(kept, 1):
        box = np.rint(box_mm / spacing_of(segments.affine)).astype(int).clip(0, regions.shape)
        whole = regions.select(members)
        if not len(mask := whole.cropped(box)):  # The box lies between its parts.
            mask, box = whole, np.array([whole.boxes[:, 0].min(0), whole.boxes[:, 1].max(0)])
        devices.append(_device(number, kind, probability, box, mask.voxels.sum(), segments))
        masks.append(mask)
    parts = np.array([part for pick in kept for part in pick.members], int)
    numbers = np.repeat(np.arange(len(kept)) + 1, [len(mask) for mask in masks])
    voted = regions.select(np.union1d(parts, outermost(layout, electrical > SUSPECT)))
    likely = Regions.join(masks) if masks else regions.select(parts)
    return Findings(devices, picks[0].probability if picks else 0.0, voted, likely, numbers)


def _count_votes(
    backend: Backend, segments: Segments, vote: Probabilities, settings: Settings
) -> Findings:
    """A device is a connected set of the voxels that two channels or more call electrical.

    Its probability is the mean over the segments that voted for it; the paper gives none.
    """
    threshold, electrical = settings.predict.threshold, 1 - vote[:, 0]
    channels = range(segments.channel.max(initial=0) + 1)
    chosen = [(electrical > threshold) & (segments.channel == channel) for channel in channels]
    voters = [segments.regions.select(keep) for keep in chosen]
    voted, likely = backend.label(backend.rate(Regions.join(voters))).by_mask(backend)

    totals = np.zeros((len(likely), vote.shape[1]))
    for voter, keep in zip(voters, chosen, strict=True):
        segment, device = voter.overlaps(likely).T
        np.add.at(totals, device, vote[keep][segment])
    means = totals / totals.sum(axis=1, keepdims=True)
    order = np.argsort(means[:, 0], kind="stable")
    kinds = [settings.labels.names[1 + mean[1:].argmax()] for mean in means]
    devices = [
        _device(number, kinds[i], 1 - means[i, 0], likely.boxes[i], likely.voxels[i], segments)
        for number, i in enumerate(order, 1)
    ]
    # A device's probability is above the threshold, and a near miss scores at most that.
    score = devices[0].probability if devices else threshold * float(electrical.max(initial=0))
    return Findings(devices, score, voted, likely, order.argsort() + 1)


def _device(
    number: int, kind: str, probability: float, box: np.ndarray, voxels: int, segments: Segments
) -> Device:
    affine = segments.affine
    corners = np.array(list(product(*(box.T - 0.5)))) @ affine[:3, :3].T + affine[:3, 3]
    box_mm = [corners.min(axis=0).tolist(), corners.max(axis=0).tolist()]
    volume_mm3 = float(voxels * segments.voxel_mm3)
    return Device(number, kind, float(probability), box.tolist(), box_mm, volume_mm3)
