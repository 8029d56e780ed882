"""MetaImage: .mha, or .mhd with the voxels in a file of their own."""

from pathlib import Path

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.geometry import Affine, affine_from
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import Stored, stated_units, volume_shape
from uxpr_gpu.scans.streams import Block, header_lines, inflating, linked_file

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_SYNONYMS = {
    "Position": "Offset",
    "Origin": "Offset",
    "Rotation": "TransformMatrix",
    "Orientation": "TransformMatrix",
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}


def data_file(path: Path) -> Path | None:
    name = _read_header(path)[0]["ElementDataFile"]
    return None if name.upper() == "LOCAL" else linked_file(path, name)


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    header, start = _read_header(files[0])

    def flag(name: str, default: str = "False") -> bool:
        return header.get(name, default).lower() in ("true", "t", "1")

    if not flag("BinaryData", "True") or header.get("ElementNumberOfChannels", "1") != "1":
        raise ScanError("holds text or several channels. Export one binary grey volume.")
    if header.get("Modality", "").upper() in ("MET_MOD_MR", "MET_MOD_NM", "MET_MOD_US"):
        raise ScanError(f"is not a CT image but {header['Modality']}. Leave it out of the inputs.")
    if header["ElementType"] not in _TYPES:
        raise ScanError(f"holds {header['ElementType']} values. Export it as 16-bit grey.")
    shape = volume_shape([int(size) for size in header["DimSize"].split()[::-1]])
    dtype = np.dtype(
        (">" if flag("BinaryDataByteOrderMSB") else "<") + _TYPES[header["ElementType"]]
    )
    start, skip = start if len(files) == 1 else 0, int(header.get("HeaderSize", 0))
    if skip > 0:  # it counts from the start of the file, before any decompression
        start, skip = skip, 0
    block = Block(files[-1], shape, dtype, start, inflating if flag("CompressedData") else None)
    slope = float(header.get("ElementToIntensityFunctionSlope", 1))
    intercept = float(header.get("ElementToIntensityFunctionOffset", 0))
    return Stored(
        shape,
        dtype,
        block.after(skip).planes(slope, intercept),
        _affine(header),
        placed="TransformMatrix" in header or "Offset" in header,
        units=stated_units("", intercept),
    )


def _read_header(path: Path) -> tuple[dict[str, str], int]:
    header = {}
    with path.open("rb") as file:
        for line in header_lines(file):
            name, _, value = (part.strip() for part in line.partition("="))
            header[_SYNONYMS.get(name, name)] = value
            if name == "ElementDataFile":
                if missing := {"DimSize", "ElementType"} - header.keys():
                    raise ScanError(f"its header has no {min(missing)}. Export the scan again.")
                return header, file.tell()
    raise ScanError(f"has no complete MetaImage header. {COPY_AGAIN}")


def _affine(header: dict[str, str]) -> Affine | None:
    spacing = np.array(header.get("ElementSpacing", header.get("ElementSize", "")).split(), float)
    rank = len(spacing)
    if rank < 3:
        return None
    axes = np.array(header.get("TransformMatrix", "").split() or np.eye(rank), float)
    origin = np.array(header.get("Offset", "0 0 0").split(), float)
    return affine_from(axes.reshape(rank, rank)[:3, :3] * spacing[:3, None], origin[:3])
