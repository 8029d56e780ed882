"""The weighted vote that makes HESCA, HIVE-COTE and the final answer out of their members."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.predict.table import Probabilities
from uxpr_gpu.settings import Predicting

#: For each ensemble, the weight of each member.
Weights = dict[str, dict[str, float]]

VOTE = "vote"
XGBOOST = "xgboost"
#: From this probability on, a segment is rated, and can start a device.
SUSPECT = 0.3
#: A member's weight is its accuracy to this power, as in HESCA and HIVE-COTE.
_POWER = 4
_LEAST_SHARE = 0.02


def ensembles(settings: Predicting) -> dict[str, tuple[str, ...]]:
    """The members of each ensemble in use. The last is the vote of the configured classifiers."""
    known: dict[str, tuple[str, ...]] = {
        "hesca": ("random_forest", "rotation_forest", "xgboost"),
        "hive_cote": settings.hive_cote.members,
    }
    return {name: known[name] for name in known if name in settings.classifiers} | {
        VOTE: settings.classifiers
    }


def member_names(settings: Predicting) -> list[str]:
    """The single classifiers that have to be fitted."""
    groups = ensembles(settings)
    return sorted({name for members in groups.values() for name in members} - set(groups))


def combine(opinions: Mapping[str, Probabilities], weights: Weights) -> dict[str, Probabilities]:
    """Add each ensemble's probabilities to those of the members.

    A member's are NaN where the gate kept a segment from it. There the vote is XGBoost's.
    """
    every = dict(opinions)
    for name, shares in weights.items():
        every[name] = _mean(every, shares)
    if XGBOOST in every:
        every[VOTE] = np.where(np.isnan(every[VOTE]), every[XGBOOST], every[VOTE])
    return every


def scatter_rows(opinion: Probabilities, asked: NDArray[np.bool_]) -> Probabilities:
    """Give the rows that a member was not asked about a place, filled with NaN."""
    every = np.full((len(asked), opinion.shape[1]), np.nan)
    every[asked] = opinion
    return every


def fill_gated(opinions: Mapping[str, Probabilities]) -> dict[str, Probabilities]:
    """Return each classifier's answers, counting those that the gate gave in its place."""
    return {name: np.where(np.isnan(p), opinions[VOTE], p) for name, p in opinions.items()}


def weigh(
    held_out: Mapping[str, Probabilities], target: np.ndarray, settings: Predicting
) -> Weights:
    """Weigh each ensemble's members by how well they did on bags that they had not seen."""
    every, weights = dict(held_out), {}
    rule = _by_accuracy if settings.weights == "accuracy" else _by_likelihood
    for name, members in ensembles(settings).items():
        opinions = np.array([every[member] for member in members])
        shares = rule(opinions, target) if len(target) else np.ones(len(members))
        weights[name] = dict(zip(members, shares.tolist(), strict=True))
        every[name] = _mean(every, weights[name])
    return weights


def _by_accuracy(opinions: np.ndarray, target: np.ndarray) -> np.ndarray:
    return (opinions.argmax(axis=2) == target).mean(axis=1).clip(0.01) ** _POWER


def _by_likelihood(opinions: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The mixture under which the truth was likeliest, by expectation and maximisation."""
    of_truth = opinions[:, np.arange(len(target)), target] + 1e-6
    shares = np.ones(len(opinions))
    for _ in range(100):
        credit = shares[:, None] * of_truth
        shares = (credit / credit.sum(axis=0)).mean(axis=1)
    return shares.clip(_LEAST_SHARE)


def _mean(opinions: Mapping[str, Probabilities], weights: dict[str, float]) -> Probabilities:
    return np.average([opinions[name] for name in weights], axis=0, weights=list(weights.values()))
