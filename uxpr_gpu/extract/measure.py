"""Measure each segment while the scan is on the device. No later stage needs the scan."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.extract.miniature import make_miniature, shrink_and_crop
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.geometry.regions import Regions, Shape
from uxpr_gpu.scans.geometry import regridded, spacing_of
from uxpr_gpu.settings import Extracting, Settings
from uxpr_gpu.unpack.channels import Unpacked

#: In a projection, 100 mm of water (level 64) lets through about a third.
_DARKENING = 1 / 6000


class Measurements(NamedTuple):
    """A scan's segments as they come from the backend. `to_segments` needs only the host."""

    shape: Shape  # of the working grid
    scan_shape: Shape
    scan_affine: NDArray[np.float64]
    channel_runs: NDArray[np.int64]  # where each channel's runs begin
    miniature_corner: NDArray[np.int64] | None
    arrays: dict[str, np.ndarray]

    def to_segments(self) -> Segments:
        """Return the segments on the host. They are copies, which frees any pinned memory."""
        arrays, miniature = self.arrays, None
        spacing_mm = spacing_of(regridded(self.scan_affine, self.scan_shape, self.shape))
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
            self.scan_shape,
            self.scan_affine,
            [(255 * np.exp(-_DARKENING * mm * total)).astype(np.uint8) for total, mm in sums],
            miniature,
        )


def extract(
    backend: Backend, unpacked: Unpacked, settings: Settings, with_miniature: bool
) -> Measurements:
    """Measure the segments, with only those operations on arrays that NumPy and CuPy share."""
    (levels, scan_shape, scan_affine), labels = unpacked
    spacing_mm, corner = spacing_of(regridded(scan_affine, scan_shape, labels.shape)), None
    arrays = {"start": labels.start, "length": labels.length, "first_run": labels.first_run}
    arrays |= zip("zyx", backend.project(levels), strict=True)
    arrays |= backend.probe(levels, labels, probe_steps(settings.extract, spacing_mm))._asdict()
    counts = backend.histograms(levels, labels).reshape(-1)
    if with_miniature:
        lowest = settings.unpack.lowest_level
        arrays["miniature"], corner = shrink_and_crop(backend, levels, spacing_mm, lowest)
    (bins,) = counts.nonzero()  # Nine in ten are empty.
    arrays |= {"bins": bins.astype(np.min_scalar_type(len(counts))), "counts": counts[bins]}
    downloaded = dict(zip(arrays, backend.download(*arrays.values()), strict=True))
    return Measurements(labels.shape, scan_shape, scan_affine, labels.mask_runs, corner, downloaded)


def probe_steps(settings: Extracting, spacing_mm: tuple[float, ...]) -> NDArray[np.int64]:
    """Steps of each reach towards an icosahedron's corners, so that turning a thing matters little.

    None is shorter than a voxel.
    """
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b], k) for a, b, k in product((1, -1), (golden, -golden), range(3))]
    per_mm = np.array(corners) / np.hypot(1, golden) / spacing_mm
    reach_mm = np.maximum(np.array(settings.reaches_mm)[:, None], 0.6 / abs(per_mm).max(axis=1))
    return np.rint(reach_mm[..., None] * per_mm).astype(np.int64)
