"""FITS: plain, gzipped or tile-compressed. astropy reads the headers and decodes the tiles."""

import io
import math
import struct
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.geometry import Affine, upright_affine
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import Destination, Plane, Stored, mm_per, stated_units, volume_shape
from uxpr_gpu.scans.streams import Stream, check_room, inflate, open_stream, read_slices

_BLOCK_BYTES, _CARD_BYTES = 2880, 80
_MAX_HEADER_BLOCKS = 1000
_MAX_OTHER_BYTES = 2**28  # of tables and previews beside the volume
_MAX_SPARE_BYTES = 4 * _BLOCK_BYTES  # Some writers pad more than they need.
_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


class _Unit(NamedTuple):
    """A header and its data."""

    number: int
    header: Any
    start: int
    nbytes: int

    @property
    def tiled(self) -> bool:
        return bool(self.header.get("ZIMAGE"))

    @property
    def sizes(self) -> list[int]:
        return _sizes(self.header, "ZNAXIS" if self.tiled else "NAXIS")

    @property
    def tile_sides(self) -> list[np.ndarray]:
        """The length of each tile along each axis, slowest axis first."""
        sides = []
        for axis, size in enumerate(self.sizes[::-1], 1):
            side = self.header.get(f"ZTILE{axis}", size if axis == 1 else 1)
            sides.append(np.minimum(size - np.arange(0, size, side), side))
        return sides[::-1]

    @property
    def end(self) -> int:
        return self.start + math.ceil(self.nbytes / _BLOCK_BYTES) * _BLOCK_BYTES


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    path = files[0]
    with open_stream(path) as file:
        unit = _next_volume(file)
        if unit is None:
            raise ScanError("holds no 3D image. Export the scan as one FITS cube.")
        header, shape = unit.header, volume_shape(unit.sizes)
        check_room(file, unit.start + unit.nbytes, path)
        if isinstance(file.raw, io.FileIO):  # Or it would have to be inflated.
            _check_rest(file, unit)
    if unit.tiled:
        _check_tiles(unit)
    dtype = np.dtype(_TYPES[header["ZBITPIX" if unit.tiled else "BITPIX"]])
    slope, intercept = float(header.get("BSCALE", 1)), float(header.get("BZERO", 0))
    blank = header.get("BLANK") if dtype.kind != "f" else None
    padding = None if blank is None else (blank, blank)

    def planes(destination: Destination | None) -> Iterator[Plane]:
        with open_stream(path) as file:
            file.seek(unit.start)
            if unit.tiled:
                _check_tile_sizes(file, unit)
            slices = _decode_tiles(path, unit) if unit.tiled else read_slices(file, shape, dtype)
            for values in slices:
                yield Plane(values, slope, intercept, padding)
            _check_rest(file, unit)

    unsigned = (dtype.itemsize, slope, intercept) == (2, 1, 2**15)  # FITS's way to store uint16
    return Stored(
        shape,
        np.dtype(np.uint16) if unsigned else dtype,
        planes,
        _affine(header),
        units=stated_units(header.get("BUNIT"), intercept),
        description=str(header.get("EXTNAME", "")),
    )


def _sizes(header: Any, prefix: str) -> list[int]:
    return [header[f"{prefix}{axis}"] for axis in range(header[prefix], 0, -1)]


