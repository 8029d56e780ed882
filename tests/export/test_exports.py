"""Other libraries read the exports, and find each device on its own voxels."""

import json
import shutil
import subprocess

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from tests.toys import HOSTILE, OUTER, ROOT, here, rows_of, write_scan

DEVICE_VOXELS, DEVICE_HU = np.prod(OUTER), 1000  # Nothing else in a toy bag is as dense.


READ_REPORT = """
import json, sys, pydicos
plain = lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
print(json.dumps(pydicos.TDRLoader(sys.argv[1]).get_data(), default=plain))
"""


def read_by_pydicos(path):
    if not (ROOT / ".venv-dicos/installed").exists():
        pytest.skip("scripts/test found no Python 3.11 or 3.12 to install pydicos with")
    command = [ROOT / ".venv-dicos/bin/python", "-I", "-c", READ_REPORT, path]
    return json.loads(subprocess.check_output(command))


def export(morning, scan, kind, path, *options):
    assert here("export", morning / "run", scan, "--format", kind, "-o", path, *options) == 0
    return path


@pytest.mark.parametrize(("kind", "name"), [("nifti", "m.nii.gz"), ("slicer", "m.seg.nrrd")])
def test_a_mask_lies_on_a_flipped_and_turned_scan(morning, tmp_path, kind, name):
    scan = sitk.ReadImage(morning / "archive/flipped.nii")
    mask = sitk.ReadImage(export(morning, "flipped.nii", kind, tmp_path / name))
    labels = sitk.GetArrayFromImage(
        sitk.Resample(mask, scan, interpolator=sitk.sitkNearestNeighbor)
    )
    np.testing.assert_array_equal(labels > 0, sitk.GetArrayFromImage(scan) > DEVICE_HU)
    assert np.bincount(labels.ravel())[1:].tolist() == [DEVICE_VOXELS] * 2
    if kind == "slicer":
        assert mask.GetMetaData("Segment1_Name").startswith("2 ")
        assert mask.GetMetaData("Segment0_Color") != mask.GetMetaData("Segment1_Color")
        assert mask.GetMetaData("Segment1_LabelValue") == "2"
    assert "simulated" in mask.GetMetaData("uxpr_trained_on" if kind == "slicer" else "descrip")


@pytest.mark.parametrize(("kind", "name"), [("nifti", "m.nii"), ("slicer", "m.seg.nrrd")])
def test_a_mask_lies_on_a_tilted_series(morning, tmp_path, kind, name):
    expected = []
    for file in map(pydicom.dcmread, (morning / "archive/tilted").iterdir()):
        across, down = np.reshape(file.ImageOrientationPatient, (2, 3))
        pixels = np.argwhere(file.pixel_array > DEVICE_HU + 1024)
        expected += list(np.array(file.ImagePositionPatient) + 4 * pixels @ [down, across])
    path = export(morning, "tilted", kind, tmp_path / name)
    if kind == "nifti":
        mask = nibabel.load(path)
        found = nibabel.affines.apply_affine(mask.affine, np.argwhere(mask.dataobj)) * [-1, -1, 1]
    else:
        mask = sitk.ReadImage(path)
        voxels = np.argwhere(sitk.GetArrayFromImage(mask).T).tolist()
        found = np.array([mask.TransformIndexToPhysicalPoint(voxel) for voxel in voxels])
    assert len(found) == len(expected) == 2 * DEVICE_VOXELS
    assert np.linalg.norm(found[:, None] - expected, axis=2).min(axis=1).max() < 0.01


