"""Label volumes lie on their scan's grid, and are never taken for scans."""

import numpy as np
import pytest
import SimpleITK as sitk

from tests.scans import scan_writers as w
from uxpr_gpu.errors import ScanError
from uxpr_gpu.labels.masks import read_labels
from uxpr_gpu.scans import Reading, Scan, find_scans, read_scan
from uxpr_gpu.scans.write import write_nifti

BAG = w.make_bag()
SCAN = Scan(BAG, w.AFFINE)
LABELS = np.zeros(BAG.shape, np.int16)
LABELS[:3, 2:9, 3:12], LABELS[4:6, 10:, 1:9], LABELS[6, :4, 14:] = 1, 2, 3


@pytest.mark.parametrize(
    "name",
    ["dicom implicit", "nifti pair", "nrrd", "metaimage", "fits", "hdf5", "tiff", "npy fortran"],
)
def test_labels_come_through_every_reader(tmp_path, name):
    labels = read_labels(w.WRITERS[name](tmp_path, LABELS), SCAN, Reading(spacing_mm=(9, 9, 9)))
    np.testing.assert_array_equal(labels, LABELS)
    assert labels.dtype.kind in "iu"


@pytest.mark.parametrize("axes", ["RAS", "LPI", "SLA", "PIR"])
def test_flipped_and_swapped_axes_are_undone(tmp_path, axes):
    sitk.WriteImage(sitk.DICOMOrient(w.itk_image(LABELS), axes), str(tmp_path / "labels.nrrd"))
    np.testing.assert_array_equal(read_labels(tmp_path, SCAN, Reading()), LABELS)


@pytest.mark.parametrize(("cell", "value"), [((0, 3), -9), ((2, 0), 3), ((0, 2), -1.5)])
def test_another_grid_is_refused(tmp_path, cell, value):
    affine = w.AFFINE.copy()
    affine[cell] = value
    write_nifti(tmp_path / "labels.nii", LABELS, affine)
    with pytest.raises(ScanError, match="grid"):
        read_labels(tmp_path, SCAN, Reading())


def test_another_shape_or_voxel_size_is_refused(tmp_path):
    with pytest.raises(ScanError, match=r"21 x 18 x 7.*7 x 18 x 21"):
        read_labels(w.npy_file(tmp_path / "a.npy", LABELS.T), SCAN, Reading())
    with pytest.raises(ScanError, match="voxels are"):
        read_labels(w.fits_file(tmp_path / "a.fits", LABELS, CDELT3=1.0), SCAN, Reading())


@pytest.mark.parametrize("values", [BAG, LABELS / 2, np.where(LABELS, np.nan, 0)])
def test_values_that_are_no_labels_are_refused(tmp_path, values):
    with pytest.raises(ScanError, match="not labels"):
        read_labels(w.npy_file(tmp_path / "a.npy", values), SCAN, Reading())


@pytest.mark.parametrize("units", ["auto", "hu", "mhu", "levels"])
def test_labels_are_never_read_as_a_scan(tmp_path, units):
    write_nifti(tmp_path / "counted.nii", LABELS, w.AFFINE)
    write_nifti(tmp_path / "marked.nii", LABELS * 1000, w.AFFINE, labels=True)
    for path in tmp_path.iterdir():
        with pytest.raises(ScanError, match="label volume"):
            read_scan(path, units=units)


def test_the_labels_of_a_labelled_set_are_passed_over(tmp_path):
    write_nifti(tmp_path / "scans/a.nii", BAG, w.AFFINE)
    write_nifti(tmp_path / "labels/a.nii", LABELS, w.AFFINE)
    (tmp_path / "objects.csv").touch()
    assert [source.name for source in find_scans([tmp_path], Reading()).sources] == ["scans/a.nii"]
    assert "label volume" in find_scans([tmp_path / "labels"], Reading()).sources[0].problem
    np.testing.assert_array_equal(read_labels(tmp_path / "labels/a.nii", SCAN, Reading()), LABELS)
