import json
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from uxpr_gpu.config import load_config
from uxpr_gpu.model.estimators import load_member, store_member
from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.predict.fitting import EnsembleTrainer
from uxpr_gpu.predict.members import fit_member
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import combine, member_names, weigh
from uxpr_gpu.settings import Boosting, Forests, HiveCote, Predicting
from uxpr_gpu.training.fit import fit_model
from uxpr_gpu.training.repack.base import TrainingSample

EVERYTHING = Predicting(
    classifiers=("nearest_neighbour", "hesca", "hive_cote"),
    xgboost=Boosting(rounds=20),
    forests=Forests(10, 5),
    hive_cote=HiveCote(HiveCote().members, 8, 6, 3, 60, 10, 2, 12, 64),
)


def histograms(n, seed):
    """Classes 0, 1 and 3 of five, which differ in where their peak lies and in its shape."""
    rng, level = np.random.default_rng(seed), np.arange(256)
    target = np.resize([0, 0, 1, 3], n)
    centre, width = rng.normal(50 + 45 * target, 3), 25 - 7 * target
    counts = rng.poisson(500 * np.exp(-(((level - centre[:, None]) / width[:, None]) ** 2)))
    return SegmentTable(counts.astype(float), target, np.arange(n) // 6)


@pytest.mark.parametrize("name", member_names(EVERYTHING))
def test_member_learns_is_stored_and_ignores_batching(name):
    member, new = fit_member(name, histograms(60, 0), 5, EVERYTHING, gpu=False), histograms(16, 1)
    found = member.probabilities(new.features)
    assert np.mean(found.argmax(axis=1) == new.target) >= 0.8
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert not found[:, [2, 4]].any()

    loaded = load_member(*stored(member))
    pieces = [loaded.probabilities(piece) for piece in np.split(new.features, [0, 1, 6])]
    np.testing.assert_array_equal(np.concatenate(pieces), found)
    again = fit_member(name, histograms(60, 0), 5, EVERYTHING, gpu=False)
    assert stored(again) == stored(loaded) == stored(member)
    assert not any(b"uxpr" in data for data in stored(member)[1].values())


def stored(member):
    contents = {}
    return json.loads(json.dumps(store_member(member, "member", contents))), contents


def test_a_member_shown_one_class_answers_with_it():
    table = histograms(24, 0)
    member = fit_member("rise", table[table.target == 0], 2, EVERYTHING, gpu=False)
    assert member.probabilities(table.features[:2]).tolist() == [[1, 0], [1, 0]]


def test_a_member_shown_equal_segments_is_undecided():
    table = Table(np.tile(np.arange(256.0), (12, 1)), np.arange(12) % 2, np.arange(12))
    member = fit_member("rotation_forest", table, 2, EVERYTHING, gpu=False)
    assert member.probabilities(table.features[:1]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(("corrected", "expected"), [(True, 0.1), (False, 0.5)])
def test_odds_are_corrected_for_the_sample_only_if_asked(corrected, expected):
    table = Table(np.ones((400, 256)), (np.arange(400) < 40).astype(int), np.arange(400))
    settings = replace(EVERYTHING, others_per_electrical=1, correct_odds=corrected)
    member = fit_member("time_series_forest", table, 2, settings, gpu=False)
    assert member.probabilities(table.features[:1])[0, 1] == pytest.approx(expected)


def test_the_elastic_ensemble_keeps_enough_electrical_references():
    table = replace(histograms(400, 0), target=(np.arange(400) % 30 == 0).astype(int))
    settings = replace(EVERYTHING, others_per_electrical=None)
    assert fit_member("elastic_ensemble", table, 2, settings, False).estimator.target.sum() == 4


@pytest.mark.parametrize("threshold", [None, 0.25])
def test_the_papers_threshold_gives_its_specificity_unless_one_is_given(threshold):
    rng, settings = np.random.default_rng(0), load_config("paper").settings
    predict = replace(settings.predict, classifiers=("random_forest",), forests=Forests(60, 1))
    settings = replace(settings, predict=replace(predict, threshold=threshold))

    def bag(size):
        target = (rng.random(size) < 0.05).astype(int)
        return SegmentTable(rng.normal(target[:, None], 1, (size, 4)), target, 0 * target)

    samples = [
        TrainingSample(TrainingBag(str(i), "", str(i), True, []), bag(150)) for i in range(20)
    ]
    model, fresh = fit_model(samples, settings, False, 1), bag(5000)
    called = model.ensemble.predict(fresh.features)["vote"][:, 1] > model.threshold
    if threshold:
        assert model.threshold == threshold
    else:
        assert 1 - called[fresh.target == 0].mean() == pytest.approx(0.973, abs=0.01)
        assert called[fresh.target == 1].mean() > 0.3


def test_votes_are_weighed_by_accuracy_to_the_fourth():
    settings = Predicting(("xgboost", "hive_cote"), hive_cote=HiveCote(("rise", "boss")))
    right, half = np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.6, 0.4], [0.6, 0.4]])
    opinions = {"xgboost": half, "rise": right, "boss": half}
    weights = weigh(opinions, np.array([0, 1]), settings)
    assert weights == {
        "hive_cote": {"rise": 1, "boss": 1 / 16},
        "vote": {"xgboost": 1 / 16, "hive_cote": 1},
    }
    hive_cote = (16 * right + half) / 17
    np.testing.assert_allclose(combine(opinions, weights)["vote"], (16 * hive_cote + half) / 17)


