from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from uxpr_gpu.boxes import overlap
from uxpr_gpu.evaluation.detection import Verdict, judge, match, summarise
from uxpr_gpu.repack import Device


def reported(*boxes):
    return [Device(1, "x", 0.9, np.asarray(box).tolist(), [], 0) for box in boxes]


def along_x(start, stop):
    return [[0, 0, start], [1, 1, stop]]


def test_a_device_is_found_once_and_from_a_quarter_up():
    true = np.array([along_x(0, 4), along_x(10, 15)])
    found = reported(along_x(0, 1), along_x(0, 4), along_x(10, 11))
    assert judge("a", ["phone", "toy"], true, found, 0.9) == ("a", True, 0.9, 3, 2, ("toy",), 2)
    only_toys = judge("a", ["phone", "toy"], true, found, 0.9, frozenset(["toy"]))
    assert only_toys == ("a", True, 0.9, 2, 1, ("toy",), 2)
    assert match(true, found[:1]).tolist() == [True, False]


@given(seed=st.integers(0, 10**6), n=st.integers(0, 4))
def test_matching_pairs_as_many_as_any_pairing_of_painted_boxes(seed, n):
    rng = np.random.default_rng(seed)
    low = rng.integers(0, 3, (n + 4, 3))
    boxes = np.stack((low, low + rng.integers(2, 6, (n + 4, 3))), axis=1)
    painted = np.zeros((n + 4, 9, 9, 9), bool)
    for canvas, box in zip(painted, boxes, strict=True):
        canvas[tuple(map(slice, *box))] = True
    iou = [[(a & b).sum() / (a | b).sum() for b in painted[n:]] for a in painted[:n]]
    np.testing.assert_allclose(overlap(boxes[:n], boxes[n:]), np.reshape(iou, (n, 4)))
    best = max(sum(iou[i][j] >= 0.25 for i, j in enumerate(p)) for p in permutations(range(4), n))
    assert match(boxes[:n], reported(*boxes[n:])).sum() == best


def test_rates_equal_scikit_learns_and_intervals_count_bags():
    rng = np.random.default_rng(0)
    truth, score = rng.random(40) < 0.6, rng.random(40)
    found = (score > 0.4) & truth  # A bag's ten devices are all found, or none is.
    verdicts = [
        Verdict("a", t, s, 10 * int(s > 0.4), 10 * int(t), ("x",) * 10 * int(t and not f), 0)
        for t, s, f in zip(truth, score, found, strict=True)
    ]
    rates = summarise(verdicts)
    assert rates["bag_sensitivity"].value == pytest.approx(metrics.recall_score(truth, score > 0.4))
    assert rates["bag_specificity"].value == pytest.approx(
        metrics.recall_score(~truth, score <= 0.4)
    )
    assert rates["bag_auroc"].value == pytest.approx(metrics.roc_auc_score(truth, score))
    p, low, high = rates["devices_found"]
    assert high - low == pytest.approx(2 * 1.96 * (p * (1 - p) / truth.sum()) ** 0.5, rel=0.15)
    assert rates["false_per_bag"] == pytest.approx((0, 0, -np.log(0.025) / 40))
