"""Threat reports as other programs write them."""

import numpy as np
import pydicom
import pytest
from pydicom import uid

import uxpr_gpu
from tests.scans.scan_writers import dataset, dicom_frames
from tests.toys import OUTER, SLOTS, here, toy_bag
from uxpr_gpu import SetupError
from uxpr_gpu.labels.table import read_objects
from uxpr_gpu.scans import Reading
from uxpr_gpu.training.data.box_check import check_boxes

OF_BAG = {"PatientID": "BAG 7", "FrameOfReferenceUID": "1.2.7", "StudyInstanceUID": "1.2.8"}
CLEARED, LAPTOP = ("OTHER", "NO_THREAT"), ("LAPTOP", "NO_THREAT")


def threat(number, *assessments, corner=SLOTS[0], instance=None):
    region = dataset(ThreatROIBase=[*corner[::-1]], ThreatROIExtents=[*OUTER[::-1]])
    files = instance and [dataset(ReferencedSOPInstanceUID=instance)]
    return dataset(
        PotentialThreatObjectID=number,
        PTORepresentationSequence=[
            dataset(ThreatROIVoxelSequence=[region], ReferencedInstanceSequence=files)
        ],
        ATDAssessmentSequence=[
            dataset(ThreatCategory=category, ATDAssessmentFlag=flag)
            for category, flag in assessments
        ],
    )


def table_with(folder, threats, *rows, **tags):
    report = dataset(
        SOPClassUID=uid.DICOSThreatDetectionReportStorage,
        SOPInstanceUID="1.2.9",
        ThreatSequence=threats,
        **tags,
    )
    report.file_meta = pydicom.FileMetaDataset()
    report.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    report.save_as(folder / "r.dcs", enforce_file_format=True)
    lines = (f"bag/0.dcs,r.dcs,{row}" for row in rows or [",yes"])
    (folder / "t.csv").write_text("\n".join(("scan,labels,object,electrical", *lines)))
    return folder / "t.csv"


def objects_in(table):
    (bag,) = read_objects(table, scans_may_be_away=True)
    return [(thing.name, thing.electrical) for thing in bag.objects]


@pytest.mark.parametrize(
    ("assessments", "expected"),
    [
        ([LAPTOP], ("laptop", True)),
        ([CLEARED, LAPTOP], ("laptop", True)),
        ([CLEARED, ("OTHER", "THREAT")], ("other device", True)),
        ([CLEARED, ("OTHER", "UNKNOWN")], ("other device", True)),
        ([], ("other device", True)),
        ([CLEARED, CLEARED], ("other thing", False)),
    ],
)
def test_every_assessment_counts(tmp_path, assessments, expected):
    threats = [threat(1, *assessments), threat(2, LAPTOP, corner=SLOTS[1])]
    assert objects_in(table_with(tmp_path, threats))[0] == expected


def test_a_laptop_is_harmless_only_by_a_row_of_its_own(tmp_path):
    threats = [threat(0, LAPTOP), threat(1, CLEARED, corner=SLOTS[1])]
    with pytest.raises(SetupError, match=r"object 0 of .* is a laptop"):
        objects_in(table_with(tmp_path, threats, ",no"))
    assert objects_in(table_with(tmp_path, threats, "0,no", "1,yes")) == [
        ("other thing", False),
        ("other device", True),
    ]


@pytest.fixture
def check(tmp_path):
    """Check a report against a bag in two sections, of which the second starts at slice 12."""
    stored = (toy_bag(0, 2)[0].hu + 1024).clip(0).astype(np.uint16)
    for k in 0, 1:
        dicom_frames(
            tmp_path / f"bag/{k}.dcs",
            stored,
            range(12 * k, 12 * k + 12),
            SOPClassUID=uid.DICOSCTImageStorage,
            SOPInstanceUID=f"1.2.3.{k}",
            ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
            **OF_BAG,
        )

    def check(*threats, **tags):
        table = table_with(tmp_path, list(threats), ",yes" if threats else ",no", **tags)
        check_boxes(table, read_objects(table), Reading(), tmp_path / "cache")

    return check


def test_a_report_of_its_own_scan_is_taken(check):
    check(threat(1, LAPTOP))
    check(threat(1, LAPTOP, instance="1.2.3.0"), **OF_BAG | {"FrameOfReferenceUID": "1.5"})
    check(threat(1, LAPTOP, corner=SLOTS[1], instance="1.2.3.1"), **OF_BAG)
    check(**OF_BAG)


@pytest.mark.parametrize(
    ("threats", "tags", "cause"),
    [
        ([threat(1, LAPTOP, instance="1.2.4.0")], OF_BAG, "no part of the scan"),
        ([threat(1, LAPTOP)], OF_BAG | {"PatientID": "BAG 8"}, "the bag 'BAG 8'"),
        ([], {"PatientID": "BAG 8"}, "the bag 'BAG 8'"),
        ([], {"PatientID": "BAG 7", "FrameOfReferenceUID": "1.5"}, "FrameOfReferenceUID"),
        ([threat(1, LAPTOP, corner=(1, 16, 4), instance="1.2.3.1")], OF_BAG, "own frames"),
    ],
)
def test_a_report_of_another_scan_or_section_is_refused(check, threats, tags, cause):
    with pytest.raises(SetupError, match=f"r.dcs.*{cause}"):
        check(*threats, **tags)


@pytest.mark.parametrize(
    ("name", "other"),
    [("lane0/bag2.nii", "lane1/bag5.nii"), ("tilted", "frames.dcm"), ("frames.dcm", "tilted")],
)
def test_our_own_report_fits_only_its_scan(morning, tmp_path, name, other):
    run, table = morning / "run", tmp_path / "t.csv"
    assert here("export", run, name, "--format", "dicos", "-o", tmp_path / "r.dcs") == 0
    table.write_text(f"scan,labels,electrical\n{name},r.dcs,yes")
    assert uxpr_gpu.evaluate(table, run=run).bags.missed.tolist() == [""]
    table.write_text(f"scan,labels,electrical\n{other},r.dcs,yes")
    with pytest.raises(SetupError, match=f"is not a report of {other}"):
        uxpr_gpu.evaluate(table, run=run)
