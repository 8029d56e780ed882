"""The voxel work that the stages ask of a backend."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.plan import Plan
from uxpr_gpu.regions import Regions

#: A contiguous uint8 (z, y, x) array in a backend's own memory: NumPy or CuPy.
Volume = Any

# As in kernels/probe_segments.cu.
SAMPLES, REACHES, DIRECTIONS, BINS = 256, 3, 12, 32
# As in kernels/shrink_volume.cu.
LONGEST_STEP = 8


class Probes(NamedTuple):
    """Sums over up to `SAMPLES` voxels of each region, which are spread evenly over it."""

    #: [region, 2, 10]: of 1, z, y, x, zz, yy, xx, zy, zx and yx; plain, and favouring dense voxels.
    moments: NDArray[np.uint64]
    #: [region, reach, BINS + 1]: a histogram of the levels that the steps from each sample find
    #: outside the region, and then the sum of the differences in level that they find inside it.
    around: NDArray[np.uint32]


class Backend(Protocol):
    """Every backend gives the same answers, bit for bit."""

    name: str  # "cpu" or "gpu"
    hardware: str

    def upload(self, array: Any) -> Volume:
        """Return the array, contiguous, in this backend's memory."""

    def download(self, volume: Volume) -> NDArray[np.uint8]:
        """Return the volume as a NumPy array."""

    def wait(self) -> None:
        """Return once the work asked for so far is done."""

    def held_bytes(self) -> int:
        """The most memory that this process has taken on the card."""

    def sieve(self, volume: Volume, plan: Plan) -> list[Volume]:
        """Return the volume at each scale."""

    def channels(self, volume: Volume, plan: Plan) -> Iterator[Volume]:
        """Yield, for each pair of neighbouring scales, 1 where the sieve's outputs differ."""

    def label(self, volume: Volume, level: int = 1) -> Regions:
        """Return the face-connected regions of `volume >= level`."""

    def histograms(self, volume: Volume, regions: Regions) -> NDArray[np.uint32]:
        """Return each region's counts of the 256 levels."""

    def probe(self, volume: Volume, regions: Regions, steps: NDArray[np.int64]) -> Probes:
        """`steps` is [reach, direction, (z, y, x)]. Beyond the volume lies level 0."""

    def project(self, volume: Volume) -> list[NDArray[np.uint32]]:
        """Return the sums along z, along y and along x."""

    def shrink(self, volume: Volume, steps: tuple[int, ...], lowest: int) -> NDArray[np.uint8]:
        """Return local means at every step-th voxel: 0 below `lowest`, and else with 3 set."""

    def rate(self, voters: Sequence[Regions]) -> Volume:
        """Return how many of the voters cover each voxel, counted up to 2."""
