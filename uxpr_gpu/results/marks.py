"""What reviewers have said of a run's bags. It is kept by the scans' content, and never dropped."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from uxpr_gpu.geometry.boxes import VOXEL_COLUMNS
from uxpr_gpu.model.model import scan_digest
from uxpr_gpu.results.hdf5 import DamagedResult, damage_to, open_file
from uxpr_gpu.results.manifest import MARKS, REVIEW
from uxpr_gpu.results.outcome import Outcome, result_path
from uxpr_gpu.system.tables import write_table

_COLUMNS = ("scan", "class", "electrical", *VOXEL_COLUMNS, "complete", "name", "scan_digest")
_Corners = tuple[tuple[int, int, int], tuple[int, int, int]]


class Mark(BaseModel):
    name: Annotated[str, Field(min_length=1, max_length=200)]  # its class
    electrical: bool
    box: _Corners  # in the scan's voxels
    report: _Corners | None = None  # the box of the report that it judges, if any


class Review(BaseModel):
    """All that is said of one bag. "complete" says that it holds no devices but those marked."""

    verdict: Literal["", "yes", "unsure", "complete"] = ""
    marks: Annotated[list[Mark], Field(max_length=1000)] = []
    time: float = 0  # A later review of the same content replaces it.


class _Entry(Review):
    content: str
    scan: str
    segments: str = ""  # see `scan_digest`; only where the result has no digest of the scan


class Conflict(Exception):
    """The bag's review has changed since the reviewer saw it."""


class Marks:
    """A run's marks file, to which each change adds a line. Several commands may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.read_bytes = folder, 0
        self._entries: dict[str, _Entry] = {}  # by content
        self._undigested: dict[str, _Entry] = {}  # by scan
        self.refresh()

    def refresh(self) -> None:
        with suppress(FileNotFoundError), (self.folder / MARKS).open("rb") as file:
            file.seek(self.read_bytes)
            for line in file:
                if line.endswith(b"\n"):
                    self.read_bytes += len(line)
                    with suppress(ValidationError):  # A crash cut it short.
                        self._take(_Entry.model_validate_json(line))

    def _take(self, entry: _Entry) -> None:
        if self._is_newer(entry):
            self._entries[entry.content] = entry
            if entry.segments:
                self._undigested[entry.scan] = entry

    def _is_newer(self, entry: _Entry) -> bool:
        return entry.content not in self._entries or self._entries[entry.content].time < entry.time

    def of(self, outcome: Outcome) -> Review | None:
        if not outcome.has_result:
            return None
        entry = self._entries.get(outcome.content)
        older = None if entry else self._undigested.get(outcome.scan)
        return older if older and older.segments == self._segments_of(outcome) else entry

    def _segments_of(self, outcome: Outcome) -> str:
        path = self.folder / result_path(self.folder, outcome.scan)
        with suppress(DamagedResult), damage_to(path), open_file(path) as file:
            return scan_digest(file["segments/histogram"][()])
        return ""

    def save(self, outcome: Outcome, review: Review) -> Review:
        """`review.time` is that of the one it replaces. Return it with its own."""
        with self._locked() as file:
            if (self.of(outcome) or Review()).time != review.time:
                raise Conflict
            entry = _Entry(
                verdict=review.verdict,
                marks=review.marks,
                time=max(time.time(), review.time + 0.001),
                content=outcome.content,
                scan=outcome.scan,
                segments="" if outcome.digest else self._segments_of(outcome),
            )
            self._append(file, [entry])
        return entry

    def copy_from(self, folder: Path) -> None:
        """Take another run's marks, where they are newer."""
        if entries := Marks(folder)._entries:
            with self._locked() as file:
                self._append(file, list(filter(self._is_newer, entries.values())))

    def write_table(self, outcomes: Iterable[Outcome]) -> None:
        if self._entries:
            with self._locked():
                reviewed = [(o, review) for o in outcomes if (review := self.of(o))]
                reviewed.sort(key=lambda pair: (not pair[0].gone, pair[0].scan))
                distinct = {outcome.content: (outcome, review) for outcome, review in reviewed}
                rows = (row for pair in distinct.values() for row in _rows(*pair))
                write_table(self.folder / REVIEW, _COLUMNS, rows)

    @contextmanager
    def _locked(self) -> Iterator[IO[bytes]]:
        with (self.folder / MARKS).open("ab", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self.refresh()
            yield file

    def _append(self, file: IO[bytes], entries: list[_Entry]) -> None:
        is_cut = os.fstat(file.fileno()).st_size > self.read_bytes
        lines = b"\n" * is_cut + b"".join(e.model_dump_json().encode() + b"\n" for e in entries)
        while lines:
            lines = lines[file.write(lines) :]
        os.fsync(file.fileno())
        self.refresh()


def _rows(outcome: Outcome, review: Review) -> Iterator[dict[str, object]]:
    is_complete = review.verdict == "complete"
    about = {"scan": outcome.source, "name": outcome.scan, "scan_digest": outcome.content}
    about["complete"] = "yes" if is_complete else "no"
    if review.verdict and not (is_complete and any(mark.electrical for mark in review.marks)):
        yield {**about, "electrical": "no" if is_complete else review.verdict}
    for mark in review.marks:
        box = dict(zip(VOXEL_COLUMNS, (*mark.box[0], *mark.box[1]), strict=True))
        yield {**about, **box, "class": mark.name, "electrical": "yes" if mark.electrical else "no"}
