"""One DICOM or DICOS file: its tags, and the frames of its pixel data.

pydicom parses the file and imagecodecs decodes compressed frames. Values are taken from the raw
bytes, which is quicker than pydicom's conversion and accepts what DICOS writers put there.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.streams import (
    BARE_DEFLATE,
    Stream,
    check_room,
    inflating,
    open_stream,
    read_slices,
)

_IMPLICIT, _EXPLICIT = "1.2.840.10008.1.2", "1.2.840.10008.1.2.1"
_DEFLATED, _BIG_ENDIAN = "1.2.840.10008.1.2.1.99", "1.2.840.10008.1.2.2"
_EXTENDED = "1.2.840.10008.1.2.1.64"
_NATIVE = (_IMPLICIT, _EXPLICIT, _DEFLATED, _BIG_ENDIAN)
_CODECS = {
    "1.2.840.10008.1.2.5": "rle",
    **{f"1.2.840.10008.1.2.4.{n}": "jpeg" for n in (50, 51, 57, 70)},
    **{f"1.2.840.10008.1.2.4.{n}": "jpegls" for n in (80, 81)},
    **{f"1.2.840.10008.1.2.4.{n}": "jpeg2k" for n in (90, 91, 201, 202, 203)},
}
_FLOAT_PIXELS, _DOUBLE_PIXELS, _INTEGER_PIXELS = 0x7FE00008, 0x7FE00009, 0x7FE00010


@cache
def _tag(keyword: str) -> Any:
    from pydicom.tag import Tag

    return Tag(keyword)


def _raw(dataset: Any, keyword: str) -> bytes:
    element = dataset.get_item(_tag(keyword), keep_deferred=True)
    return b"" if element is None else element.value or b""


def text(dataset: Any, keyword: str) -> str:
    return _raw(dataset, keyword).decode("latin-1").strip(" \0")


def decimals(dataset: Any, keyword: str) -> list[float]:
    return [float(part) for part in text(dataset, keyword).split("\\") if part]


def items(dataset: Any, keyword: str) -> Any:
    return dataset[_tag(keyword)].value if _tag(keyword) in dataset else []


class DicomFile:
    def __init__(self, path: Path, keywords: tuple[str, ...], *, to_pixels: bool) -> None:
        """Read the tags named, and go on to locate the pixel data if `to_pixels`."""
        from pydicom.filereader import read_dataset

        self.path = path
        self._pixel_tag = self._pixel_bytes = self._pixel_start = 0
        tags = [_tag(keyword) for keyword in keywords]
        last = _FLOAT_PIXELS - 1 if to_pixels else int(max(tags))

        def is_past(tag: int, vr: str | None, length: int) -> bool:
            if (number := int(tag)) > last:
                self._pixel_tag, self._pixel_bytes = number, length
            return number > last

        with open_stream(path) as file:
            has_preamble = file.read(132)[128:] == b"DICM"
            file.seek(132 if has_preamble else 0)
            self.meta: Any = (
                read_dataset(file, False, True, stop_when=_is_past_meta)
                if (file.peek().startswith(b"\2\0"))
                else None
            )
            self._body_start = file.tell()
            self.syntax = text(self.meta, "TransferSyntaxUID") if self.meta else ""
            if not self.syntax:
                self.syntax = _EXPLICIT if file.peek()[4:6].isalpha() else _IMPLICIT
            self._order = ">" if self.syntax == _BIG_ENDIAN else "<"
            body = self._body(file)
            self.tags = read_dataset(
                body,
                self.syntax == _IMPLICIT,
                self._order == "<",
                stop_when=is_past,
                specific_tags=tags,
            )
            if to_pixels and self.has_pixels:
                self._pixel_start = body.tell() + (8 if self.tags.original_encoding[0] else 12)
                if self.syntax in _NATIVE:
                    check_room(body, self._pixel_start + self._pixel_bytes, path)
                elif self.syntax in _CODECS:
                    _check_fragments(body, self._pixel_start)

    def _body(self, file: Stream) -> Stream:
        file.seek(self._body_start)
        return inflating(file, BARE_DEFLATE) if self.syntax == _DEFLATED else file

    def short(self, keyword: str, *, signed: bool = False) -> int | None:
        raw = _raw(self.tags, keyword)
        return struct.unpack(self._order + ("h" if signed else "H"), raw[:2])[0] if raw else None

    @property
    def sop_class(self) -> str:
        in_meta = text(self.meta, "MediaStorageSOPClassUID") if self.meta else ""
        return text(self.tags, "SOPClassUID") or in_meta

    @property
    def is_dicos(self) -> bool:
        return self.sop_class.startswith("1.2.840.10008.5.1.4.1.1.501.")

    @property
    def has_pixels(self) -> bool:
        return self._pixel_tag in (_FLOAT_PIXELS, _DOUBLE_PIXELS, _INTEGER_PIXELS)

    @property
    def frame_count(self) -> int:
        element = self.tags.get_item(_tag("NumberOfFrames"), keep_deferred=True)
        if element is None or not element.value:
            return 1
        # DICOS stores it in binary, and implicit VR does not say so. Two digits read as a binary
        # number would be over 8000.
        is_text = element.value.strip(b" +").isdigit()
        if element.VR in ("US", "UL") or (element.VR != "IS" and self.is_dicos and not is_text):
            return int.from_bytes(element.value, "little" if self._order == "<" else "big")
        return int(text(self.tags, "NumberOfFrames"))

    @property
    def frame_shape(self) -> tuple[int, int]:
        return self.short("Rows") or 0, self.short("Columns") or 0

    @property
    def dtype(self) -> np.dtype:
        kind = "i" if self.short("PixelRepresentation") else "u"
        if self._pixel_tag != _INTEGER_PIXELS:
            kind = "f"
        return np.dtype(f"{self._order}{kind}{(self.short('BitsAllocated') or 0) // 8}")

    def check_pixels(self) -> None:
        """Refuse pixel data that is absent, of the wrong size, or in an unknown encoding."""
        if self.syntax == _EXTENDED:
            raise ScanError(
                f"uses the extended DICOS transfer syntax ({_EXTENDED}), which is not supported. "
                "Export it as explicit little endian."
            )
        if not self.has_pixels:
            raise ScanError(f"is truncated: it has no pixel data. {COPY_AGAIN}")
        if (bits := self.short("BitsAllocated")) not in (8, 16, 32, 64):
            raise ScanError(f"has {bits}-bit pixels, so it is not CT. Leave it out of the inputs.")
        if self.syntax in _NATIVE:
            rows, columns = self.frame_shape
            expected = self.frame_count * rows * columns * self.dtype.itemsize
            if self._pixel_bytes not in (expected, expected + expected % 2):
                raise ScanError(
                    f"expected {expected} bytes of pixel data, found {self._pixel_bytes}. "
                    f"{COPY_AGAIN}"
                )
        elif self.syntax not in _CODECS:
            raise ScanError(
                f"its transfer syntax ({self.syntax}) is not supported. Export it uncompressed."
            )

    def frames(self) -> Iterator[NDArray]:
        """Yield the stored values of each frame."""
        from pydicom.encaps import generate_frames

        shape, dtype, count = self.frame_shape, self.dtype, self.frame_count
        bits = self.short("BitsStored") or 8 * dtype.itemsize
        high_bit = self.short("HighBit") or bits - 1
        with self._at_pixels() as file:
            if self.syntax in _NATIVE:
                for values in read_slices(file, (count, *shape), dtype):
                    yield _stored_bits(values, bits, max(high_bit, bits - 1))
            else:
                for data in generate_frames(file, number_of_frames=count):
                    values = _decode(data, _CODECS[self.syntax], shape, dtype)
                    yield _stored_bits(values, bits, bits - 1)

    @contextmanager
    def _at_pixels(self) -> Iterator[Stream]:
        with open_stream(self.path) as file:
            body = self._body(file)
            body.seek(self._pixel_start)
            yield body
            body.read(16)  # reaches the checksum of a gzipped file


def _is_past_meta(tag: int, vr: str | None, length: int) -> bool:
    return tag >> 16 != 2


def _check_fragments(file: Stream, start: int) -> None:
    """pydicom passes on a fragment that is cut short, and decoders make up the rest."""
    file.seek(start)
    while (item := file.read(8)).startswith(b"\xfe\xff\x00\xe0"):
        file.seek(int.from_bytes(item[4:], "little"), os.SEEK_CUR)
    if not item.startswith(b"\xfe\xff\xdd\xe0"):
        raise ScanError(f"is truncated: its compressed frames have no end. {COPY_AGAIN}")


def _stored_bits(values: NDArray, bits: int, high_bit: int) -> NDArray:
    """Drop the bits that are not part of the value, and extend its sign."""
    width = 8 * values.itemsize
    if bits < width and values.dtype.kind != "f":
        values <<= width - 1 - high_bit
        values >>= width - bits
    return values


def _decode(data: bytes, codec: str, shape: tuple[int, int], dtype: np.dtype) -> NDArray:
    """Each decoder is held to the stated size, so that a frame cannot grow beyond it."""
    import imagecodecs

    if codec == "rle":
        return _decode_rle(data, shape, dtype)
    if codec == "jpeg2k":
        right, bottom, left, top = struct.unpack_from(">4I", data, data.index(b"\xffO\xffQ") + 8)
        if (bottom - top, right - left) != shape:
            raise ScanError(f"a compressed frame is not of the stated size. {COPY_AGAIN}")
        return imagecodecs.jpeg2k_decode(data, numthreads=1).astype(dtype, copy=False)
    decode: Any = imagecodecs.jpeg8_decode if codec == "jpeg" else imagecodecs.jpegls_decode
    return decode(data, out=np.empty(shape, f"u{dtype.itemsize}")).view(dtype)


def _decode_rle(data: bytes, shape: tuple[int, int], dtype: np.dtype) -> NDArray:
    """There is one PackBits segment for each byte of a value, highest first."""
    import imagecodecs

    count, *starts = struct.unpack_from("<16I", data)
    size = shape[0] * shape[1]
    segments = [data[start:end] for start, end in pairwise([*starts[:count], len(data)])]
    decoded = [imagecodecs.packbits_decode(segment, out=size + 1) for segment in segments[:-1]]
    # Stratovan's toolkit leaves stale bytes after the last one. No-ops complete any run they start.
    decoded.append(imagecodecs.packbits_decode(segments[-1][: 2 * size] + b"\x80" * 128))
    values = np.empty((size, dtype.itemsize), np.uint8)
    for column, segment in zip(values.T[::-1], decoded, strict=True):
        column[...] = np.frombuffer(segment, np.uint8, size)
    return values.view(dtype).reshape(shape)
