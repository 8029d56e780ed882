"""The scans that a run's names held before the present ones, with their results."""

import logging
import math
import shutil
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from uxpr_gpu.results.hdf5 import DamagedResult
from uxpr_gpu.results.journal import append_lines, parse_outcomes
from uxpr_gpu.results.outcome import PENDING, Outcome, result_path
from uxpr_gpu.system.files import printable, writing

REPLACED = "replaced.jsonl"
#: Why one that failed does not count as a bag that was not screened.
BAD_COPY, FORGOTTEN = "an incomplete or damaged copy", "forgotten"
_WITHDRAWN = "withdrawn"  # A line with this excuse takes its row back.
NEVER_READ = "It was replaced before it could be screened."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Replaced(Outcome):
    file: str = ""  # its result, within the run
    excuse: str = ""

    @property
    def is_missed(self) -> bool:
        """Whether it is a bag that went unscreened or uncleared, and so fails the run."""
        return bool(self.error) and not self.excuse


def file_in_run(folder: Path, outcome: Outcome) -> str:
    """Return where the result of a present or a replaced scan lies, within its run's folder."""
    return outcome.file if isinstance(outcome, Replaced) else result_path(folder, outcome.scan)


class ReplacedScans:
    """The rows in a run's `replaced.jsonl`, and any results in `replaced/` that it lacks."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self._rows: dict[tuple[str, str], Replaced] = {}
        with suppress(FileNotFoundError):
            lines = (folder / REPLACED).read_bytes().split(b"\n")[:-1]
            if damaged := len(lines) - self.take(lines):
                log.warning(
                    printable(
                        f"{folder / REPLACED}: {damaged} line(s) are damaged, so replaced scans "
                        "without a result may be missing. Restore it from a backup."
                    )
                )
        listed = {row.file for row in self._rows.values()}
        stored = {f"replaced/{path.name}" for path in folder.glob("replaced/*.h5")}
        for file in sorted(stored - listed):
            with suppress(DamagedResult, OSError):
                row = Replaced(**vars(Outcome.from_result(folder / file)), file=file)
                self._rows[_key(row)] = row

    def take(self, lines: Iterable[bytes]) -> int:
        """Take in lines of `replaced.jsonl`, and return how many were whole."""
        rows = list(parse_outcomes(lines, Replaced))
        self._add(rows)
        return len(rows)

    def _add(self, rows: list[Replaced]) -> None:
        for row in rows:
            self._rows[_key(row)] = row
            if row.excuse == _WITHDRAWN:
                del self._rows[_key(row)]

    def keep(self, outcome: Outcome, result: Path | None = None, excuse: str = "") -> bool:
        """Add a row for an outcome, with a copy of its result. Return whether that is news."""
        file = f"replaced/{outcome.recipe}.h5" if outcome.has_result else ""
        error = outcome.error.replace(PENDING, NEVER_READ)
        row = replace(Replaced(**vars(outcome)), error=error, gone=False, file=file)
        row = replace(row, excuse=excuse if error else "")
        known = self._rows.get(_key(row))
        if known and (file or known.error == error) and row.excuse in ("", known.excuse):
            return False
        if result and file and result.exists():
            with writing(self.folder / file) as aside:
                shutil.copyfile(result, aside)
        self._append([row])
        return True

    def forget(self, rows: Iterable[Replaced]) -> None:
        """Stop counting these as bags that were not screened. Their rows stay."""
        if changed := [replace(row, excuse=FORGOTTEN) for row in rows]:
            self._append(changed)

    def withdraw(self, outcome: Outcome) -> None:
        """Drop any row that took this scan for lost, since it proved to be there."""
        if row := self._rows.get((outcome.scan, outcome.fingerprint)):
            self._append([replace(row, excuse=_WITHDRAWN)])

    def _append(self, rows: list[Replaced]) -> None:
        with self._lock:
            append_lines(self.folder / REPLACED, rows)
            self._add(rows)

    def beside(self, current: Mapping[str, Outcome]) -> list[Replaced]:
        """Return a row for each content that `current` does not account for, oldest first."""
        rows = list(self._rows.values())
        present = {name: now for name in {row.scan for row in rows} if (now := current.get(name))}
        # A scan may have been read after all, or have come back.
        accounted = [*present.values(), *(row for row in rows if row.has_result)]
        versions = {(o.scan, each) for o in accounted for each in (o.fingerprint, o.digest) if each}
        results = {(o.scan, o.content, o.status) for o in present.values() if o.has_result}
        distinct = []
        for row in rows:
            if not row.has_result:
                if not (
                    (row.scan, row.fingerprint) in versions or (row.scan, row.digest) in versions
                ):
                    distinct.append(row)
            elif (result := (row.scan, row.content, row.status)) not in results:
                results.add(result)
                if row.digest or not _have_equal_findings(row, present.get(row.scan)):
                    distinct.append(row)
        return sorted(distinct, key=lambda o: (o.scan, o.trace.last_change_ns if o.trace else 0))


def _key(row: Replaced) -> tuple[str, str]:
    return row.scan, row.file or row.fingerprint


def _have_equal_findings(old: Outcome, new: Outcome | None) -> bool:
    """Results of formats 1 and 2 have no digest, and are redone when a scan is merely touched."""
    if not new or new.score is None or old.score is None:
        return False
    # Probabilities differ in their last digits from one processor to another.
    then, now = ([(device.kind, device.box_voxels) for device in o.devices] for o in (old, new))
    return then == now and math.isclose(old.score, new.score, rel_tol=1e-4)