def test_weights_come_from_bags_that_were_held_out():
    """A bag's segments are near copies with one random label: only a leak could predict them."""
    rng, bag = np.random.default_rng(0), np.repeat(np.arange(200), 5)
    features = 100 * rng.random((200, 8))[bag] + rng.random((1000, 8))
    table = Table(features, rng.integers(0, 2, 200)[bag], bag)
    fitted, _ = EnsembleTrainer(2, Predicting(("nearest_neighbour",))).ensemble(table)
    assert 0.4 < fitted.weights["vote"]["nearest_neighbour"] ** 0.25 < 0.6


def test_weights_by_likelihood_recover_a_mixture():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 20000))
    target = (rng.random(20000) < 0.8 * a + 0.2 * b).astype(int)
    opinions = {
        "xgboost": np.column_stack((1 - a, a)),
        "random_forest": np.column_stack((1 - b, b)),
    }
    weights = weigh(opinions, target, Predicting(tuple(opinions), weights="likelihood"))
    assert weights["vote"] == pytest.approx({"xgboost": 0.8, "random_forest": 0.2}, abs=0.02)


def test_the_gate_settles_plain_segments_and_lets_the_electrical_ones_pass():
    table = histograms(240, 0)
    table = replace(table, target=(table.target > 0).astype(int))
    settings = Predicting(("xgboost", "nearest_neighbour"), gate=True, xgboost=Boosting(rounds=30))
    fitted, (_, opinions) = EnsembleTrainer(2, settings).ensemble(table)
    asked = ~np.isnan(opinions["nearest_neighbour"][:, 0])
    np.testing.assert_array_equal(asked, opinions["xgboost"][:, 1] >= fitted.gate)
    assert asked[table.target == 1].all()
    assert asked[table.target == 0].mean() < 0.2
    np.testing.assert_array_equal(opinions["vote"][~asked], opinions["xgboost"][~asked])


def test_a_stored_boss_never_runs_the_cached_code_that_can_crash(monkeypatch):
    from aeon.transformations.collection.dictionary_based import _sfa_fast as sfa

    features = np.random.default_rng(0).random((20, 32))
    table = Table(features, np.arange(20) % 2, np.arange(20))
    settings = Predicting(hive_cote=HiveCote(boss_candidates=2, boss_members=2))
    member, plain = fit_member("boss", table, 2, settings, False), sfa._transform_case
    expected, cached = member.probabilities(features), Mock(py_func=plain)
    monkeypatch.setattr(sfa, "_transform_case", cached)
    np.testing.assert_array_equal(member.probabilities(features), expected)
    cached.assert_not_called()
