"""A bounded Elastic Ensemble: nearest neighbours under nine of aeon's elastic distances.

aeon's own class tries 100 options per distance on every pair of training cases, which would take
weeks, and scores them without regard to bags. This one keeps `elastic_references` segments, tries
`elastic_options` options, warps by at most a quarter of the length, and scores with bags held out.
A distance costs the square of the length, so the levels can be pooled into `elastic_bins` bins.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from uxpr_gpu.predict.table import Features, Probabilities, Table, pooled
from uxpr_gpu.settings import HiveCote

_WIDEST_WINDOW = 0.25
_DISTANCES = ("euclidean", "dtw", "ddtw", "wdtw", "wddtw", "lcss", "erp", "msm", "twe")


@dataclass(frozen=True, eq=False)
class ElasticEnsemble:
    references: Features
    target: np.ndarray
    voters: list[tuple[str, dict[str, float], float]]  # distance, its options, weight

    @classmethod
    def fit(cls, table: Table, settings: HiveCote, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        kept = table[_spread_over_classes(table.target, rng)[: settings.elastic_references]]
        references = pooled(kept.features, settings.elastic_bins)
        same_bag = kept.bag[:, None] == kept.bag
        voters = []
        for distance in _DISTANCES:
            tried = []
            for _ in range(settings.elastic_options if distance != "euclidean" else 1):
                options = _draw_options(distance, float(references.std()), rng)
                apart = _distances(references, None, distance, options)
                nearest = np.where(same_bag, np.inf, apart).argmin(axis=1)
                accuracy = float(np.mean(kept.target[nearest] == kept.target))
                tried.append((distance, options, max(accuracy, 1e-6)))
            voters.append(max(tried, key=lambda voter: voter[2]))
        return cls(references, kept.target, voters)

    def predict_proba(self, features: Features) -> Probabilities:
        features = pooled(features, self.references.shape[1])
        votes = np.zeros((len(features), self.target.max() + 1))
        for distance, options, weight in self.voters:
            apart = _distances(features, self.references, distance, options)
            votes[np.arange(len(features)), self.target[apart.argmin(axis=1)]] += weight
        return votes / votes.sum(axis=1, keepdims=True)


def _distances(
    some: Features, others: Features | None, distance: str, options: dict[str, float]
) -> np.ndarray:
    from aeon.distances import pairwise_distance  # It takes seconds.

    # aeon warns that 1.8 drops the window of most distances. pyproject.toml holds it below that.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return pairwise_distance(some, others, method=distance, **options)


def _spread_over_classes(target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the rows so that any first few have every class, and about a third are electrical.

    In proportion there would be too few of those to be anything's nearest neighbour.
    """
    place, n_electrical = np.empty(len(target)), len(np.unique(target[target > 0]))
    for value in np.unique(target):
        rows = rng.permutation(np.flatnonzero(target == value))
        place[rows] = np.arange(len(rows)) * (2 * n_electrical if value else 1)
    return place.argsort(kind="stable")


def _draw_options(distance: str, deviation: float, rng: np.random.Generator) -> dict[str, float]:
    if distance == "euclidean":
        return {}
    options = {"window": rng.uniform(0, _WIDEST_WINDOW)}
    if distance in ("wdtw", "wddtw"):
        options["g"] = rng.uniform(0, 1)
    elif distance in ("lcss", "erp"):
        options["epsilon" if distance == "lcss" else "g"] = rng.uniform(0.2, 1) * deviation
    elif distance == "msm":
        options["c"] = 10 ** rng.uniform(-2, 2)
    elif distance == "twe":
        options |= {"nu": 10 ** rng.uniform(-5, 0), "lmbda": rng.uniform(0, 0.1)}
    return options
