"""What a bag holds, and the interface through which each repack method says so."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.errors import ScanError
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.network.network import NetworkOutput
from uxpr_gpu.predict.table import Probabilities
from uxpr_gpu.scans.geometry import voxel_mm3
from uxpr_gpu.settings import Settings

#: Suspect parts are compared in pairs, so their number has a limit. A laptop has about 150.
MAX_PARTS = 4000


@dataclass(frozen=True)
class Device:
    number: int  # its value in `device_labels`; 1 is the most probable
    kind: str  # its class
    probability: float
    box_voxels: list[list[int]]  # [[z, y, x] of the lowest voxel, [z, y, x] one past the highest]
    box_mm: list[list[float]]  # [lowest [x, y, z], highest [x, y, z]] on the scanner's (LPS) axes
    volume_mm3: float


class Candidate(NamedTuple):
    """What would be reported at some threshold."""

    kind: str
    probability: float
    box_voxels: list[list[int]]
    threshold: float = math.nan  # just at this one; or if NaN, at any up to its probability


@dataclass(frozen=True, eq=False)
class Findings:
    """What a bag holds, on the scan's own grid."""

    devices: list[Device]
    score: float  # ranks bags; every flagged bag scores above every other
    voted: Regions  # rated 1 or 2
    likely: Regions  # rated 2: the devices
    numbers: NDArray[np.int64]  # the device of each of `likely`
    candidates: list[Candidate]  # the most probable first, for each `threshold` in turn

    @property
    def flagged(self) -> bool:
        return bool(self.devices)

    @property
    def volumes(self) -> dict[str, tuple[type, list[tuple[Regions, ArrayLike]]]]:
        """Describe `rating` and `device_labels` by their type, and the layers to paint in turn."""
        of_labels = np.uint16 if len(self.devices) < 2**16 else np.uint32
        return {
            "rating": (np.uint8, [(self.voted, 1), (self.likely, 2)]),
            "device_labels": (of_labels, [(self.likely, self.numbers)]),
        }

    @cached_property
    def rating(self) -> NDArray[np.uint8]:
        """Per voxel: 0 very unlikely, 1 unlikely, 2 likely to be part of an electric device."""
        return self._painted("rating")

    @cached_property
    def device_labels(self) -> np.ndarray:
        """Per voxel: the number of its device, or 0."""
        return self._painted("device_labels")

    def _painted(self, name: str) -> np.ndarray:
        dtype, layers = self.volumes[name]
        volume: np.ndarray = np.zeros(self.voted.shape, dtype)
        for regions, values in layers:
            regions.paint(values, dtype, onto=volume)
        return volume


@dataclass(frozen=True, eq=False)
class Repacker(ABC):
    """A repack method. A model's file holds its fields: members, networks and plain values."""

    #: Whether it learns from labelled bags, and sets its own threshold there.
    is_fitted: ClassVar[bool] = False
    needs_miniature: ClassVar[bool] = False

    threshold: float  # the probability from which something is reported

    def ask_network(
        self, backend: Backend, miniature: Miniature | None, tree: SegmentTree, vote: Probabilities
    ) -> NetworkOutput | None:
        """Return what the method's network, if it has one, says of the suspect segments."""
        return None

    @abstractmethod
    def repack(
        self,
        backend: Backend,
        segments: Segments,
        vote: Probabilities,
        settings: Settings,
        network_output: NetworkOutput | None = None,
    ) -> Findings:
        """Turn the segments' vote into devices. It asks the network unless that has been done."""


def describe_findings(devices: list[Device], score: float, trained_on: str, caution: str) -> str:
    """A few lines, for a result's `repr`."""
    state = (
        f"flagged, {len(devices)} device(s)"
        if devices
        else "not cleared"
        if caution
        else "not flagged"
    )
    lines = [f"{state}, score {score:.2f}, by a model trained on {trained_on}"]
    lines += [
        f"  {d.number}. {d.kind}, {d.probability:.2f}, voxels {d.box_voxels}" for d in devices[:5]
    ]
    lines += [f"  and {len(devices) - 5} more"] * (len(devices) > 5)
    return "\n".join([*lines, *[f"  {caution}"] * bool(caution)])


def check_part_count(count: int) -> None:
    if count > MAX_PARTS:
        raise ScanError(
            f"{count} of its segments may be parts of devices, and the limit is {MAX_PARTS}. "
            "Treat it as flagged, or split the scan and screen each piece."
        )


def make_device(
    number: int, kind: str, probability: float, box: np.ndarray, voxels: int, segments: Segments
) -> Device:
    affine = segments.scan_affine
    corners = np.array(list(product(*(box.T - 0.5)))) @ affine[:3, :3].T + affine[:3, 3]
    box_mm = [corners.min(axis=0).tolist(), corners.max(axis=0).tolist()]
    volume_mm3 = float(voxels * voxel_mm3(affine))
    return Device(number, kind, float(probability), box.tolist(), box_mm, volume_mm3)
