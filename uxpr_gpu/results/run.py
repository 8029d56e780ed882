"""A run: the record of every scan that it has ever seen."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from uxpr_gpu.errors import SetupError
from uxpr_gpu.results.hdf5 import DamagedResult, check_result
from uxpr_gpu.results.journal import JOURNAL, append_lines, rewrite_journal
from uxpr_gpu.results.manifest import (
    MANIFEST,
    Manifest,
    read_manifest,
    recover_manifest,
    write_manifest,
)
from uxpr_gpu.results.outcome import PENDING, Outcome, result_path, stamp
from uxpr_gpu.results.rebuild import recall, stored_results
from uxpr_gpu.results.replaced import Replaced, ReplacedScans, file_in_run
from uxpr_gpu.results.stored import StoredResult
from uxpr_gpu.results.summary import device_table, remarks, scan_table, totals, write_summaries
from uxpr_gpu.results.trace import Trace
from uxpr_gpu.scans import Reading
from uxpr_gpu.system.files import PARTIAL_FILES
from uxpr_gpu.system.tables import as_written

if TYPE_CHECKING:
    import pandas as pd


def open_run(path: str | os.PathLike[str]) -> "Run":
    """Read a run folder as it stands, finished or not. Nothing in it is changed."""
    return Run.open(Path(path))


class Run:
    """The record of every scan that a run has seen.

    `summary` and `devices` are its two tables, and `result(scan)` reads one scan's findings.
    """

    def __init__(self, folder: Path, manifest: Manifest, thorough: bool = False) -> None:
        self.folder, self.manifest = folder, manifest
        self.outcomes = recall(folder, manifest, thorough)
        self._writing = threading.Lock()  # One thread plans while another takes results.
        self.changes = 0  # to `outcomes` and `replaced`, since it was opened
        self.screening_s = 0.0  # of this command, from its first ready worker to its last result

    @classmethod
    def open(cls, folder: Path) -> Self:
        manifest = read_manifest(folder) or recover_manifest(folder, stored_results(folder, set()))
        if not manifest:
            raise SetupError(
                f"{folder}: no readable {MANIFEST}, and no results. Name a folder that "
                "`uxpr screen` wrote, or run that command again."
            )
        return cls(folder, manifest)

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.totals}. {self.manifest.notice}>"

    @property
    def summary(self) -> "pd.DataFrame":
        """A row for each scan, as in summary.csv. One that failed has no count and no score."""
        return scan_table(self.folder, self._sorted(), self.manifest.trained_on).frame()

    @property
    def devices(self) -> "pd.DataFrame":
        """A row for each device, as in devices.csv."""
        return device_table(self._sorted(), self.manifest.trained_on).frame()

    def result(self, scan: str) -> StoredResult:
        """A scan that was not screened, or cannot be cleared, raises `SetupError`."""
        outcome = self.screened(scan)
        return StoredResult(self.result_file(outcome.scan), outcome, self.manifest.trained_on)

    @property
    def reading(self) -> Reading:
        """How its scans were last read."""
        return Reading.from_json(self.manifest.read)

    def _sorted(self) -> list[Outcome]:
        return sorted(self.outcomes.values(), key=lambda outcome: outcome.scan)

    def result_file(self, scan: str) -> Path:
        return self.folder / result_path(self.folder, scan)

    def file_of(self, outcome: Outcome) -> Path:
        return self.folder / file_in_run(self.folder, outcome)

    def named(self, scan: str) -> Outcome:
        """The name may be as summary.csv prints it."""
        outcome = self.outcomes.get(as_written(scan)) or self.outcomes.get(scan)
        if outcome is None:
            near = get_close_matches(scan, self.outcomes, 1)
            advice = f"Did you mean '{near[0]}'?" if near else "Use a name from its summary.csv."
            raise SetupError(f"{self.folder}: it has no scan '{scan}'. {advice}")
        return outcome

    def screened(self, scan: str, or_not_cleared: bool = False) -> Outcome:
        outcome = self.named(scan)
        if outcome.error and not (or_not_cleared and outcome.has_result):
            raise SetupError(f"{self.folder}: '{scan}' was not screened. {outcome.error}")
        return outcome

    def note(self, outcomes: Iterable[Outcome]) -> None:
        """Record outcomes, in the journal first."""
        if changed := [each for each in outcomes if self.outcomes.get(each.scan) != each]:
            with self._writing:
                append_lines(self.folder / JOURNAL, changed)
                self.outcomes |= {outcome.scan: outcome for outcome in changed}
                self.changes += 1

    def record(self, outcome: Outcome, trace: Trace | None) -> None:
        """Take a worker's answer, with the trace of the files that it is of."""
        with suppress(OSError):  # There is none, or its name is too long to exist.
            (self.outdated_file if outcome.has_result else self.result_file)(outcome.scan).unlink()
        known = replace(self.outcomes[outcome.scan], trace=trace)
        self.note(
            [outcome.as_known(known) if outcome.has_result else known.without_result(outcome.error)]
        )

    def outdated_file(self, scan: str) -> Path:
        return self.result_file(scan).with_suffix(".h5-outdated")

    def set_aside(self, scan: str) -> None:
        """Keep a result that does not hold until it is replaced: the change may be a mistake."""
        with suppress(FileNotFoundError):
            if os.path.lexists(self.result_file(scan)):
                self.result_file(scan).replace(self.outdated_file(scan))

    def outdated(self, scan: str) -> Outcome | None:
        """What `set_aside` has kept, if it is whole."""
        with suppress(DamagedResult, OSError):
            check_result(self.outdated_file(scan))
            found = Outcome.from_result(self.outdated_file(scan))
            return found if (found.scan, found.model) == (scan, self.manifest.model) else None
        return None

    def bring_back(self, outcome: Outcome) -> Outcome:
        self.outdated_file(outcome.scan).replace(path := self.result_file(outcome.scan))
        return replace(outcome, stamp=stamp(path))

    @cached_property
    def replaced_scans(self) -> ReplacedScans:
        return ReplacedScans(self.folder)

    def keep_replaced(self, outcome: Outcome, excuse: str = "", file: Path | None = None) -> None:
        """Keep for good the outcome of a scan that its name no longer holds, with its result."""
        if outcome.has_result and not file:
            is_current = (own := self.result_file(outcome.scan)).exists()
            file = own if is_current else self.outdated_file(outcome.scan)
        if self.replaced_scans.keep(outcome, file, excuse):
            with self._writing:
                self.changes += 1

    @property
    def replaced(self) -> list[Replaced]:
        """The rows of replaced.csv."""
        return self.replaced_scans.beside(self.outcomes)

    @property
    def with_replaced(self) -> list[Outcome]:
        return [*self.outcomes.values(), *self.replaced]

    @property
    def counted(self) -> list[Outcome]:
        """What the totals and the exit code cover: the summary, and replaced bags that failed."""
        return [*self.outcomes.values(), *(row for row in self.replaced if row.is_missed)]

    @property
    def totals(self) -> str:
        return totals(self.counted)

    @property
    def remarks(self) -> list[str]:
        """What the totals leave unsaid."""
        return remarks(list(self.outcomes.values()), self.replaced)

    def forget(self, scans: Iterable[str]) -> None:
        """Drop scans from the record. Their results are set aside, and not deleted."""
        for scan in scans:
            self.set_aside(scan)
            del self.outcomes[scan]
        self.changes += 1
        self.save()

    def save(self) -> None:
        """Write the manifest, and a journal without outdated lines."""
        with self._writing:
            outcomes = self._sorted()
            for outcome in outcomes:
                if not outcome.has_result and outcome.error != PENDING:  # foreign or damaged
                    self.set_aside(outcome.scan)
            self._save_manifest(outcomes)
            rewrite_journal(self.folder, outcomes)

    def _save_manifest(self, outcomes: list[Outcome]) -> None:
        names, sources = [each.scan for each in outcomes], [each.source for each in outcomes]
        self.manifest = replace(self.manifest, scans=names, sources=sources)
        write_manifest(self.folder, self.manifest)

    def summarise(self) -> None:
        """Write the CSV files."""
        with self._writing:
            outcomes = self._sorted()
            if len(outcomes) != len(self.manifest.scans):
                self._save_manifest(outcomes)
        write_summaries(self.folder, outcomes, self.replaced, self.manifest.trained_on)

    def sweep(self) -> None:
        """Remove what killed writers left behind."""
        for partial in self.folder.rglob(PARTIAL_FILES):
            partial.unlink(missing_ok=True)
