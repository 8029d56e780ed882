"""The measures of devices, against their definitions and other libraries."""

import contextlib
import io
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn import metrics

from uxpr_gpu.evaluation.cases import Case, Truth
from uxpr_gpu.evaluation.measures import breakdown
from uxpr_gpu.evaluation.measures.curve import Curve
from uxpr_gpu.evaluation.measures.detection import measures
from uxpr_gpu.evaluation.measures.intervals import area_under_roc, difference, rate
from uxpr_gpu.evaluation.mistakes import find_mistakes
from uxpr_gpu.repack.findings import Candidate, Device


def along_x(start, stop):
    return [[0, 0, start], [1, 1, stop]]


def case(true, said, threshold=0.5, classes=None, segments=()):
    """`said` holds (probability, box)."""
    said = sorted(said, reverse=True)
    devices = [Device(1, "phone", p, box, [], 0) for p, box in said if p >= threshold]
    truth = Truth(classes or ["phone"] * len(true), np.array(true, int).reshape(-1, 2, 3))
    cut = type("Segments", (), {"scan_boxes": np.array(segments, int).reshape(-1, 2, 3)})
    candidates = [Candidate("phone", p, box) for p, box in said]
    score = said[0][0] if said else 0
    return Case("a", bool(true), score, devices, truth, candidates, (1, 1, 10), cut)


def random_cases(seed, count=30):
    """Devices lie far apart, where greedy matching and ours agree. Boxes are one voxel deep."""
    rng, cases = np.random.default_rng(seed), []

    def near(slot, jitter):
        y, x = rng.integers(0, jitter + 1, 2).tolist()
        return [[0, y, 60 * slot + x], [1, y + 20, 60 * slot + x + 17]]

    for _ in range(count):
        true = [near(slot, 0) for slot in range(rng.integers(4))]
        slots = rng.integers(0, 4, rng.integers(6)).tolist()
        cases.append(case(true, [(rng.random(), near(slot, 7)) for slot in slots]))
    return cases


def test_a_device_is_found_once_and_from_a_quarter_up():
    said = [(0.9, along_x(0, 1)), (0.8, along_x(0, 4)), (0.7, along_x(10, 11))]
    bag = case([along_x(0, 4), along_x(10, 15)], said, classes=["phone", "toy"])
    assert (bag.reported, bag.missed, bag.false_detections) == (3, [1], 2)
    only_toys = replace(bag, truth=bag.truth._replace(sought=frozenset(["toy"])))
    assert (only_toys.reported, only_toys.missed, only_toys.false_detections) == (2, [1], 2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("least_iou", [0.25, 0.5])
def test_average_precision_equals_cocos(seed, least_iou):
    def entry(bag, box):
        (_, y, x), (_, y_stop, x_stop) = box
        return {"image_id": bag, "category_id": 1, "bbox": [x, y, x_stop - x, y_stop - y]}

    cases, truth = random_cases(seed), COCO()
    true = [entry(i, box) for i, each in enumerate(cases) for box in each.truth.boxes.tolist()]
    said = [
        entry(i, candidate.box_voxels) | {"score": candidate.probability}
        for i, each in enumerate(cases)
        for candidate in each.candidates
    ]
    truth.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(len(cases))],
        "categories": [{"id": 1}],
        "annotations": [e | {"id": k, "area": 1, "iscrowd": 0} for k, e in enumerate(true, 1)],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        coco = COCOeval(truth, truth.loadRes(said), "bbox")
        coco.params.iouThrs = np.array([least_iou])
        coco.params.recThrs = (np.arange(len(true)) + 0.5) / len(true)  # so that it is exact
        coco.evaluate()
        coco.accumulate()
    expected = coco.eval["precision"][0, :, 0, 0, -1].mean()
    assert 0.01 < expected < 0.9
    assert measures(cases)[f"average_precision_{least_iou}"].value == pytest.approx(expected)


def test_each_point_of_the_curve_is_what_its_threshold_would_give():
    cases = random_cases(3)
    for row in list(Curve(cases).rows())[::5]:
        said = [[(c.probability, c.box_voxels) for c in each.candidates] for each in cases]
        again = [
            case(each.truth.boxes.tolist(), own, row["threshold"])
            for each, own in zip(cases, said, strict=True)
        ]
        for name in "devices_found", "false_per_bag":
            assert measures(again)[name].value == pytest.approx(row[name])


