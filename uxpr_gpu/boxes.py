"""Boxes, each as [its lowest corner, its highest]."""

import numpy as np
from numpy.typing import NDArray


def volumes(boxes: np.ndarray) -> NDArray[np.float64]:
    return (boxes[..., 1, :] - boxes[..., 0, :]).clip(0).prod(axis=-1, dtype=np.float64)


def shared_volumes(some: np.ndarray, others: np.ndarray) -> NDArray[np.float64]:
    """[one of `some`, one of `others`]: the volume that lies in both."""
    low = np.maximum(some[:, None, 0], others[None, :, 0])
    high = np.minimum(some[:, None, 1], others[None, :, 1])
    return (high - low).clip(0).prod(axis=-1, dtype=np.float64)


def overlap(some: np.ndarray, others: np.ndarray) -> NDArray[np.float64]:
    """[one of `some`, one of `others`]: intersection over union."""
    shared = shared_volumes(some, others)
    return shared / (volumes(some)[:, None] + volumes(others) - shared)
