"""A bag's voxels as far as its result holds them, and the segments around a point of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree, radii
from uxpr_gpu.geometry.boxes import iou
from uxpr_gpu.scans.geometry import spacing_of

#: The window for metal runs from just above plastics to the highest level.
METAL_LEVELS = (96, 255)
_PAINTED_MM, _NEAR_MM, _LONGEST_MM = 3, 12, 450


class Voxels(NamedTuple):
    levels: NDArray[np.uint8]
    corner_mm: np.ndarray  # from the scan's own corner
    spacing_mm: np.ndarray


def voxels_of(segments: Segments) -> Voxels:
    """Return a bag's miniature, or else its segments painted in their mean levels."""
    spacing_mm = np.array(spacing_of(segments.affine))
    if small := segments.miniature:
        corner_mm = small.origin_mm + (spacing_mm - small.spacing_mm) / 2
        return Voxels(small.levels, corner_mm, small.spacing_mm)
    sides_mm = spacing_mm * segments.regions.shape
    nz, ny, nx = np.ceil(sides_mm / spacing_mm.clip(_PAINTED_MM)).astype(int).tolist()
    means = segments.histograms @ np.arange(256) / segments.voxels
    levels = np.zeros((nz, ny, nx), np.uint8)
    for channel in np.unique(segments.channel)[::-1]:
        own = segments.channel == channel
        segments.regions.select(own).regridded((nz, ny, nx)).paint(means[own], np.uint8, levels)
    return Voxels(levels, np.zeros(3), sides_mm / levels.shape)


def propose(segments: Segments, tree: SegmentTree, point_mm: np.ndarray) -> tuple[list, int]:
    """Boxes in the scan's voxels at growing scales, and which is likeliest to be a whole thing.

    They are of the segments that hold the point, or else of the nearest dense one and those
    around it. A whole thing is dense and compact, and about to merge with far more.
    """
    gaps_mm = np.maximum(tree["box"][:, 0] - point_mm, point_mm - tree["box"][:, 1]).max(axis=1)
    near, spacing_mm = np.flatnonzero(gaps_mm < _NEAR_MM), np.array(spacing_of(segments.affine))
    chain, around = [], np.rint((point_mm + _NEAR_MM * np.array([[-1], [1]])) / spacing_mm)
    for row in near[np.argsort(tree["volume"][near])]:
        patch = segments.regions.select(np.array([row])).cropped(around.astype(int))
        if len(patch) and tree["volume"][row] < _LONGEST_MM**2 * 20:
            places_mm = (patch.sample(np.ones(3, int)).T + 0.5) * spacing_mm
            distance_mm = np.linalg.norm(places_mm - point_mm, axis=1).min()
            chain.append((distance_mm + np.log(tree["volume"][row]), row))
    rows = [min(chain)[1]] if chain else []
    while rows and (parent := tree["parent"][rows[-1]]) >= 0:
        rows.append(parent)
    kept: list[int] = []
    for row in rows:
        if kept and np.ptp(tree["box"][row], axis=0).max() > _LONGEST_MM:
            break
        if kept and iou(tree["box"][[row]], tree["box"][kept[-1:]]).item() > 0.9:
            kept.pop()
        kept.append(row)
    if not kept:
        return [], 0
    own = tree[kept]
    growth = np.where(own["parent"] < 0, 1, tree["volume"][own["parent"]] / own["volume"])
    filling = own["volume"] / radii(own["spread"]).prod(axis=1)
    is_whole = np.log(growth.clip(max=20) * filling * own["volume"] ** 0.6)
    is_whole += own["level"].clip(max=90) / 10
    boxes = np.rint(segments.scan_boxes[kept]).astype(int)
    boxes[:, 1] = np.maximum(boxes[:, 1], boxes[:, 0] + 1)
    return boxes.tolist(), int(is_whole.argmax())
