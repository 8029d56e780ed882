"""Devices found against false detections a bag, as the threshold falls: the FROC curve."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from uxpr_gpu.evaluation.cases import Case
from uxpr_gpu.geometry.boxes import LEAST_IOU
from uxpr_gpu.repack.votes import SWEEP


class Curve:
    """Detections in order of probability. Each method takes how many times each bag counts."""

    def __init__(self, cases: Sequence[Case], least_iou: float = LEAST_IOU) -> None:
        self.devices = np.array([case.truth.counted.sum() for case in cases if case.truth])
        steps = [(i, *step) for i, case in enumerate(cases) for step in _steps(case, least_iou)]
        bag, threshold, true, false = np.array(sorted(steps, key=lambda s: -s[1])).reshape(-1, 4).T
        self._bag, self._true, self._false = bag.astype(int), true, false
        self._ends = np.flatnonzero(np.diff(threshold, append=-1))
        self.thresholds = threshold[self._ends]

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true and the false detections at each of `thresholds`."""
        own = weights[self._bag]
        return (own * self._true).cumsum()[self._ends], (own * self._false).cumsum()[self._ends]

    def average_precision(self, weights: np.ndarray) -> float:
        """Return the area under the precision-recall curve.

        As in PASCAL VOC from 2010: each recall takes the best precision at it or above.
        """
        (true, false), devices = self.counts(weights), weights @ self.devices
        order = np.argsort(true, kind="stable")
        precision = (true / (true + false).clip(1e-9))[order]
        best = np.maximum.accumulate(precision[::-1])[::-1]
        return float(np.diff(true[order], prepend=0) @ best / devices) if devices else math.nan

    def found_at(self, false_per_bag: float, weights: np.ndarray) -> float:
        """The share found with no more false detections, interpolated between two thresholds."""
        (true, false), devices = self.counts(weights), weights @ self.devices
        order = np.argsort(false, kind="stable")
        true, false = np.maximum.accumulate(np.append(0, true[order])), np.append(0, false[order])
        allowed = false_per_bag * weights.sum()
        last = np.searchsorted(false, allowed + 1e-9, "right") - 1
        found = np.interp(allowed, false[last : last + 2], true[last : last + 2])
        return float(found / devices) if devices else math.nan

    def rows(self) -> Iterator[dict[str, float]]:
        n_bags, devices = len(self.devices), int(self.devices.sum())
        for threshold, true, false in zip(
            self.thresholds, *self.counts(np.ones(n_bags)), strict=True
        ):
            yield {
                "threshold": threshold,
                "devices_found": true / devices if devices else math.nan,
                "false_per_bag": false / n_bags,
                "precision": true / (true + false) if true + false else math.nan,
            }


def _steps(case: Case, least_iou: float) -> Iterator[tuple[float, ...]]:
    """Yield each threshold at which a bag's true and false detections change, and by how many."""
    truth, candidates = case.truth, case.candidates
    assert truth
    if all(math.isnan(each.threshold) for each in candidates):
        tallies = truth.tally(truth.found_by(candidates, least_iou)).tolist()
        yield from ((c.probability, *own) for c, own in zip(candidates, tallies, strict=True))
        return
    at = {key: list(group) for key, group in groupby(candidates, lambda each: each.threshold)}
    before = np.zeros(2, int)
    for threshold in sorted(SWEEP, reverse=True):
        now = truth.tally(truth.found_by(at.get(threshold, []), least_iou)).sum(axis=0)
        yield threshold, *(now - before).tolist()
        before = now
