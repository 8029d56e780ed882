"""Labels as 3D Slicer, ITK and nibabel save them, and labels that do not lie on their scan."""

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from tests.scans import scan_writers as w
from tests.toys import here, write_labelled
from uxpr_gpu import SetupError, read_scan
from uxpr_gpu.labels.alignment import misalignment
from uxpr_gpu.labels.masks import read_labels
from uxpr_gpu.labels.table import read_objects
from uxpr_gpu.scans import Reading, Scan
from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.simulate import simulate_bag

BAG = w.make_bag()
SCAN = Scan(BAG, w.AFFINE)
LABELS = np.zeros(BAG.shape, np.uint8)
LABELS[:3, 2:9, 3:6], LABELS[:2, 2:5, 7:10], LABELS[2, 6:9, 7:10] = 1, 2, 4


def like(image, path):
    labels = sitk.GetImageFromArray(LABELS)
    labels.CopyInformation(image)
    sitk.WriteImage(labels, str(path))
    return path


def segmentation(path, array, segments, origin=w.ORIGIN_MM):
    directions = np.diag(w.SPACING_MM[::-1])
    header = {"space": "left-posterior-superior", "space origin": origin}
    header["space directions"] = np.vstack([[np.nan] * 3] * (array.ndim - 3) + [directions])
    for i, (layer, value) in enumerate(segments):
        fields = {"ID": i, "Layer": layer, "LabelValue": value}
        header |= {f"Segment{i}_{key}": str(each) for key, each in fields.items()}
    nrrd.write(str(path), array, header, index_order="C")
    return path


@pytest.mark.parametrize("change", [np.diag([-1, 1, 1, 1]), np.eye(4) + np.eye(4, k=3) * 7])
def test_a_scan_whose_qform_and_sform_disagree(tmp_path, change):
    path = w.nibabel_file(tmp_path / "scan.nii", BAG)
    image = nibabel.load(path, mmap=False)
    image.set_qform(image.affine, "scanner")
    image.set_sform(change @ image.affine, "aligned")
    nibabel.Nifti1Image(BAG.T, None, image.header).to_filename(path)
    scan, in_itk = read_scan(path), sitk.ReadImage(str(path))
    nibabel.Nifti1Image(LABELS.T, image.affine).to_filename(tmp_path / "b.nii")
    for labels in like(in_itk, tmp_path / "a.nrrd"), tmp_path / "b.nii":
        np.testing.assert_array_equal(read_labels(labels, scan, Reading()), LABELS)
    write_nifti(tmp_path / "c.nii", LABELS, scan.affine, itk_affine=scan.itk_affine)
    exported = sitk.ReadImage(str(tmp_path / "c.nii"))
    assert (exported.GetOrigin(), exported.GetDirection()) == (
        in_itk.GetOrigin(),
        in_itk.GetDirection(),
    )
    np.testing.assert_allclose(nibabel.load(tmp_path / "c.nii").affine, image.affine)


def test_itk_labels_on_a_tilted_series_and_on_a_file_without_geometry(tmp_path):
    series = w.dicom_series(tmp_path / "a", BAG, ImageOrientationPatient=[1, 0, 0, 0, 0.8, -0.6])
    plain = w.tiff_file(tmp_path / "b.tif", BAG)
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series))
    for path, image in (series, sitk.ReadImage(files)), (plain, sitk.ReadImage(str(plain))):
        scan, labels = read_scan(path, spacing_mm=(3, 3, 3)), like(image, tmp_path / "l.nrrd")
        np.testing.assert_array_equal(read_labels(labels, scan, Reading()), LABELS)


@pytest.mark.parametrize("dtype", ["i2", "u1"])
def test_floats_that_nibabel_scaled(tmp_path, dtype):
    path = w.nibabel_file(tmp_path / "l.nii", LABELS.astype(float), dtype=dtype)
    np.testing.assert_array_equal(read_labels(path, SCAN, Reading()), LABELS)


def test_a_cropped_segmentation_is_padded(tmp_path):
    path = segmentation(tmp_path / "l.nrrd", LABELS[:3, 2:9, 3:10], [(0, 1)], (-5.5, -16, 30))
    np.testing.assert_array_equal(read_labels(path, SCAN, Reading()), LABELS)


@pytest.mark.parametrize(("value", "number"), [(1, 4), (7, 7)])
def test_layers_may_overlap_and_reuse_values(tmp_path, value, number):
    below, above = np.where(LABELS == 4, 3, LABELS), np.zeros_like(LABELS)
    above[1, 3:5, 4:6] = value
    segments = [(0, 1), (0, 2), (0, 3), (1, value)]
    path = segmentation(tmp_path / "l.nrrd", np.stack((below, above), axis=-1), segments)
    np.testing.assert_array_equal(
        read_labels(path, SCAN, Reading()), np.where(above, number, below)
    )


def test_a_mask_for_each_object(tmp_path):
    write_nifti(tmp_path / "scan.nii", BAG, w.AFFINE)
    rows = ["scan,labels,object,class,electrical"]
    for value, name in (4, "a"), (1, "b"), (2, "c"):
        write_nifti(tmp_path / f"{name}.nii", np.uint8(255) * (value == LABELS), w.AFFINE)
        rows.append(f"scan.nii,{name}.nii,255,{name},yes")
    (tmp_path / "objects.csv").write_text("\n".join(rows))
    (bag,) = read_objects(tmp_path / "objects.csv")
    assert [(thing.value, thing.name) for thing in bag.objects] == [(1, "a"), (2, "b"), (3, "c")]
    np.testing.assert_array_equal(bag.read(Reading())[1], np.array([0, 2, 3, 0, 1])[LABELS])


@pytest.mark.parametrize("index", [1, 2, 4])
def test_turned_labels_are_noticed(index):
    scan, labels, objects = simulate_bag(5, index, 6)
    devices = [thing.value for thing in objects if thing.electrical]
    assert not misalignment(scan, labels, devices)
    assert "(x, y, z)" in misalignment(scan, labels.T, devices)
    assert "mirrored along z" in misalignment(scan, labels[::-1], devices)
    assert "-4 voxels along z" in misalignment(scan, np.roll(labels, 4, axis=0), devices)


def test_one_misaligned_bag_stops_training_by_name(tmp_path, capsys):
    table = write_labelled(tmp_path, range(6))
    image = nibabel.load(tmp_path / "labels/4.nii", mmap=False)
    moved = np.roll(np.asarray(image.dataobj), 12, axis=0)
    nibabel.Nifti1Image(moved, image.affine).to_filename(tmp_path / "labels/4.nii")
    assert here("train", table, "-o", tmp_path / "m", "-c", "ci") == 2
    assert "scans/4.nii: its labels" in capsys.readouterr().err


def test_the_awkward_samples(sample_data):
    refused = {"labels_file_order_on_descending_dicom": "along z", "labels_npy_xyz": "x, y, z"}
    tables = sorted(sample_data.glob("awkward/*/objects.csv"))
    assert len(tables) == 10
    for table in tables:
        (bag,), reading = read_objects(table), Reading(spacing_mm=(12, 12, 12))
        if cause := refused.get(table.parent.name):
            with pytest.raises(SetupError, match=cause):
                bag.read(reading)
        else:
            scan, labels = bag.read(reading)
            assert (np.median(scan.hu[labels > 0]), len(np.unique(labels))) == (216, 4)
