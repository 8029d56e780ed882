"""XGBoost, on the GPU when there is one."""

import json
import warnings
from typing import Self

import numpy as np
import xgboost

from uxpr_gpu.classifiers.table import Features, Probabilities
from uxpr_gpu.settings import Boosting


class Boosted:
    def __init__(self, ubj: bytes) -> None:
        self.ubj = ubj  # Unlike a pickled booster, this loads in any build, with or without CUDA.
        self._booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(ubj))

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self.ubj,)

    @classmethod
    def fit(
        cls,
        features: Features,
        target: np.ndarray,
        settings: Boosting,
        seed: int,
        gpu: bool,
        weight: np.ndarray | None = None,
    ) -> Self:
        """`target` holds classes, or shares from 0 to 1."""
        n_classes = int(target.max()) + 1
        objective = {"objective": "multi:softprob", "num_class": n_classes}
        parameters = {
            **(objective if n_classes > 2 else {"objective": "binary:logistic"}),
            "max_depth": settings.depth,
            "eta": settings.learning_rate,
            "colsample_bytree": settings.column_share,
            "subsample": settings.row_share,
            "sampling_method": "gradient_based" if settings.row_share < 1 else "uniform",
            "max_bin": settings.bins,
            "seed": seed,
            "nthread": 1,
            "device": "cuda" if gpu else "cpu",
        }
        if np.ptp(target) == 0:  # XGBoost would start from infinite log odds.
            parameters["base_score"] = 0.5
        data = xgboost.DMatrix(features, target, weight=weight, nthread=1)
        return cls(bytes(xgboost.train(parameters, data, settings.rounds).save_raw("ubj")))

    def move(self, gpu: bool) -> str:
        """Ask for a device and return the one in use. Without a usable GPU, XGBoost only warns."""
        with warnings.catch_warnings(action="ignore"):
            self._booster.set_param({"device": "cuda" if gpu else "cpu"})
            self.predict_proba(np.zeros((1, self._booster.num_features())))
        used = json.loads(self._booster.save_config())["learner"]["generic_param"]["device"]
        return "cpu" if used == "cpu" else "gpu"

    def predict_proba(self, features: Features) -> Probabilities:
        found = self._booster.predict(xgboost.DMatrix(features, nthread=1)).astype(np.float64)
        return found if found.ndim == 2 else np.column_stack((1 - found, found))
