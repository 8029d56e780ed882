"""Read files, compressed or not, without ever holding more than was asked for."""

import io
import math
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.stored import Destination, Plane, Planes

GZIP_MAGIC = b"\x1f\x8b\x08"
ZLIB_OR_GZIP, BARE_DEFLATE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS

_PLAUSIBLE_RATIO = 50  # noise keeps a scan from compressing further
_PADDING_BYTES = 2880  # FITS pads the most
_MAX_READ_BYTES = 2**26
_CHUNK_BYTES = 2**17
_CUT_SHORT = f"is truncated: it ends before its data does. {COPY_AGAIN}"


class Stream(io.BufferedReader):
    """A file that refuses the huge `read` that a damaged length field asks for."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_READ_BYTES:
            raise ScanError(f"has a field that claims {size} bytes. {COPY_AGAIN}")
        return super().read(size)


def _inflater(wbits: int) -> Any:
    """ISA-L's is twice as fast as zlib's. The kernel checks import this file without it."""
    from isal import isal_zlib

    return isal_zlib.decompressobj(wbits)


class _Inflating(io.RawIOBase):
    """The inflated contents of a file, from its current position on."""

    def __init__(self, file: BinaryIO, wbits: int) -> None:
        self._file, self._wbits, self._start = file, wbits, file.tell()
        self._rewind()

    def _rewind(self) -> None:
        self._file.seek(self._start)
        self._zlib, self._input, self._position = _inflater(self._wbits), b"", 0

    def may_end_before(self, end: int, file_bytes: int) -> bool:
        if end > file_bytes * _PLAUSIBLE_RATIO:
            return True
        resume = self._file.tell()
        self._file.seek(self._start)
        is_gzip = self._file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
        # A whole gzip file ends with the length of its last member, modulo 2**32.
        self._file.seek(file_bytes - 4)
        length = int.from_bytes(self._file.read(4), "little")
        self._file.seek(resume)
        return is_gzip and (length - end) % 2**32 > _PADDING_BYTES

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            if self._zlib.eof:
                rest = self._zlib.unused_data + self._file.read(len(GZIP_MAGIC))
                if not rest.startswith(GZIP_MAGIC):  # parallel gzip tools write several members
                    return 0
                self._zlib, self._input = _inflater(self._wbits), rest
            compressed = self._input or self._file.read(_CHUNK_BYTES)
            data = self._zlib.decompress(compressed, len(buffer))
            self._input = self._zlib.unconsumed_tail
            if not (data or compressed or self._zlib.eof):
                raise ScanError(_CUT_SHORT)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position}[whence]
        if target < self._position:
            self._rewind()
        while self._position < target and self.read(min(target - self._position, _CHUNK_BYTES)):
            pass
        return self._position


def inflate(data: bytes | memoryview, most_bytes: int) -> bytes:
    """Inflate one chunk or tile, but no further than a byte past `most_bytes`."""
    inflater = _inflater(ZLIB_OR_GZIP)
    inflated = inflater.decompress(data, most_bytes + 1)
    if len(inflated) > most_bytes or inflater.unused_data.strip(b"\0"):
        raise ScanError(f"a compressed block holds more than its stated size. {COPY_AGAIN}")
    if not inflater.eof:
        raise ScanError(_CUT_SHORT)
    return inflated


def inflating(file: BinaryIO, wbits: int = ZLIB_OR_GZIP) -> Stream:
    return Stream(_Inflating(file, wbits))


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    """Open a file, inflating it if it is gzipped."""
    with Stream(io.FileIO(path)) as file:
        yield inflating(file) if file.peek().startswith(GZIP_MAGIC) else file


def check_room(file: Any, end: int, path: Path) -> None:
    """Refuse a header by which the data runs to byte `end` of a stream that is shorter.

    A compressed stream is measured, which moves its position, only if its size raises doubt.
    """
    size = path.stat().st_size
    if isinstance(file.raw, _Inflating):
        size = file.seek(end) if file.raw.may_end_before(end, size) else end
    if end > size:
        raise ScanError(f"is truncated: expected {end} bytes, found {size}. {COPY_AGAIN}")


def read_slices(
    file: Any, shape: tuple[int, ...], dtype: np.dtype, destination: Destination | None = None
) -> Iterator[NDArray]:
    """Read the (y, x) slices that follow each other in a stream, in place if they fit."""
    arrays: Iterable[NDArray] = repeat(np.empty(shape[1:], dtype), shape[0])
    if destination and dtype.isnative and destination().itemsize == dtype.itemsize:
        arrays = destination().view(dtype)
    for values in arrays:
        if file.readinto(values.view(np.uint8)) != values.nbytes:
            raise ScanError(_CUT_SHORT)
        yield values


class Block(NamedTuple):
    """Voxels that lie one after another at the end of a file."""

    path: Path
    shape: tuple[int, int, int]
    dtype: np.dtype
    start: int = 0  # in the file
    decompress: Callable[[BinaryIO], Any] | None = None  # applies from `start` on
    skip: int = 0  # bytes before the voxels, after decompression

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def after(self, skip: int) -> "Block":
        """Apply a header's count of bytes to skip, where -1 means all that are to spare."""
        if skip == -1 and self.decompress:
            with self._open() as file:
                most = self.nbytes + _MAX_READ_BYTES
                skip = max(0, file.seek(most) - self.nbytes)
        elif skip == -1:
            skip = max(0, self.path.stat().st_size - self.start - self.nbytes)
        if skip < 0:
            raise ScanError(f"its header skips {skip} bytes. Export the scan again.")
        return self._replace(skip=skip)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self.path.open("rb") as file:
            file.seek(self.start)
            yield self.decompress(file) if self.decompress else file

    def planes(self, slope: float = 1.0, intercept: float = 0.0) -> Planes:
        """Check the file's size now, and return a function that reads the voxels."""
        with self._open() as file:
            if isinstance(file, io.BufferedReader):
                check_room(file, file.tell() + self.skip + self.nbytes, self.path)
            if not self.decompress:
                file.seek(self.skip + self.nbytes, os.SEEK_CUR)
                self._check_end(file)

        def read(destination: Destination | None) -> Iterator[Plane]:
            with self._open() as file:
                file.seek(self.skip, os.SEEK_CUR)
                for values in read_slices(file, self.shape, self.dtype, destination):
                    yield Plane(values, slope, intercept)
                self._check_end(file)

        return read

    def _check_end(self, file: BinaryIO) -> None:
        """Reading to the end also verifies the checksum. Some writers add a stray byte or two."""
        if len(file.read(16)) == 16:
            raise ScanError(
                f"holds more than the {self.nbytes} bytes of voxels expected, so its stated "
                "shape or type is wrong. Export the scan again."
            )


