import shutil
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest

from tests.scans.scan_writers import dicom_frames, dicom_series
from tests.toys import HOSTILE, made_once, toy_bag, uxpr, write_scan


@pytest.fixture(scope="session")
def morning(tmp_path_factory, model_path):
    """A finished run, beside its archive. Some scans lie at odd angles, and one is damaged."""
    return made_once(
        tmp_path_factory, "morning", lambda folder: screen_odd_scans(folder, model_path)
    )


def screen_odd_scans(folder, model_path):
    archive = folder / "archive"
    for i in range(9):
        write_scan(archive / f"lane{i % 2}/bag{i}.nii", 200 + i, i % 3)
    write_scan(archive / HOSTILE, 300, 1)
    (archive / "<b>cut.nii").write_bytes(b"nothing")

    hu, turn = toy_bag(301, 2)[0].hu, np.radians(25)
    flipped = [[0, -4 * np.cos(turn), 4 * np.sin(turn), 7], [-4, 0, 0, -50]]
    flipped += [[0, -4 * np.sin(turn), -4 * np.cos(turn), 90], [0, 0, 0, 1]]
    nibabel.save(nibabel.Nifti1Image(hu.T, np.array(flipped)), archive / "flipped.nii")
    stored, tags = (hu + 1024).clip(0).astype(np.uint16), {"PixelSpacing": [4, 4]}
    tilt = [1, 0, 0, 0, round(np.cos(turn), 8), round(-np.sin(turn), 8)]
    heights = 4.4 * np.arange(len(hu))
    dicom_series(archive / "tilted", stored, heights, ImageOrientationPatient=tilt, **tags)
    dicom_frames(archive / "frames.dcm", stored, range(len(hu))[::-1], PatientID="BAG 7")
    frames = pydicom.dcmread(archive / "frames.dcm")
    frames.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing = [4, 4]
    for k, own in enumerate(frames.PerFrameFunctionalGroupsSequence):
        own.PlanePositionSequence[0].ImagePositionPatient = [0, 0, -4 * k]
    frames.save_as(archive / "frames.dcm")

    code, output = uxpr(
        "screen", archive, "-m", model_path, "-o", archive.with_name("run"), "--device", "cpu"
    )
    assert code == 3, output


@pytest.fixture
def run(morning, tmp_path) -> Path:
    """A copy of that run, to be changed at will."""
    return shutil.copytree(morning / "run", tmp_path / "run")
