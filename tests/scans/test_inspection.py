"""Scans in which a device could be missed are never cleared, and sound ones are."""

from dataclasses import replace

import numpy as np
import pytest

from tests.scans import scan_writers as w
from uxpr_gpu import Scan, ScanError, read_scan
from uxpr_gpu.scans.checks.clearance import TrainingRange, compare_values
from uxpr_gpu.scans.checks.inspection import inspect_scan
from uxpr_gpu.simulate import Scanner, simulate_bag
from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.packing import pack_bag
from uxpr_gpu.simulate.settings import Grid

MM = (6.0, 6.0, 6.0)


@pytest.fixture(scope="module")
def hu():
    return simulate_bag(5, 1, 6).scan.hu


def caution(hu, spacing_mm=MM, model=TrainingRange()):  # noqa: B008
    return model.caution(inspect_scan(Scan.from_array(hu.astype(np.int16), spacing_mm)))


def caution_of(path, **options):
    return TrainingRange().caution(inspect_scan(read_scan(path, **options)))


def with_block(hu, sides, value=3071):
    hu = hu.copy()
    hu[tuple(slice(30, 30 + side) for side in sides)] = value
    return hu


def noise(hu, mean, deviation):
    inside = np.hypot(*(np.indices(hu.shape[1:]) - 42)) < 42
    return np.where(inside, np.random.default_rng(0).normal(mean, deviation, hu.shape), -1024)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda hu: hu[40:43], "few slices"),
        (lambda hu: hu[:, :, 40:42], "few slices"),
        (lambda hu: hu[36:48], "slab"),
        (lambda hu: hu.clip(None, 1000), "cut off at 1000 HU"),
        (lambda hu: 0.7 * (hu + 1024) - 1024, "cut off at 1842 HU"),
        (lambda hu: with_block(hu.clip(None, 1000), (1, 1, 1), 1009), "cut off at 1000 HU"),
        (lambda hu: with_block(noise(hu, -1000, 9), (10, 10, 10), 2047), "saturated in one piece"),
        (
            lambda hu: np.pad(noise(hu, 900, 900)[:, 15:70, 15:70], 9, constant_values=-1000),
            "noise",
        ),
        (lambda hu: hu + 1024, "no air"),
        (lambda hu: noise(hu, -900, 300), "noise"),
        (lambda hu: noise(hu, 1000, 1000), "noise"),
        (lambda hu: with_block(hu, (10, 10, 10)), "saturated in one piece"),
        (lambda hu: with_block(hu, (1, 40, 40), 9000), "saturated in one piece"),
    ],
)
def test_what_could_hide_a_device_is_named(hu, spoil, cause):
    assert cause in caution(spoil(hu))


@pytest.mark.parametrize(("factor", "cause"), [(0.1, "in cm"), (10, "too large")])
def test_a_voxel_size_in_other_units(hu, factor, cause):
    assert cause in caution(hu, tuple(factor * side for side in MM))


def test_limits_follow_the_training_scans(hu):
    def trained_on(hu, mm):
        return TrainingRange.of([inspect_scan(Scan.from_array(hu, (mm,) * 3))], 3072)

    low = hu.clip(None, 1500)
    assert "cut off" not in caution(low, model=trained_on(low, 6))
    assert "cut off" in caution(hu.clip(None, 2200), model=trained_on(hu, 6))
    assert "cut off" not in caution(hu.clip(None, 2200))
    assert "coarser" in caution(hu, model=trained_on(hu, 1))
    assert not caution(hu, model=trained_on(hu, 2))


def coarse_scan(index):
    options = np.random.default_rng(index).uniform((6, 0, -0.3, 0, 0), (16, 10, 0.3, 2, 3))
    return simulate_bag(6, index, 8, Scanner(*options)).scan


@pytest.mark.parametrize("index", range(12))
def test_simulated_bags_pass_whole_or_cropped_to_their_case(index, request):
    scan = coarse_scan(index)
    assert not caution(scan.hu, scan.spacing_mm)
    packed = pack_bag(np.random.default_rng([6, index]).spawn(2)[0])
    case = Canvas.blank(Grid(scan.hu.shape, scan.spacing_mm))
    case.draw(packed.surroundings[0], packed.field)
    at = np.argwhere(case.density > 20)
    if index == 4:
        reason = "a false refusal: slices of 15 mm blur the wall into the contents"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    assert not caution(scan.hu[tuple(map(slice, at.min(0), at.max(0) + 1))], scan.spacing_mm)


