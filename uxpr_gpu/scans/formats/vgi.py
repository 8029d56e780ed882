"""VGStudio's volumes: raw voxels, usually in a .vol file, which a .vgi file beside it describes."""

from pathlib import Path, PureWindowsPath

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.formats import raw
from uxpr_gpu.scans.geometry import upright_affine
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import Stored, mm_per, volume_shape
from uxpr_gpu.scans.streams import Block, header_lines

_KINDS = {"unsigned integer": "u", "signed integer": "i", "integer": "i", "float": "f"}


def sibling(path: Path, extension: str) -> Path | None:
    """Return the file with the same stem and another extension, in either case, if there is one."""
    return next(filter(Path.is_file, map(path.with_suffix, (extension, extension.upper()))), None)


def data_file(header: Path) -> Path:
    """Return the file of a header's voxels. It may name that by its path on the scanner."""
    named = PureWindowsPath(_read_header(header).get("file1", {}).get("name", "")).name
    # The pair may have been renamed since.
    path = sibling(header, ".vol") or header.parent / named
    if not path.is_file():
        name = named or f"{header.stem}.vol"
        raise ScanError(f"its data file '{name}' is missing. Copy it beside the header.")
    return path


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    """Open the voxels in the first file. Where the header is incomplete, the raw options serve."""
    sections = _read_header(files[1])
    if "file2" in sections:
        raise ScanError("spreads its voxels over several files. Export it as one file.")
    shown, own = sections.get("representation", {}), sections.get("file1", {})
    about, kinds = shown | own, (_KINDS.get(s.get("datatype", "").lower()) for s in (own, shown))
    if not (kind := next(filter(None, kinds), None)) or {"size", "bitsperelement"} - about.keys():
        return raw.open_volume(files, reading)
    shape = volume_shape([int(size) for size in about["size"].split()[::-1]])
    order = ">" if about.get("endian", "").lower().startswith("big") else "<"
    dtype = np.dtype(f"{order}{kind}{int(about['bitsperelement']) // 8}")
    geometry = sections.get("geometry", {})
    spacing = np.array(geometry.get("resolution", "").replace(",", ".").split()[::-1], float)
    spacing_mm = (spacing * mm_per(geometry.get("unit", ""))).tolist()
    block = Block(files[0], shape, dtype).after(int(about.get("skipheader", 0)))
    affine = upright_affine(spacing_mm) if len(spacing) == 3 else None
    return Stored(shape, dtype, block.planes(), affine)


def _read_header(path: Path) -> dict[str, dict[str, str]]:
    """Return the first value of each key, by section. Names are in lower case."""
    sections: dict[str, dict[str, str]] = {}
    section: dict[str, str] = {}
    with path.open("rb") as file:
        for line in map(str.strip, header_lines(file)):
            if line.startswith("["):
                section = sections.setdefault(line.strip("[] ").lower(), {})
            key, _, value = line.partition("=")
            section.setdefault(key.strip().lower(), value.strip())
    return sections
