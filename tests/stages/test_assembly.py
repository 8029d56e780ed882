"""The learned repack, piece by piece, on shapes that can be checked by eye."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import uxpr_gpu
from tests.toys import toy_bag
from uxpr_gpu.assembly.assembler import Pick
from uxpr_gpu.assembly.candidates import propose
from uxpr_gpu.assembly.learned import choose
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.features import describe
from uxpr_gpu.layout import gathered, lay_out, outermost, radii
from uxpr_gpu.objects import Labelled
from uxpr_gpu.pipeline import Timings, find_segments
from uxpr_gpu.repack import repack
from uxpr_gpu.scans.geometry import upright_affine
from uxpr_gpu.settings import Labelling, Repacking
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.training.examples import make_example
from uxpr_gpu.training.labels import labelled
from uxpr_gpu.training.ranking import _curve, operating_point
from uxpr_gpu.unpack import to_levels

cpu, SETTINGS = make_backend("cpu"), load_config("default").settings


def segments_of(levels, spacing_mm=(2, 2, 2)):
    return find_segments(cpu, levels, upright_affine(spacing_mm), SETTINGS, Timings())


@pytest.fixture(scope="module")
def nest():
    """A plate that holds two cells, and a third cell far away."""
    levels = np.zeros((30, 30, 100), np.uint8)
    levels[5:15, 5:25, 5:45] = 70
    levels[7:12, 8:13, 8:13] = levels[7:12, 8:14, 20:26] = levels[7:12, 8:15, 85:92] = 250
    return lay_out(segments_of(levels))


def test_segments_are_linked_and_measured(nest):
    assert (nest["volume"] / 8).round().tolist() == [125, 180, 245, 8000]
    assert nest["parent"].tolist() == [3, 3, -1, -1]
    assert gathered(nest, np.ones(4)).tolist() == [1, 1, 1, 3]
    assert outermost(nest, np.array([1, 0, 1, 1], bool)).tolist() == [2, 3]
    np.testing.assert_allclose(radii(nest["spread"])[3], np.array([20, 40, 80]) / 12**0.5, 0.03)
    np.testing.assert_allclose(nest["centre"][0], [18, 20, 20])


def test_near_parts_are_joined_and_a_choice_rules_out_its_kin(nest):
    found = propose(nest, np.array([0.9, 0.9, 0.9, 0.1]), np.zeros(4), join_parts=True)
    members = [sorted(group.tolist()) for group in found.members]
    assert members == [[0], [1], [2], [3], [0, 1]]
    assert choose(nest, found, np.array([0.5, 0.5, 0.6, 0.7, 0.9])) == [4, 2]
    assert choose(nest, found, np.array([0.9, 0.5, 0.6, 0.7, 0.8])) == [0, 2, 1]
    assert choose(nest, found, np.array([0.5, 0.5, 0.6, 0.9, 0.8])) == [3, 2]


def test_a_mask_is_cut_to_its_box_and_is_never_empty():
    levels = np.zeros((30, 30, 100), np.uint8)
    levels[5:15, 5:15, 5:45] = levels[5:15, 5:15, 80:90] = 250
    segments = segments_of(levels)

    def device(x_mm):
        pick = Pick(np.arange(2), np.array([[0, 0, x_mm[0]], [60, 60, x_mm[1]]]), "phone", 0.9)
        assembler = SimpleNamespace(threshold=0.5, assemble=lambda *_: [pick])
        found = repack(cpu, segments, np.zeros((2, 2)), SETTINGS, assembler)
        assert (found.rating > 0).sum() == 5000
        (reported,) = found.devices
        assert reported.volume_mm3 == pytest.approx(8 * found.device_labels.sum())
        return np.array(reported.box_voxels)[:, 2].tolist(), found.device_labels.sum()

    assert device((-20, 50)) == ([0, 25], 2000)
    assert device((100, 140)) == ([5, 90], 5000)


def test_a_segment_is_within_a_device_only_if_most_of_it_is():
    scan, labels = toy_bag(0, 1)
    labels[scan.hu < 2000] = 0  # Only the core is labelled.
    example = make_example(cpu, scan, labels, [Labelled(1, "phone", True)], SETTINGS)
    within = labelled(example, SETTINGS)
    touching = labelled(example, replace(SETTINGS, labels=Labelling()))
    assert example.segments.voxels[within.target > 0].max() == 125
    assert example.segments.voxels[touching.target > 0].max() == 8 * 8 * 9
    assert example.segments.voxels[within.thing > 0].max() == 125
    assert labelled(example, replace(SETTINGS, repack=Repacking("learned"))).fit.max() == 1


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


def test_features_of_one_object_are_alike_at_1_and_2_mm():
    def features(voxel_mm):
        z, y, x = (np.indices(3 * [int(120 / voxel_mm)]) + 0.5) * voxel_mm - 60
        shell, cell = (z / 45) ** 2 + (y / 20) ** 2 + (x / 30) ** 2 < 1, z**2 + y**2 + x**2 < 150
        segments = segments_of((70 * shell + 150 * cell).astype(np.uint8), 3 * [voxel_mm])
        assert len(segments) == 2
        return describe(segments, SETTINGS)

    fine, coarse = features(1), features(2)
    assert np.mean(np.isclose(fine, coarse, rtol=0.1, atol=0.05)) > 0.9


def test_a_cluttered_bag_gives_finite_features_and_disjoint_devices(model):
    scan = simulate_bag(0, 3, 6).scan
    segments = find_segments(
        cpu, to_levels(scan.hu, SETTINGS.unpack), scan.affine, SETTINGS, Timings()
    )
    assert np.isfinite(describe(segments, SETTINGS)).all()
    result = uxpr_gpu.screen_scan(scan, model.with_threshold(0.001))
    assert len(result.devices) > 1
    painted = np.bincount(result.device_labels.ravel())[1:] * scan.voxel_mm3
    np.testing.assert_allclose(painted, [device.volume_mm3 for device in result.devices], rtol=0.05)
