"""TIFF, as one stack or as a numbered series of single slices. tifffile reads it."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.geometry import Affine, upright_affine
from uxpr_gpu.scans.messages import COPY_AGAIN, blaming
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import Destination, Plane, Stored, mm_per, stated_units, volume_shape
from uxpr_gpu.scans.streams import check_room, read_slices


def is_slice(path: Path) -> bool:
    with _open(path) as tiff:
        return len(tiff.pages) == 1 and math.prod(_stated_sizes(tiff)) == 1


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    with _open(files[0]) as tiff:
        page = tiff.pages.first
        if page.samplesperpixel != 1:
            raise ScanError("is a colour image, not CT. Export the scan as 16-bit grey.")
        depth, offset = _layout(tiff) if len(files) == 1 else (len(files), None)
        shape = volume_shape((depth, page.imagelength, page.imagewidth))
        dtype = page.dtype.newbyteorder(tiff.byteorder)
        affine = _affine(tiff)
        slope, intercept, units = _calibration(tiff)
        description = str((tiff.imagej_metadata or {}).get("vunit", ""))

    def slices(destination: Destination | None) -> Iterator[np.ndarray]:
        if offset is not None:
            with files[0].open("rb") as file:
                file.seek(offset)
                yield from read_slices(file, shape, dtype, destination)
        elif len(files) == 1:
            yield from _decode(files[0], shape, dtype)
        else:
            for path in files:
                with blaming(path.name):
                    yield from _decode(path, shape, dtype)

    if offset is not None:
        with files[0].open("rb") as file:
            check_room(file, offset + math.prod(shape) * dtype.itemsize, files[0])

    def planes(destination: Destination | None) -> Iterator[Plane]:
        return (Plane(values, slope, intercept) for values in slices(destination))

    return Stored(
        shape,
        dtype,
        planes,
        affine,
        units=units,
        doubtful_ends=_doubtful_ends(files),
        description=description,
    )


def _doubtful_ends(files: tuple[Path, ...]) -> dict[int, str]:
    numbers = [map(int, re.findall(r"\d+", file.name)) for file in (files[0], files[-1])]
    firsts = [first for first, last in zip(*numbers, strict=True) if first != last]
    is_late = firsts and firsts[-1] % 1000 > 1
    return {0: f"Its slices are numbered from {firsts[-1]}"} if is_late else {}


def _open(path: Path) -> Any:
    import tifffile

    # OME metadata can name other files, which tifffile would then open.
    return tifffile.TiffFile(path, is_ome=False)


def _ome_pixels(tiff: Any) -> dict[str, Any]:
    import tifffile

    description = tiff.pages.first.description
    if not description.rstrip().endswith("OME>"):
        return {}
    image = tifffile.xml2dict(description)["OME"].get("Image", {})
    if isinstance(image, list):
        raise ScanError("holds several images. Export each volume to a file of its own.")
    return image.get("Pixels", {})


def _stated_sizes(tiff: Any) -> list[int]:
    """The sizes other than y and x that the description gives, if there is one."""
    page = tiff.pages.first
    if page.is_imagej:
        notes = tiff.imagej_metadata
        sizes = [notes[key] for key in ("frames", "slices", "channels") if key in notes]
        return sizes or [notes.get("images", 1)]
    if page.is_shaped and page.shaped_description.startswith("{"):
        sizes = [size for size in json.loads(page.shaped_description)["shape"] if size > 1]
        return sizes[:-2]
    pixels = _ome_pixels(tiff)
    return [pixels.get(f"Size{axis}", 1) for axis in "TZC"]


def _layout(tiff: Any) -> tuple[int, int | None]:
    """Return the number of slices, and their offset if they lie in one uncompressed block."""
    sizes = _stated_sizes(tiff)
    if sum(size > 1 for size in sizes) > 1:
        raise ScanError("holds several channels or times. Export each volume on its own.")
    stated, page, count = math.prod(sizes), tiff.pages.first, len(tiff.pages)
    # tifffile only logs a broken chain of pages, and returns those before the break.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise ScanError(f"is truncated after page {count}. {COPY_AGAIN}")
    if stated > 1 and page.is_final and count in (1, stated):
        # ImageJ describes only the first page of a stack over 4 GB.
        start, last = page.dataoffsets[0], tiff.pages[count - 1]
        if last.dataoffsets[0] == start + (count - 1) * page.nbytes and not _ome_pixels(tiff):
            return stated, start
    count = sum(not page.is_reduced for page in tiff.pages)
    if stated not in (1, count):
        raise ScanError(f"has {count} pages where its description says {stated}. {COPY_AGAIN}")
    return count, None


def _decode(path: Path, shape: tuple[int, int, int], dtype: np.dtype) -> Iterator[np.ndarray]:
    with _open(path) as tiff:
        for page in tiff.pages:
            if page.is_reduced:
                continue
            if page.shape != shape[1:] or page.dtype.name != dtype.name:
                raise ScanError("its slices differ in size or type. Export the scan again.")
            # tifffile would fill in missing strips with zeros.
            ends = np.add(page.dataoffsets, page.databytecounts)
            whole = len(ends) == math.prod(page.chunked) and all(page.databytecounts)
            if not whole or ends.max() > tiff.filehandle.size:
                raise ScanError(f"is truncated in page {page.index + 1}. {COPY_AGAIN}")
            yield page.asarray(maxworkers=1)


def _affine(tiff: Any) -> Affine | None:
    """Plain TIFF has no step between slices, and its resolution is often a printer's."""
    if pixels := _ome_pixels(tiff):
        return upright_affine(
            [
                pixels.get(f"PhysicalSize{axis}", 0)
                * mm_per(pixels.get(f"PhysicalSize{axis}Unit", "um"))
                for axis in "ZYX"
            ]
        )
    notes, page = tiff.imagej_metadata or {}, tiff.pages.first
    step = notes.get("spacing", int(notes.get("images", 1) > 1))  # ImageJ leaves out a step of 1.
    if "XResolution" not in page.tags or not all(page.resolution):
        return None
    steps = step, 1 / page.resolution[1], 1 / page.resolution[0]
    units = [str(notes.get(key, notes.get("unit"))) for key in ("zunit", "yunit", "unit")]
    return upright_affine([step * mm_per(unit) for step, unit in zip(steps, units, strict=True)])


def _calibration(tiff: Any) -> tuple[float, float, str | None]:
    """ImageJ stores signed values as unsigned ones with a straight-line calibration."""
    notes = tiff.imagej_metadata or {}
    if "cf" not in notes:
        return 1.0, 0.0, None
    if notes["cf"] != 0:
        raise ScanError("its ImageJ calibration is not a straight line. Export it in HU.")
    slope, intercept = float(notes["c1"]), float(notes["c0"])
    return slope, intercept, stated_units(notes.get("vunit"), intercept)
