"""Open or resume a run folder, and work out which scans are still to be screened."""

import json
import logging
import os
import random
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from uxpr_gpu.batch.messages import ScanTask
from uxpr_gpu.errors import SetupError
from uxpr_gpu.model.model import Model
from uxpr_gpu.results.outcome import recipe
from uxpr_gpu.results.run import (
    MANIFEST,
    MODEL,
    PENDING,
    REFITTED_MODEL,
    Manifest,
    Run,
    read_manifest,
)
from uxpr_gpu.scans import Reading, Source, find_scans
from uxpr_gpu.system.files import printable, writing

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A scan that a run must account for."""

    name: str
    title: str  # where it lies
    fingerprint: str
    source: Source | Path  # as in `ScanTask`
    error: str = ""  # why it cannot be screened, if that is settled


def find_inputs(inputs: Sequence[Path], reading: Reading, folder: Path) -> list[Entry]:
    """Find the scans, none of which may lie in the run folder."""
    archive = find_scans(inputs, reading, exclude=[folder] if (folder / MANIFEST).exists() else [])
    inside = os.path.join(folder.resolve(), "")
    for path in {*inputs, *(source.path.parent for source in archive.sources)}:
        if os.path.join(path.resolve(), "").startswith(inside):
            raise SetupError(f"{folder}: it holds inputs. Give the run a folder of its own.")
    ignored = ", ".join(f"{count} {why}" for why, count in archive.ignored_counts.items())
    log.info(f"Found {len(archive.sources)} scans." + (f" Ignored: {ignored}." if ignored else ""))
    return [Entry(s.name, s.title, s.fingerprint(), s) for s in archive.sources]


def earlier_entries(earlier: Run) -> list[Entry]:
    entries, unfinished = [], f"Not screened in {printable(earlier.folder)} yet. Finish that run."
    for name, outcome in earlier.outcomes.items():
        known = name, outcome.source, outcome.fingerprint, earlier.result(name).absolute()
        error = "" if outcome.has_result else outcome.error.replace(PENDING, unfinished)
        entries.append(Entry(*known, error))
    return entries


def open_run(
    folder: Path, inputs: Sequence[Path], entries: list[Entry], reading: Reading, model: Model
) -> tuple[Run, list[ScanTask]]:
    """Return the run, with every result that still holds, and tasks for the other scans."""
    stored = set((folder / "scans").rglob("*.h5"))
    if stored and read_manifest(folder).model != model.digest:
        raise SetupError(
            f"{folder}: its results come from another model. Resume with -m {folder / MODEL}, or "
            "`uxpr rescore` it into another folder and resume that."
        )
    paths, names = [str(path.absolute()) for path in inputs], [entry.name for entry in entries]
    of_model = model.digest, model.origin, model.notice, model.threshold
    run = Run(folder, Manifest(*of_model, paths, asdict(reading), names))
    run.recall()
    _refuse_clashes(run, entries)

    config = json.dumps({"read": asdict(reading), **asdict(model.settings)})
    shared = {"config": config, "model": model.digest, "model_notice": model.notice}
    # Scans that failed before go last: they are the likeliest to cost a worker again.
    entries = sorted(entries, key=lambda entry: run.outcomes[entry.name].error != PENDING)
    tasks = []
    for name, title, fingerprint, source, error in entries:
        if error:
            run.set_aside(name, error)
        elif not run.keep_if_made_by(name, recipe(fingerprint, config, model.digest)):
            about = {"scan": name, "source": title, "source_fingerprint": fingerprint}
            tasks.append(ScanTask(source, run.result(name), about | shared))
    run.sweep()
    run.save()
    for name, file in ((MODEL, model.file), (REFITTED_MODEL, model.refitted_file)):
        if not file:
            (folder / name).unlink(missing_ok=True)
        elif not (folder / name).exists() or (folder / name).read_bytes() != file:
            with writing(folder / name) as aside:
                aside.write_bytes(file)
    if others := stored - {run.result(name) for name in names}:
        log.warning(
            f"{len(others)} results in {folder / 'scans'} are of scans that are not among these "
            "inputs. They are kept, but the CSV files leave them out."
        )
    return run, tasks


def _refuse_clashes(run: Run, entries: list[Entry]) -> None:
    for entry in entries:
        earlier = run.outcomes[entry.name].source
        if not (earlier and entry.title) or earlier == printable(entry.title):
            continue
        old, new = (
            t if os.path.exists(t) else t.rpartition("#")[0] for t in (earlier, entry.title)
        )
        if os.path.exists(old) and os.path.realpath(old) != os.path.realpath(new):
            raise SetupError(
                f"{run.folder}: '{entry.name}' is already the result of {earlier}, and "
                f"{entry.title} would replace it. Choose another run folder."
            )


def sample_of(tasks: list[ScanTask], count: int) -> list[ScanTask]:
    return random.Random(0).sample(tasks, min(count, len(tasks)))
