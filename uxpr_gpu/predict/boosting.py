"""XGBoost, on the GPU when there is one.

Any call to XGBoost may take memory on the current card, even for a booster on the CPU. So it is not
loaded until it predicts, which the command that coordinates a run never asks of it.
"""

import json
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.predict import trees
from uxpr_gpu.predict.table import Features, Probabilities
from uxpr_gpu.settings import Boosting


class Boosted:
    def __init__(self, ubj: bytes) -> None:
        self.ubj = ubj  # Unlike a pickled booster, this loads in any build, with or without CUDA.
        self._is_on_card = False

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        try:
            return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.ubj))
        except xgboost.core.XGBoostError as error:
            raise SetupError(
                f"XGBoost cannot read a booster of the model ({str(error).splitlines()[0]}). "
                "Upgrade XGBoost, or copy the model again."
            ) from error

    @cached_property
    def _trees(self) -> trees.Trees | None:
        return trees.read_trees(json.loads(self._booster.save_raw("json"))["learner"])

    @classmethod
    def fit(
        cls,
        features: Features,
        target: np.ndarray,
        settings: Boosting,
        seed: int,
        gpu: bool,
        weight: np.ndarray | None = None,
        names: Sequence[str] = (),
        start: "Boosted | None" = None,
    ) -> Self:
        """Fit boosted trees.

        `target` holds classes, or shares from 0 to 1. Trees are added to those of `start`.
        """
        import xgboost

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
            "device": _device(gpu),
        }
        if np.ptp(target) == 0 and not start:  # XGBoost would start from infinite log odds.
            parameters["base_score"] = 0.5
        data = xgboost.DMatrix(
            features, target, weight=weight, feature_names=list(names) or None, nthread=1
        )
        earlier = bytearray(start.ubj) if start else None
        booster = xgboost.train(parameters, data, settings.rounds, xgb_model=earlier)
        return cls(bytes(booster.save_raw("ubj")))

    def move(self, gpu: bool) -> str:
        """Ask for a device and return the one in use. Without a usable GPU, XGBoost only warns."""
        with warnings.catch_warnings(action="ignore"):
            self._booster.set_param({"device": _device(gpu)})
            self._ask_xgboost(np.zeros((1, self._booster.num_features())))
        used = json.loads(self._booster.save_config())["learner"]["generic_param"]["device"]
        self._is_on_card = used != "cpu"
        return "gpu" if self._is_on_card else "cpu"

    def predict_proba(self, features: Features) -> Probabilities:
        own = None if self._is_on_card else self._trees
        if own and len(own.thresholds) == features.shape[1] and np.isfinite(features).all():
            found = trees.probabilities(own, np.ascontiguousarray(features.T, np.float32))
        else:
            found = self._ask_xgboost(features)
        found = found.astype(np.float64)
        return found if found.ndim == 2 else np.column_stack((1 - found, found))

    def _ask_xgboost(self, features: Features) -> np.ndarray:
        import xgboost

        return self._booster.predict(xgboost.DMatrix(features, nthread=1), validate_features=False)


def _device(gpu: bool) -> str:
    """To XGBoost, plain "cuda" is card 0, whichever card is current."""
    if not gpu:
        return "cpu"
    import cupy

    return f"cuda:{cupy.cuda.Device().id}"
