"""All that is kept of a scan: its segments, their measurements, and small views of it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.geometry.regions import Regions, Shape
from uxpr_gpu.scans.geometry import regridded, spacing_of, voxel_mm3

#: The fields of `Segments` that hold a row for each segment, and their names in a result file.
TABLES = {
    "channel": "channel",
    "histograms": "histogram",
    "moments": "moments",
    "around": "around",
}


@dataclass(frozen=True, eq=False)
class Segments:
    """The segments of one scan, channel after channel. Voxels are those of the working grid."""

    regions: Regions
    channel: NDArray[np.int64]
    histograms: NDArray[np.uint32]  # [segment, level]
    moments: NDArray[np.uint64]  # as in `Probes`
    around: NDArray[np.uint32]
    scan_shape: Shape
    scan_affine: NDArray[np.float64]  # as in `Scan`
    projections: list[NDArray[np.uint8]]  # the scan as an X-ray along z, y and x; air is white
    miniature: Miniature | None  # if the repack method needs one

    def __repr__(self) -> str:
        return f"<{len(self)} segments>"

    def __len__(self) -> int:
        return len(self.histograms)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Segments)
            and self.regions == other.regions
            and all(np.array_equal(getattr(self, name), getattr(other, name)) for name in TABLES)
        )

    @cached_property
    def affine(self) -> NDArray[np.float64]:
        return regridded(self.scan_affine, self.scan_shape, self.regions.shape)

    @property
    def scan_spacing_mm(self) -> NDArray[np.float64]:
        return np.array(spacing_of(self.scan_affine))

    @property
    def scan_boxes(self) -> NDArray[np.float64]:
        """The segments' boxes, counted in the scan's own voxels."""
        return np.divide(self.scan_shape, self.regions.shape) * self.boxes

    @property
    def voxel_mm3(self) -> float:
        return voxel_mm3(self.affine)

    @property
    def voxels(self) -> NDArray[np.int64]:
        return self.regions.voxels

    @property
    def boxes(self) -> NDArray[np.int64]:
        return self.regions.boxes

    @cached_property
    def parent(self) -> NDArray[np.int64]:
        """The segment around each, in the next channel that has one, or -1.

        Segments nest, so one voxel of each tells where it lies.
        """
        regions, parent = self.regions, np.full(len(self), -1)
        run = (regions.first_run[:-1] + regions.first_run[1:]) // 2
        middle = regions.start[run] + regions.length[run] // 2
        firsts = np.flatnonzero(np.diff(self.channel, prepend=-1, append=-1))
        for first, end in pairwise(firsts[1:]):
            orphans = np.flatnonzero(parent[:first] < 0)
            holder = regions.stretch(first, end).holding(middle[orphans])
            parent[orphans] = np.where(holder < 0, -1, first + holder)
        return parent
