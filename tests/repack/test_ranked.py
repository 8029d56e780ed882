import numpy as np
import pytest

import uxpr_gpu
from tests.toys import segments_of
from uxpr_gpu.repack.ranked import Detection, report_detections
from uxpr_gpu.simulate.bag import simulate_bag


def test_a_mask_is_cut_to_its_box_and_is_never_empty():
    levels = np.zeros((30, 30, 100), np.uint8)
    levels[5:15, 5:15, 5:45] = levels[5:15, 5:15, 80:90] = 250
    segments = segments_of(levels)

    def device(x_mm):
        detection = Detection(
            np.arange(2), np.array([[0, 0, x_mm[0]], [60, 60, x_mm[1]]]), "phone", 0.9
        )
        found = report_detections(segments, [detection], np.arange(2), threshold=0.5)
        assert (found.rating > 0).sum() == 5000
        (reported,) = found.devices
        assert reported.volume_mm3 == pytest.approx(8 * found.device_labels.sum())
        return np.array(reported.box_voxels)[:, 2].tolist(), found.device_labels.sum()

    assert device((-20, 50)) == ([0, 25], 2000)
    assert device((100, 140)) == ([5, 90], 5000)


def test_a_cluttered_bag_gives_finite_features_and_disjoint_devices(model):
    scan = simulate_bag(0, 3, 6).scan
    result = uxpr_gpu.screen_scan(scan, model.with_threshold(0.001))
    assert np.isfinite(model.features(result.segments)).all()
    assert len(result.devices) > 1
    painted = np.bincount(result.device_labels.ravel())[1:] * scan.voxel_mm3
    np.testing.assert_allclose(painted, [device.volume_mm3 for device in result.devices], rtol=0.05)
