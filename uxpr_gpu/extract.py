"""Extract: describe each segment by the histogram of the scan's levels inside it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Backend, Volume
from uxpr_gpu.regions import Regions
from uxpr_gpu.scans.geometry import voxel_mm3


@dataclass(frozen=True, eq=False)
class Segments:
    """The segments of one scan, channel after channel."""

    channels: list[Regions]
    histograms: NDArray[np.uint32]  # [segment, level], in the scan's own voxels
    affine: NDArray[np.float64]  # as in `Scan`

    def __len__(self) -> int:
        return len(self.histograms)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Segments)
            and self.channels == other.channels
            and np.array_equal(self.histograms, other.histograms)
        )

    @property
    def voxel_mm3(self) -> float:
        return voxel_mm3(self.affine)

    @property
    def channel(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.channels)), [len(c) for c in self.channels])

    @property
    def voxels(self) -> NDArray[np.int64]:
        return np.concatenate([channel.voxels for channel in self.channels])

    @property
    def boxes(self) -> NDArray[np.int64]:
        return np.concatenate([channel.boxes for channel in self.channels])

    def by_channel(self, values: np.ndarray) -> list[np.ndarray]:
        """Split one value per segment among the channels."""
        return np.split(values, np.cumsum([len(channel) for channel in self.channels])[:-1])

    def features(self, reference_voxel_mm3: float) -> NDArray[np.float64]:
        """The histograms, counted in reference voxels. They are not normalised: size matters."""
        return self.histograms.astype(np.float64) * (self.voxel_mm3 / reference_voxel_mm3)


def extract(
    backend: Backend, levels: Volume, channels: list[Regions], affine: NDArray[np.float64]
) -> Segments:
    histograms = [backend.histograms(levels, channel) for channel in channels]
    return Segments(channels, np.concatenate(histograms), affine)
