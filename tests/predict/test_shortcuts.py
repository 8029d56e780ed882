"""Our own evaluation of fitted trees, against that of the libraries that fitted them."""

import json

import numpy as np
import pytest
import xgboost

from uxpr_gpu.predict import trees
from uxpr_gpu.predict.members import fit_member
from uxpr_gpu.predict.table import Table
from uxpr_gpu.settings import HiveCote, Predicting


def converted(booster):
    return trees.read_trees(json.loads(booster.save_raw("json"))["learner"])


@pytest.mark.parametrize(("depth", "n_rows"), [(1, 1), (4, 255), (8, 1024), (6, 2500)])
def test_boosted_trees_give_xgboosts_bits(depth, n_rows):
    rng = np.random.default_rng(depth)
    # Few distinct values, so that many lie exactly on a threshold.
    features, asked = (rng.normal(0, 2, (n, 7)).round(1).astype("f") for n in (3000, n_rows))
    target = np.sin(features[:, :4].sum(axis=1)) + rng.normal(0, 0.3, 3000) > 0.4
    options = {"objective": "binary:logistic", "max_depth": depth, "nthread": 1}
    booster = xgboost.train(options, xgboost.DMatrix(features, target), 30)
    ours = trees.probabilities(converted(booster), np.ascontiguousarray(asked.T))
    np.testing.assert_array_equal(ours, booster.inplace_predict(asked))


@pytest.mark.parametrize(
    "options",
    [{"objective": "multi:softprob", "num_class": 2}, {"max_depth": 30}, {"max_bin": 4000}],
)
def test_boosters_that_bytes_cannot_describe_are_left_to_xgboost(options):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(8000, 1 if "max_bin" in options else 5))
    data = xgboost.DMatrix(features, rng.random(8000) < 0.5)
    booster = xgboost.train({"objective": "binary:logistic", "nthread": 1} | options, data, 60)
    assert converted(booster) is None


def test_a_time_series_forest_gives_aeons_answers():
    rng, settings = np.random.default_rng(0), Predicting(hive_cote=HiveCote(trees=5))
    table = Table(rng.poisson(9, (40, 256)).astype(float), np.arange(40) % 2, np.arange(40))
    member = fit_member("time_series_forest", table, 2, settings, gpu=False)
    asked = rng.uniform(0, 18, (9, 256))
    expected = member.estimator.predict_proba(asked[:, : member.columns]) * member.odds
    assert expected.std() > 0
    np.testing.assert_allclose(member.probabilities(asked), expected / expected.sum(1)[:, None])
