"""What reviewers have said of a run's bags. It is kept by the scans' content, and never dropped.

The journal `marks.jsonl` is the record, and `review.csv` is written from it. With the table goes a
snapshot: the table's digest, and the journal's current lines. It shows whether the table has been
edited since, and whether the journal has lost lines, and it brings those back. Without a snapshot
that fits, they are recovered from the table's rows.
"""

import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import xxhash
from pydantic import ValidationError

from uxpr_gpu.model.model import scan_digest
from uxpr_gpu.results.disk import blaming_disk
from uxpr_gpu.results.hdf5 import DamagedResult, damage_to, open_file
from uxpr_gpu.results.journal import CHECKSUM, has_right_checksum, with_checksum
from uxpr_gpu.results.lock import marks_locked
from uxpr_gpu.results.manifest import MARKS, REVIEW
from uxpr_gpu.results.marks.reviews import COLUMNS, Mark, Review, read_reviews, rows_of
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.replaced import Replaced, file_in_run
from uxpr_gpu.system.files import printable, writing
from uxpr_gpu.system.tables import format_table

__all__ = ["Conflict", "Mark", "Marks", "Review"]

_SNAPSHOT = ".review.snapshot"
#: An entry, wherever damage to the line breaks has left it. JSON escapes any quote in a name.
_ENTRY = re.compile(rb'\{"verdict"(?:(?!\{"verdict").)*\}')

log = logging.getLogger(__name__)


class _Entry(Review):
    content: str
    scan: str
    segments: str = ""  # see `scan_digest`; only where the result has no digest of the scan


class _Snapshot(NamedTuple):
    table_digest: bytes = b""
    lines: bytes = b""


class Conflict(Exception):
    """The bag's review has changed since the reviewer saw it."""


