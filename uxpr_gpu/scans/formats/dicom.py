"""DICOM and DICOS CT: series of slices, and files of many frames."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.formats.dicom_file import DicomFile, decimals, items, text
from uxpr_gpu.scans.geometry import Affine, Stack, affine_from, stack_slices
from uxpr_gpu.scans.messages import COPY_AGAIN, blaming
from uxpr_gpu.scans.reading import Reading
from uxpr_gpu.scans.stored import Destination, Plane, Stored, stated_units, volume_shape

_CT_CLASSES = {f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("2", "2.1", "2.2", "501.1")}
_THREAT_REPORT = "1.2.840.10008.5.1.4.1.1.501.3"
_DIRECTORY = "1.2.840.10008.1.3.10"

_IDENTITY = (
    *("ImageType", "SOPClassUID", "Modality", "SeriesInstanceUID", "SeriesNumber"),
    *("ImagePositionPatient", "ConcatenationUID", "NumberOfFrames", "Rows"),
)
#: The tags that may differ between frames, by the functional group that then holds them.
_FRAME_TAGS = {
    "PlanePositionSequence": ("ImagePositionPatient",),
    "PlaneOrientationSequence": ("ImageOrientationPatient",),
    "PixelMeasuresSequence": ("PixelSpacing", "SliceThickness", "SpacingBetweenSlices"),
    "PixelValueTransformationSequence": ("RescaleSlope", "RescaleIntercept", "RescaleType"),
}
#: What a threat detection report needs in order to refer to its scan.
_REFERENCES = ("PatientID", "SOPInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID")
_EVERYTHING = (
    *_IDENTITY,
    *_REFERENCES,
    *(keyword for keywords in _FRAME_TAGS.values() for keyword in keywords),
    *("SamplesPerPixel", "Columns", "BitsAllocated", "BitsStored", "HighBit"),
    *("PixelRepresentation", "PixelPaddingValue", "PixelPaddingRangeLimit"),
    *("ModalityLUTSequence", "InConcatenationTotalNumber"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
)


class Identity(NamedTuple):
    """What finding scans needs to know of a file."""

    ignore: str = ""  # why it is no part of any scan
    format: str = "dicom"
    series_uid: str = ""  # empty for a file that is a scan by itself
    series_number: str = ""


def identify(path: Path) -> Identity:
    from pydicom.uid import UID_dictionary

    file = DicomFile(path, _IDENTITY, to_pixels=False)
    tags, sop_class = file.tags, file.sop_class
    class_name = UID_dictionary.get(sop_class, ("",))[0]
    if sop_class == _DIRECTORY:
        return Identity("DICOM directory file")
    if sop_class == _THREAT_REPORT:
        return Identity("threat detection report")
    if file.short("Rows") is None:
        # Only the tags of a file that has been read far enough can show that it is no image.
        private = not sop_class.startswith("1.2.840.10008.") and text(tags, "SeriesInstanceUID")
        if (class_name and "Image" not in class_name and text(tags, "Modality")) or private:
            return Identity("DICOM file without an image")
        raise ScanError(f"has no complete DICOM header. {COPY_AGAIN}")
    if "LOCALIZER" in text(tags, "ImageType").upper():
        return Identity("localizer")
    if {"SCREEN SAVE", "DOSE_INFO", "CT_SOM5 PROT"} & set(text(tags, "ImageType").split("\\")):
        return Identity("screen capture")
    series = (text(tags, "SeriesInstanceUID") or "unnamed") if file.frame_count == 1 else ""
    return Identity(
        format="dicos" if file.is_dicos else "dicom",
        series_uid=text(tags, "ConcatenationUID") or series,
        series_number=text(tags, "SeriesNumber"),
    )


class _Frame(NamedTuple):
    position: list[float]
    orientation: list[float]
    pixel_mm: list[float]  # between rows, between columns
    thickness_mm: float
    step_mm: float  # as stated, which counts only where positions cannot give it
    slope: float
    intercept: float
    rescaled: bool  # the intercept is stated
    units: str | None


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    def within(path: Path) -> Any:
        return blaming(path.name) if len(files) > 1 else nullcontext()

    parts = []
    for path in files:
        with within(path):
            file = DicomFile(path, _EVERYTHING, to_pixels=True)
            _check(file, len(files))
            parts.append((file, _describe_frames(file)))
    first = parts[0][0]
    frames = [frame for _, described in parts for frame in described]
    if len({file.frame_shape for file, _ in parts}) > 1:
        raise ScanError("its slices differ in size. Put each acquisition in a folder of its own.")
    units = {frame.units for frame in frames} - {None}
    if len(units) > 1:
        raise ScanError("some slices are in HU and some in MHU. Export the series again.")
    if len({frame.rescaled for frame in frames}) > 1:
        raise ScanError("some slices have a rescale and some do not. Export the series again.")
    stack, affine = _place(frames, one_file=len(files) == 1)
    depth = int(stack.places.max()) + 1 if stack else len(frames)

    def planes(destination: Destination | None) -> Iterator[Plane]:
        for file, described in parts:
            with within(file.path):
                padding = _padding(file)
                for frame, values in zip(described, file.frames(), strict=True):
                    yield Plane(values, frame.slope, frame.intercept, padding)

    modality = text(first.tags, "Modality")
    is_ct = modality == "CT" or (not modality and first.sop_class in _CT_CLASSES)
    return Stored(
        volume_shape((depth, *first.frame_shape)),
        first.dtype,
        planes,
        affine,
        placed=bool(frames[0].position and frames[0].orientation),
        units=units.pop() if units else None,
        stack=stack,
        tags={"SOPClassUID": first.sop_class} | {key: text(first.tags, key) for key in _REFERENCES},
        not_a_scan=""
        if is_ct
        else f"is not a CT image: its modality is '{modality}'. Leave it out of the inputs.",
    )


def _check(file: DicomFile, file_count: int) -> None:
    if file.short("SamplesPerPixel") not in (None, 1):
        raise ScanError("is a colour image, not CT. Leave it out of the inputs.")
    if items(file.tags, "ModalityLUTSequence"):
        raise ScanError("maps its values through a table. Export it with slope and intercept.")
    if (file.short("InConcatenationTotalNumber") or 0) > file_count:
        raise ScanError("other parts of its concatenation are missing. Copy them all and rerun.")
    volume_shape((file.frame_count, *(side or 1 for side in file.frame_shape)))
    file.check_pixels()


def _describe_frames(file: DicomFile) -> list[_Frame]:
    """A frame's own functional groups come before the shared ones, and those before plain tags."""
    holders = {keyword: file.tags for keywords in _FRAME_TAGS.values() for keyword in keywords}
    for shared in items(file.tags, "SharedFunctionalGroupsSequence"):
        holders |= _holders_in(shared)
    own = items(file.tags, "PerFrameFunctionalGroupsSequence")
    if not own:
        frame = _describe(holders)
        return [frame._replace(position=[])] * file.frame_count if file.frame_count > 1 else [frame]
    if len(own) != file.frame_count:
        raise ScanError(f"describes {len(own)} frames but claims {file.frame_count}. {COPY_AGAIN}")
    return [_describe(holders | _holders_in(groups)) for groups in own]


