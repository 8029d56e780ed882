"""Decide what each training segment is, and how much it counts."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from uxpr_gpu.extract.features import segment_features
from uxpr_gpu.geometry.boxes import intersections, volumes
from uxpr_gpu.labels.objects import LabelledBag
from uxpr_gpu.model.model import TrainingBag, scan_digest
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.scans.geometry import spacing_of
from uxpr_gpu.settings import Settings
from uxpr_gpu.training.data.examples import Example
from uxpr_gpu.training.network.sampler import NetworkInputs
from uxpr_gpu.training.repack.base import TrainingSample
from uxpr_gpu.training.repack.registry import TRAINERS

_DEVICE_WEIGHT = 60  # about what a phone's segments weigh together


log = logging.getLogger(__name__)


def labelled_samples(
    bags: Sequence[LabelledBag], examples: Iterable[Example], table: str, settings: Settings
) -> Iterator[TrainingSample]:
    for bag, example in zip(bags, examples, strict=True):
        for device, shared in zip(example.devices, example.shared.T, strict=False):
            if not shared.any():
                log.warning(
                    f"{bag.name}: no segment touches object {device.value} ({device.name})."
                )
        for caution in example.inspection.cautions:
            log.warning(f"{bag.name}: {caution}")
        yield make_sample(bag.name, bag.simulated, example, table, settings, bag.complete)


def make_sample(
    name: str,
    simulated: bool,
    example: Example,
    table: str,
    settings: Settings,
    complete: bool = True,
) -> TrainingSample:
    """Unless its labels are `complete`, it has rows only for the segments of labelled objects."""
    segments, digest = example.segments, scan_digest(example.segments.histograms)
    classes = [device.name for device in example.devices]
    spacing_mm, n = segments.scan_spacing_mm, len(classes)
    boxes = (example.thing_boxes * spacing_mm).tolist()
    about = TrainingBag(
        name, table, digest, simulated, classes, boxes[:n], boxes[n:], example.inspection, complete
    )
    inputs = None
    if segments.miniature:
        names = [thing.name for thing in example.things]
        outlines = (example.outlines + 0.5) * spacing_mm - np.divide(spacing_of(segments.affine), 2)
        coarse = example.coarse.segments.miniature if example.coarse else None
        inputs = NetworkInputs(segments.miniature, names, n, outlines, coarse)
    rows = _rows(example, settings, complete)
    if settings.labels.coarse_copy_mm:
        both = SegmentTable.join(
            [rows, _rows(example.coarse, settings, complete)] if example.coarse else [rows]
        )
        rows = replace(both, bag=0 * both.bag, coarse=both.bag > 0)
    return TrainingSample(about, rows, inputs)


def _rows(example: Example, settings: Settings, complete: bool) -> SegmentTable:
    columns = TRAINERS[method_of(settings)].table_columns(example)
    rows = replace(label_segments(example, settings), **columns)
    if complete:
        return rows
    return rows[example.shared.max(axis=1, initial=0) > example.segments.voxels / 2]


def label_segments(example: Example, settings: Settings) -> SegmentTable:
    """Return a bag's rows of the training table.

    By the rule `overlap`, a segment is of the device that it overlaps most, however little.

    By `within`, most of its voxels and most of its box must lie in that device.
    """
    segments, boxes = example.segments, example.segments.scan_boxes
    shares = example.device_shares
    claims, weight = shares, None
    if settings.labels.rule == "within":
        boxed = intersections(boxes, example.boxes) / volumes(boxes)[:, None]
        claims = shares * (shares > 0.5) * (boxed > 0.5)
    device = np.pad(claims, ((0, 0), (1, 0))).argmax(axis=1)
    if settings.labels.rule == "within":
        weight = _weights(segments.voxels * segments.voxel_mm3, device) * ~example.doubtful
    classes = np.array([0, *(settings.labels.number(thing.name) for thing in example.devices)])
    return SegmentTable.of(segment_features(segments, settings), classes[device], weight)


def _weights(volume_mm3: np.ndarray, device: np.ndarray) -> np.ndarray:
    """Large segments count more, and a laptop's hundreds do not drown a charger's few."""
    weight = (volume_mm3 / 1000) ** 0.25
    evening = (_DEVICE_WEIGHT / np.bincount(device, weight, 1).clip(1)) ** 0.6
    return weight * np.where(device > 0, evening[device], 1)
