"""DICOM and DICOS CT: series of slices, and files of many frames."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.formats import dicom_numbering
from uxpr_gpu.scans.formats.dicom_file import DicomFile, decimals, items, text
from uxpr_gpu.scans.geometry import Affine, Stack, affine_from, stack_slices
from uxpr_gpu.scans.messages import COPY_AGAIN, blaming
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import (
    Destination,
    Plane,
    Stored,
    not_attenuation,
    other_quantity,
    stated_units,
    volume_shape,
)

_CT_CLASSES = {f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("2", "2.1", "2.2", "501.1")}
_UPRIGHT = [1.0, 0, 0, 0, 1, 0]
_UNSPECIFIED = ("", "US", "UNSPECIFIED")  # as a RescaleType
#: Two energies of one bag agree at least this well, and two bags on one belt do not.
_SAME_BAG_CORRELATION = 0.85

#: The tags that may differ between frames, by the functional group that then holds them.
_FRAME_TAGS = {
    "PlanePositionSequence": ("ImagePositionPatient",),
    "PlaneOrientationSequence": ("ImageOrientationPatient",),
    "PixelMeasuresSequence": ("PixelSpacing", "SliceThickness", "SpacingBetweenSlices"),
    "PixelValueTransformationSequence": ("RescaleSlope", "RescaleIntercept", "RescaleType"),
    "CTImageFrameTypeSequence": ("FrameType",),
}
#: What a threat detection report needs in order to refer to its scan.
_REFERENCES = ("PatientID", "SOPInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID")
_EVERYTHING = (
    *("ImageType", "SOPClassUID", "Modality", "NumberOfFrames", "Rows", "SeriesDescription"),
    *dicom_numbering.TAGS,
    *_REFERENCES,
    *(keyword for keywords in _FRAME_TAGS.values() for keyword in keywords),
    *("SamplesPerPixel", "Columns", "BitsAllocated", "BitsStored", "HighBit"),
    *("PixelRepresentation", "PixelPaddingValue", "PixelPaddingRangeLimit"),
    *("ModalityLUTSequence", "InConcatenationTotalNumber", "InConcatenationNumber"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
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
    unknown_units: str  # a RescaleType that is stated, and not understood
    quantity: str  # what it is a map of, if not of attenuation
    kind: str  # its FrameType


class _Part(NamedTuple):
    """One file of a scan."""

    file: DicomFile
    frames: list[_Frame]
    chosen: list[int]  # those that belong to the scan


def frame_positions(path: Path) -> list[list[float]]:
    return [frame.position for frame in _describe_frames(_open(path))]


def _open(path: Path) -> DicomFile:
    return DicomFile(path, _EVERYTHING, to_pixels=True)


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    def within(path: Path) -> Any:
        return blaming(path.name) if len(files) > 1 else nullcontext()

    parts = []
    for path in files:
        with within(path):
            _check(file := _open(path), len(files))
            described = _describe_frames(file)
            parts.append(_Part(file, described, _choose_frames(described)))
    first = parts[0].file
    corners, frame_shape, frames = _align_sections(parts)
    units = {frame.units for frame in frames} - {None}
    if len(units) > 1:
        raise ScanError("some slices are in HU and some in MHU. Export the series again.")
    if len({frame.rescaled for frame in frames}) > 1:
        raise ScanError("some slices have a rescale and some do not. Export the series again.")
    stack, affine = _place(frames, one_file=len(files) == 1)
    depth, doubtful_ends = int(stack.places.max()) + 1 if stack else len(frames), {}
    if stack and all(len(part.frames) == 1 for part in parts):
        doubtful_ends = dicom_numbering.check_numbering([p.file.tags for p in parts], stack.places)
    elif stack:
        doubtful_ends = dicom_numbering.check_sections([p.file.tags for p in parts], depth)

    def planes(destination: Destination | None) -> Iterator[Plane]:
        for part, (y, x) in zip(parts, corners, strict=True):
            with within(part.file.path):
                padding = _padding(part.file)
                for frame, values in _chosen_values(part):
                    if values.shape == part.file.frame_shape != frame_shape:
                        whole = np.full(frame_shape, values.min())
                        whole[y : y + len(values), x : x + values.shape[1]] = values
                        values = whole
                    yield Plane(values, frame.slope, frame.intercept, padding)

    chosen, total = parts[0].chosen, len(parts[0].frames)
    note = (
        f"it holds several volumes, and the one of frames {chosen[0] + 1} to {chosen[-1] + 1} "
        f"(of {total}) was used {frames[0].kind}"
    )
    return Stored(
        volume_shape((depth, *frame_shape)),
        first.dtype,
        planes,
        affine,
        placed=bool(frames[0].position and frames[0].orientation),
        units=units.pop() if units else None,
        stack=stack,
        tags={"SOPClassUID": first.sop_class} | {key: text(first.tags, key) for key in _REFERENCES},
        not_a_scan=_why_not_ct(first, frames, reading),
        notes=(note.strip(),) * (len(chosen) < total),
        doubtful_ends=doubtful_ends,
        description=text(first.tags, "SeriesDescription"),
        instances=_instances(parts, stack),
    )


def _instances(parts: list[_Part], stack: Stack | None) -> tuple[tuple[float, str], ...]:
    uids = [text(part.file.tags, "SOPInstanceUID") for part in parts for _ in part.chosen]
    z = stack.places if stack else np.arange(len(uids))
    if stack and stack.even_grid is not None:
        return tuple(
            sorted(
                zip(
                    np.interp(z, stack.even_grid, np.arange(len(stack.even_grid))).tolist(),
                    uids,
                    strict=True,
                )
            )
        )
    return tuple(sorted(zip(z.tolist(), uids, strict=True)))


def _why_not_ct(file: DicomFile, frames: list[_Frame], reading: Reading) -> str:
    modality = text(file.tags, "Modality")
    if modality != "CT" and (modality or file.sop_class not in _CT_CLASSES):
        return f"is not a CT image: its modality is '{modality}'. Leave it out of the inputs."
    quantities = other_quantity(text(file.tags, "ImageType")), *(f.quantity for f in frames)
    if any(quantities):
        return not_attenuation(max(quantities))
    unknown = max(frame.unknown_units for frame in frames)
    if unknown and reading.units == "auto":
        return (
            f"states its values as '{unknown}'. If they are CT numbers, say which with --units hu "
            "or mhu. Otherwise export the bag's attenuation volume."
        )
    return ""


def _choose_frames(frames: list[_Frame]) -> list[int]:
    """Leave out maps of other quantities, and of several energies keep the first."""
    wanted = [k for k, frame in enumerate(frames) if not frame.quantity] or [*range(len(frames))]
    at = defaultdict(list)
    for k in wanted:
        at[tuple(frames[k].position) or k].append(k)
    if len(at) == 1 or len({len(repeats) for repeats in at.values()}) > 1:
        return wanted
    kind = frames[wanted[0]].kind
    return sorted(min(repeats, key=lambda k: frames[k].kind != kind) for repeats in at.values())


def _chosen_values(part: _Part) -> Iterator[tuple[_Frame, np.ndarray]]:
    """An energy that is left out must show the same bag, or that bag would go unseen."""
    chosen = set(part.chosen)
    has_others = sum(not frame.quantity for frame in part.frames) > len(chosen)
    samples = defaultdict(list)
    for k, (frame, values) in enumerate(zip(part.frames, part.file.frames(), strict=True)):
        if has_others and not frame.quantity:
            step = max(1, len(values) // 32)
            samples[tuple(frame.position)].append(values[::step, ::step].flatten())
        if k in chosen:
            yield frame, values
    if samples:
        volumes = np.hstack(list(samples.values()), dtype=np.float32)
        # Energies differ most in metal, which must not decide.
        volumes = np.minimum(volumes, np.quantile(volumes, 0.99, axis=1, keepdims=True))
        if np.ptp(volumes, axis=1).all() and np.corrcoef(volumes).min() < _SAME_BAG_CORRELATION:
            raise ScanError(
                "holds several volumes at one position that do not show the same bag. "
                "Export each to a file of its own."
            )


def _align_sections(parts: list[_Part]) -> tuple[list[list[int]], tuple[int, int], list[_Frame]]:
    """Sections may cover different rows and columns of one grid.

    Return each file's corner in the frame that holds them all, that frame's shape, and the chosen
    frames with their positions moved to its corner.
    """
    frames = [[part.frames[k] for k in part.chosen] for part in parts]
    shapes, first = np.array([part.file.frame_shape for part in parts]), frames[0][0]
    corners = np.zeros_like(shapes)
    are_sections = len(parts) > 1 and any(len(part.frames) > 1 for part in parts)
    if are_sections and len(first.pixel_mm) == 2 and all(f.position for own in frames for f in own):
        axes = np.reshape(first.orientation or _UPRIGHT, (2, 3))[::-1]
        steps = axes * np.array(first.pixel_mm)[:, None]
        if len(np.unique(shapes, axis=0)) > 1:  # Otherwise an offset may be gantry tilt.
            offsets = np.array([own[0].position for own in frames]) @ np.linalg.pinv(steps)
            corners = np.rint(offsets - offsets.min(axis=0)).astype(int)
        frames = [
            [f._replace(position=(f.position - corner @ steps).tolist()) for f in own]
            for own, corner in zip(frames, corners, strict=True)
        ]
    elif len(np.unique(shapes, axis=0)) > 1:
        raise ScanError("its slices differ in size. Put each acquisition in a folder of its own.")
    rows, columns = (corners + shapes).max(axis=0).tolist()
    return corners.tolist(), (rows, columns), [frame for own in frames for frame in own]


def _check(file: DicomFile, file_count: int) -> None:
    if file.short("SamplesPerPixel") not in (None, 1):
        raise ScanError("is a colour image, not CT. Leave it out of the inputs.")
    if items(file.tags, "ModalityLUTSequence"):
        raise ScanError("maps its values through a table. Export it with slope and intercept.")
    if max(file.short(f"InConcatenation{end}Number") or 0 for end in ("", "Total")) > file_count:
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
    stated, kind = (text(holders[keyword], keyword) for keyword in ("RescaleType", "FrameType"))
    quantity = other_quantity(f"{stated}\\{kind}")
    units = None if quantity else stated_units(stated)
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
        "" if units or stated.upper() in _UNSPECIFIED else stated,
        quantity,
        kind,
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
    along_row, along_column = np.reshape(first.orientation or _UPRIGHT, (2, 3))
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