class Marks:
    """A run's marks, to whose journal each change adds a line. Several commands may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.changes = folder, 0
        self.notices: list[str] = []  # of the damage and the edits that it has come across
        self._entries: dict[str, _Entry] = {}  # by content: the newest from anywhere
        self._lines: dict[str, bytes] = {}  # of those entries
        self._undigested: dict[str, _Entry] = {}  # by scan
        self._journal = b""  # its whole lines, as last read
        self._journalled: dict[str, float] = {}  # by content: the time of its newest entry there
        self._damaged_lines, self._state = 0, tuple[int, ...]()
        self.refresh()

    def refresh(self) -> None:
        """Take in what other commands have added to the journal."""
        path, state = self.folder / MARKS, tuple[int, ...]()
        # Opening it makes an NFS client ask the server, as `stat` alone need not.
        with blaming_disk(path, "read"), suppress(FileNotFoundError), path.open("rb") as file:
            stat = os.fstat(file.fileno())
            state = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        if state != self._state:
            data = _read(path)
            self._take_journal(data[: data.rfind(b"\n") + 1])  # The rest may still be written.
            self._state = state

    def _take_journal(self, data: bytes) -> None:
        # Only whole lines that are still in place need not be read again.
        if not (self._journal.endswith(b"\n") and data.startswith(self._journal)):
            self._journal, self._journalled, self._damaged_lines = b"", {}, 0
        for entry, line in _entries_in(data[len(self._journal) :]):
            if entry:
                self._take(entry, line)
                newest = max(entry.time, self._journalled.get(entry.content, 0))
                self._journalled[entry.content] = newest
            else:
                self._damaged_lines += 1
        self._journal = data

    def _take(self, entry: _Entry, line: bytes = b"") -> None:
        if self._is_newer(entry):
            self._entries[entry.content], self._lines[entry.content] = entry, line or _line(entry)
            self.changes += 1
            if entry.segments:
                self._undigested[entry.scan] = entry

    def _is_newer(self, entry: _Entry) -> bool:
        return entry.content not in self._entries or self._entries[entry.content].time < entry.time

    def _lost(self) -> list[str]:
        """Return the contents whose newest known entries the journal lacks."""
        return [c for c, entry in self._entries.items() if self._journalled.get(c) != entry.time]

    @property
    def has_lost_lines(self) -> bool:
        """Whether the journal needs mending, which the next change or `write_table` does."""
        return bool(self._damaged_lines or self._lost())

    def of(self, outcome: Outcome) -> Review | None:
        if not outcome.has_result:
            return None
        entry = self._entries.get(outcome.content)
        older = None if entry else self._undigested.get(outcome.scan)
        return older if older and older.segments == self._segments_of(outcome) else entry

    def _segments_of(self, outcome: Outcome) -> str:
        path = self.folder / file_in_run(self.folder, outcome)
        with suppress(DamagedResult), damage_to(path), open_file(path) as file:
            return scan_digest(file["segments/histogram"][()])
        return ""

    def _entry(self, outcome: Outcome, review: Review, when: float) -> _Entry:
        return _Entry(
            verdict=review.verdict,
            marks=review.marks,
            time=when,
            content=outcome.content,
            scan=outcome.scan,
            segments="" if outcome.digest else self._segments_of(outcome),
        )

    def save(self, outcome: Outcome, review: Review) -> Review:
        """Save a bag's review.

        `review.time` is that of the one it replaces. Return it with its own.
        """
        with self._mended([outcome]):
            if (self.of(outcome) or Review()).time != review.time:
                raise Conflict
            entry = self._entry(outcome, review, max(time.time(), review.time + 0.001))
            self._append([_line(entry)])
        return entry

    def copy_from(self, folder: Path) -> bool:
        """Take another run's marks, where they are newer, and return whether it has any."""
        other = Marks(folder)
        other._recover([])
        if other.has_lost_lines:
            self._tell(f"{folder / MARKS} is damaged or incomplete. {other._recovery()}")
        if other._entries:
            with self._mended([]):
                self._append([_line(e) for e in other._entries.values() if self._is_newer(e)])
        return bool(other._entries)

    def write_table(self, outcomes: Iterable[Outcome]) -> None:
        """Write the marks of these scans to `review.csv`. An edited table is kept beside it."""
        path, outcomes = self.folder / REVIEW, list(outcomes)
        if not (self._entries or os.path.lexists(path) or os.path.lexists(self.folder / MARKS)):
            return
        with self._mended(outcomes):
            if not self._entries:
                return
            reviewed = [(o, review) for o in outcomes if (review := self.of(o))]
            reviewed.sort(key=lambda pair: _precedence(pair[0]))
            distinct = {outcome.content: (outcome, review) for outcome, review in reviewed}
            pairs = sorted(distinct.values(), key=lambda pair: isinstance(pair[0], Replaced))
            table = format_table(COLUMNS, (row for pair in pairs for row in rows_of(*pair)))
            before, snapshot = _read(path), self._snapshot()
            if before != table:
                if before and _digest(before) != snapshot.table_digest:
                    self._tell(
                        f"{path} was not as uxpr last wrote it, so it is kept as "
                        f"{_keep(path, before, 'kept').name}. To take edits from it, load it in "
                        "the review page."
                    )
                _write(path, table)
            if (now := _Snapshot(_digest(table), b"".join(self._lines.values()))) != snapshot:
                body = b"\n".join(now)
                _write(self.folder / _SNAPSHOT, b"\n".join((_digest(body), body)))

    def _snapshot(self) -> _Snapshot:
        """Read the snapshot. One that is missing or damaged is empty."""
        digest, _, body = _read(self.folder / _SNAPSHOT).partition(b"\n")
        return _Snapshot(*body.split(b"\n", 1)) if digest == _digest(body) else _Snapshot()

    @contextmanager
    def _mended(self, outcomes: Iterable[Outcome]) -> Iterator[None]:
        """Hold the lock, over a journal that is whole and has all that can be recovered."""
        with marks_locked(self.folder):
            self._recover(outcomes)
            if self.has_lost_lines:
                path, notice = self.folder / MARKS, self._recovery()
                whole = [line for entry, line in _entries_in(self._journal) if entry]
                if self._damaged_lines:
                    notice += (
                        f" It is kept as it was in {_keep(path, self._journal, 'damaged').name}."
                    )
                _write(path, mended := b"".join([*whole, *(self._lines[c] for c in self._lost())]))
                self._take_journal(mended)
                self._tell(f"{path} was damaged, incomplete or missing. {notice}")
            yield

    def _recovery(self) -> str:
        damage = f"{self._damaged_lines} of its lines could not be read. " * bool(
            self._damaged_lines
        )
        return (
            f"{damage}The marks of {len(self._lost())} bag(s) that it lacked have been recovered."
        )

    def _recover(self, outcomes: Iterable[Outcome]) -> None:
        """Take in the whole journal, and what the snapshot or the table holds beyond it."""
        self._take_journal(_read(self.folder / MARKS))
        table, snapshot = _read(self.folder / REVIEW), self._snapshot()
        is_own_table = snapshot.table_digest == _digest(table)
        # Whoever has deleted or restored both the journal and the table means to go back.
        if uses_snapshot := bool(snapshot.lines and (is_own_table or self._damaged_lines)):
            unknown = {*snapshot.lines.splitlines(keepends=True)} - {*self._lines.values()}
            for entry, line in _entries_in(b"".join(sorted(unknown))):
                if entry:
                    self._take(entry, line)
        if table and not is_own_table:
            by_content = {outcome.content: outcome for outcome in outcomes if outcome.has_result}
            self._take_table(by_content, may_be_newer=not uses_snapshot)

    def _take_table(self, outcomes: Mapping[str, Outcome], may_be_newer: bool) -> None:
        """Take the reviews that the journal has lost. Rows that were merely edited are left."""
        path, absent, differing = self.folder / REVIEW, [], []
        history = {(e.content, e.as_tabled) for e, _ in _entries_in(self._journal) if e}
        with blaming_disk(path, "read"):
            written = path.stat().st_mtime
        for content, name, review in read_reviews(path):
            outcome = outcomes.get(content) or Outcome(name, digest=content)
            current = self._entries.get(content) or self.of(outcome)
            when = max(written, current.time + 0.001) if current else written
            if not current:
                absent.append(self._entry(outcome, review, when))
            elif (
                current.as_tabled != review.as_tabled and (content, review.as_tabled) not in history
            ):
                differing.append(self._entry(outcome, review, when))
        is_journal_behind = may_be_newer and bool(absent or self._damaged_lines)
        for entry in absent + differing * is_journal_behind:
            self._take(entry)

    def _append(self, lines: list[bytes]) -> None:
        path, data = self.folder / MARKS, b"".join(lines)
        data = b"\n" * (self._journal[-1:] not in (b"", b"\n")) + data
        with blaming_disk(path), path.open("ab", buffering=0) as file:
            try:
                left = data
                while left:
                    left = left[file.write(left) :]
                os.fsync(file.fileno())
            except OSError:  # The reviewer is told that it was not saved, so none of it may stay.
                with suppress(OSError):
                    file.truncate(len(self._journal))
                raise
        self._take_journal(self._journal + data)

    def _tell(self, notice: str) -> None:
        log.warning(notice := printable(notice))
        self.notices.append(notice)
        self.changes += 1