def test_real_scans(sample_data):
    scan = read_scan(sample_data / "backpack.nii.gz")
    assert "cut off at 1000 HU" in caution(scan.hu.clip(None, 1000), scan.spacing_mm)
    assert "--raw-shape" in caution(scan.hu.reshape(256, 256, 187), scan.spacing_mm)
    for name in "teapot", "bunny", "lobster":
        assert not inspect_scan(read_scan(sample_data / f"no_device/{name}.nii.gz")).cautions
    for name in "no_device/engine.nii.gz", "formats/dicom/philips_study":  # Slice 0 is within them.
        (only,) = inspect_scan(read_scan(sample_data / name)).cautions
        assert "cut off at z = 0 " in only


@pytest.mark.parametrize("unwritten", [np.s_[45 * 85**2 + 4096 :], np.s_[40 * 85**2 : 50 * 85**2]])
def test_a_file_that_was_not_written_in_full(hu, tmp_path, unwritten):
    signed, unsigned = hu.copy(), w.mhu(hu)
    signed.reshape(-1)[unwritten] = unsigned.reshape(-1)[unwritten] = 0
    with pytest.raises(ScanError, match="not written in full"):
        caution_of(w.npy_file(tmp_path / "a.npy", signed), spacing_mm=MM)
    assert "not written" in caution_of(w.npy_file(tmp_path / "a.npy", unsigned), spacing_mm=MM)
    if unwritten.stop is None:
        unsigned[:2] = 0
        assert "not written" in caution_of(w.npy_file(tmp_path / "a.npy", unsigned), spacing_mm=MM)
        with pytest.raises(ScanError, match="not written in full"):
            caution_of(w.npy_file(tmp_path / "a.npy", signed.T), spacing_mm=MM)


@pytest.mark.parametrize("padding", [(0, 20), (9, 9)])
def test_padding_with_zeros_is_not_a_missing_part(tmp_path, padding):
    padded = np.pad(w.mhu(simulate_bag(5, 3, 6).scan.hu), (padding, (0, 0), (0, 0)))
    assert not caution_of(w.npy_file(tmp_path / "a.npy", padded), spacing_mm=MM)


def numbered_series(folder, hu, kept, number, total=None):
    def each(k):
        return dict(InstanceNumber=number(int(kept[k])), ImagesInAcquisition=total)

    return w.dicom_series(folder, w.mhu(hu)[kept], 6 * kept, each, PixelSpacing=[6, 6])


@pytest.mark.parametrize(
    ("number", "total"),
    [
        *((lambda k, first=first: first + k, None) for first in (0, 1, 2, 57, 1001)),
        (lambda k: 200 - k, None),
        (lambda k: 10 * k, 85),
        (lambda k: 1, None),
        (lambda k: k + 2, 86),
        (lambda k: k + 1, 86),
        (lambda k: k + 86, 170),
        (lambda k: k % 16 + 1, 16),
    ],
)
def test_whole_series_may_count_in_many_ways(hu, tmp_path, number, total):
    assert not caution_of(numbered_series(tmp_path, hu, np.arange(85), number, total))


def test_slices_missing_from_either_end(hu, tmp_path):
    first, last = np.arange(45), np.arange(45, 85)
    assert "from 46" in caution_of(numbered_series(tmp_path / "a", hu, last, lambda k: k + 1))
    assert "from 41" in caution_of(numbered_series(tmp_path / "b", hu, first, lambda k: 85 - k))
    assert "from 91" in caution_of(numbered_series(tmp_path / "h", hu, last, lambda k: 2 * k + 1))
    assert "45 of the 90" in caution_of(numbered_series(tmp_path / "c", hu, first, int, 90))
    for name, kept in ("d", first), ("e", last), ("f", np.arange(82)):
        with pytest.raises(ScanError, match="of the 85 slices"):
            read_scan(numbered_series(tmp_path / name, hu, kept, lambda k: k + 1, 85))
    slices = w.tiff_slices(tmp_path / "g", w.mhu(hu)[45:])
    assert "numbered from 7" in caution_of(slices, spacing_mm=MM)


def test_pooled_values_show_a_wrong_calibration():
    def inspected(seed, drift):
        return [inspect_scan(simulate_bag(seed, i, 4, Scanner(drift=drift)).scan) for i in range(8)]

    trained_on = inspected(7, 0)
    assert not compare_values(inspected(8, 0), trained_on).is_off
    low = compare_values(inspected(8, -0.3), trained_on)
    assert low.is_off and low.gain == pytest.approx(0.7, abs=0.1)
    assert compare_values(trained_on, [replace(trained_on[0], histogram_ml=[])]) is None
