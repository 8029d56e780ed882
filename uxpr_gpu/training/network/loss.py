"""The gradient of the network's loss at its outputs, on NumPy or CuPy arrays.

A patch's loss is the log loss of its odds and of its class, and Huber's loss of its reaches.
"""

from typing import Any, NamedTuple

from uxpr_gpu.backends.base import Array
from uxpr_gpu.network.network import CLASSES, ODDS, REACHES

REACH_WEIGHT, CLASS_WEIGHT = 0.5, 0.2
SHRINKAGE = 0.005  # pulls the log odds towards 0, so that nothing unfamiliar is ruled out for good
HUBER_SLOPE = 10  # An error in a reach counts by its square up to the inverse of this.


class Targets(NamedTuple):
    """A row for each patch."""

    electrical: Array  # bool
    reaches: Array  # as the network gives them
    kind: Array  # its object's class, or 0 if it lies in none
    intact: Array  # bool: a spliced patch has no true reach or class


def loss_gradient(xp: Any, outputs: Array, targets: Targets) -> Array:
    """Return each patch's gradient. A device's reach counts twice, and unlabelled matter's not."""
    odds, logits, gradient = outputs[:, ODDS], outputs[:, CLASSES], xp.empty_like(outputs)
    gradient[:, ODDS] = _logistic(xp, odds) - targets.electrical + SHRINKAGE * odds
    counts = (targets.intact & (targets.kind > 0)) * (1 + targets.electrical)
    gradient[:, REACHES] = counts[:, None] * _of_reaches(outputs[:, REACHES] - targets.reaches)
    is_own = targets.kind[:, None] == xp.arange(logits.shape[1])
    gradient[:, CLASSES] = CLASS_WEIGHT * (_softmax(xp, logits) - is_own) * targets.intact[:, None]
    return gradient


def distillation_gradient(xp: Any, outputs: Array, taught: Array) -> Array:
    """Return each patch's gradient towards another network's outputs, and towards its log odds."""
    errors, gradient = outputs - taught, xp.empty_like(outputs)
    ours, theirs = (_logistic(xp, each[:, ODDS]) for each in (outputs, taught))
    gradient[:, ODDS] = ours - theirs + 0.05 * errors[:, ODDS]
    gradient[:, REACHES] = _of_reaches(errors[:, REACHES])
    ours, theirs = (_softmax(xp, each[:, CLASSES]) for each in (outputs, taught))
    gradient[:, CLASSES] = CLASS_WEIGHT * (ours - theirs)
    return gradient


def _of_reaches(errors: Array) -> Array:
    return REACH_WEIGHT * (HUBER_SLOPE * errors).clip(-1, 1)


def _logistic(xp: Any, odds: Array) -> Array:
    return 0.5 + 0.5 * xp.tanh(0.5 * odds)


def _softmax(xp: Any, logits: Array) -> Array:
    # Smaller shares would be subnormal numbers, which a CPU multiplies very slowly.
    powers = xp.exp((logits - logits.max(axis=1, keepdims=True)).clip(-30, 0))
    return powers / powers.sum(axis=1, keepdims=True)
