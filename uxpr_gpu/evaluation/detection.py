"""Score what users ask of a bag: is there a device, how many, and where?"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from uxpr_gpu.geometry.boxes import iou, match
from uxpr_gpu.repack.findings import Device
from uxpr_gpu.training.metrics import auroc

_RESAMPLES = 2000


class BagScore(NamedTuple):
    """How one bag went. Where only a yes or no is known of it, the last three are None."""

    scan: str
    electrical: bool
    score: float
    reported: int
    devices: int | None = None
    missed: tuple[str, ...] | None = None  # the classes of those that were not found
    false_detections: int | None = None


class Estimate(NamedTuple):
    """A measure and its 95% interval."""

    value: float
    low: float
    high: float


def score_bag(
    scan: str,
    classes: Sequence[str],
    boxes: np.ndarray,
    reported: Sequence[Device],
    score: float,
    sought: frozenset[str] = frozenset(),
) -> BagScore:
    """With `sought`, devices of other classes count neither as found nor as false."""
    reported_boxes = np.array([device.box_voxels for device in reported]).reshape(-1, 2, 3)
    found = np.isin(np.arange(len(boxes)), match(iou(reported_boxes, boxes))[1])
    counted = [i for i, name in enumerate(classes) if name in sought or not sought]
    missed = tuple(classes[i] for i in counted if not found[i])
    false = len(reported) - int(found.sum())
    return BagScore(
        scan, bool(classes), score, false + len(counted) - len(missed), len(counted), missed, false
    )


def summarise(bag_scores: Sequence[BagScore]) -> dict[str, Estimate]:
    electrical = np.array([bag_score.electrical for bag_score in bag_scores])
    reported = np.array([bag_score.reported for bag_score in bag_scores])
    each, measures = np.ones(len(bag_scores), int), {}
    if bag_scores[0].devices is not None:
        devices = np.array([bag_score.devices for bag_score in bag_scores])
        missed = np.array([len(bag_score.missed or ()) for bag_score in bag_scores])
        false = np.array([bag_score.false_detections for bag_score in bag_scores])
        measures["devices_found"] = _rate(devices - missed, devices)
        measures["false_per_bag"] = _rate(false, each, share=False)
        measures["count_exact"] = _rate(reported == devices, each)
    measures["bag_sensitivity"] = _rate(electrical & (reported > 0), electrical)
    measures["bag_specificity"] = _rate(~electrical & (reported == 0), ~electrical)
    score = np.array([bag_score.score for bag_score in bag_scores])
    resampled = [auroc(electrical[bags], score[bags]) for bags in _resamples(len(bag_scores))]
    measures["bag_auroc"] = Estimate(auroc(electrical, score), *_middle(np.array(resampled)))
    return measures


def _rate(counts: np.ndarray, out_of: np.ndarray, share: bool = True) -> Estimate:
    """The wider of two intervals: from resampling whole bags, and the exact one for independent
    events, without which a flawless sample would claim certainty."""
    count, total = int(counts.sum()), int(out_of.sum())
    if not total:
        return Estimate(math.nan, math.nan, math.nan)
    if share:
        low, high = stats.binomtest(count, total).proportion_ci()
    else:
        low, high = np.nan_to_num(stats.gamma.ppf([0.025, 0.975], [count, count + 1])) / total
    with np.errstate(invalid="ignore"):
        rates = np.array([counts[b].sum() / out_of[b].sum() for b in _resamples(len(counts))])
    resampled = _middle(rates)
    return Estimate(count / total, min(low, resampled[0]), max(high, resampled[1]))


def _resamples(n_bags: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    return (rng.integers(n_bags, size=n_bags) for _ in range(_RESAMPLES))


def _middle(values: np.ndarray) -> list[float]:
    known = values[~np.isnan(values)]
    return np.percentile(known, [2.5, 97.5]).tolist() if len(known) else [math.nan, math.nan]