def test_pydicos_reads_the_threat_report(morning, tmp_path):
    path = export(morning, "frames.dcm", "dicos", tmp_path / "a.dcs")
    report, scan = read_by_pydicos(path), pydicom.dcmread(morning / "archive/frames.dcm")
    painted = np.zeros(scan.pixel_array.shape, bool)
    for threat in report["PTOs"]:
        base, extent = ([int(threat[key][axis]) for axis in "zyx"] for key in ("Base", "Extent"))
        painted[tuple(map(slice, base, np.add(base, extent)))] = threat["Bitmap"]
    np.testing.assert_array_equal(painted, scan.pixel_array > DEVICE_HU + 1024)
    rows = [row for row in rows_of(morning / "run/devices.csv") if row["scan"] == "frames.dcm"]
    assert [threat["Assessment"]["probability"] for threat in report["PTOs"]] == pytest.approx(
        [float(row["probability"]) for row in rows], abs=1e-5
    )
    assert (report["OOIID"], report["AlarmDecision"]) == ("BAG 7", "ALARM_DECISION.enumAlarm")
    referred = pydicom.dcmread(path).ReferencedStudySequence[0]
    assert referred.ReferencedSOPInstanceUID == scan.SOPInstanceUID

    for name, threats in (("lane0/bag0.nii", 0), (HOSTILE, 1)):
        path = export(morning, name, "dicos", tmp_path / "b.dcs", "--overwrite")
        report = read_by_pydicos(path)
        assert len(report["PTOs"]) == threats
        assert report["AlarmDecision"].endswith("enumAlarm" if threats else "enumClear")


def test_a_name_from_the_summary_draws_the_channels(morning, tmp_path):
    (name,) = [row["scan"] for row in rows_of(morning / "run/summary.csv") if "img" in row["scan"]]
    assert name == f"'{HOSTILE}"
    assert Image.open(export(morning, name, "channels", tmp_path / "c.png")).width > 1000


@pytest.mark.parametrize(
    ("scan", "name", "message"),
    [
        ("<b>cut.nii", "m.nii", "was not screened"),
        ("flipped", "m.nii", "Did you mean 'flipped.nii'"),
        ("flipped.nii", "m.png", "end its name in .nii.gz"),
        ("flipped.nii", "mine.nii", "--overwrite"),
    ],
)
def test_what_cannot_be_exported_is_named(morning, tmp_path, capsys, scan, name, message):
    (tmp_path / "mine.nii").write_text("mine")
    assert here("export", morning / "run", scan, "--format", "nifti", "-o", tmp_path / name) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("kind", "mask", "ct"),
    [("nifti", "mask.nii.gz", "ct.nii.gz"), ("slicer", "seg.nrrd", "ct.nrrd")],
)
def test_the_flagged_bags_are_exported_with_their_ct(morning, tmp_path, kind, mask, ct):
    options = "--format", kind, "-o", tmp_path, "--flagged", "--with-ct"
    assert here("export", morning / "run", *options) == 0
    assert len(list(tmp_path.rglob(f"*.{mask}"))) == len(list(tmp_path.rglob(f"*.{ct}"))) == 10
    labels, scan = (sitk.ReadImage(tmp_path / f"frames.dcm.{end}") for end in (mask, ct))
    np.testing.assert_array_equal(*map(sitk.GetArrayFromImage, (labels > 0, scan > DEVICE_HU)))
    assert here("export", morning / "run", *options) == 2


def test_a_whole_run_names_what_it_could_not_export(morning, tmp_path, capsys):
    moved = shutil.copytree(morning / "archive", tmp_path / "moved")
    write_scan(moved / "lane0/bag0.nii", 1, 2)
    options = "--format", "dicos", "-o", tmp_path / "out", "--with-ct", "--inputs", moved
    assert here("export", morning / "run", *options) == 3
    said = capsys.readouterr().out
    assert "<b>cut.nii: not exported" in said and "bag0.nii: its CT was not written" in said
    assert [len(list(tmp_path.rglob(end))) for end in ("*.tdr.dcs", "*.ct.nrrd")] == [13, 12]


def test_a_threat_report_refers_to_the_slices_of_each_threat(morning, tmp_path):
    slices = sorted(
        map(pydicom.dcmread, (morning / "archive/tilted").iterdir()),
        key=lambda file: file.ImagePositionPatient[2],
    )
    uids = [file.SOPInstanceUID for file in slices]
    path = export(morning, "tilted", "dicos", tmp_path / "a.dcs")
    report = pydicom.dcmread(path)
    assert [item.ReferencedSOPInstanceUID for item in report.ReferencedStudySequence] == uids
    referred = [
        [
            item.ReferencedSOPInstanceUID
            for item in t.PTORepresentationSequence[0].ReferencedInstanceSequence
        ]
        for t in report.ThreatSequence
    ]
    assert sorted(referred, key=lambda own: uids.index(own[0])) == [uids[2:10], uids[13:21]]
    assert len(read_by_pydicos(path)["PTOs"]) == 2
