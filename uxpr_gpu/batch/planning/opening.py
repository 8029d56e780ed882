"""Start a run in a folder, or take up the one that is there."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from uuid import uuid4

from uxpr_gpu.errors import SetupError
from uxpr_gpu.model.model import Model
from uxpr_gpu.results.manifest import (
    MODEL,
    REFITTED_MODEL,
    Manifest,
    read_manifest,
    recover_manifest,
)
from uxpr_gpu.results.rebuild import stored_results
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans import Archive, Reading
from uxpr_gpu.system.files import writing


def refuse_inputs_inside(folder: Path, inputs: Sequence[Path], archive: Archive) -> None:
    inside = os.path.join(folder.resolve(), "")
    for path in {*inputs, *(source.path.parent for source in archive.sources)}:
        if os.path.join(path.resolve(), "").startswith(inside):
            raise SetupError(f"{folder}: it holds inputs. Give the run a folder of its own.")


def take_up_run(folder: Path, inputs: Sequence[Path], reading: Reading, model: Model) -> Run:
    """The caller holds the folder's lock."""
    before = read_manifest(folder) or recover_manifest(folder, stored_results(folder, set()))
    if before and before.model != model.digest and any((folder / "scans").rglob("*.h5")):
        raise SetupError(
            f"{folder}: its results come from another model. Resume with -m {folder / MODEL}, or "
            "`uxpr rescore` it into another folder and resume that."
        )
    of_model = model.digest, model.origin, model.notice, model.threshold
    paths = [os.path.abspath(path) for path in inputs]
    manifest = Manifest(*of_model, paths, asdict(reading), id=(before and before.id) or uuid4().hex)
    run = Run(folder, before or manifest)
    run.manifest = manifest
    run.sweep()
    run.save()
    for name, file in ((MODEL, model.file), (REFITTED_MODEL, model.refitted_file)):
        if not file:
            (folder / name).unlink(missing_ok=True)
        elif not (folder / name).exists() or (folder / name).read_bytes() != file:
            with writing(folder / name) as aside:
                aside.write_bytes(file)
    return run
