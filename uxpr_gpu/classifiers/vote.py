"""The weighted vote that makes HESCA, HIVE-COTE and the final answer out of their members."""

from collections.abc import Mapping

import numpy as np

from uxpr_gpu.classifiers.table import Probabilities
from uxpr_gpu.settings import Predicting

VOTE = "vote"
#: A member's weight is its accuracy to this power, as in HESCA and HIVE-COTE.
_POWER = 4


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


def combine(
    opinions: Mapping[str, Probabilities], weights: Mapping[str, float], settings: Predicting
) -> dict[str, Probabilities]:
    """Add each ensemble's probabilities to those of the members."""
    every = dict(opinions)
    for name, members in ensembles(settings).items():
        every[name] = _mean(every, weights, members)
    return every


def weigh(
    held_out: Mapping[str, Probabilities], target: np.ndarray, settings: Predicting
) -> dict[str, float]:
    """Weigh members and ensembles by how well they did on bags that they had not seen."""
    every = dict(held_out)

    def weight(name: str) -> float:
        return max(float(np.mean(every[name].argmax(axis=1) == target)), 0.01) ** _POWER

    weights = {name: weight(name) for name in every}
    for name, members in ensembles(settings).items():
        every[name] = _mean(every, weights, members)
        weights[name] = weight(name)
    return weights


def _mean(
    opinions: Mapping[str, Probabilities], weights: Mapping[str, float], members: tuple[str, ...]
) -> Probabilities:
    return np.average([opinions[m] for m in members], axis=0, weights=[weights[m] for m in members])
