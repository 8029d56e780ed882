"""What the rankers learn from, and what the classes that they find are called."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from uxpr_gpu.geometry.boxes import iou
from uxpr_gpu.labels.objects import OTHER_DEVICE
from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.predict.table import Table
from uxpr_gpu.repack.learned.candidates import Candidates
from uxpr_gpu.repack.linked.groups import Groups

_LEAST_EXAMPLES = 5  # A class with fewer training devices is reported as OTHER_DEVICE.
_POOR_FIT = 0.15  # From this IoU with a device, a candidate's target rises from 0.


def candidate_table(found: Candidates | Groups, devices: np.ndarray, good_fit: float) -> Table:
    """What a ranker learns from one bag. Near copies of one candidate share their weight."""
    fit = iou(found.boxes, devices).max(axis=1, initial=0)
    target = ((fit - _POOR_FIT) / (good_fit - _POOR_FIT)).clip(0, 1)
    copies = (iou(found.boxes, found.boxes) > 0.3).sum(axis=1)
    return Table.of(found.features, target, copies**-0.5)


def reported_names(bags: Sequence[TrainingBag]) -> dict[str, str]:
    """What each class of device is called in the output."""
    counts = Counter(name for bag in bags for name in bag.classes)
    return {
        name: name if count >= _LEAST_EXAMPLES else OTHER_DEVICE for name, count in counts.items()
    }
