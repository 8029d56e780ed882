"""Rebuild from a run's result what the check of boxes needs of the scan."""

import json
from pathlib import Path

import numpy as np

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.labels.box_fit import ScanView
from uxpr_gpu.labels.outline import Matter
from uxpr_gpu.results.hdf5 import (
    damage_to,
    open_file,
    read_devices,
    read_grid,
    read_segments,
    read_unpacking,
)
from uxpr_gpu.scans.geometry import spacing_of
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.unpack.levels import level_edges_hu


def read_view(result: Path) -> ScanView:
    with damage_to(result), open_file(result) as file:
        segments, about = read_segments(file), file.attrs
        return ScanView(
            read_grid(file),
            matter_of(segments, read_unpacking(file)),
            json.loads(about.get("tags", "{}")),
            json.loads(about.get("instances", "[]")),
            np.array([device.box_voxels for device in read_devices(file)], int).reshape(-1, 2, 3),
            is_whole=segments.miniature is not None,
        )


def matter_of(segments: Segments, settings: Unpacking) -> Matter:
    """Return the miniature in HU. Without one, paint each segment with its mean level."""
    spacing_mm, corner_mm = np.array(spacing_of(segments.affine)), np.zeros(3)
    if small := segments.miniature:
        corner_mm = small.origin_mm - (small.spacing_mm - spacing_mm) / 2
        levels, spacing_mm = small.levels, small.spacing_mm
    else:
        means = segments.histograms @ np.arange(256.0) / segments.voxels
        coarsest_first = np.arange(len(segments))[::-1]
        levels = segments.regions.select(coarsest_first).paint(means[coarsest_first], np.uint8)
    hu = level_edges_hu(settings)[:-1].clip(-(2**15), 2**15 - 1).astype(np.int16)
    return Matter(hu[levels], spacing_mm, corner_mm, segments.scan_spacing_mm)
