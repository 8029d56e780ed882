"""Which DICOM and DICOS files make one scan, and which make none."""

import numpy as np
import pydicom
import pytest
from pydicom import uid

from tests.scans import scan_writers as w
from uxpr_gpu import ScanError, read_scan
from uxpr_gpu.scans import Reading, find_scans, read_source

BAG = w.make_bag((12, 18, 21))
MHU, HEIGHTS = w.mhu(BAG), 30 + 2.5 * np.arange(12)
DICOS = dict(rescale=(1, 0, "MHU"), SOPClassUID=uid.DICOSCTImageStorage)


def found(folder):
    return {source.name: source for source in find_scans([folder], Reading()).sources}


def spread(folder, pieces):
    for k, piece in enumerate(pieces):
        w.dicom_series(folder / str(k), MHU[piece], HEIGHTS[piece])


@pytest.mark.parametrize(
    "pieces",
    [np.s_[:5, 5:11, 11:], np.s_[::2, 1::2], np.s_[:7, 6:]],
    ids=["in turn", "dealt out", "overlapping"],
)
def test_a_series_in_several_folders_is_one_scan_beside_others_of_its_uid(tmp_path, pieces):
    for name in "ab":
        for k, piece in enumerate(pieces):
            numbers = np.arange(12)[piece].tolist()
            each = [dict(InstanceNumber=number + 1) for number in numbers].__getitem__
            w.dicom_series(tmp_path / name / str(k), MHU[piece], HEIGHTS[piece], each)
    w.dicom_series(tmp_path / "c", MHU)
    assert list(found(tmp_path)) == ["a", "b", "c"]
    for source in found(tmp_path).values():
        np.testing.assert_array_equal(read_source(source, Reading()).hu, BAG)


def test_part_of_a_series_beside_a_copy_of_it_is_no_bag(tmp_path):
    spread(tmp_path, np.s_[:6, :6, 6:])
    assert ["unclear" in source.problem for source in found(tmp_path).values()] == [True] * 3


def test_a_lost_folder_fails_the_scan(tmp_path):
    spread(tmp_path, np.s_[:4, 8:])
    with pytest.raises(ScanError, match="gap"):
        read_scan(tmp_path)


def test_bags_of_one_uid_further_along_the_belt_stay_apart(tmp_path):
    for k in range(2):
        w.dicom_series(tmp_path / str(k), MHU, HEIGHTS + 900 * k, lambda n: dict(InstanceNumber=n))
    assert list(found(tmp_path)) == ["0", "1"]


def test_sections_of_unequal_size_are_one_scan(tmp_path):
    w.dicom_frames(tmp_path / "a0.dcs", MHU, range(5), **DICOS)
    path = w.dicom_frames(tmp_path / "a1.dcs", MHU[:, 1:15], range(5, 12), **DICOS)
    file = pydicom.dcmread(path)
    for frame in file.PerFrameFunctionalGroupsSequence:
        frame.PlanePositionSequence[0].ImagePositionPatient[1] = -18
    file.save_as(path)
    w.dicom_frames(tmp_path / "b.dcs", MHU, SeriesInstanceUID="1.7", **DICOS)
    assert list(found(tmp_path)) == ["a0.dcs", "b.dcs"]
    scan = read_scan(path)
    np.testing.assert_array_equal(scan.hu[:, 1:15], BAG[:, 1:15])
    np.testing.assert_array_equal(scan.affine, w.AFFINE)
    assert scan.hu[5:, 15:].max() < -1000


def test_sections_that_could_belong_to_either_of_two_volumes_fail(tmp_path):
    for k, order in enumerate([range(6), range(6, 12)] * 2):
        w.dicom_frames(tmp_path / f"{k}.dcs", MHU + k, order, **DICOS)
    assert ["unclear" in source.problem for source in found(tmp_path).values()] == [True] * 4


def test_a_map_is_ignored_only_beside_the_scan_of_its_bag(tmp_path):
    zeff = DICOS | dict(rescale=(1, 0, "ZEFF"))
    w.dicom_frames(tmp_path / "a.dcs", MHU, PatientID="a", **DICOS)
    for name in "ab":
        w.dicom_frames(tmp_path / f"{name}_z.dcs", MHU, PatientID=name, **zeff)
    assert list(found(tmp_path)) == ["a.dcs", "b_z.dcs"]
    assert find_scans([tmp_path], Reading()).ignored_counts.total() == 1
    with pytest.raises(ScanError, match="effective atomic number"):
        read_scan(tmp_path / "a_z.dcs")


def test_an_exam_summary_is_ignored(tmp_path):
    w.dicom_series(tmp_path / "S2010", MHU, StudyInstanceUID="1.4")
    tags = dict(SOPClassUID=uid.SecondaryCaptureImageStorage, SeriesInstanceUID="1.9")
    for k, samples in enumerate((1, 3)):
        path = tmp_path / f"S4010/I{k}"
        w.dicom_file(path, MHU[0], SamplesPerPixel=samples, StudyInstanceUID="1.4", **tags)
    archive = find_scans([tmp_path], Reading())
    assert (len(archive.sources), archive.ignored_counts) == (1, {"screen capture": 2})


def two_volumes(path, second, kinds=("MHU", "MHU")):
    w.dicom_frames(path, np.concatenate((MHU, second)), each=lambda k: (1, 0, kinds[k // 12]))
    file = pydicom.dcmread(path)
    for k, frame in enumerate(file.PerFrameFunctionalGroupsSequence):
        frame.PlanePositionSequence[0].ImagePositionPatient[2] = float(HEIGHTS[k % 12])
    file.save_as(path)
    return path


def test_one_energy_of_a_bag_is_used_but_a_second_bag_is_not_dropped(tmp_path):
    scan = read_scan(two_volumes(tmp_path / "a.dcm", MHU + MHU // 5))
    np.testing.assert_array_equal(scan.hu, BAG)
    assert "frames 1 to 12" in scan.notes[0]
    mirrored = read_scan(two_volumes(tmp_path / "a.dcm", MHU[::-1], ("ZEFF", "MHU")))
    np.testing.assert_array_equal(mirrored.hu, BAG[::-1])
    with pytest.raises(ScanError, match="not show the same bag"):
        read_scan(two_volumes(tmp_path / "a.dcm", MHU[::-1]))


@pytest.mark.parametrize("tag", ["AcquisitionNumber", "InstanceNumber"])
def test_interleaved_acquisitions_fail_and_successive_ones_do_not(tmp_path, tag):
    mixed = (lambda k: k % 2) if tag == "AcquisitionNumber" else (lambda k: k // 2)
    with pytest.raises(ScanError, match="interleaved"):
        read_scan(w.dicom_series(tmp_path, MHU, each=lambda k: {tag: mixed(k)}))
    w.dicom_series(tmp_path, MHU, each=lambda k: {tag: k // 4})
    np.testing.assert_array_equal(read_scan(tmp_path).hu, BAG)
