"""A labelled bag, reduced to what training needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import gcd, prod

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.errors import SetupError
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import build_tree
from uxpr_gpu.geometry.boxes import volumes
from uxpr_gpu.labels.boxes import Box
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.pipeline import find_segments
from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.scans import Scan
from uxpr_gpu.scans.checks.inspection import Inspection, inspect_scan
from uxpr_gpu.scans.geometry import regridded
from uxpr_gpu.settings import Settings
from uxpr_gpu.training.data.box_labels import BoxLabel, label_box
from uxpr_gpu.unpack.levels import level_edges_hu
from uxpr_gpu.unpack.working_grid import (
    nearest_voxels,
    resample,
    resampling,
    to_working_grid,
    working_shape,
)

MAX_DEVICES = 255  # in one bag
_MOST_SATURATED = 3
_DIRECTIONS = np.array([d for d in product(range(-2, 3), repeat=3) if gcd(*d) == 1], float)


@dataclass(frozen=True, eq=False)
class Example:
    """Outlines and boxes count the scan's own voxels."""

    segments: Segments
    things: list[Labelled]  # see `in_order`
    inspection: Inspection
    shared: NDArray[np.uint32]  # [segment, thing]: the voxels that they have in common
    outlines: np.ndarray  # [thing, direction]: the (z, y, x) of its farthest voxel that way
    thing_boxes: NDArray[np.int64]  # as in `Regions`
    doubtful: NDArray[np.bool_]  # segments in a device's box that may or may not be of it
    coarse: "Example | None" = None  # the same, as a coarser scanner would have shown it

    @property
    def devices(self) -> list[Labelled]:
        return [thing for thing in self.things if thing.electrical]

    @property
    def device_shares(self) -> NDArray[np.float64]:
        """The share of each segment's voxels that lie in each device: [segment, device]."""
        return self.shared[:, : len(self.devices)] / self.segments.voxels[:, None]

    @property
    def boxes(self) -> NDArray[np.int64]:
        """The boxes of the bag's devices."""
        return self.thing_boxes[: len(self.devices)]


def in_order(things: list[Labelled]) -> list[Labelled]:
    """The devices, and then as many other objects as a byte can number."""
    return sorted(things, key=lambda thing: not thing.electrical)[:MAX_DEVICES]


def make_example(
    backend: Backend,
    scan: Scan,
    labels: np.ndarray,
    things: list[Labelled],
    settings: Settings,
    boxes: Mapping[int, Box] | None = None,
    guide: Repacker | None = None,
) -> Example:
    inspection = inspect_scan(scan)
    segments = find_segments(backend, to_working_grid(scan, settings.unpack), settings)

    def labelled(own: Segments) -> Example:
        return label_example(
            backend, scan.source, own, inspection, things, boxes or {}, guide, labels
        )

    example = labelled(segments)
    if coarse := _coarse_segments(backend, scan.hu, segments, settings):
        return replace(example, coarse=labelled(coarse))
    return example


def _coarse_segments(
    backend: Backend, hu: NDArray[np.int16], own: Segments, settings: Settings
) -> Segments | None:
    """None unless the copy has at most half as many voxels as the scan and its working grid."""
    affine, n_voxels = own.scan_affine, min(hu.size, prod(own.regions.shape))
    grid = replace(settings.unpack, working_voxel_mm=settings.labels.coarse_copy_mm)
    if 2 * prod(shape := working_shape(hu.shape, affine, grid)) > n_voxels:
        return None
    # A coarse scanner averages metal before it saturates, but a resampled file after.
    saturated = np.random.default_rng(len(own)).uniform(1, _MOST_SATURATED)
    copy = resample(hu, resampling(hu.shape, shape, grid, saturated))
    # Each level stands for the value at which it begins, which gives that level again.
    copy_hu = level_edges_hu(grid)[:-1].clip(-(2**15), 2**15 - 1).astype(np.int16)[copy]
    coarse = Scan(copy_hu, regridded(affine, hu.shape, shape))
    segments = find_segments(backend, to_working_grid(coarse, settings.unpack), settings)
    return replace(segments, scan_shape=hu.shape, scan_affine=affine)


