"""Predict: each classifier's opinion of each segment, and their weighted vote.

It comes in two halves, because XGBoost runs beside the voxel work and the rest on the CPU, where
they are best given the segments of several bags at once. No row's answer depends on another.
"""

from uxpr_gpu.classifiers.table import Features, Probabilities
from uxpr_gpu.classifiers.vote import combine
from uxpr_gpu.model import Model

Opinions = dict[str, Probabilities]


def predict(model: Model, features: Features) -> Opinions:
    return predict_rest(model, features, predict_first(model, features))


def predict_first(model: Model, features: Features) -> Opinions:
    members = model.committee.members
    return {name: members[name].probabilities(features) for name in members if name == "xgboost"}


def predict_rest(model: Model, features: Features, first: Opinions) -> Opinions:
    """Return the opinions of every member and ensemble, and the vote."""
    members = model.committee.members
    rest = {name: members[name].probabilities(features) for name in members if name not in first}
    return combine(first | rest, model.committee.weights, model.settings.predict)
