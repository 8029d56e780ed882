"""The single classifiers, each fitted to a table and asked for probabilities in the same way."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, get_args

import numpy as np

from uxpr_gpu.extract.columns import Columns
from uxpr_gpu.extract.features import curve_length
from uxpr_gpu.predict.boosting import Boosted
from uxpr_gpu.predict.elastic import ElasticEnsemble
from uxpr_gpu.predict.table import Features, Probabilities, Table
from uxpr_gpu.settings import Boosting, OfHiveCote, Predicting

#: These learn from every segment. The others may be given only some of the non-electrical ones.
QUICK = ("xgboost", "nearest_neighbour", "random_forest")


@dataclass(frozen=True, eq=False)
class Member:
    """A fitted classifier."""

    estimator: Any  # None if there was nothing to learn
    classes: np.ndarray  # those it was shown
    odds: np.ndarray  # per class: how many segments each one that it was shown stood for
    columns: int | None = None  # how many of the features it reads, if not all
    names: tuple[str, ...] = ()  # of its features, unless those are the model's own

    def predict(self, features: Columns) -> Probabilities:
        return self.probabilities(np.array([features[name] for name in self.names or features]).T)

    def probabilities(self, features: Features) -> Probabilities:
        if type(self.estimator).__name__ == "ContractableBOSS":
            _uncompile_boss_transform()
        found = np.zeros((len(features), len(self.odds)))
        if self.estimator is None or not len(features):
            found[:, self.classes] = 1
        elif type(self.estimator).__name__ == "TimeSeriesForestClassifier":
            found[:, self.classes] = _ask_forest(self.estimator, _read(features, self.columns))
        else:
            found[:, self.classes] = self.estimator.predict_proba(_read(features, self.columns))
        found *= self.odds
        return found / found.sum(axis=1, keepdims=True)


def _read(features: Features, columns: int | None) -> Features:
    """Curves are copied, as some of aeon's classifiers write to their input."""
    return features[:, :columns].astype(np.float64, "C") if columns else features


def _ask_forest(forest: Any, curves: Features) -> Probabilities:
    """Return a Time Series Forest's `predict_proba`, in half the time.

    Only the intervals that a tree splits on are measured, and the input is not checked for each.
    """
    votes = []
    for tree, (transform,) in zip(forest.estimators_, forest.intervals_, strict=True):
        measured = np.zeros((len(curves), len(transform.intervals_)), np.float32)
        for used in {*tree.tree_.feature[tree.tree_.feature >= 0].tolist()}:
            start, stop, _, measure, step = transform.intervals_[used]
            measured[:, used] = measure(curves[:, start:stop:step])
        votes.append(tree.predict_proba(measured, False))
    return np.sum(votes, axis=0) / len(votes)


def fit_member(name: str, table: Table, n_classes: int, settings: Predicting, gpu: bool) -> Member:
    odds = np.ones(n_classes)
    if name not in QUICK:
        table, odds[0] = _undersampled(table, settings)
    classes, target = np.unique(table.target, return_inverse=True)
    # With fewer rows than this, aeon's members cannot draw their subsamples.
    if len(classes) < 2 or len(table) < 5:
        return Member(None, classes if len(classes) else np.zeros(1, int), odds)
    columns = curve_length(settings) if name in get_args(OfHiveCote) else None
    table = replace(table, features=_read(table.features, columns), target=target)
    try:
        return Member(_fitted(name, table, settings, gpu), classes, odds, columns)
    except ValueError as error:  # No feature or shapelet varies, which a rotation forest refuses.
        if "same value" not in str(error):
            raise
        return Member(None, classes, odds)


def fit_booster(table: Table, n_classes: int, settings: Boosting, seed: int, gpu: bool) -> Member:
    """XGBoost on features of its own. With two classes, targets may be shares from 0 to 1."""
    if not len(table) or n_classes < 2:
        return Member(None, np.zeros(1, int), np.ones(n_classes), names=table.names)
    boosted = Boosted.fit(
        table.features, table.target, settings, seed, gpu, table.weight, table.names
    )
    return Member(boosted, np.arange(n_classes), np.ones(n_classes), names=table.names)


