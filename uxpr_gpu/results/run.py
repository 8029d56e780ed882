"""A run folder: what it was asked to screen, and what has become of each scan.

The result files are the record. The journal repeats their outcomes, so that they need not all be
opened, and adds the failures. The CSV files are made from the two.
"""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from uxpr_gpu.errors import SetupError
from uxpr_gpu.results.hdf5 import FORMAT
from uxpr_gpu.results.outcome import Outcome, result_path, stamp
from uxpr_gpu.results.summary import write_summaries
from uxpr_gpu.scans import Reading
from uxpr_gpu.system.files import PARTIAL_FILES, writing
from uxpr_gpu.system.tables import as_written

MANIFEST = "uxpr-run.json"
MODEL = "model.uxpr"
#: Only if the model needs a refit, which is done once so that all workers agree.
REFITTED_MODEL = "model-refitted.uxpr"
PENDING = "Not screened yet. Run the same command again to go on."

_JOURNAL = "journal.jsonl"
_LOCK = ".lock"
_OWN_NAMES = (
    "scans",
    "report",
    "summary.csv",
    "devices.csv",
    "run.log",
    MODEL,
    REFITTED_MODEL,
    _JOURNAL,
)


@dataclass(frozen=True)
class Manifest:
    model: str  # its digest
    trained_on: str
    notice: str
    threshold: float
    inputs: list[str]
    read: dict[str, Any]
    scans: list[str]
    uxpr_format: int = FORMAT


class Run:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self.outcomes = {name: Outcome(name, PENDING) for name in manifest.scans}
        self.screening_s = 0.0  # of this command, from its first ready worker to its last result

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read a run as it stands, finished or not."""
        run = cls(folder, read_manifest(folder))
        run.recall()
        return run

    @property
    def reading(self) -> Reading:
        """How its scans were read."""
        values = self.manifest.read.items()
        return Reading(**{k: tuple(v) if isinstance(v, list) else v for k, v in values})  # type: ignore[arg-type]

    def recall(self) -> None:
        """Take each scan's outcome from its result file, or else from its last failure."""
        noted = {}
        with suppress(FileNotFoundError), (self.folder / _JOURNAL).open("rb") as journal:
            for line in journal:
                with suppress(ValueError):  # A crash may have cut a line short.
                    outcome = Outcome.from_json(line)
                    noted[outcome.scan] = outcome
        for name, pending in self.outcomes.items():
            self.outcomes[name] = self._on_disk(noted.get(name, pending))

    def _on_disk(self, noted: Outcome) -> Outcome:
        path = self.result(noted.scan)
        try:
            found = noted if stamp(path) == noted.stamp else Outcome.from_result(path)
            if found.scan == noted.scan:
                return found
        except (OSError, KeyError):
            pass
        error = "" if noted.has_result else noted.error
        return Outcome(noted.scan, error or f"Its result is missing or damaged. {PENDING}")

    def result(self, scan: str) -> Path:
        return self.folder / result_path(scan)

    def screened(self, scan: str, or_not_cleared: bool = False) -> Outcome:
        """The outcome of a scan that has a result. Its name may be as summary.csv prints it."""
        outcome = self.outcomes.get(as_written(scan)) or self.outcomes.get(scan)
        if outcome is None:
            near = get_close_matches(scan, self.outcomes, 1)
            advice = f"Did you mean '{near[0]}'?" if near else "Use a name from its summary.csv."
            raise SetupError(f"{self.folder}: it has no scan '{scan}'. {advice}")
        if outcome.error and not (or_not_cleared and outcome.has_result):
            raise SetupError(f"{self.folder}: '{scan}' was not screened. {outcome.error}")
        return outcome

    def _outdated(self, scan: str) -> Path:
        return self.result(scan).with_suffix(".h5-outdated")

    def set_aside(self, scan: str, why: str = PENDING) -> None:
        """Keep a result that no longer holds until it is replaced: the change may be a mistake."""
        if self.outcomes[scan].has_result:
            self.result(scan).replace(self._outdated(scan))
        self.result(scan).unlink(missing_ok=True)
        self.outcomes[scan] = Outcome(scan, why)

    def keep_if_made_by(self, scan: str, recipe: str) -> bool:
        """Return whether there is a result by this recipe, bringing back one that was set aside."""
        if self.outcomes[scan].recipe == recipe:
            return True
        with suppress(OSError, KeyError):
            earlier = self._outdated(scan)
            if earlier.exists() and (outcome := Outcome.from_result(earlier)).recipe == recipe:
                earlier.replace(self.result(scan))
                self.outcomes[scan] = outcome
                return True
        self.set_aside(scan)
        return False

    def save(self) -> None:
        """Write the manifest, the CSV files and a journal without outdated lines."""
        write_manifest(self.folder, self.manifest)
        with writing(self.folder / _JOURNAL) as aside:
            known = (outcome for outcome in self.outcomes.values() if outcome.error != PENDING)
            aside.write_bytes(b"".join(outcome.to_json() + b"\n" for outcome in known))
        self.summarise()

    def record(self, outcome: Outcome) -> None:
        (self._outdated if outcome.has_result else self.result)(outcome.scan).unlink(True)
        with (self.folder / _JOURNAL).open("ab") as journal:
            journal.write(outcome.to_json() + b"\n")
        self.outcomes[outcome.scan] = outcome

    def summarise(self) -> None:
        write_summaries(self.folder, list(self.outcomes.values()), self.manifest.trained_on)

    def sweep(self) -> None:
        """Remove what killed writers left behind."""
        for partial in self.folder.rglob(PARTIAL_FILES):
            partial.unlink(missing_ok=True)


def model_in_use(folder: Path) -> Path:
    return folder / (REFITTED_MODEL if (folder / REFITTED_MODEL).exists() else MODEL)


def read_manifest(folder: Path) -> Manifest:
    try:
        values = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        raise SetupError(
            f"{folder}: no readable {MANIFEST}. Name a folder that `uxpr screen` wrote."
        ) from None
    if values["uxpr_format"] > FORMAT:
        raise SetupError(f"{folder}: made by a newer uxpr. Upgrade to open it.")
    return Manifest(**values)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with writing(folder / MANIFEST) as aside:
        aside.write_text(json.dumps(vars(manifest), indent=1))


def check_free(folder: Path) -> None:
    """Refuse to start a run where it would overwrite someone's files."""
    taken = [name for name in _OWN_NAMES if (folder / name).exists()]
    if taken and not (folder / MANIFEST).exists():
        raise SetupError(f"{folder}: not a run, but it holds '{taken[0]}'. Choose another folder.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer of a run. The system lets go of the lock when this process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _LOCK).open("a") as lock:
        for _attempt in range(10):  # `is_busy` holds it for a moment.
            if _take(lock, fcntl.LOCK_EX):
                yield
                return
            time.sleep(0.05)
    raise SetupError(f"{folder}: another command is writing this run. See `uxpr status`.")


def is_busy(folder: Path) -> bool:
    with suppress(FileNotFoundError), (folder / _LOCK).open() as lock:
        return not _take(lock, fcntl.LOCK_SH)
    return False


def _take(lock: Any, how: int) -> bool:
    try:
        fcntl.flock(lock, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
