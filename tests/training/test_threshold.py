import numpy as np
import pytest

from uxpr_gpu.settings import Repacking
from uxpr_gpu.training.repack.threshold import _curve, operating_point


def test_the_threshold_follows_sensitivity_and_false_detections():
    true = np.array([1, 1, 0, 1, 0, 0, 1, 0], bool)
    curve = _curve(np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2]), true, n_devices=5, n_bags=10)
    np.testing.assert_allclose(
        curve,
        [[0.75, 0.4, 0], [0.55, 0.6, 0.1], [0.45, 0.6, 0.2], [0.25, 0.8, 0.3], [0.1, 0.8, 0.4]],
    )
    for sensitivity, most_false, threshold in [
        (0.2, 9, 0.75),
        (0.6, 9, 0.55),
        (0.8, 9, 0.25),
        (1, 9, 0.25),
        (1, 0.2, 0.45),
    ]:
        settings = Repacking(sensitivity=sensitivity, most_false_per_bag=most_false)
        assert operating_point(curve, settings) == pytest.approx(threshold)


def test_without_a_sensitivity_the_threshold_is_steady_unless_it_fails():
    curve = [[0.75, 0.4, 0], [0.55, 0.6, 0.1], [0.25, 0.8, 0.3], [0.03, 0.9, 0.4]]
    assert operating_point(curve, Repacking(threshold=0.4, most_false_per_bag=0.5)) == 0.4
    assert operating_point(curve, Repacking(threshold=0.4, most_false_per_bag=0.35)) == 0.4
    assert operating_point(curve, Repacking(threshold=0.4, most_false_per_bag=0.2)) == 0.55
    assert operating_point(curve, Repacking(threshold=0.9)) == 0.75  # Else it would find nothing.
