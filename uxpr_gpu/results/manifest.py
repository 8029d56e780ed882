"""What a run was asked to do, and the names of its files."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode
from typing import Any

from uxpr_gpu.errors import SetupError
from uxpr_gpu.results.hdf5 import FORMAT, open_file
from uxpr_gpu.results.journal import JOURNAL
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.replaced import REPLACED
from uxpr_gpu.scans.finding.find import RUN_MARKER
from uxpr_gpu.system.files import writing

MANIFEST = RUN_MARKER
MODEL = "model.uxpr"
#: Only if the model needs a refit, which is done once so that all workers agree.
REFITTED_MODEL = "model-refitted.uxpr"
MARKS, REVIEW = "marks.jsonl", "review.csv"
_TABLES = ("summary.csv", "devices.csv", "replaced.csv", REPLACED, REVIEW, MARKS)
_OWN_NAMES = ("scans", "replaced", "report", *_TABLES, "run.log", MODEL, REFITTED_MODEL, JOURNAL)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Manifest:
    model: str  # its digest
    trained_on: str
    notice: str
    threshold: float
    inputs: list[str]
    read: dict[str, Any]
    scans: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # where each lies; not before format 3
    id: str = ""  # which each of its results repeats; not before format 3
    uxpr_format: int = FORMAT


def read_manifest(folder: Path) -> Manifest | None:
    """Return a run's manifest, or None if it is lost or damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        values = json.loads((folder / MANIFEST).read_bytes())
        if values["uxpr_format"] > FORMAT:
            raise SetupError(f"{folder}: made by a newer uxpr. Upgrade to open it.")
        return Manifest(**values)
    return None


def recover_manifest(folder: Path, results: Iterable[tuple[Path, Outcome]]) -> Manifest | None:
    """Rebuild a manifest from the run's model and most of its results, without the inputs."""
    from uxpr_gpu.model.file import read_description

    by_model = defaultdict(list)
    for path, outcome in results:
        by_model[outcome.model].append((path, outcome.run))
    if not by_model:
        return None
    log.warning(f"{folder / MANIFEST} is lost or damaged. The run is rebuilt from its results.")
    model, threshold = max(by_model, key=lambda model: len(by_model[model])), 0.5
    run = mode([run for _, run in by_model[model] if run] or [""])
    with suppress(SetupError):
        about = read_description(folder / MODEL)
        threshold = (about["assembler"] or vars(about["settings"].predict))["threshold"]
    with open_file(by_model[model][0][0]) as file:
        origin = file.attrs["trained_on"], file.attrs["model_notice"]
        return Manifest(
            model, *origin, threshold, [], json.loads(file.attrs["config"])["read"], id=run
        )


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with writing(folder / MANIFEST) as aside:
        aside.write_text(json.dumps(vars(manifest) | {"uxpr_format": FORMAT}, indent=1))


def is_run(folder: Path) -> bool:
    """Return whether a folder holds a run, even one that has lost its manifest."""
    has_record = (folder / JOURNAL).exists() or any((folder / "scans").rglob("*.h5"))
    return (folder / MANIFEST).exists() or (
        has_record and (folder / MODEL).exists() and (folder / "run.log").exists()
    )


def check_free(folder: Path) -> None:
    """Refuse to start a run where it would overwrite someone's files."""
    taken = [name for name in _OWN_NAMES if (folder / name).exists()]
    if taken and not is_run(folder):
        raise SetupError(f"{folder}: not a run, but it holds '{taken[0]}'. Choose another folder.")


def model_in_use(folder: Path) -> Path:
    return folder / (REFITTED_MODEL if (folder / REFITTED_MODEL).exists() else MODEL)
