"""Rescale, bits, and the stacking of slices by position."""

import locale
import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from tests.scans import scan_writers as w
from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans import Reading, find_scans, peek_source, read_scan, read_source

BAG = w.make_bag((9, 18, 21))
MHU = w.mhu(BAG)
EVEN = 30 + 2.5 * np.arange(9)


def test_each_slice_and_frame_has_its_own_rescale(tmp_path):
    slopes, intercepts = np.tile([1, 0.5, 0.25], 3), -1024 - 10 * np.arange(9)
    stored = ((BAG.T - intercepts) / slopes).T.astype(np.uint16)
    series = w.dicom_series(
        tmp_path / "series",
        stored,
        each=lambda k: dict(RescaleSlope=slopes[k], RescaleIntercept=float(intercepts[k])),
    )
    frames = w.dicom_frames(
        tmp_path / "frames.dcm", stored, each=lambda k: (slopes[k], float(intercepts[k]), "HU")
    )
    for path in series, frames:
        np.testing.assert_array_equal(read_scan(path).hu, BAG)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1])
@pytest.mark.parametrize("unused_bits", [0, 0x5000])
def test_signed_12_bit_values(tmp_path, syntax, unused_bits):
    hu = np.minimum(BAG, 2047)
    w.dicom_series(tmp_path, hu & 0xFFF | unused_bits, syntax=syntax, BitsStored=12, HighBit=11)
    np.testing.assert_array_equal(read_scan(tmp_path).hu, hu)


def test_an_identity_rescale_does_not_pass_mhu_off_as_hu(tmp_path):
    w.dicom_series(tmp_path, MHU, RescaleIntercept=0)
    np.testing.assert_array_equal(read_scan(tmp_path).hu, BAG)


def test_tagged_padding_becomes_air(tmp_path):
    stored, expected = MHU.copy(), BAG.copy()
    stored[:, -3:], expected[:, -3:] = 63536, -1024
    w.dicom_series(tmp_path, stored, PixelPaddingValue=63536)
    np.testing.assert_array_equal(read_scan(tmp_path).hu, expected)


@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_frames_compressed_by_gdcm(tmp_path, compressor):
    for plain in w.dicom_series(tmp_path, BAG, RescaleType="HU").iterdir():
        writer = sitk.ImageFileWriter()
        writer.SetImageIO("GDCMImageIO")
        writer.SetFileName(f"{plain}.dcm")
        writer.KeepOriginalImageUIDOn()
        writer.UseCompressionOn()
        writer.SetCompressor(compressor)
        before = locale.setlocale(locale.LC_ALL)
        writer.Execute(sitk.ReadImage(str(plain)))
        locale.setlocale(locale.LC_ALL, before)  # ITK's DICOM writer leaves it at "C".
        assert pydicom.dcmread(f"{plain}.dcm").file_meta.TransferSyntaxUID.is_compressed
        plain.unlink()
    np.testing.assert_array_equal(read_scan(tmp_path).hu, BAG)


def test_files_without_a_preamble(tmp_path):
    for path in w.dicom_series(tmp_path, MHU).iterdir():
        pydicom.dcmwrite(path, pydicom.Dataset(pydicom.dcmread(path)), implicit_vr=True)
        path.write_bytes(path.read_bytes()[path.read_bytes().index(b"\x08\0\x16\0") :])
    np.testing.assert_array_equal(read_scan(tmp_path).hu, BAG)


def test_order_comes_from_positions(tmp_path):
    series = w.dicom_series(tmp_path / "series", MHU[::-1], EVEN[::-1])
    frames = w.dicom_frames(tmp_path / "frames.dcm", MHU, order=[4, 5, 6, 7, 8, 0, 2, 1, 3])
    for path in series, frames:
        scan = read_scan(path)
        np.testing.assert_array_equal(scan.hu, BAG)
        np.testing.assert_array_equal(scan.affine, w.AFFINE)


def test_one_file_keeps_its_direction(tmp_path):
    scan = read_scan(w.dicom_frames(tmp_path / "bag.dcm", MHU, order=range(8, -1, -1)))
    np.testing.assert_array_equal(scan.hu, BAG[::-1])
    assert (scan.affine @ [8, 0, 0, 1])[:3].tolist() == [-10, -20, 30]


def test_tilt_is_kept(tmp_path):
    w.dicom_series(tmp_path, MHU, ImageOrientationPatient=[1, 0, 0, 0, 0.8, -0.6])
    scan = read_scan(tmp_path)
    assert (scan.affine @ [4, 10, 2, 1])[:3] == pytest.approx([-7, -20 + 16, 40 - 12])
    assert scan.spacing_mm == pytest.approx((2.0, 2.0, 1.5))


@pytest.mark.parametrize("kept", [[0, 1, 2, 4, 5], [0, 2, 3], [0, 1, 8], [0, 1, 3, 5, 7]])
def test_a_missing_slice_fails_the_scan(tmp_path, kept):
    series = w.dicom_series(tmp_path / "series", MHU[kept], EVEN[kept])
    for path in series, w.dicom_frames(tmp_path / "frames.dcm", MHU, order=kept):
        with pytest.raises(ScanError, match=r"missing.*gap"):
            read_scan(path)