def label_example(
    backend: Backend,
    name: str,
    segments: Segments,
    inspection: Inspection,
    things: list[Labelled],
    boxes: Mapping[int, Box],
    guide: Repacker | None = None,
    labels: np.ndarray | None = None,
) -> Example:
    """Find which segments lie in which labelled things.

    Each thing is a value of `labels`, or has one of the `boxes`, which are in voxels.
    """
    if sum(thing.electrical for thing in things) > MAX_DEVICES:
        raise SetupError(f"{name}: over {MAX_DEVICES} devices are labelled. Check its rows.")
    things, shape = in_order(things), segments.regions.shape
    outlines = np.zeros((len(things), len(_DIRECTIONS), 3))
    is_masked = np.array([thing.value not in boxes for thing in things], bool)
    working, doubtful = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    if labels is not None and is_masked.any():
        numbered = numbered_things(labels, things)
        outlines[is_masked], working = outlines_of(numbered), nearest_voxels(numbered, shape)
    thing_boxes, is_free = boxes_of(outlines).astype(int), working == 0
    for i in (boxed := np.flatnonzero(~is_masked)):
        thing_boxes[i] = boxes[things[i].value].bounds(segments.scan_shape)

    tree, in_box, is_lost = build_tree(segments), np.zeros(len(segments)), False
    # A device is painted over other things, and a small one over a large one.
    for i in sorted(boxed, key=lambda i: (things[i].electrical, -volumes(thing_boxes[i]))):
        label = label_box(backend, segments, tree, boxes[things[i].value], guide)
        working[label.window][label.own & is_free[label.window]] = i + 1
        outlines[i] = _boxed_outline(label, thing_boxes[i], np.divide(segments.scan_shape, shape))
        if things[i].electrical:
            doubtful[label.window] |= label.own | label.doubtful
            in_box, is_lost = np.maximum(in_box, label.inside), is_lost or not label.inside.any()

    def counted(volume: np.ndarray) -> np.ndarray:
        return backend.download(backend.histograms(backend.upload(volume), segments.regions))[0]

    shared, is_doubtful = counted(working)[:, 1 : len(things) + 1].copy(), in_box > 0
    if is_doubtful.any():
        is_doubtful &= (in_box > 0.4) & (counted(doubtful)[:, 1] > 0.2 * segments.voxels)
    is_doubtful |= is_lost  # A device whose box holds nothing may lie anywhere.
    is_doubtful &= shared.max(axis=1, initial=0) <= segments.voxels / 2
    return Example(segments, things, inspection, shared, outlines, thing_boxes, is_doubtful)


def _boxed_outline(label: BoxLabel, box: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Segments lack a device's light case and a rough box is too large, so this lies midway."""
    if not label.own.any():
        return np.where(_DIRECTIONS > 0, box[1] - 1, box[0])
    corner = [axis.start for axis in label.window]
    points = (outlines_of(label.own.view(np.uint8))[0] + corner + 0.5) * scale - 0.5
    low, sides = points.min(axis=0), np.ptp(points, axis=0)
    stretched = box[0] + (points - low + 1e-3) / (sides + 2e-3) * (box[1] - 1 - box[0])
    return (points + stretched) / 2


def numbered_things(labels: np.ndarray, things: list[Labelled]) -> NDArray[np.uint8]:
    values = np.array([0, *(thing.value for thing in things)])
    order, numbered = values.argsort(), np.zeros(labels.shape, np.uint8)
    for plane, numbers in zip(labels, numbered, strict=True):
        held = plane[filled := plane != 0]
        nearest = order[np.searchsorted(values[order], held, "right") - 1]
        numbers[filled] = nearest * (values[nearest] == held)
    return numbered


def outlines_of(numbered: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return the outermost voxels of each numbered thing in a volume."""
    outlines = []
    for number, box in enumerate(ndimage.find_objects(numbered), 1):
        if box:
            mask = numbered[box] == number
            z, y = np.nonzero(mask.any(axis=2))
            ends = mask.argmax(axis=2), mask.shape[2] - 1 - mask[..., ::-1].argmax(axis=2)
            points = np.hstack([(z, y, x[z, y]) for x in ends]).T + [axis.start for axis in box]
            outlines.append(points[(_DIRECTIONS @ points.T).argmax(axis=1)])
    return np.array(outlines, np.int64).reshape(-1, len(_DIRECTIONS), 3)


def boxes_of(outlines: np.ndarray) -> np.ndarray:
    return np.stack((outlines.min(axis=1), outlines.max(axis=1) + 1), axis=1)
