"""Decide what each training segment is, and how much it counts."""

from typing import NamedTuple

import numpy as np

from uxpr_gpu.boxes import overlap, shared_volumes, volumes
from uxpr_gpu.classifiers.table import Table
from uxpr_gpu.features import describe
from uxpr_gpu.layout import lay_out
from uxpr_gpu.model import TrainingBag
from uxpr_gpu.settings import Settings
from uxpr_gpu.training.examples import Example, boxes_of
from uxpr_gpu.training.network import Scene

_DEVICE_WEIGHT = 60  # about what a phone's segments weigh together


class Lesson(NamedTuple):
    bag: TrainingBag
    rows: Table
    scene: Scene | None = None  # if the network is to learn from it


def labelled(example: Example, settings: Settings) -> Table:
    """By the rule `overlap`, a segment is of the device that it overlaps most, however little.

    By `within`, most of its voxels and most of its box must lie in that device.
    """
    segments, boxes = example.segments, example.segments.boxes
    of_things = example.shared / segments.voxels[:, None]
    shares = of_things[:, : len(example.devices)]
    claims, weight = shares, None
    if settings.labels.rule == "within":
        boxed = shared_volumes(boxes, example.boxes) / volumes(boxes)[:, None]
        claims = shares * (shares > 0.5) * (boxed > 0.5)
    device = np.pad(claims, ((0, 0), (1, 0))).argmax(axis=1)
    if settings.labels.rule == "within":
        weight = _weights(segments.voxels * segments.voxel_mm3, device)
    classes = np.array([0, *(settings.labels.number(thing.name) for thing in example.devices)])
    columns = describe(segments, settings), classes[device], np.zeros(len(segments), int), weight
    if settings.repack.method == "votes":
        return Table(*columns)
    if settings.repack.method == "learned":
        fit = (overlap(boxes, example.boxes) * (shares > 0.2)).max(axis=1, initial=0)
        return Table(*columns, fit, lay_out(segments))
    roomy = boxes_of(example.outlines) + np.array([[-2], [2]])
    boxed = shared_volumes(boxes, roomy) / volumes(boxes)[:, None]
    owned = np.pad(of_things * boxed, ((0, 0), (1, 0)))
    ownership = owned.argmax(axis=1), owned.max(axis=1), shares.sum(axis=1)
    return Table(*columns, None, lay_out(segments), *ownership)


def _weights(volume_mm3: np.ndarray, device: np.ndarray) -> np.ndarray:
    """Large segments count more, and a laptop's hundreds do not drown a charger's few."""
    weight = (volume_mm3 / 1000) ** 0.25
    evening = (_DEVICE_WEIGHT / np.bincount(device, weight, 1).clip(1)) ** 0.6
    return weight * np.where(device > 0, evening[device], 1)