def test_a_copy_of_a_slice_is_harmless_but_a_rival_is_not(tmp_path):
    w.dicom_series(tmp_path, MHU)
    shutil.copy(tmp_path / "I14", tmp_path / "I14 (copy)")
    np.testing.assert_array_equal(read_scan(tmp_path).hu, BAG)
    w.dicom_series(tmp_path, MHU[:1], EVEN[4:5], prefix="J")
    with pytest.raises(ScanError, match="two different slices"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    ("steps", "thickness", "step"),
    [([2, 2, 2, 2, 3, 3, 3, 3], [9] * 9, 2.5), ([1] * 4 + [3] * 4, [1] * 5 + [3] * 4, 1)],
)
def test_uneven_steps_are_resampled(tmp_path, steps, thickness, step):
    heights = np.cumsum([0, *steps])
    ramp = np.broadcast_to(10 * heights[:, None, None], BAG.shape).astype(np.uint16)
    w.dicom_series(tmp_path, ramp, heights, each=lambda k: dict(SliceThickness=thickness[k]))
    scan = read_scan(tmp_path)
    assert scan.spacing_mm[0] == step
    assert (scan.hu[:, 0, 0] + 1024).tolist() == list(range(0, 10 * sum(steps) + 1, int(10 * step)))
    assert "resampled" in scan.notes[0]
    (source,) = find_scans([tmp_path], Reading()).sources
    assert peek_source(source, Reading()).shape == scan.hu.shape


def test_rounded_positions_count_as_even(tmp_path):
    w.dicom_series(tmp_path, MHU, np.round(0.625 * np.arange(9), 2))
    np.testing.assert_array_equal(read_scan(tmp_path).hu, BAG)


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (dict(PixelSpacing=[1, 1]), "pixel size"),
        (dict(ImageOrientationPatient=[0, 1, 0, 1, 0, 0]), "orientation"),
        (dict(ImagePositionPatient=[0, -20, 37.5]), "shifted"),
        (dict(ImagePositionPatient=None), "no position"),
        (dict(RescaleIntercept=None), "rescale"),
        (dict(RescaleType="MHU"), "some in MHU"),
        (dict(RescaleSlope=0), "I21.*slope"),
        (dict(Rows=9), "I21.*bytes of pixel data"),
    ],
)
def test_one_odd_slice_fails_the_scan(tmp_path, odd, message):
    w.dicom_series(tmp_path, MHU, each=lambda k: odd if k == 3 else {})
    with pytest.raises(ScanError, match=message):
        read_scan(tmp_path)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1])
def test_a_last_slice_cut_anywhere_fails_the_series(tmp_path, syntax):
    last = w.dicom_series(tmp_path, MHU[:3], syntax=syntax) / "I14"
    whole = last.read_bytes()
    for size in range(0, len(whole) - 10, 7):
        last.write_bytes(whole[:size])
        (source,) = find_scans([tmp_path], Reading()).sources
        with pytest.raises(ScanError, match="I14"):
            read_source(source, Reading())


def test_other_modalities_are_refused(tmp_path):
    w.dicom_series(tmp_path, MHU, Modality="MR", SOPClassUID=uid.MRImageStorage)
    with pytest.raises(ScanError, match=r"not a CT image.*MR"):
        read_scan(tmp_path, units="hu")


def test_a_lone_slice_is_not_screened(tmp_path):
    w.dicom_series(tmp_path, MHU[:1])
    assert read_scan(tmp_path).hu.shape == (1, 18, 21)
    with pytest.raises(ScanError, match="single slice"):
        read_source(find_scans([tmp_path], Reading()).sources[0], Reading())


def test_several_series_in_a_folder(tmp_path):
    w.dicom_series(tmp_path / "bags", MHU)
    w.dicom_series(tmp_path / "bags", MHU + 1, prefix="J", SeriesInstanceUID="1.9", SeriesNumber=5)
    assert [s.name for s in find_scans([tmp_path], Reading()).sources] == ["bags#1", "bags#5"]
    with pytest.raises(ScanError, match="bags#1, bags#5"):
        read_scan(tmp_path / "bags")
    np.testing.assert_array_equal(read_scan(tmp_path / "bags", series=5).hu, BAG + 1)
    np.testing.assert_array_equal(read_scan(tmp_path / "bags/J7").hu, BAG + 1)


def test_a_concatenation_is_one_scan(tmp_path):
    for name, order in ("a.dcm", range(4)), ("b.dcm", range(4, 9)):
        tags = dict(ConcatenationUID="1.5", InConcatenationTotalNumber=2)
        w.dicom_frames(tmp_path / name, MHU, order, **tags)
    np.testing.assert_array_equal(read_scan(tmp_path).hu, BAG)
    (tmp_path / "b.dcm").unlink()
    with pytest.raises(ScanError, match="missing"):
        read_scan(tmp_path)
