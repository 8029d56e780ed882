"""95% intervals that count whole bags, and never claim certainty from a small sample.

Each is the wider of two: from resampling the bags, and from a formula for independent events.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

_RESAMPLES, _TAIL = 2000, 0.025


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class Measure(NamedTuple):
    of: Callable[[np.ndarray], float]  # of how many times each bag counts; NaN if it is undefined
    n_bags: int
    events: int  # that it is a rate of
    bounds: Callable[[float], tuple[float, float]]  # by formula, around a value

    @property
    def value(self) -> float:
        return self.of(np.ones(self.n_bags))

    def resampled(self) -> np.ndarray:
        return np.array([self.of(weights) for weights in _weights(self.n_bags)])

    def estimate(self) -> Estimate:
        if math.isnan(value := self.value):
            return UNKNOWN
        (low, high), middle = self.bounds(value), _middle(self.resampled())
        return Estimate(value, min(low, *middle), max(high, *middle))


def difference(first: Measure, second: Measure) -> Estimate:
    """The second less the first, on the same resamples. Events that never differed still could."""
    if math.isnan(value := second.value - first.value):
        return UNKNOWN
    unseen, middle = (
        1 - _TAIL ** (1 / first.events),
        _middle(second.resampled() - first.resampled()),
    )
    return Estimate(value, min(value - unseen, *middle), max(value + unseen, *middle))


def share(of: Callable[[np.ndarray], float], n_bags: int, total: int) -> Measure:
    return Measure(of, n_bags, total, lambda value: binomial_bounds(value * total, total))


def rate(counts: np.ndarray, out_of: np.ndarray, is_share: bool = True) -> Measure:
    """Summed over the bags. Unless it `is_share`, the counts are taken to be Poisson."""
    total = int(out_of.sum())

    def of(weights: np.ndarray) -> float:
        return float(weights @ counts / below) if (below := weights @ out_of) else math.nan

    def poisson(value: float) -> tuple[float, float]:
        ends = stats.gamma.ppf([_TAIL, 1 - _TAIL], [value * total, value * total + 1])
        return tuple(np.nan_to_num(ends) / total)

    return share(of, len(counts), total) if is_share else Measure(of, len(counts), total, poisson)


def binomial_bounds(count: float, total: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    low = stats.beta.ppf(_TAIL, count, total - count + 1) if count > 0 else 0
    high = stats.beta.ppf(1 - _TAIL, count + 1, total - count) if count < total else 1
    return float(low), float(high)


def area_under_roc(positive: np.ndarray, score: np.ndarray) -> Measure:
    """Return the area under the ROC curve, with its interval.

    Its formula is Newcombe's score interval, which has width even at an area of 1.
    """
    rank, m, n = np.unique(score, return_inverse=True)[1], positive.sum(), (~positive).sum()

    def of(weights: np.ndarray) -> float:
        above, below = (np.bincount(rank, weights * side) for side in (positive, ~positive))
        pairs = above.sum() * below.sum()
        return float(above @ (below.cumsum() - below / 2) / pairs) if pairs else math.nan

    def excess(area: float, value: float) -> float:
        spread = 1 + ((m + n) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        variance = area * (1 - area) * spread / (m * n)
        return (area - value) ** 2 - stats.norm.ppf(_TAIL) ** 2 * variance

    def bounds(value: float) -> tuple[float, float]:
        inner = min(max(value, 1e-9), 1 - 1e-9)
        low, high = (optimize.brentq(excess, inner, end, (inner,)) for end in (0, 1))
        return min(low, value), max(high, value)

    return Measure(of, len(score), int(min(m, n)), bounds)


@lru_cache(2)
def _weights(n_bags: int) -> np.ndarray:
    return np.random.default_rng(0).multinomial(n_bags, [1 / n_bags] * n_bags, _RESAMPLES)


def _middle(values: np.ndarray) -> list[float]:
    known = values[~np.isnan(values)]
    return np.quantile(known, [_TAIL, 1 - _TAIL]).tolist() if len(known) else [math.inf, -math.inf]