def _holders_in(groups: Any) -> dict[str, Any]:
    return {
        keyword: item
        for group, keywords in _FRAME_TAGS.items()
        for item in items(groups, group)
        for keyword in keywords
        if text(item, keyword)
    }


def _describe(holders: dict[str, Any]) -> _Frame:
    def numbers(keyword: str) -> list[float]:
        return decimals(holders[keyword], keyword)

    def number(keyword: str, default: float) -> float:
        return (numbers(keyword) or [default])[0]

    slope, intercept = number("RescaleSlope", 1), number("RescaleIntercept", 0)
    if slope == 0:
        raise ScanError("its rescale slope is 0. Export the scan again.")
    # A CT rescale gives HU unless it says otherwise, but converters also write 1 and 0 over MHU.
    units = stated_units(text(holders["RescaleType"], "RescaleType"))
    return _Frame(
        numbers("ImagePositionPatient"),
        numbers("ImageOrientationPatient"),
        numbers("PixelSpacing"),
        number("SliceThickness", 0),
        abs(number("SpacingBetweenSlices", 0)),
        slope,
        intercept,
        bool(numbers("RescaleIntercept")),
        units or ("hu" if intercept < 0 else None),
    )


def _padding(file: DicomFile) -> tuple[int, int] | None:
    signed = file.dtype.kind == "i"
    ends = [file.short(f"PixelPadding{end}", signed=signed) for end in ("Value", "RangeLimit")]
    given = [end for end in ends if end is not None]
    return (min(given), max(given)) if given else None


def _place(frames: list[_Frame], one_file: bool) -> tuple[Stack | None, Affine | None]:
    first = frames[0]
    for name, tolerance in (("orientation", 1e-3), ("pixel_mm", 1e-4)):
        values = [getattr(frame, name) for frame in frames]
        if len(set(map(len, values))) > 1 or not np.allclose(values, values[0], 0, tolerance):
            raise ScanError(
                "its slices differ in orientation or pixel size. "
                "Put each acquisition in a folder of its own."
            )
    along_row, along_column = np.reshape(first.orientation or [1.0, 0, 0, 0, 1, 0], (2, 3))
    normal = np.cross(along_row, along_column)
    if not abs(np.linalg.norm(normal) - 1) < 0.01:
        raise ScanError("its orientation is not two perpendicular axes. Export the scan again.")
    normal /= np.linalg.norm(normal)

    if len(frames) == 1:
        stack, origin = None, first.position or [0, 0, 0]
        step = normal * (first.thickness_mm or first.step_mm)
    elif all(len(frame.position) == 3 for frame in frames):
        positions = np.array([frame.position for frame in frames])
        if not np.isfinite(positions).all():
            raise ScanError("some slice positions are not numbers. Export the scan again.")
        # One file keeps its own direction, so that voxel indices are its frame numbers.
        if one_file and (np.diff(positions @ normal) < 0).all():
            normal = -normal
        thickness_mm = np.array([frame.thickness_mm for frame in frames])
        stack = stack_slices(positions, normal, thickness_mm, min(first.pixel_mm or [1.0]))
        origin, step = stack.origin.tolist(), stack.step
    elif one_file and not any(frame.position for frame in frames):
        stack, origin, step = None, [0, 0, 0], normal * first.step_mm
    else:
        raise ScanError("some slices have no position, so their order is unknown. Export it again.")
    if len(first.pixel_mm) != 2:
        return stack, None
    steps = [along_row * first.pixel_mm[1], along_column * first.pixel_mm[0], step]
    return stack, affine_from(steps, origin)
