"""Each classifier's opinion of each segment, and their weighted vote.

It comes in two halves, because XGBoost runs beside the voxel work and the rest on the CPU. No row's
answer depends on another, so they may be given the segments of several bags at once.
"""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.predict.members import Member
from uxpr_gpu.predict.table import Features, Probabilities
from uxpr_gpu.predict.vote import XGBOOST, Weights, combine, scatter_rows

Opinions = dict[str, Probabilities]

_AEON_LOCK = threading.Lock()  # Numba's own thread pool aborts if two threads enter it.


class Gated(NamedTuple):
    opinions: Opinions  # XGBoost's, if it is a member
    passed: NDArray[np.bool_]  # the rows that the other members are asked about


@dataclass(frozen=True, eq=False)
class Ensemble:
    members: dict[str, Member]
    weights: Weights
    gate: float = 0  # XGBoost alone settles a segment that it gives less
    names: tuple[str, ...] = ()  # of the features
    #: When newly fitted with a gate: the rows of the training table that the other members saw.
    gated_rows: NDArray[np.int64] | None = None

    def predict(self, features: Features) -> Opinions:
        gated = self.predict_first(features)
        return self.combine(gated, self.predict_rest(self.suspects(features, gated)))

    def predict_first(self, features: Features) -> Gated:
        if XGBOOST not in self.members:
            return Gated({}, np.ones(len(features), bool))
        opinion = self.members[XGBOOST].probabilities(features)
        return Gated({XGBOOST: opinion}, 1 - opinion[:, 0] >= self.gate)

    def suspects(self, features: Features, gated: Gated) -> Features:
        """Return the rows that passed the gate, with the columns that the other members read."""
        read = [m.columns or features.shape[1] for n, m in self.members.items() if n != XGBOOST]
        return features[gated.passed, : max(read, default=0)]

    def predict_rest(self, passed: Features) -> Opinions:
        with _AEON_LOCK:
            return {
                name: m.probabilities(passed) for name, m in self.members.items() if name != XGBOOST
            }

    def combine(self, gated: Gated, rest: Opinions) -> Opinions:
        """Return the opinions of every member and ensemble, and the vote."""
        scattered = {name: scatter_rows(opinion, gated.passed) for name, opinion in rest.items()}
        return combine(gated.opinions | scattered, self.weights)

    def use_gpu(self, gpu: bool) -> str | None:
        """Move XGBoost, and return where it really runs: "gpu", "cpu", or None if unused."""
        member = self.members.get(XGBOOST)
        return member.estimator.move(gpu) if member and member.estimator else None
