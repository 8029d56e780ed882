"""Predict: each classifier's opinion of each segment, and their weighted vote.

It comes in two halves, because XGBoost runs beside the voxel work and the rest on the CPU, where
they are best given the segments of several bags at once. No row's answer depends on another.
"""

import numpy as np

from uxpr_gpu.classifiers.table import Features, Probabilities
from uxpr_gpu.classifiers.vote import GATEKEEPER, combine, spread_out
from uxpr_gpu.model import Model

Opinions = dict[str, Probabilities]


def predict(model: Model, features: Features) -> Opinions:
    return predict_rest(model, features, predict_first(model, features))


def predict_first(model: Model, features: Features) -> Opinions:
    first = model.committee.members.get(GATEKEEPER)
    return {GATEKEEPER: first.probabilities(features)} if first else {}


def predict_rest(model: Model, features: Features, first: Opinions) -> Opinions:
    """Return the opinions of every member and ensemble, and the vote."""
    committee = model.committee
    asked = 1 - first[GATEKEEPER][:, 0] >= committee.gate if first else np.ones(len(features), bool)
    rest = {
        name: spread_out(member.probabilities(features[asked]), asked)
        for name, member in committee.members.items()
        if name not in first
    }
    return combine(first | rest, committee.weights)
