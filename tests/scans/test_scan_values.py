"""Units, padding and the ends of the range."""

import numpy as np
import pytest

from tests.scans import scan_writers as w
from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans import read_scan

BAG = w.make_bag()
LEVELS = ((BAG + 1024) // 16).astype(np.uint8)


@pytest.fixture
def read(tmp_path):
    def read(values, **options):
        return read_scan(w.npy_file(tmp_path / "a.npy", values), spacing_mm=(1, 1, 1), **options)

    return read


def test_the_choice_of_units_is_recorded(read, tmp_path):
    assert read(BAG).units == "hu (air lies at -1000)"
    assert read(w.mhu(BAG)).units == "mhu (air lies at 0)"
    assert read(BAG, units="hu").units == "hu (declared)"
    assert read(w.mhu(BAG), units="hu").units == "hu (declared, though air lies at 0)"
    assert read_scan(w.PLACED["dicos"](tmp_path, BAG)).units == "mhu (stated in the file)"


@pytest.mark.parametrize("padding", [-1500, -2000, -2048, -3024, -32768])
@pytest.mark.parametrize("air", [-1024, 0])
def test_padding_becomes_air(read, padding, air):
    values, expected = BAG + 1024 + air, BAG.copy()
    values[:, :, -5:], expected[:, :, -5:] = padding, -1024
    np.testing.assert_array_equal(read(values).hu, expected)


def test_noise_below_air_is_kept(read):
    noisy = BAG - 40
    np.testing.assert_array_equal(read(noisy).hu, noisy)
    np.testing.assert_array_equal(read(noisy + 1024).hu, noisy)


def test_blank_pixels_of_fits_become_air(tmp_path):
    values, expected = BAG.copy(), BAG.copy()
    values[:, -2:], expected[:, -2:] = 32767, -1024
    scan = read_scan(w.fits_file(tmp_path / "bag.fits", values, BLANK=32767))
    np.testing.assert_array_equal(scan.hu, expected)


@pytest.mark.parametrize("dtype", ["u2", "u4", "u8", "f4"])
def test_dense_metal_saturates_and_never_wraps(read, dtype):
    values = w.mhu(BAG).astype(dtype)
    values[0, 0, :3] = 30000, 40000, 65535
    hu = read(values).hu[0, 0, :3]
    assert hu[0] == 28976 and hu[1] == hu[2] >= 31743


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_levels_map_back_to_themselves(read, dtype):
    with pytest.raises(ScanError, match="--units levels"):
        read(LEVELS.astype(dtype))
    hu = read(LEVELS.astype(dtype), units="levels").hu
    np.testing.assert_array_equal(np.clip((hu + 1024) // 16, 0, 255), LEVELS)


def test_hu_are_not_levels(read):
    with pytest.raises(ScanError, match="not levels"):
        read(BAG, units="levels")


@pytest.mark.parametrize("units", ["auto", "hu", "levels"])
def test_floats_up_to_1_need_a_rescale(read, units):
    with pytest.raises(ScanError, match="--rescale"):
        read((BAG + 1024) / 4095, units=units)
    np.testing.assert_array_equal(read((BAG + 1024) / 4095, rescale=(4095, -1024)).hu, BAG)


def test_no_air_is_ambiguous_until_declared(read):
    with pytest.raises(ScanError, match=r"where air lies.*--units"):
        read(BAG + 1500)
    np.testing.assert_array_equal(read(BAG + 1500, units="hu").hu, BAG + 1500)


@pytest.mark.parametrize(("padding", "air"), [(-1024, 0), (0, 1024)])
def test_padding_that_looks_like_air_is_ambiguous(read, padding, air):
    values = BAG + 1024 + air
    values[:, :, -3:] = padding
    with pytest.raises(ScanError, match="--units"):
        read(values)


def test_stated_units_win_over_air(tmp_path):
    path = w.fits_file(tmp_path / "bag.fits", BAG + 1024, BUNIT="HU")
    np.testing.assert_array_equal(read_scan(path).hu, BAG + 1024)


@pytest.mark.parametrize("units", ["mhu", "levels"])
def test_an_option_for_other_files_leaves_a_correct_one_alone(tmp_path, units):
    w.PLACED["dicom"](tmp_path, BAG)
    np.testing.assert_array_equal(read_scan(tmp_path, units=units, rescale=(2, 5)).hu, BAG)


def test_a_file_that_misstates_its_units_can_be_overruled(tmp_path):
    path = w.dicom_frames(tmp_path / "bag.dcm", w.mhu(BAG), rescale=(1, 0, "HU"))
    with pytest.raises(ScanError, match=r"states HU.*--units"):
        read_scan(path)
    np.testing.assert_array_equal(read_scan(path, units="mhu").hu, BAG)


@pytest.mark.parametrize("value", [-3024, 0, 500])
def test_a_constant_scan_of_unknown_units_is_called_blank(read, value):
    with pytest.raises(ScanError, match="blank"):
        read(np.full(BAG.shape, value, np.int16))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_value_that_is_no_number_is_an_error(read, value):
    values = BAG.astype(np.float32)
    values[3, 4, 5] = value
    with pytest.raises(ScanError, match="NaN"):
        read(values, units="hu")


@pytest.mark.parametrize(
    "values", [BAG.astype(complex), BAG.astype(object), np.stack([BAG, BAG]), BAG[0, 0], BAG[:0]]
)
def test_arrays_that_are_no_volume_are_refused(read, values):
    with pytest.raises(ScanError, match=r"not CT numbers|not one 3D volume"):
        read(values)
