"""Results by class and by size, the confusion of classes, and calibration."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from uxpr_gpu.evaluation.cases import FALSE, Case
from uxpr_gpu.evaluation.measures.intervals import binomial_bounds, rate
from uxpr_gpu.repack.findings import Candidate, Device

Row = dict[str, Any]

#: By the longest side of a device's box.
_SIZES_MM = {"under 100 mm": 100, "100 to 200 mm": 200, "over 200 mm": math.inf}
_BINS = 10


def by_class_and_size(cases: Sequence[Case]) -> Iterator[Row]:
    counts: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros((2, len(cases)), int))
    for bag, case in enumerate(cases):
        assert case.truth
        for i in np.flatnonzero(case.truth.counted).tolist():
            longest_mm = (np.diff(case.truth.boxes[i], axis=0) * case.spacing_mm).max()
            size = next(name for name, most in _SIZES_MM.items() if longest_mm < most)
            for group in ("class", case.truth.classes[i]), ("size", size):
                counts[group][:, bag] += i not in case.missed, 1
    classes = sorted(group for group in counts if group[0] == "class")
    for group in (*classes, *(("size", size) for size in _SIZES_MM if ("size", size) in counts)):
        found, devices = counts[group]
        value, low, high = rate(found, devices).estimate()
        about = {"by": group[0], "group": group[1], "devices": int(devices.sum())}
        yield about | {"devices_found": value, "low": low, "high": high}


def confusion(cases: Sequence[Case]) -> Iterator[Row]:
    """A false detection has no true class, and a miss no reported one."""
    pairs = Counter[tuple[str, str]]()
    for case in cases:
        assert case.truth
        pairs.update((case.truth.classes[i], "") for i in case.missed)
        for device, i in zip(case.devices, case.finds.tolist(), strict=True):
            if i == FALSE or case.truth.counted[i]:
                pairs["" if i == FALSE else case.truth.classes[i], device.kind] += 1
    for (true, reported), count in sorted(pairs.items()):
        yield {"true_class": true, "reported_class": reported, "count": count}


def calibration(cases: Sequence[Case]) -> Iterator[Row]:
    """How often detections of each probability are true. With only a yes or no, of bags' scores."""
    said, right = np.array([pair for case in cases for pair in _claims(case)]).reshape(-1, 2).T
    bins = (said * _BINS).astype(int).clip(0, _BINS - 1)
    for number in np.unique(bins).tolist():
        own = bins == number
        low, high = binomial_bounds(right[own].sum(), int(own.sum()))
        yield {
            **{"from": number / _BINS, "to": (number + 1) / _BINS, "count": int(own.sum())},
            **{"probability": said[own].mean(), "true_share": right[own].mean()},
            **{"low": low, "high": high},
        }


def calibration_error(rows: Sequence[Row]) -> float:
    """The expected calibration error: the mean gap between probability and share."""
    gaps = [abs(row["probability"] - row["true_share"]) for row in rows]
    return float(np.average(gaps, weights=[row["count"] for row in rows]))


def _claims(case: Case) -> Iterator[tuple[float, bool]]:
    if not case.truth:
        yield case.score, case.electrical
        return
    ranked: list[Candidate | Device] = [c for c in case.candidates if math.isnan(c.threshold)]
    ranked = ranked or [*case.devices]
    for each, (true, false) in zip(
        ranked, case.truth.tally(case.truth.found_by(ranked)), strict=True
    ):
        if true or false:
            yield each.probability, bool(true)
