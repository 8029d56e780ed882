"""Bring a scan to the model's working resolution. That grid spans exactly the scan's own space."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Volume
from uxpr_gpu.geometry.regions import Shape
from uxpr_gpu.scans.geometry import Affine, regridded, spacing_of, voxel_mm3
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.system.machine import in_threads
from uxpr_gpu.unpack.levels import level_edges_hu, level_lookup, refuse_blank, to_levels
from uxpr_gpu.unpack.lookup import Lookup
from uxpr_gpu.unpack.resample import DENSITIES, TAPS, WEIGHT_BITS, Resampling, resample_planes

#: An axis whose voxels are within this factor of the working size is spared the blur.
_CLOSE_ENOUGH = 1.1
#: A scan that is larger than any bag gets coarser voxels. This is 2 cubic metres at 2 mm.
_MOST_VOXELS = 2**28


def working_shape(shape: Shape, affine: Affine, settings: Unpacking) -> Shape:
    if settings.working_voxel_mm is None:
        return shape
    sides_mm = np.multiply(shape, spacing_of(affine))
    voxel_mm = settings.working_voxel_mm
    while (wanted := (sides_mm / voxel_mm).clip(1)).prod() > _MOST_VOXELS:
        voxel_mm *= _CLOSE_ENOUGH
    is_close = abs(np.log(wanted / shape)) < math.log(_CLOSE_ENOUGH)
    mz, my, mx = np.where(is_close, shape, np.rint(wanted)).astype(int).tolist()
    return mz, my, mx


class WorkingScan(NamedTuple):
    """A scan's levels on the working grid, and the grid that it came on."""

    levels: Volume
    scan_shape: Shape
    scan_affine: Affine

    @property
    def voxel_mm3(self) -> float:
        return voxel_mm3(regridded(self.scan_affine, self.scan_shape, self.levels.shape))


def to_working_grid(scan: Scan, settings: Unpacking, threads: int = 1) -> WorkingScan:
    """Turn a scan into levels at the working resolution. A blank one raises `ScanError`."""
    refuse_blank(scan, settings)
    shape = working_shape(scan.hu.shape, scan.affine, settings)
    if shape == scan.hu.shape:
        return WorkingScan(to_levels(scan.hu, settings), shape, scan.affine)
    levels = resample(scan.hu, resampling(scan.hu.shape, shape, settings), threads)
    return WorkingScan(levels, scan.hu.shape, scan.affine)


def resample(hu: NDArray[np.int16], how: Resampling, threads: int = 1) -> NDArray[np.uint8]:
    """Return the levels of a volume on another grid."""
    hu, levels = np.ascontiguousarray(hu), np.empty(how.shape, np.uint8)
    ends = np.linspace(0, len(levels), threads + 1).astype(int).tolist()
    in_threads(threads, lambda k: resample_planes(hu, how, levels, ends[k], ends[k + 1]))
    return levels


def resampling(old: Shape, new: Shape, settings: Unpacking, saturated: float = 1) -> Resampling:
    """Linear interpolation of densities, widened to an average where the grid gets coarser.

    The top level counts as `saturated` times as dense as it reads.
    """
    n_taps = max(min(n, math.ceil(2 * max(n / m, 1))) for n, m in zip(old, new, strict=True))
    n_taps = -(-n_taps // TAPS) * TAPS
    first, weights = zip(*(_taps(n, m, n_taps) for n, m in zip(old, new, strict=True)), strict=True)
    edges = level_edges_hu(settings) + settings.offset_hu
    edges[-1] = edges[-1] * (2 * saturated - 1)
    edges = edges * DENSITIES / edges[-1]
    density = ((edges[:-1] + edges[1:]) / 2).astype(np.uint16)
    level = np.searchsorted(edges[1:], np.arange(DENSITIES) + 0.5).astype(np.uint8)
    levels = level_lookup(settings)
    to_density = Lookup.of(density[levels.table], levels.lines[:2], (edges[1], edges[1] / 2))
    tables = np.concatenate(first), np.concatenate(weights)
    return Resampling(new, *tables, to_density, level)


def _taps(n: int, m: int, n_taps: int) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    centre, reach = (np.arange(m) + 0.5) * n / m - 0.5, max(n / m, 1)
    first = np.floor(centre - reach + 1).clip(0).astype(np.int32)
    places = first[:, None] + np.arange(n_taps)
    sums = ((reach - abs(places - centre[:, None])).clip(0) * (places < n)).cumsum(axis=1)
    rounded = np.rint(sums / sums[:, -1:] * 2**WEIGHT_BITS)
    return first, np.diff(rounded, prepend=0).astype(np.uint8)


def nearest_voxels(volume: np.ndarray, shape: Shape) -> np.ndarray:
    """A label volume on another grid of the same space."""
    for axis, (n, m) in enumerate(zip(volume.shape, shape, strict=True)):
        volume = volume.take((2 * np.arange(m) + 1) * n // (2 * m), axis) if n != m else volume
    return volume
