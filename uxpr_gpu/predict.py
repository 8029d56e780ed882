"""Predict: each classifier's opinion of each segment, and their weighted vote.

It comes in two halves, because XGBoost runs beside the voxel work and the rest on the CPU, where
they are best given the segments of several bags at once. No row's answer depends on another.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.classifiers.table import Features, Probabilities
from uxpr_gpu.classifiers.vote import GATEKEEPER, combine, spread_out
from uxpr_gpu.model import Model

Opinions = dict[str, Probabilities]


class Gated(NamedTuple):
    opinions: Opinions  # XGBoost's, if the model has it
    passed: NDArray[np.bool_]  # the rows that the other members are asked about


def predict(model: Model, features: Features) -> Opinions:
    gated = predict_first(model, features)
    return combine_opinions(model, gated, predict_rest(model, features[gated.passed]))


def predict_first(model: Model, features: Features) -> Gated:
    if GATEKEEPER not in model.committee.members:
        return Gated({}, np.ones(len(features), bool))
    opinion = model.committee.members[GATEKEEPER].probabilities(features)
    return Gated({GATEKEEPER: opinion}, 1 - opinion[:, 0] >= model.committee.gate)


def predict_rest(model: Model, passed: Features) -> Opinions:
    members = model.committee.members.items()
    return {name: member.probabilities(passed) for name, member in members if name != GATEKEEPER}


def combine_opinions(model: Model, gated: Gated, rest: Opinions) -> Opinions:
    """Return the opinions of every member and ensemble, and the vote."""
    spread = {name: spread_out(opinion, gated.passed) for name, opinion in rest.items()}
    return combine(gated.opinions | spread, model.committee.weights)
