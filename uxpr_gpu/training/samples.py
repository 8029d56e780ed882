"""Decide what each training segment is, and how much it counts."""

from typing import NamedTuple

import numpy as np

from uxpr_gpu.extract.features import describe
from uxpr_gpu.geometry.boxes import intersections, volumes
from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.predict.table import Table
from uxpr_gpu.settings import Settings
from uxpr_gpu.training.examples import Example
from uxpr_gpu.training.network import NetworkInputs

_DEVICE_WEIGHT = 60  # about what a phone's segments weigh together


class TrainingSample(NamedTuple):
    bag: TrainingBag
    rows: Table
    inputs: NetworkInputs | None = None  # if the network is to learn from it


def label_segments(example: Example, settings: Settings) -> Table:
    """By the rule `overlap`, a segment is of the device that it overlaps most, however little.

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
        weight = _weights(segments.voxels * segments.voxel_mm3, device)
    classes = np.array([0, *(settings.labels.number(thing.name) for thing in example.devices)])
    return Table.of(describe(segments, settings), classes[device], weight)


def _weights(volume_mm3: np.ndarray, device: np.ndarray) -> np.ndarray:
    """Large segments count more, and a laptop's hundreds do not drown a charger's few."""
    weight = (volume_mm3 / 1000) ** 0.25
    evening = (_DEVICE_WEIGHT / np.bincount(device, weight, 1).clip(1)) ** 0.6
    return weight * np.where(device > 0, evening[device], 1)