def _precedence(outcome: Outcome) -> tuple[bool, bool, str]:
    """Of scans with one content, the last in this order gives its name to the rows."""
    return not isinstance(outcome, Replaced), not outcome.gone, outcome.scan


def _line(entry: _Entry) -> bytes:
    return with_checksum(entry.model_dump_json())


def _entries_in(data: bytes) -> Iterator[tuple[_Entry | None, bytes]]:
    """Yield each entry with its line, and None for each line that is damaged."""
    for line in filter(None, map(bytes.strip, data.split(b"\n"))):
        yield (entry := _parse(line)), line + b"\n"
        if not entry:
            yield from ((e, part + b"\n") for part in _ENTRY.findall(line) if (e := _parse(part)))


def _parse(line: bytes) -> _Entry | None:
    with suppress(ValidationError):
        if CHECKSUM not in line or has_right_checksum(line):  # Format 3 has no checksums.
            return _Entry.model_validate_json(line)
    return None


def _digest(data: bytes) -> bytes:
    return xxhash.xxh3_128_hexdigest(data).encode()


def _read(path: Path) -> bytes:
    """Return a file's bytes, or none if it is missing."""
    with blaming_disk(path, "read"), suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def _write(path: Path, data: bytes) -> None:
    with blaming_disk(path), writing(path) as aside:
        aside.write_bytes(data)


def _keep(path: Path, data: bytes, label: str) -> Path:
    """Save a file's former bytes beside it, once, under a name that is free."""
    names = (path.with_stem(f"{path.stem}.{label}-{number}") for number in count(1))
    copy = next(name for name in names if not os.path.lexists(name) or _read(name) == data)
    _write(copy, data)
    return copy
