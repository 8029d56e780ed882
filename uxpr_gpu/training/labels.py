"""Decide what each training segment is."""

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.settings import Labelling
from uxpr_gpu.training.examples import Example


def segment_classes(example: Example, settings: Labelling) -> NDArray[np.int64]:
    """A segment is electrical if it overlaps a device at all, and of the class it overlaps most."""
    classes = np.array([0, *(settings.number(device.name) for device in example.devices)])
    return classes[np.pad(example.shared, ((0, 0), (1, 0))).argmax(axis=1)]
