"""Boxes, each as [its lowest corner, its highest]."""

import numpy as np
from numpy.typing import NDArray

#: A report finds a device if their boxes overlap this much, as intersection over union.
LEAST_OVERLAP = 0.25


def volumes(boxes: np.ndarray) -> NDArray[np.float64]:
    return (boxes[..., 1, :] - boxes[..., 0, :]).clip(0).prod(axis=-1, dtype=np.float64)


def shared_volumes(some: np.ndarray, others: np.ndarray) -> NDArray[np.float64]:
    """[one of `some`, one of `others`]: the volume that lies in both."""
    shared = np.ones((len(some), len(others)))
    for axis in range(3):
        low = np.maximum.outer(some[:, 0, axis], others[:, 0, axis])
        shared *= np.maximum(np.minimum.outer(some[:, 1, axis], others[:, 1, axis]) - low, 0)
    return shared


def overlap(some: np.ndarray, others: np.ndarray) -> NDArray[np.float64]:
    """[one of `some`, one of `others`]: intersection over union."""
    shared = shared_volumes(some, others)
    return shared / (volumes(some)[:, None] + volumes(others) - shared)
