"""Turn boxes into labels on the working grid, by way of the segments in them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.extract.boxed import find_pieces
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.labels.boxes import Box
from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.linked.boxed import linked_pieces
from uxpr_gpu.repack.linked.method import Linked


class BoxLabel(NamedTuple):
    window: tuple[slice, ...]  # of the working grid
    own: NDArray[np.bool_]  # within the window: the object's voxels
    doubtful: NDArray[np.bool_]
    inside: NDArray[np.float64]  # each segment's share of voxels in the box


def label_box(
    backend: Backend, segments: Segments, tree: SegmentTree, box: Box, guide: Repacker | None
) -> BoxLabel:
    """Choose the voxels of the thing in a box.

    `box` is in the scan's voxels. A `guide` with links tells clutter better than shapes do.
    """
    regions = segments.regions
    scale = np.divide(regions.shape, segments.scan_shape)
    centre, edges = scale * box.centre, scale[:, None] * box.half_edges
    edges *= 1 + 1 / np.linalg.norm(edges, axis=0)  # by a voxel, for the blur
    window = tuple(map(slice, *Box.of(centre, edges, "voxels").bounds(regions.shape)))
    offsets = [axis + 0.5 - middle for axis, middle in zip(np.ogrid[window], centre, strict=True)]
    covered = np.zeros(regions.shape, np.uint8)
    z, y, x = offsets
    covered[window] = np.all(
        [abs(a * z + b * y + c * x) <= 1 for a, b, c in np.linalg.inv(edges)], 0
    )
    (counts,) = backend.download(backend.histograms(backend.upload(covered), regions))
    inside = counts[:, 1] / segments.voxels
    box_mm = box.bounds(segments.scan_shape) * segments.scan_spacing_mm
    if isinstance(guide, Linked) and segments.miniature:
        found = linked_pieces(backend, guide, segments.miniature, tree, box_mm, inside)
    else:
        found = find_pieces(tree, box_mm, inside)
    own, doubtful = (
        regions.select(pieces).paint(1, np.uint8)[window] & covered[window] > 0 for pieces in found
    )
    return BoxLabel(window, own, doubtful, inside)
