"""What finding scans needs to know of a DICOM or DICOS file."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.formats.dicom_file import DicomFile, items, text
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.stored import other_quantity

_THREAT_REPORT = "1.2.840.10008.5.1.4.1.1.501.3"
_DIRECTORY = "1.2.840.10008.1.3.10"
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_SHARED = "SharedFunctionalGroupsSequence"
_TAGS = (
    *("ImageType", "SOPClassUID", "Modality", "PatientID", "StudyInstanceUID"),
    *("SeriesInstanceUID", "SeriesNumber", "InstanceNumber", "FrameOfReferenceUID"),
    *("ImagePositionPatient", "ConcatenationUID", "SamplesPerPixel", "NumberOfFrames"),
    *("Rows", "RescaleType", "SeriesDescription"),
)


class Series(NamedTuple):
    """Files that agree on this may be parts of one volume."""

    uid: str  # of the series, or of a concatenation
    is_concatenation: bool
    #: Empty for single slices. Whole volumes of one series may differ in energy.
    volume_type: str
    quantity: str  # what it is a map of, if not of attenuation


class BagIdentity(NamedTuple):
    """Which bag a file says that it shows."""

    identifier: str
    study: str
    frame_of_reference: str


class Identity(NamedTuple):
    series: Series
    bag: BagIdentity
    format: str
    series_number: str
    instance_number: int | None
    position: str
    is_capture: bool  # a picture of a screen, by all appearances


def identify(path: Path) -> Identity | str:
    """Text says why the file is no part of any scan."""
    from pydicom.uid import UID_dictionary

    file = DicomFile(path, _TAGS, to_pixels=False)
    tags, sop_class, image_type = file.tags, file.sop_class, text(file.tags, "ImageType")
    class_name = UID_dictionary.get(sop_class, ("",))[0]
    if sop_class == _DIRECTORY:
        return "DICOM directory file"
    if sop_class == _THREAT_REPORT:
        return "threat detection report"
    if file.short("Rows") is None:
        # Only the tags of a file that has been read far enough can show that it is no image.
        private = not sop_class.startswith("1.2.840.10008.") and text(tags, "SeriesInstanceUID")
        if (class_name and "Image" not in class_name and text(tags, "Modality")) or private:
            return "DICOM file without an image"
        raise ScanError(f"has no complete DICOM header. {COPY_AGAIN}")
    if "LOCALIZER" in image_type.upper():
        return "localizer"
    if {"SCREEN SAVE", "DOSE_INFO", "CT_SOM5 PROT"} & set(image_type.split("\\")):
        return "screen capture"

    is_volume, concatenation = file.frame_count > 1, text(tags, "ConcatenationUID")
    shared = DicomFile(path, (_SHARED,), to_pixels=False).tags if is_volume else None
    holders = [tags, *(item for groups in items(shared or {}, _SHARED) for item in _typed(groups))]
    types = [text(each, key) for each in holders for key in ("ImageType", "RescaleType")]
    series = Series(
        concatenation or text(tags, "SeriesInstanceUID"),
        bool(concatenation),
        f"volume {image_type}" * is_volume,
        other_quantity("\\".join(types))
        or other_quantity(text(tags, "SeriesDescription"), is_free_text=True),
    )
    bag = BagIdentity(
        *(text(tags, k) for k in ("PatientID", "StudyInstanceUID", "FrameOfReferenceUID"))
    )
    position, is_colour = (
        text(tags, "ImagePositionPatient"),
        (file.short("SamplesPerPixel") or 1) > 1,
    )
    return Identity(
        series,
        bag,
        "dicos" if file.is_dicos else "dicom",
        text(tags, "SeriesNumber"),
        whole_number(tags, "InstanceNumber"),
        position,
        is_colour or (sop_class == _SECONDARY_CAPTURE and not position),
    )


def _typed(groups: Any) -> Any:
    return items(groups, "PixelValueTransformationSequence")


def whole_number(tags: Any, keyword: str) -> int | None:
    with suppress(ValueError):
        return int(text(tags, keyword))
    return None
