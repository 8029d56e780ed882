"""Score what users ask of a bag: is there a device, how many, and where?"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.optimize import linear_sum_assignment

from uxpr_gpu.boxes import LEAST_OVERLAP, overlap
from uxpr_gpu.repack import Device
from uxpr_gpu.training.metrics import auroc

_RESAMPLES = 2000


class Verdict(NamedTuple):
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


def match(true_boxes: np.ndarray, reported: Sequence[Device]) -> NDArray[np.bool_]:
    """Which true devices are found, when as many as can be are paired with one report each."""
    overlaps = overlap(true_boxes, np.array([d.box_voxels for d in reported]).reshape(-1, 2, 3))
    good = overlaps >= LEAST_OVERLAP
    true, found = linear_sum_assignment(good * (1 + overlaps / (1 + good.size)), maximize=True)
    return np.isin(np.arange(len(true_boxes)), true[good[true, found]])


def judge(
    scan: str,
    classes: Sequence[str],
    boxes: np.ndarray,
    reported: Sequence[Device],
    score: float,
    sought: frozenset[str] = frozenset(),
) -> Verdict:
    """With `sought`, devices of other classes count neither as found nor as false."""
    found = match(boxes, reported)
    counted = [i for i, name in enumerate(classes) if name in sought or not sought]
    missed = tuple(classes[i] for i in counted if not found[i])
    false = len(reported) - int(found.sum())
    return Verdict(
        scan, bool(classes), score, false + len(counted) - len(missed), len(counted), missed, false
    )


def summarise(verdicts: Sequence[Verdict]) -> dict[str, Estimate]:
    electrical = np.array([verdict.electrical for verdict in verdicts])
    reported = np.array([verdict.reported for verdict in verdicts])
    each, measures = np.ones(len(verdicts), int), {}
    if verdicts[0].devices is not None:
        devices = np.array([verdict.devices for verdict in verdicts])
        missed = np.array([len(verdict.missed or ()) for verdict in verdicts])
        false = np.array([verdict.false_detections for verdict in verdicts])
        measures["devices_found"] = _rate(devices - missed, devices)
        measures["false_per_bag"] = _rate(false, each, share=False)
        measures["count_exact"] = _rate(reported == devices, each)
    measures["bag_sensitivity"] = _rate(electrical & (reported > 0), electrical)
    measures["bag_specificity"] = _rate(~electrical & (reported == 0), ~electrical)
    score = np.array([verdict.score for verdict in verdicts])
    resampled = [auroc(electrical[bags], score[bags]) for bags in _resamples(len(verdicts))]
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
