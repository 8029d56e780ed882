"""Calibrate out-of-fold detections, and choose the threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import match
from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.repack.ranked import calibrated, log_odds
from uxpr_gpu.settings import Repacking

_NAMED_FROM = 0.7


def calibrate_and_threshold(
    detections: list[tuple[np.ndarray, np.ndarray]],
    bags: Sequence[TrainingBag],
    settings: Repacking,
) -> tuple[dict[str, Any], list[list[int]]]:
    """Return those fields of a `RankedRepacker`, and each bag's true and false detections then.

    Each bag gives its detections' scores, best first, and their IoUs with its devices.
    """
    scores = np.concatenate([own for own, _ in detections])
    hits = [np.isin(np.arange(len(ious)), match(ious)[0]) for _, ious in detections]
    true, n_devices = np.concatenate(hits), sum(len(bag.classes) for bag in bags)
    calibration = _calibrate(scores, true)
    curve = _curve(calibrated(scores, calibration), true, n_devices, len(bags))
    if not curve:
        raise SetupError(
            "The model would find none of the devices in bags that it has not seen. Add bags "
            "with devices, and check that the labels lie on them."
        )
    threshold = operating_point(curve, settings)
    reported = (
        hit[calibrated(own, calibration) >= threshold]
        for hit, (own, _) in zip(hits, detections, strict=True)
    )
    fields = {"calibration": calibration, "curve": curve, "threshold": threshold}
    tallies = [[int(each.sum()), int((~each).sum())] for each in reported]
    return fields | {"named_from": _NAMED_FROM}, tallies


def _calibrate(scores: np.ndarray, true: np.ndarray) -> list[float]:
    """Platt's scaling. Detections that cannot support it keep their scores."""
    from sklearn.linear_model import LogisticRegression

    if true.any() and not true.all():
        fitted = LogisticRegression().fit(log_odds(scores)[:, None], true)
        if fitted.coef_.item() > 0:
            return [fitted.coef_.item(), fitted.intercept_.item()]
    return [1.0, 0.0]


def _curve(
    probabilities: np.ndarray, true: np.ndarray, n_devices: int, n_bags: int
) -> list[list[float]]:
    """The thresholds worth having: each is midway between a false detection and the last."""
    order = np.lexsort((true, -probabilities))
    ranked, true = np.append(probabilities[order], 0), np.append(true[order], False)
    ends = np.flatnonzero((true.cumsum()[:-1] > 0) & ~true[1:])
    columns = (ranked[ends] + ranked[ends + 1]) / 2, true.cumsum()[ends], (~true).cumsum()[ends]
    return (np.column_stack(columns) / [1, n_devices, n_bags]).tolist()


def operating_point(curve: list[list[float]], settings: Repacking) -> float:
    """Lower the threshold to the one asked for, or until enough devices are found.

    It stops where there would be too many false detections.
    """
    threshold = curve[0][0]  # A model that reports nothing would clear every bag.
    if settings.sensitivity is None:
        too_low = [lower for lower, _, false in curve if false > settings.most_false_per_bag]
        allowed = [lower for lower, *_ in curve if lower not in too_low] or [threshold]
        return min(threshold, max(settings.threshold, allowed[-1] if too_low else 0))
    for lower, found, false_per_bag in curve:
        if false_per_bag > settings.most_false_per_bag:
            break
        threshold = lower
        if found >= min(settings.sensitivity, curve[-1][1]):  # Any lower would find no more.
            break
    return threshold
