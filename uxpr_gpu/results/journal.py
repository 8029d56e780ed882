"""A run's journal: a line for each outcome as it came. A damaged line is passed over."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.trace import Trace
from uxpr_gpu.system.files import writing

JOURNAL = "journal.jsonl"
CHECKSUM = b', "crc32": '
_OVERLAP_BYTES = 4096


def read_journal(folder: Path) -> dict[str, Outcome]:
    with suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as journal:
        return parse_lines(journal)
    return {}


def parse_lines(lines: Iterable[bytes]) -> dict[str, Outcome]:
    """The last outcome of each scan."""
    return {outcome.scan: outcome for outcome in parse_outcomes(lines, Outcome)}


def parse_outcomes[T: Outcome](lines: Iterable[bytes], kind: type[T]) -> Iterator[T]:
    """Yield the outcome of each line that is whole."""
    for line in lines:
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            yield _parse(line, kind)


def append_lines(path: Path, outcomes: Iterable[Outcome]) -> None:
    """Add outcomes to a journal, on a new line even if a crash has cut its last one short."""
    with path.open("a+b") as journal:
        end = journal.tell()
        is_cut = end > 0 and os.pread(journal.fileno(), 1, end - 1) != b"\n"
        journal.write(b"\n" * is_cut + b"".join(map(_line, outcomes)))


def rewrite_journal(folder: Path, outcomes: Iterable[Outcome]) -> None:
    with writing(folder / JOURNAL) as aside, aside.open("wb") as journal:
        journal.writelines(map(_line, outcomes))


def with_checksum(text: str) -> bytes:
    """Return a JSON object as a line whose last member is a checksum of the rest."""
    body = text.encode().removesuffix(b"}")
    return b"%b%b%d}\n" % (body, CHECKSUM, zlib.crc32(body))


def has_right_checksum(line: bytes) -> bool:
    body, _, end = line.rpartition(CHECKSUM)
    return end.rstrip() == b"%d}" % zlib.crc32(body)


def _line(outcome: Outcome) -> bytes:
    return with_checksum(json.dumps(outcome, default=vars))


def _parse[T: Outcome](line: bytes, kind: type[T]) -> T:
    values = json.loads(line)
    # Lines of format 2 have no checksum, and name no model.
    if "model" in values and not has_right_checksum(line):
        raise ValueError("wrong checksum")
    values.pop("crc32", None)
    values["devices"] = [Device(**device) for device in values["devices"]]
    values["trace"] = Trace(*values["trace"]) if values.get("trace") else None
    outcome = kind(**values)
    if not (outcome.scan.strip("/.") and (outcome.error.strip() or outcome.has_result)):
        raise ValueError("no outcome")
    return outcome


class Follower:
    """Reads the lines that another command adds to a file.

    It opens the file anew each time. On NFS, a descriptor goes stale when its file is replaced.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._inode, self._offset, self._last_bytes = path, 0, 0, b""

    def new_lines(self) -> list[bytes] | None:
        """Return the whole lines added since the last call, or None if the file is another now."""
        try:
            file = self.path.open("rb")
        except FileNotFoundError:
            return []
        with file:
            inode = os.fstat(file.fileno()).st_ino
            file.seek(start := self._offset - len(self._last_bytes))
            data = file.read()
            # An inode is used again once its file has been replaced, so the bytes must agree too.
            is_same = inode == self._inode and data.startswith(self._last_bytes)
            if not is_same:
                file.seek(start := 0)
                data = file.read()
        end = data.rfind(b"\n") + 1
        lines = data[len(self._last_bytes) : end].split(b"\n")[:-1] if is_same else None
        self._inode, self._offset = inode, start + end
        self._last_bytes = data[max(0, end - _OVERLAP_BYTES) : end]
        return lines
