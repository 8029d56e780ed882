"""NRRD, with the voxels attached or in a file of their own.

pynrrd reads the header. It would inflate the voxels without limit, so those are read here.
"""

import bz2
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.geometry import Affine, affine_from
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import (
    LABELS,
    Destination,
    Plane,
    Stored,
    mm_per,
    stated_units,
    volume_shape,
)
from uxpr_gpu.scans.streams import Block, header_lines, inflating, linked_file

_TYPES = {
    "i1": ("signed char", "int8", "int8_t"),
    "u1": ("uchar", "unsigned char", "uint8", "uint8_t"),
    "i2": ("short", "short int", "signed short", "signed short int", "int16", "int16_t"),
    "u2": ("ushort", "unsigned short", "unsigned short int", "uint16", "uint16_t"),
    "i4": ("int", "signed int", "int32", "int32_t"),
    "u4": ("uint", "unsigned int", "uint32", "uint32_t"),
    "i8": ("longlong", "long long", "long long int", "signed long long", "int64", "int64_t"),
    "u8": ("ulonglong", "unsigned long long", "unsigned long long int", "uint64", "uint64_t"),
    "f4": ("float",),
    "f8": ("double",),
}
_CODES = {name: code for code, names in _TYPES.items() for name in names}
_ENCODINGS: dict[str, Any] = {
    "raw": None,
    **dict.fromkeys(("gzip", "gz"), inflating),
    **dict.fromkeys(("bzip2", "bz2"), bz2.BZ2File),
}
_TO_LPS = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (1, -1, 1)),
}
_SPATIAL_KINDS = {"domain", "space", "none", "???"}
_SEGMENT = re.compile(r"Segment\d+_ID")


def data_file(path: Path) -> Path | None:
    name = _read_header(path)[0].get("datafile")
    return linked_file(path, name) if name else None


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    header, start = _read_header(files[0])
    if _is_segmentation(header):
        return open_layers(files, reading)[0]
    shape = volume_shape(header["sizes"][::-1])
    if len(header["sizes"]) <= 3 and not _SPATIAL_KINDS.issuperset(header.get("kinds", ())):
        raise ScanError(f"its axes are {', '.join(header['kinds'])}. Export one 3D grey volume.")
    block = _block(files, header, start, shape)
    return Stored(
        shape,
        block.dtype,
        block.planes(),
        _affine(header),
        placed="spacedirections" in header,
        units=stated_units(header.get("sampleunits", "").strip('"')),
        description=header.get("content", ""),
    )


def open_layers(files: tuple[Path, ...], reading: Reading) -> list[Stored]:
    """A volume for each layer of a 3D Slicer segmentation, or else the file's one volume.

    Segments keep their label values. If those repeat across layers, they count from 1 in order.
    """
    header, start = _read_header(files[0])
    if not _is_segmentation(header):
        return [open_volume(files, reading)]
    layers, *sizes = [1, *header["sizes"].tolist()][-4:]
    z, y, x = volume_shape(sizes[::-1])
    block = _block(files, header, start, volume_shape((z, y, x * layers)))
    read, segments = block.planes(), range(sum(map(bool, map(_SEGMENT.fullmatch, header))))
    # Before Slicer 4.11, each segment had a layer of its own.
    homes = [int(header.get(f"Segment{i}_Layer", i if layers > 1 else 0)) for i in segments]
    values = [int(header.get(f"Segment{i}_LabelValue", 1)) for i in segments]
    numbers = values if len(set(values)) == len(values) else [i + 1 for i in segments]

    def planes(layer: int, _destination: Destination | None) -> Iterator[Plane]:
        for plane in read(None):
            stored = plane.values[:, layer::layers]
            numbered = stored.astype(np.int32)
            for home, value, number in zip(homes, values, numbers, strict=True):
                if home == layer and value != number:
                    numbered[stored == value] = number
            yield Plane(numbered)

    about: dict[str, Any] = {"placed": "spacedirections" in header, "not_a_scan": LABELS}
    return [
        Stored((z, y, x), np.dtype(np.uint16), partial(planes, layer), _affine(header), **about)
        for layer in sorted(set(homes))
    ]


def _is_segmentation(header: dict[str, Any]) -> bool:
    return "Segment0_ID" in header


def _block(
    files: tuple[Path, ...], header: dict[str, Any], start: int, shape: tuple[int, int, int]
) -> Block:
    if header["encoding"] not in _ENCODINGS:
        raise ScanError(f"its encoding is '{header['encoding']}'. Export it as raw or gzip.")
    if header["type"] not in _CODES:
        raise ScanError(f"holds '{header['type']}' values. Export it as 16-bit grey.")
    dtype = np.dtype(_CODES[header["type"]])
    if dtype.itemsize > 1:
        if "endian" not in header:
            raise ScanError("its header has no 'endian' field. Add one, or export it again.")
        dtype = dtype.newbyteorder(header["endian"])
    with files[-1].open("rb") as file:
        file.seek(0 if "datafile" in header else start)
        for _ in zip(range(header.get("lineskip", 0)), header_lines(file), strict=False):
            pass
        block = Block(files[-1], shape, dtype, file.tell(), _ENCODINGS[header["encoding"]])
    return block.after(header.get("byteskip", 0))


def _read_header(path: Path) -> tuple[dict[str, Any], int]:
    """Return the fields, whose names may be spelt with or without spaces, and where they end."""
    import nrrd

    with path.open("rb") as file:
        fields = nrrd.read_header(header_lines(file))
        if missing := {"type", "sizes", "encoding"} - fields.keys():
            raise ScanError(f"its header has no '{min(missing)}' field. Export the scan again.")
        return {name.replace(" ", ""): value for name, value in fields.items()}, file.tell()


def _affine(header: dict[str, Any]) -> Affine | None:
    if "spacedirections" in header:
        steps = np.asarray(header["spacedirections"], float)
        steps, units = steps[~np.isnan(steps).all(axis=1)], header.get("spaceunits")
    else:
        steps, units = np.diag(header.get("spacings", [])), header.get("units")
    if steps.shape != (3, 3):
        return None
    scale = np.array([mm_per(unit.strip('"') or "mm") for unit in units or ["mm"]])
    scale = scale * _TO_LPS.get(header.get("space", "").lower(), 1)
    return affine_from(steps * scale, header.get("spaceorigin", 0) * scale)