def _next_volume(file: Stream) -> _Unit | None:
    """Step through the headers here, because astropy would inflate a gzipped file to count them."""
    number, first = 0, file.tell()
    while header := _read_header(file):
        sizes = _sizes(header, "NAXIS")
        values = math.prod(sizes) + header.get("PCOUNT", 0) if sizes else 0
        unit = _Unit(number, header, file.tell(), values * abs(header["BITPIX"]) // 8)
        if len(unit.sizes) >= 3:
            return unit
        if not unit.start <= unit.end <= first + _MAX_OTHER_BYTES:
            raise ScanError("holds too much besides the scan. Export the volume on its own.")
        file.seek(unit.end)
        number += 1
    return None


def _check_rest(file: Stream, unit: _Unit) -> None:
    """Only padding, or extensions that are no volumes, may follow the data."""
    file.seek(unit.start + unit.nbytes)
    rest = file.read(unit.end - unit.start - unit.nbytes)
    if not rest.strip(b"\0 "):
        if file.peek(_CARD_BYTES).startswith((b"SIMPLE", b"XTENSION")):
            if _next_volume(file):
                raise ScanError("holds several volumes. Export each to a file of its own.")
            return
        rest = file.read(_MAX_SPARE_BYTES)
    if rest.strip(b"\0 \r\n") or len(rest) == _MAX_SPARE_BYTES:
        raise ScanError(
            "holds more data than its header says, so its stated shape or type is wrong. "
            "Export the scan again."
        )


def _read_header(file: Stream) -> Any:
    from astropy.io import fits

    text = file.read(_BLOCK_BYTES)
    if not text.startswith((b"SIMPLE", b"XTENSION")):
        return None
    for _ in range(_MAX_HEADER_BLOCKS):
        cards = range(max(0, len(text) - _BLOCK_BYTES), len(text), _CARD_BYTES)
        if any(text.startswith(b"END     ", card) for card in cards):
            return fits.Header.fromstring(text)
        text += file.read(_BLOCK_BYTES)
    raise ScanError(f"has no complete FITS header. {COPY_AGAIN}")


def _check_tiles(unit: _Unit) -> None:
    tiles = math.prod(map(len, unit.tile_sides))
    if tiles != unit.header["NAXIS2"] or unit.nbytes > 16 * math.prod(unit.sizes) + 256 * tiles:
        raise ScanError(f"its table of tiles does not fit its stated shape. {COPY_AGAIN}")


def _check_tile_sizes(file: Stream, unit: _Unit) -> None:
    """astropy inflates a tile whole, and guesses its type from its length."""
    from astropy.io import fits

    header, data = unit.header, memoryview(bytearray(unit.nbytes))
    file.readinto(data)
    names = {header[f"TTYPE{k}"]: header[f"TFORM{k}"] for k in range(1, header["TFIELDS"] + 1)}
    row = fits.ColDefs([fits.Column(*column) for column in names.items()]).dtype.newbyteorder(">")
    table = np.frombuffer(data, row, header["NAXIS2"])
    heap, method = data[header.get("THEAP", table.nbytes) :], header["ZCMPTYPE"]
    voxels = reduce(np.multiply.outer, unit.tile_sides).ravel().tolist()
    least_bytes = min(abs(header["ZBITPIX"]) // 8, 4)  # Floats may be stored as 32-bit integers.
    for name in names.keys() & {"COMPRESSED_DATA", "GZIP_COMPRESSED_DATA"}:
        for count, (length, start) in zip(voxels, table[name].tolist(), strict=True):
            tile = heap[start : start + length]
            if length and (name.startswith("GZIP") or method.startswith("GZIP")):
                fits_tile = len(inflate(tile, 8 * count)) >= least_bytes * count
            else:  # HCOMPRESS states the tile's sides again, and trusts those.
                fits_tile = not (length and method == "HCOMPRESS_1") or (
                    math.prod(struct.unpack_from(">2i", tile, 2)) == count
                )
            if not fits_tile:
                raise ScanError(f"a compressed tile is not of its stated size. {COPY_AGAIN}")


def _decode_tiles(path: Path, unit: _Unit) -> Iterator[np.ndarray]:
    from astropy.io import fits

    with fits.open(path, memmap=False, do_not_scale_image_data=True) as units:
        yield from units[unit.number].data.reshape(volume_shape(unit.sizes))


def _affine(header: Any) -> Affine | None:
    steps = [header.get(f"CDELT{k}", header.get(f"CD{k}_{k}", 0)) for k in (3, 2, 1)]
    units = [header.get(f"CUNIT{k}", "") for k in (3, 2, 1)]
    if steps == [1, 1, 1] and not any(units):
        return None  # the standard's default, which says nothing
    return upright_affine([s * mm_per(u or "mm") for s, u in zip(steps, units, strict=True)])
