"""One working resolution, whatever the scan's."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import uxpr_gpu
from tests.batch.inline import Inline
from tests.toys import OUTER, SLOTS, here, toy_bag
from uxpr_gpu.backends.base import Masks
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.scans import Scan
from uxpr_gpu.scans.geometry import regridded, upright_affine
from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.training.data.examples import make_example
from uxpr_gpu.unpack.levels import level_edges_hu, to_levels
from uxpr_gpu.unpack.working_grid import nearest_voxels, resample, resampling, working_shape

SHAPES = st.tuples(*[st.integers(1, 23)] * 3)
WIDE = Unpacking(logarithmic_from_level=96)


def test_levels_are_linear_up_to_the_knee_and_then_reach_steel():
    hu = np.arange(-(2**15), 2**15).astype(np.int16)
    linear, wide = (to_levels(hu, each) for each in (Unpacking(), WIDE))
    np.testing.assert_array_equal(linear, ((hu.astype(int) + 1024) // 16).clip(0, 255))
    np.testing.assert_array_equal(wide[hu < 512], linear[hu < 512])
    assert to_levels(np.int16([2048, 5120, 11264, 32767]), WIDE).tolist() == [136, 176, 216, 255]


@settings(max_examples=25)
@given(
    offset=st.integers(-3000, 30000),
    step=st.integers(1, 100),
    knee=st.sampled_from([None, 64, 96, 255]),
)
def test_every_value_gets_the_level_between_whose_edges_it_lies(offset, step, knee):
    how = Unpacking(offset_hu=offset, level_hu=step, logarithmic_from_level=knee)
    hu = np.random.default_rng(0).permutation(2**16).astype(np.int16)[3:]
    expected = np.digitize(hu, level_edges_hu(how)[1:-1])
    np.testing.assert_array_equal(to_levels(hu, how), expected)


@settings(max_examples=25)
@given(old=SHAPES, new=SHAPES, how=st.sampled_from([Unpacking(), WIDE]))
def test_resampling_is_pillows_bilinear_filter_of_densities(old, new, how):
    assume(max(np.divide(old, new)) <= 8)  # Weights come in steps of 1/64.
    levels = np.random.default_rng(0).integers(100, 200, old).astype(np.uint8)
    edges = level_edges_hu(how)
    expected = ((edges[:-1] + edges[1:]) / 2)[levels]
    for size in new:  # Each turn resizes the first axis and moves it to the end.
        image = Image.fromarray(np.float32(expected.reshape(len(expected), -1)))
        resized = np.array(image.resize((image.width, size), Image.Resampling.BILINEAR))
        expected = np.moveaxis(resized.reshape(size, *expected.shape[1:]), 0, -1)
    hu, tables = edges[levels].astype(np.int16), resampling(old, new, how)
    found = resample(hu, tables, threads=3)
    np.testing.assert_allclose(found, to_levels(np.int16(expected), how).astype(int), atol=2)
    np.testing.assert_array_equal(found, resample(hu, tables))


@pytest.mark.parametrize("how", [Unpacking(), WIDE, replace(WIDE, logarithmic_from_level=64)])
def test_uniform_matter_keeps_its_level(how):
    levels = np.arange(256, dtype=np.uint8)[:, None, None] * np.ones((1, 7, 3), np.uint8)
    found = resample(
        np.int16(level_edges_hu(how)[levels]), resampling(levels.shape, (256, 3, 8), how)
    )
    np.testing.assert_array_equal(found, np.broadcast_to(levels[:, :1, :1], found.shape))


def test_the_working_grid_is_bounded_and_spares_close_axes():
    at_2_mm = Unpacking(working_voxel_mm=2)
    assert working_shape((100,) * 3, upright_affine((5, 1.95, 0.7)), at_2_mm) == (250, 100, 35)
    assert (
        2**27 < np.prod(working_shape((9,) * 3, upright_affine((900,) * 3), at_2_mm)) < 1.01 * 2**28
    )
    assert working_shape((9,) * 3, upright_affine((1, 1, 1)), Unpacking()) == (9,) * 3


def test_both_grids_have_the_same_corners():
    affine = np.vstack((np.random.default_rng(0).normal(size=(3, 4)), [0, 0, 0, 1]))
    other = regridded(affine, (10, 20, 30), (7, 20, 45))
    np.testing.assert_allclose(other @ [-0.5, -0.5, -0.5, 1], affine @ [-0.5, -0.5, -0.5, 1])
    np.testing.assert_allclose(other @ [6.5, 19.5, 44.5, 1], affine @ [9.5, 19.5, 29.5, 1])


@settings(max_examples=40)
@given(old=SHAPES, new=SHAPES)
def test_regions_are_regridded_as_their_nearest_voxels_and_never_vanish(old, new):
    mask, cpu = np.random.default_rng(0).random(old) < 0.3, make_backend("cpu", 1)
    (regions,) = cpu.label(Masks.pack(cpu, [mask])).by_mask(cpu)
    moved = regions.regridded(new)
    found, expected = moved.paint(1, bool), nearest_voxels(mask, new)
    assert len(moved) == len(regions) and (found >= expected).all()
    assert moved.union().voxels.sum() == found.sum()
    if all(np.greater_equal(new, old)):
        np.testing.assert_array_equal(found, expected)


def finer(seed, zoom):
    scan, labels = toy_bag(seed, 2)
    hu, labels = (
        ndimage.zoom(x, zoom, order=0, grid_mode=True, mode="nearest") for x in (scan.hu, labels)
    )
    return Scan.from_array(hu, tuple(4 / np.array(zoom))), labels


@pytest.mark.parametrize("zoom", [(2, 2, 2), (1, 3, 2.5), (0.75, 1.5, 1)])
def test_results_lie_on_the_scans_own_grid(model, tmp_path, monkeypatch, zoom):
    site, (scan, labels) = Inline(tmp_path, model, monkeypatch), finer(70, zoom)
    write_nifti(site.archive / "a.nii", scan.hu, scan.affine)
    site.screen()
    result = uxpr_gpu.open_run(site.run).result("a.nii")
    assert result.segments.regions.shape == (24, 28, 40)
    assert result.device_labels.shape == result.rating.shape == scan.hu.shape
    boxes = sorted(device.box_voxels for device in result.devices)
    expected = np.array([(corner, np.add(corner, OUTER)) for corner in SLOTS[:2]]) * zoom
    np.testing.assert_allclose(boxes, expected, atol=1.6 * max(zoom))
    for device in result.devices:
        mask = result.device_labels == device.number
        assert device.volume_mm3 == pytest.approx(mask.sum() * scan.voxel_mm3)
        assert np.isin(labels[ndimage.binary_erosion(mask, iterations=3)], (1, 2)).all()
    with h5py.File(site.run / "scans/a.nii.h5") as file:
        np.testing.assert_allclose(file.attrs["affine"], scan.affine, atol=1e-5)
    assert here("verify", site.run) == 0
    assert here("export", site.run, "a.nii", "--format", "channels", "-o", tmp_path / "a.png") == 0


def test_training_sees_the_same_segments_at_any_voxel_size():
    def example(zoom):
        things = [Labelled(k, "phone", k < 3) for k in range(1, 5)]
        return make_example(
            make_backend("cpu"), *finer(71, zoom), things, load_config("ci").settings
        )

    fine, coarse = example((3, 2, 4)), example((1, 1, 1))
    np.testing.assert_array_equal(fine.boxes, coarse.boxes * (3, 2, 4))
    assert (
        fine.shared.max(axis=0).tolist()
        == coarse.shared.max(axis=0).tolist()
        == [np.prod(OUTER)] * 4
    )
