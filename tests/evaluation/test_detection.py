import numpy as np
import pytest
from sklearn import metrics

from uxpr_gpu.evaluation.detection import BagScore, score_bag, summarise
from uxpr_gpu.repack.findings import Device


def reported(*boxes):
    return [Device(1, "x", 0.9, np.asarray(box).tolist(), [], 0) for box in boxes]


def along_x(start, stop):
    return [[0, 0, start], [1, 1, stop]]


def test_a_device_is_found_once_and_from_a_quarter_up():
    true = np.array([along_x(0, 4), along_x(10, 15)])
    found = reported(along_x(0, 1), along_x(0, 4), along_x(10, 11))
    assert score_bag("a", ["phone", "toy"], true, found, 0.9) == ("a", True, 0.9, 3, 2, ("toy",), 2)
    only_toys = score_bag("a", ["phone", "toy"], true, found, 0.9, frozenset(["toy"]))
    assert only_toys == ("a", True, 0.9, 2, 1, ("toy",), 2)
    assert score_bag("a", ["phone", "toy"], true, found[:1], 0.9).missed == ("toy",)


def test_rates_equal_scikit_learns_and_intervals_count_bags():
    rng = np.random.default_rng(0)
    truth, score = rng.random(40) < 0.6, rng.random(40)
    found = (score > 0.4) & truth  # A bag's ten devices are all found, or none is.
    bag_scores = [
        BagScore("a", t, s, 10 * int(s > 0.4), 10 * int(t), ("x",) * 10 * int(t and not f), 0)
        for t, s, f in zip(truth, score, found, strict=True)
    ]
    rates = summarise(bag_scores)
    assert rates["bag_sensitivity"].value == pytest.approx(metrics.recall_score(truth, score > 0.4))
    assert rates["bag_specificity"].value == pytest.approx(
        metrics.recall_score(~truth, score <= 0.4)
    )
    assert rates["bag_auroc"].value == pytest.approx(metrics.roc_auc_score(truth, score))
    p, low, high = rates["devices_found"]
    assert high - low == pytest.approx(2 * 1.96 * (p * (1 - p) / truth.sum()) ** 0.5, rel=0.15)
    assert rates["false_per_bag"] == pytest.approx((0, 0, -np.log(0.025) / 40))
