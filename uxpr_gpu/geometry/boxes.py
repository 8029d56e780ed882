"""Boxes, each as [its lowest corner, its highest]."""

import numpy as np
from numpy.typing import NDArray

#: A report finds a device if their boxes overlap this much, as intersection over union.
LEAST_IOU = 0.25
#: What tables call a box's ends.
VOXEL_COLUMNS = tuple(f"{axis}_{end}" for end in ("start", "stop") for axis in "zyx")
MM_COLUMNS = tuple(f"{axis}_{end}_mm" for end in ("min", "max") for axis in "xyz")


def volumes(boxes: np.ndarray) -> NDArray[np.float64]:
    return (boxes[..., 1, :] - boxes[..., 0, :]).clip(0).prod(axis=-1, dtype=np.float64)


def intersections(some: np.ndarray, others: np.ndarray) -> NDArray[np.float64]:
    """Return the volume that each of `some` boxes shares with each of the `others`."""
    shared = np.ones((len(some), len(others)))
    for axis in range(3):
        low = np.maximum.outer(some[:, 0, axis], others[:, 0, axis])
        shared *= np.maximum(np.minimum.outer(some[:, 1, axis], others[:, 1, axis]) - low, 0)
    return shared


def iou(some: np.ndarray, others: np.ndarray) -> NDArray[np.float64]:
    """Return the intersection over union of each of `some` boxes with each of the `others`."""
    shared = intersections(some, others)
    return shared / (volumes(some)[:, None] + volumes(others) - shared)


def match(
    ious: np.ndarray, least_iou: float = LEAST_IOU
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Pair reports with true devices, one to one. `ious` is [report, device], best report first.

    Any first few reports find as many devices as they could by themselves, so one matching serves
    every threshold. Among such matchings, it takes the one whose boxes overlap most.
    """
    from scipy.optimize import linear_sum_assignment

    good, priority = ious >= least_iou, np.arange(len(ious), 0, -1)[:, None]
    gains = good * (priority + ious / (1 + min(ious.shape)))
    reports, devices = linear_sum_assignment(gains, maximize=True)
    return reports[good[reports, devices]], devices[good[reports, devices]]