def whole_file_block(path: Path, shape: tuple[int, int, int], dtype: np.dtype, skip: int) -> Block:
    """The voxels after the first `skip` bytes of a file, which may be gzipped as a whole."""
    with path.open("rb") as file:
        gzipped = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    return Block(path, shape, dtype, decompress=inflating if gzipped else None, skip=skip)


def header_lines(file: BinaryIO) -> Iterator[str]:
    """The lines of a text header. The file is left just after the last one taken."""
    while file.tell() < 2**22 and (line := file.readline(2**16)):
        yield os.fsdecode(line)
    if file.read(1):
        raise ScanError(f"its header has no end. {COPY_AGAIN}")


def linked_file(header: Path, name: str) -> Path:
    """Locate the one data file that a header names."""
    if re.fullmatch(r"LIST( +\w+)?|.*%\d*d.*( +-?\d+){3,4}", name):
        raise ScanError("spreads its voxels over a list of files. Export it as one file.")
    if not (path := linked_path(header, name)).is_file():
        raise ScanError(f"its data file '{name}' is missing. Copy it beside the header.")
    return path


def linked_path(header: Path, name: str) -> Path:
    """Return the path that a header names, if that is in or below the header's folder."""
    path = Path(os.path.normpath(header.parent / name))
    homes = (header.parent.resolve(), header.resolve().parent)
    if not any(Path(os.path.realpath(path)).is_relative_to(home) for home in homes):
        raise ScanError(
            f"takes its voxels from '{name}', outside its own folder. "
            "Put the data file beside the header, and name it there without a path."
        )
    return path