def _undersampled(table: Table, settings: Predicting) -> tuple[Table, float]:
    """The rows that a slow member is given, and how many others each non-electrical stands for."""
    rng, odds = np.random.default_rng(settings.seed), 1.0
    if table.weight is not None and not table.weight.all():
        table = table[table.weight > 0]
    others, electrical = np.flatnonzero(table.target == 0), np.flatnonzero(table.target)
    count = round((settings.others_per_electrical or 0) * len(electrical))
    if 0 < count < len(others):
        odds = len(others) / count if settings.correct_odds else 1
        others = rng.choice(others, count, replace=False)
        table = table[np.sort(np.concatenate((others, electrical)))]
    if settings.most_segments and len(table) > settings.most_segments:
        chances = None if table.weight is None else table.weight / table.weight.sum()
        table = table[np.sort(rng.choice(len(table), settings.most_segments, False, chances))]
    return table, odds


def _fitted(name: str, table: Table, settings: Predicting, gpu: bool) -> Any:
    features, target, seed = table.features, table.target, settings.seed
    if name == "xgboost":
        return Boosted.fit(features, target, settings.xgboost, seed, gpu, table.weight, table.names)
    if name == "elastic_ensemble":
        return ElasticEnsemble.fit(table, settings.hive_cote, seed)
    if name in ("nearest_neighbour", "random_forest"):
        if gpu and find_spec("cuml"):
            import cuml

            fitted = _standard(name, cuml, cuml, settings).fit(features, target.astype(np.int32))
            return fitted.as_sklearn()
        from sklearn import ensemble, neighbors

        return _standard(name, neighbors, ensemble, settings).fit(features, target)
    return _from_aeon(name, settings).fit(features, target)


def _standard(name: str, neighbours: Any, forests: Any, settings: Predicting) -> Any:
    """cuML and scikit-learn give these classes the same names and arguments."""
    if name == "nearest_neighbour":
        return neighbours.KNeighborsClassifier(n_neighbors=1, algorithm="brute")
    trees = settings.forests.random_trees
    return forests.RandomForestClassifier(n_estimators=trees, random_state=settings.seed)


def _uncompile_boss_transform() -> None:
    """Run as plain Python the one function of aeon's BOSS that calls a parallel one.

    If Numba compiles it while that one comes from the cache, as after a race or an interruption, it
    caches code that crashes every later process. It only calls compiled functions, so this is free.
    """
    from aeon.transformations.collection.dictionary_based import _sfa_fast as sfa

    sfa._transform_case = getattr(sfa._transform_case, "py_func", sfa._transform_case)


def _from_aeon(name: str, settings: Predicting) -> Any:
    sizes, seed = settings.hive_cote, settings.seed
    if name == "boss":
        from aeon.classification.dictionary_based import ContractableBOSS

        _uncompile_boss_transform()
        return ContractableBOSS(sizes.boss_candidates, sizes.boss_members, random_state=seed)
    if name in ("rise", "time_series_forest"):
        from aeon.classification import interval_based

        if name == "rise":
            forest = interval_based.RandomIntervalSpectralEnsembleClassifier
        else:
            forest = interval_based.TimeSeriesForestClassifier
        return forest(n_estimators=sizes.trees, random_state=seed)

    from aeon.classification.sklearn import RotationForestClassifier

    if name == "rotation_forest":
        return RotationForestClassifier(settings.forests.rotation_trees, random_state=seed)
    from aeon.classification.shapelet_based import ShapeletTransformClassifier

    return ShapeletTransformClassifier(
        n_shapelet_samples=sizes.shapelet_candidates,
        max_shapelets=sizes.shapelets,
        estimator=RotationForestClassifier(sizes.trees),
        random_state=seed,
    )
