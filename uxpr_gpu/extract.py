"""Extract: measure each segment while the scan is on the device. No later stage needs the scan."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Backend, Volume
from uxpr_gpu.miniature import Miniature, make_miniature
from uxpr_gpu.regions import Regions
from uxpr_gpu.scans.geometry import spacing_of, voxel_mm3
from uxpr_gpu.settings import Extracting, Settings

#: In a projection, 100 mm of water (level 64) lets through about a third.
_DARKENING = 1 / 6000
#: The fields of `Segments` that hold a row for each segment, and their names in a result file.
TABLES = {
    "channel": "channel",
    "histograms": "histogram",
    "moments": "moments",
    "around": "around",
}


@dataclass(frozen=True, eq=False)
class Segments:
    """The segments of one scan, channel after channel."""

    regions: Regions
    channel: NDArray[np.int64]
    histograms: NDArray[np.uint32]  # [segment, level], in the scan's own voxels
    moments: NDArray[np.uint64]  # as in `Probes`
    around: NDArray[np.uint32]
    affine: NDArray[np.float64]  # as in `Scan`
    projections: list[NDArray[np.uint8]]  # the scan as an X-ray along z, y and x; air is white
    miniature: Miniature | None  # for the repack `linked`

    def __len__(self) -> int:
        return len(self.histograms)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Segments)
            and self.regions == other.regions
            and all(np.array_equal(getattr(self, name), getattr(other, name)) for name in TABLES)
        )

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


def extract(
    backend: Backend,
    levels: Volume,
    channels: list[Regions],
    affine: NDArray[np.float64],
    settings: Settings,
) -> Segments:
    regions, spacing_mm, miniature = Regions.join(channels), spacing_of(affine), None
    sums = zip(backend.project(levels), spacing_mm, strict=True)
    if settings.repack.method == "linked":
        miniature = make_miniature(backend, levels, spacing_mm, settings.unpack.lowest_level)
    return Segments(
        regions,
        np.repeat(np.arange(len(channels)), [len(channel) for channel in channels]),
        backend.histograms(levels, regions),
        *backend.probe(levels, regions, probe_steps(settings.extract, spacing_mm)),
        affine,
        [(255 * np.exp(-_DARKENING * mm * total)).astype(np.uint8) for total, mm in sums],
        miniature,
    )


def probe_steps(settings: Extracting, spacing_mm: tuple[float, ...]) -> NDArray[np.int64]:
    """Steps of each reach towards an icosahedron's corners, so that turning a thing matters little.

    None is shorter than a voxel.
    """
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b], k) for a, b, k in product((1, -1), (golden, -golden), range(3))]
    per_mm = np.array(corners) / np.hypot(1, golden) / spacing_mm
    reach_mm = np.maximum(np.array(settings.reaches_mm)[:, None], 0.6 / abs(per_mm).max(axis=1))
    return np.rint(reach_mm[..., None] * per_mm).astype(np.int64)
