"""Files from real scanners and toolkits."""

import hashlib
import json

import numpy as np
import pytest
import SimpleITK as sitk

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans import Reading, find_scans, read_scan

SPACING_MM = (2.5, 2.0, 1.9)
DICOS = ("explicit", "implicit", "jpegll", "reverse", "rle", "two_sections")
SIZED = [f"dicos/ct_{name}.dcs" for name in DICOS] + [
    f"other/crop{end}" for end in (".mha", ".nii.gz", ".nrrd", "_imagej.tif")
]
BARE = ["crop_expected.npy"] + [
    f"other/crop_{end}" for end in ("signed.fits", "unsigned.fits.gz", "compressed.fits.gz")
]


def test_backpack(sample_data):
    scan = read_scan(sample_data / "backpack.nii.gz")
    levels = np.clip((scan.hu + 1024) // 16, 0, 255).astype(np.uint8)
    expected = json.loads((sample_data / "backpack_expected.json").read_text())
    assert hashlib.sha256(levels).hexdigest() == expected["levels_sha256"]
    assert scan.spacing_mm == pytest.approx((2.5, 1.9532, 1.9532))


@pytest.mark.parametrize("name", SIZED + BARE)
def test_crop(sample_data, name):
    crop = np.load(sample_data / "formats/crop_expected.npy")
    scan = read_scan(
        sample_data / "formats" / name, spacing_mm=SPACING_MM if name in BARE else None
    )
    np.testing.assert_array_equal(scan.hu, crop.astype(np.int16) - 1024)
    assert scan.spacing_mm == pytest.approx(SPACING_MM)
    assert (scan.affine[2, 0] < 0) == ("reverse" in name)


def test_extended_dicos_is_refused_by_name(sample_data):
    with pytest.raises(ScanError, match="extended DICOS transfer syntax"):
        read_scan(sample_data / "formats/dicos/ct_extended.dcs")


def test_philips_study_agrees_with_itk(sample_data):
    study = sample_data / "formats/dicom/philips_study"
    scan = read_scan(study)
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(study / "S2010")))
    np.testing.assert_array_equal(scan.hu, sitk.GetArrayFromImage(image))
    assert (scan.hu.shape, scan.hu.min(), scan.hu.max()) == ((28, 512, 512), -1024, 782)
    assert scan.spacing_mm == pytest.approx((5, 0.4512, 0.4512), abs=1e-4)
    corner = image.TransformIndexToPhysicalPoint([511, 300, 27])
    assert (scan.affine @ [27, 300, 511, 1])[:3] == pytest.approx(corner)


def test_enhanced_ct(sample_data):
    scan = read_scan(sample_data / "formats/dicom/single/eCT_Supplemental.dcm")
    assert (scan.hu.shape, scan.hu.min(), scan.hu.max()) == ((2, 512, 512), -1024, 172)
    assert scan.spacing_mm == pytest.approx((10, 0.3887, 0.3887), abs=1e-4)


def test_padded_jpeg_2000_slice(sample_data):
    path = sample_data / "formats/dicom/single/693_J2KR.dcm"
    stored = sitk.GetArrayFromImage(sitk.ReadImage(str(path)))
    assert (stored.min(), stored.max()) == (-3024, 1468)
    np.testing.assert_array_equal(read_scan(path).hu, np.where(stored == -3024, -1024, stored))


def test_reports_localizers_and_directories_are_ignored(sample_data):
    archive = find_scans([sample_data / "formats"], Reading())
    assert len(archive.sources) == 18
    assert archive.ignored_counts == {
        "threat detection report": 4,
        "DICOM directory file": 2,
        "localizer": 1,
        "not a scan": 2,
    }
