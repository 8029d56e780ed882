"""Export a result as a DICOS threat detection report."""

import json
import math
from datetime import datetime
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pydicom import DataElement, Dataset, FileMetaDataset, config, uid
from pydicom.datadict import dictionary_VR, tag_for_keyword

from uxpr_gpu.export.masks import plain
from uxpr_gpu.geometry.boxes import iou
from uxpr_gpu.labels.boxes import THREAT_PREFIX
from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.hdf5 import read_devices, read_unpacking
from uxpr_gpu.system.files import writing
from uxpr_gpu.unpack.levels import level_edges_hu

_UNKNOWN = (
    *("Manufacturer", "InstitutionName", "InstitutionAddress", "StationName"),
    *("IssuerOfPatientID", "DeviceSerialNumber", "StudyID"),
)
#: Tags of DICOS version 3 that pydicom has no keyword for.
_NEWER = {
    "DICOSFileVersion": (0x00020004, "CS"),
    "ImageScaleRepresentation": (0x40101075, "FD"),
    "ProcessingStartTime": (0x40101080, "DT"),
    "ProcessingEndTime": (0x40101081, "DT"),
    "PTOProcessingTime": (0x40101082, "FL"),
}


def export_dicos(result: h5py.File, path: Path) -> None:
    """A DICOM or DICOS scan is referred to by its own identifiers, any other by made-up ones."""
    about, devices = result.attrs, read_devices(result)
    tags, now = json.loads(about["tags"]), datetime.now()

    def known(keyword: str) -> str:
        seeds = [keyword, about["scan"], about["source_fingerprint"]]
        return tags.get(keyword) or uid.generate_uid(entropy_srcs=seeds)

    instances = json.loads(about.get("instances", "[]"))

    def references(start: float = -math.inf, stop: float = math.inf) -> list[Dataset]:
        """The files that hold some slices."""
        uids = dict.fromkeys(each for z, each in instances if each and start - 1 < z < stop)
        kind = tags.get("SOPClassUID") or uid.DICOSCTImageStorage
        return [
            _dataset(ReferencedSOPClassUID=kind, ReferencedSOPInstanceUID=each)
            for each in uids or [known("SOPInstanceUID")]
        ]

    covered = [references(device.box_voxels[0][0], device.box_voxels[1][0]) for device in devices]
    moment, date, time = (now.strftime(form) for form in ("%Y%m%d%H%M%S", "%Y%m%d", "%H%M%S"))
    events = ("InstanceCreation", "Study", "Series", "Content")
    report = _dataset(
        SOPClassUID=uid.DICOSThreatDetectionReportStorage,
        SOPInstanceUID=uid.generate_uid(),
        Modality="TDR",
        **dict.fromkeys(_UNKNOWN, "unknown"),
        **{f"{event}Date": date for event in events},
        **{f"{event}Time": time for event in events},
        DateOfLastCalibration=date,
        TimeOfLastCalibration=time,
        ManufacturerModelName="uxpr_gpu",
        SoftwareVersions=about["uxpr_version"],
        ReferencedStudySequence=references(),
        PatientID=plain(tags.get("PatientID") or about["scan"])[-64:],
        TypeOfPatientID="TEXT",
        StudyInstanceUID=known("StudyInstanceUID"),
        SeriesInstanceUID=uid.generate_uid(),
        FrameOfReferenceUID=known("FrameOfReferenceUID"),
        InstanceNumber=1,
        PositionReferenceIndicator="",
        ThreatSequence=[
            _threat(result, *pair, moment) for pair in zip(devices, covered, strict=True)
        ],
        AbortFlag="SUCCESS",
        TDRType="MACHINE",
        ThreatDetectionAlgorithmAndVersion=[
            "uxpr_gpu",
            about["uxpr_version"],
            f"-trained_on={about['trained_on'].replace(' ', '_')}"[:64],
        ],
        AlarmDecisionTime=moment,
        AlarmDecision="ALARM" if devices else "CLEAR",
        NumberOfTotalObjects=len(devices),
        NumberOfAlarmObjects=len(devices),
        DICOSVersion="V03",
        OOIType="BAGGAGE",
        AcquisitionStatus="SUCCESSFUL",
        ScanType="OPERATIONAL",
        TotalProcessingTime=1000 * sum(json.loads(about["timings_s"]).values()),
        AdditionalScreeningPerformed="NO",
        ImageScaleRepresentation=1.0,
    )
    meta = _dataset(TransferSyntaxUID=uid.ExplicitVRLittleEndian, DICOSFileVersion="V03")
    report.file_meta = FileMetaDataset(meta)
    with writing(path) as aside:
        report.save_as(aside, enforce_file_format=True)


def _threat(result: h5py.File, device: Device, slices: list[Dataset], moment: str) -> Dataset:
    low, high = np.array(device.box_voxels)
    mask = result["device_labels"][tuple(map(slice, low, high))] == device.number
    region = _dataset(
        ThreatROIBase=low[::-1].astype(float).tolist(),
        ThreatROIExtents=(high - low)[::-1].astype(float).tolist(),
        ThreatROIBitmap=np.packbits(mask, bitorder="little").tobytes(),
    )
    density = _density(result, low + np.argwhere(mask))
    weighed = {"Density": density, "Mass": density * device.volume_mm3 / 1000}
    return _dataset(
        PotentialThreatObjectID=device.number,
        PTORepresentationSequence=[
            _dataset(ReferencedInstanceSequence=slices, ThreatROIVoxelSequence=[region], **weighed)
        ],
        ATDAssessmentSequence=[
            _dataset(
                ThreatCategory="LAPTOP" if device.kind == "laptop" else "OTHER",
                ThreatCategoryDescription=THREAT_PREFIX + plain(device.kind),
                ATDAbilityAssessment="NO_INTERFERENCE",
                ATDAssessmentFlag="THREAT",
                ATDAssessmentProbability=device.probability,
            )
        ],
        ProcessingStartTime=moment,
        ProcessingEndTime=moment,
        PTOProcessingTime=0.0,
    )


def _density(result: h5py.File, voxels: np.ndarray) -> float:
    """Grams a millilitre, from the mean CT number of the segment that fits a mask best."""
    segments, box = result["segments"], np.array([[voxels.min(axis=0), voxels.max(axis=0) + 1]])
    shape = result.attrs["shape"]
    fits = iou(box * segments.attrs.get("shape", shape) / shape, segments["box"][()])
    edges_hu = level_edges_hu(read_unpacking(result))
    hu = np.average(
        (edges_hu[1:] + edges_hu[:-1]) / 2, weights=segments["histogram"][fits.argmax()]
    )
    return max(0.0, 1 + float(hu) / 1000)


def _dataset(**values: Any) -> Dataset:
    """Nothing is validated: scanners' identifiers often break the rules, and must be kept."""
    dataset = Dataset()
    for keyword, value in values.items():
        tag, form = _NEWER.get(keyword) or (tag_for_keyword(keyword), dictionary_VR(keyword))
        assert tag
        dataset.add(DataElement(tag, form, value, validation_mode=config.IGNORE))
    return dataset