def test_the_share_found_at_a_given_false_rate():
    true = [along_x(10 * k, 10 * k + 4) for k in range(4)]
    wrong = along_x(90, 99)
    said = [(0.9, true[0]), (0.8, wrong), (0.7, true[1]), (0.6, wrong), (0.5, true[2])]
    found = measures([case(true, said), *[case([], [])] * 3])
    assert [found[f"found_at_{most}_false"].value for most in (0.1, 0.25, 0.5)] == [0.25, 0.5, 0.75]


def test_rates_equal_scikit_learns_and_intervals_count_bags():
    rng = np.random.default_rng(0)
    truth, score = rng.random(40) < 0.6, rng.random(40)
    boxes = [along_x(10 * k, 10 * k + 4) for k in range(10)]  # All are found, or none is.
    cases = [
        case(boxes * int(t), [(s, box) for box in boxes], 0.4)
        for t, s in zip(truth, score, strict=True)
    ]
    found = measures(cases)
    assert [found[f"bag_{name}"].value for name in ("sensitivity", "specificity", "auroc")] == (
        pytest.approx(
            [
                metrics.recall_score(truth, score > 0.4),
                metrics.recall_score(~truth, score <= 0.4),
                metrics.roc_auc_score(truth, score),
            ]
        )
    )
    p, low, high = found["devices_found"].estimate()
    assert high - low == pytest.approx(2 * 1.96 * (p * (1 - p) / truth.sum()) ** 0.5, rel=0.15)


def test_a_few_faultless_bags_prove_little():
    box = along_x(0, 4)
    found = measures([case([box], [(0.9, box)])] * 8 + [case([], [(0.1, box)])] * 4)
    for name, measure in found.items():
        _, low, high = measure.estimate()
        assert high - low > 0.25, name
        _, low, high = difference(measure, measure)
        assert low < -0.2 and high > 0.2, name
    assert found["false_per_bag"].estimate() == pytest.approx((0, 0, -np.log(0.025) / 12))


def test_the_interval_of_auroc_holds_the_truth_in_small_samples():
    rng, positive = np.random.default_rng(0), np.arange(12) < 8
    measured = [area_under_roc(positive, rng.normal(2.326 * positive)) for _ in range(200)]
    ends = np.array([each.bounds(each.value) for each in measured])
    assert np.mean((ends[:, 0] <= 0.95) & (ends[:, 1] >= 0.95)) >= 0.95  # Its true area is 0.95.


def test_pairing_shows_a_small_gain_that_separate_intervals_hide():
    first, each = np.arange(400) % 2 == 0, np.ones(400)
    one, other = rate(first, each), rate(first | (np.arange(400) < 40), each)
    assert other.estimate().low < one.estimate().high
    change, low, _ = difference(one, other)
    assert change == pytest.approx(0.05) and low > 0.02


A, B = along_x(0, 10), along_x(12, 22)


@pytest.mark.parametrize(
    ("true", "said", "segments", "causes"),
    [
        ([A], [], [B], ["no segment"]),
        ([A], [], [along_x(1, 3)], ["low score"]),
        ([A], [(0.2, A)], [], ["low score"]),
        ([A, B], [(0.9, along_x(0, 21))], [], ["merged with another"]),
        ([A], [(0.9, along_x(0, 2))], [], ["poor box", "poor box"]),
        (
            [A],
            [(0.9, A), (0.8, along_x(0, 2)), (0.7, B)],
            [],
            ["part of a device", "no device there"],
        ),
    ],
)
def test_each_mistake_has_its_cause(true, said, segments, causes):
    assert [each.cause for each in find_mistakes(case(true, said, segments=segments))] == causes


def test_classes_sizes_and_confusion():
    cases = [case([A, along_x(30, 55)], [(0.9, A), (0.8, B)], classes=["toy", "laptop"])]
    assert [(row["group"], row["devices_found"]) for row in breakdown.by_class_and_size(cases)] == [
        *(("laptop", 0), ("toy", 1)),
        *(("100 to 200 mm", 1), ("over 200 mm", 0)),
    ]
    assert {tuple(row.values()) for row in breakdown.confusion(cases)} == {
        *(("toy", "phone", 1), ("laptop", "", 1), ("", "phone", 1))
    }


def test_calibration_equals_scikit_learns():
    from sklearn.calibration import calibration_curve

    rng = np.random.default_rng(0)
    said = rng.random(300)
    true = rng.random(300) < said**2
    rows = list(
        breakdown.calibration(
            [case([A], [(p, A if t else B)]) for p, t in zip(said, true, strict=True)]
        )
    )
    shares, means = calibration_curve(true, said, n_bins=10)
    np.testing.assert_allclose(
        [[r["true_share"], r["probability"]] for r in rows], np.c_[shares, means]
    )
    assert breakdown.calibration_error(rows) == pytest.approx(1 / 6, abs=0.04)
