"""Extract: measure each segment while the scan is on the device. No later stage needs the scan."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Backend, Labels, Volume
from uxpr_gpu.miniature import Miniature, make_miniature, shrink_and_crop
from uxpr_gpu.regions import Regions, Shape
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


class Measurements(NamedTuple):
    """A scan's segments as they come from the backend. `to_segments` needs only the host."""

    shape: Shape
    affine: NDArray[np.float64]
    channel_runs: NDArray[np.int64]  # where each channel's runs begin
    miniature_corner: NDArray[np.int64] | None
    arrays: dict[str, np.ndarray]

    def to_segments(self) -> Segments:
        """It copies what it keeps, which frees any pinned memory."""
        arrays, spacing_mm, miniature = self.arrays, spacing_of(self.affine), None
        regions = Regions(self.shape, *(arrays[k].copy() for k in ("start", "length", "first_run")))
        histograms = np.zeros((len(regions), 256), np.uint32)
        histograms.reshape(-1)[arrays["bins"]] = arrays["counts"]
        if self.miniature_corner is not None:
            miniature = make_miniature(arrays["miniature"], self.miniature_corner, spacing_mm)
        sums = zip((arrays[axis] for axis in "zyx"), spacing_mm, strict=True)
        return Segments(
            regions,
            np.searchsorted(self.channel_runs, regions.first_run[:-1], "right") - 1,
            histograms,
            arrays["moments"].copy(),
            arrays["around"].copy(),
            self.affine,
            [(255 * np.exp(-_DARKENING * mm * total)).astype(np.uint8) for total, mm in sums],
            miniature,
        )


def extract(
    backend: Backend,
    levels: Volume,
    labels: Labels,
    affine: NDArray[np.float64],
    settings: Settings,
) -> Measurements:
    """The operations on arrays here are those that NumPy and CuPy share."""
    spacing_mm, corner = spacing_of(affine), None
    arrays = {"start": labels.start, "length": labels.length, "first_run": labels.first_run}
    arrays |= zip("zyx", backend.project(levels), strict=True)
    arrays |= backend.probe(levels, labels, probe_steps(settings.extract, spacing_mm))._asdict()
    counts = backend.histograms(levels, labels).reshape(-1)
    if settings.repack.method == "linked":
        lowest = settings.unpack.lowest_level
        arrays["miniature"], corner = shrink_and_crop(backend, levels, spacing_mm, lowest)
    (bins,) = counts.nonzero()  # Nine in ten are empty.
    arrays |= {"bins": bins.astype(np.min_scalar_type(len(counts))), "counts": counts[bins]}
    downloaded = dict(zip(arrays, backend.download(*arrays.values()), strict=True))
    return Measurements(labels.shape, affine, labels.mask_runs, corner, downloaded)


def probe_steps(settings: Extracting, spacing_mm: tuple[float, ...]) -> NDArray[np.int64]:
    """Steps of each reach towards an icosahedron's corners, so that turning a thing matters little.

    None is shorter than a voxel.
    """
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b], k) for a, b, k in product((1, -1), (golden, -golden), range(3))]
    per_mm = np.array(corners) / np.hypot(1, golden) / spacing_mm
    reach_mm = np.maximum(np.array(settings.reaches_mm)[:, None], 0.6 / abs(per_mm).max(axis=1))
    return np.rint(reach_mm[..., None] * per_mm).astype(np.int64)
