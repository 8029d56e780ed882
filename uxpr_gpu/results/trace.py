"""Remember enough of a scan's files to tell later whether they were completed or overwritten."""

import os
import zlib
from contextlib import suppress
from enum import Enum, auto
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import NamedTuple, Self

from uxpr_gpu.scans import Source
from uxpr_gpu.scans.scan import file_state
from uxpr_gpu.system.files import printable

_HEADER_BYTES = 512  # Writers may fill these in last.
_BLOCKS, _BLOCK_BYTES = 32, 8192
_SMALL_FILE_BYTES = 4096  # A header of its own may be the same for every bag.
#: Blocks at even steps could all fall on the air at the edges of the slices.
_GOLDEN_RATIO = 0.618034


class Likeness(Enum):
    """What a scan was when it was traced, beside what it is now."""

    SAME = auto()
    ALIKE = auto()  # It has been written to, but its size and its sampled bytes are the same.
    STUB = auto()  # It held no data yet.
    PART = auto()
    DAMAGED = auto()  # It held most of the same data, or was not of this format at all.
    OTHER = auto()


class Trace(NamedTuple):
    """The sizes and times of a scan's files, and checksums of a sample of one of them."""

    size: int
    modified_ns: int  # of its newest file
    first_change_ns: int
    last_change_ns: int
    file: str  # the name of the one to sample
    file_size: int
    magic: str = ""  # its first two bytes
    data_bytes: int = 0  # of the sample, up to the zeros that a copier may have yet to fill in
    checksums: str | None = None  # of its header and its blocks; None until it is sampled

    @classmethod
    def of(cls, source: Source, before: "Trace | None" = None) -> Self | None:
        """Return the trace of a source, without opening it, or None if its files are missing.

        A series is overwritten file by file, so those from `before` are not chosen for the sample.
        """
        states = {file.name: state for file in source.files if (state := file_state(file))}
        if not states:
            return None
        sizes, modified, changed = zip(*states.values(), strict=True)
        after_ns = before.last_change_ns if before else 0
        new = [name for name in states if states[name][2] > after_ns] or list(states)
        large = [name for name in new if states[name][0] > _SMALL_FILE_BYTES]
        name = large[len(large) // 2] if large else max(new, key=lambda name: states[name][0])
        times = max(modified), min(changed), max(changed)
        return cls(sum(sizes), *times, printable(name), states[name][0])

    def sampled(self, source: Source) -> Self:
        """Return it with checksums, if its file can be read. That takes 256 kB at most."""
        if self.checksums is None and (blocks := self._read_blocks(source)):
            data_bytes = _data_bytes(blocks)
            checksums = " ".join(_checksums(blocks, data_bytes))
            return self._replace(
                magic=blocks[0][:2].hex(), data_bytes=data_bytes, checksums=checksums
            )
        return self

    def repeats(self, other: "Trace") -> bool:
        """Return whether it is of the same scan as `other`, or of what is left of its files."""
        if self.size < other.size:
            first, last = other.first_change_ns, other.last_change_ns
            return first <= self.first_change_ns and self.last_change_ns <= last
        if self.checksums and other.checksums:
            return (self.size, self.checksums) == (other.size, other.checksums)
        return (self.size, self.modified_ns) == (other.size, other.modified_ns)

    def compare(self, source: Source) -> Likeness:
        """Compare the scan that was traced with the files of a source, as they are now."""
        if not (now := Trace.of(source)):
            return Likeness.OTHER
        is_untouched = (self.size, self.modified_ns) == (now.size, now.modified_ns)
        if self.checksums is None or not (blocks := self._read_blocks(source)):
            if is_untouched:
                return Likeness.SAME
            return Likeness.STUB if self.size <= _HEADER_BYTES else Likeness.OTHER
        old, new = self.checksums.split(), _checksums(blocks, self.data_bytes)
        has_grown = now.size > self.size or _data_bytes(blocks) > self.data_bytes
        if self.size == now.size and old == new and not has_grown:
            is_all_sampled = self.size == sum(map(len, blocks))
            return Likeness.SAME if is_untouched or is_all_sampled else Likeness.ALIKE
        pairs = [*zip_longest(old, new)][1:]
        unequal = sum(then != since for then, since in pairs)
        equal = sum(
            then == since and block[8:] != block[:-8]  # Any two scans have equal blocks of air.
            for (then, since), block in zip(pairs, blocks[1:], strict=False)
        )
        if equal > 3 * unequal:
            return Likeness.PART if has_grown else Likeness.DAMAGED
        if not unequal and (has_grown or not pairs):
            return Likeness.STUB
        has_magic = len(source.files) == 1 and source.format != "raw" and len(blocks[0]) >= 2
        is_junk = has_magic and self.magic != blocks[0][:2].hex()
        return Likeness.DAMAGED if is_junk else Likeness.OTHER

    def _read_blocks(self, source: Source) -> list[bytes]:
        named = (file for file in source.files if printable(file.name) == self.file)
        path: Path | None = source.files[0] if len(source.files) == 1 else next(named, None)
        with suppress(OSError):
            if path and path.is_file():  # Opening a pipe would wait for ever.
                with path.open("rb", buffering=0) as file:
                    return [os.pread(file.fileno(), *block) for block in _blocks(self.file_size)]
        return []


def _blocks(size: int) -> list[tuple[int, int]]:
    """Return the length and offset of a file's header, and of a block in each 32nd of the rest."""
    header = min(size, _HEADER_BYTES)
    blocks, step = [(header, 0)], max(_HEADER_BYTES, -(-(size - header) // _BLOCKS))
    for i, start in enumerate(range(header, size, step)):
        room = min(step, size - start)
        length = min(room, _BLOCK_BYTES)
        blocks.append((length, start + int((room - length) * (i * _GOLDEN_RATIO % 1))))
    return blocks


def _data_bytes(blocks: list[bytes]) -> int:
    return len(b"".join(blocks).rstrip(b"\0"))


def _checksums(blocks: list[bytes], count: int) -> list[str]:
    """Return a checksum of each block, as far as the first `count` bytes of them all reach."""
    starts = accumulate(map(len, blocks), initial=0)
    parts = (block[: count - at] for block, at in zip(blocks, starts, strict=False) if at < count)
    return [f"{zlib.crc32(part) & 0xFFFF:x}" for part in parts]
