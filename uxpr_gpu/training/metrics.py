"""The paper's measures of a classifier."""

import math

import numpy as np
from scipy.stats import rankdata

from uxpr_gpu.predict.table import Probabilities

#: A classifier that gives the truth no chance at all is charged as if it gave it this.
LEAST_PROBABILITY = 1e-6


def scores(
    target: np.ndarray, probabilities: Probabilities, threshold: float | np.ndarray | None = None
) -> dict[str, float]:
    """Accuracy, errors and NLL count every class; the rest ask only "electrical or not?".

    A case is called electrical above the `threshold`, or without one takes its likeliest class.
    A measure that the cases cannot give is NaN.
    """
    predicted, electrical = probabilities.argmax(axis=1), target > 0
    if threshold is not None:
        predicted = (1 + probabilities[:, 1:].argmax(axis=1)) * (
            1 - probabilities[:, 0] > threshold
        )
    of_truth = probabilities[np.arange(len(target)), target].clip(LEAST_PROBABILITY)
    return {
        "accuracy": _mean(predicted == target),
        "errors": int(np.sum(predicted != target)),
        "auroc": auroc(electrical, 1 - probabilities[:, 0]),
        "nll": _mean(-np.log(of_truth)),
        "sensitivity": _mean(predicted[electrical] > 0),
        "specificity": _mean(predicted[~electrical] == 0),
    }


def threshold_at(specificity: float, target: np.ndarray, probabilities: Probabilities) -> float:
    """The lowest at which that share of the cases that are not electrical is called so."""
    others = 1 - probabilities[target == 0, 0]
    threshold = np.quantile(others, specificity, method="higher") if len(others) else 0.5
    return float(np.clip(threshold, 0.001, 0.999))


def auroc(positive: np.ndarray, score: np.ndarray) -> float:
    """The chance that a positive case outscores a negative one, with ties counting half."""
    if positive.all() or not positive.any():
        return math.nan
    return (_mean(rankdata(score)[positive]) - (positive.sum() + 1) / 2) / (~positive).sum()


def _mean(values: np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else math.nan
