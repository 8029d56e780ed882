"""The network's loss, and its gradient at the outputs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, softmax

from uxpr_gpu.repack.linked.network.network import CLASSES, ODDS, REACHES

_REACH_WEIGHT, _CLASS_WEIGHT = 0.5, 0.2
_SHRINKAGE = 0.005  # pulls the log odds towards 0, so that nothing unfamiliar is ruled out for good
_HUBER_SLOPE = 10  # An error in a reach counts by its square up to the inverse of this.


class Targets(NamedTuple):
    """A row for each patch."""

    electrical: NDArray[np.bool_]
    reaches: np.ndarray  # as the network gives them
    kind: NDArray[np.int64]  # its object's class, or 0 if it lies in none
    intact: NDArray[np.bool_]  # A spliced patch has no true reach or class.

    @property
    def reach_weight(self) -> np.ndarray:
        """A device's reach counts twice."""
        return _REACH_WEIGHT * (self.kind > 0) * (1 + self.electrical) * self.intact


def loss(outputs: np.ndarray, targets: Targets) -> float:
    """The mean over patches: log loss for the odds and the class, and Huber's for the reaches."""
    odds = outputs[:, ODDS]
    of_odds = np.logaddexp(0, odds) - targets.electrical * odds + _SHRINKAGE * odds**2 / 2
    errors = abs(_HUBER_SLOPE * (outputs[:, REACHES] - targets.reaches))
    of_reaches = np.where(errors < 1, errors**2 / 2, errors - 0.5).sum(axis=1) / _HUBER_SLOPE
    of_class = -log_softmax(outputs[:, CLASSES], axis=1)[np.arange(len(odds)), targets.kind]
    each = of_odds + targets.reach_weight * of_reaches + _CLASS_WEIGHT * targets.intact * of_class
    return float(each.mean())


def loss_gradient(outputs: np.ndarray, targets: Targets) -> np.ndarray:
    odds, errors = outputs[:, ODDS], _HUBER_SLOPE * (outputs[:, REACHES] - targets.reaches)
    gradient = np.empty_like(outputs)
    gradient[:, ODDS] = expit(odds) - targets.electrical + _SHRINKAGE * odds
    gradient[:, REACHES] = targets.reach_weight[:, None] * errors.clip(-1, 1)
    gradient[:, CLASSES] = _CLASS_WEIGHT * softmax(outputs[:, CLASSES], axis=1)
    gradient[np.arange(len(odds)), CLASSES.start + targets.kind] -= _CLASS_WEIGHT
    gradient[~targets.intact, CLASSES] = 0
    return gradient / len(odds)


def distillation_gradient(outputs: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """Of the same loss with another network's outputs as targets, and towards its log odds."""
    errors, gradient = outputs - taught, np.empty_like(outputs)
    gradient[:, ODDS] = expit(outputs[:, ODDS]) - expit(taught[:, ODDS]) + 0.05 * errors[:, ODDS]
    gradient[:, REACHES] = _REACH_WEIGHT * (_HUBER_SLOPE * errors[:, REACHES]).clip(-1, 1)
    ours, theirs = (softmax(each[:, CLASSES], axis=1) for each in (outputs, taught))
    gradient[:, CLASSES] = _CLASS_WEIGHT * (ours - theirs)
    return gradient / len(outputs)
