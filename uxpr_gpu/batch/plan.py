"""Open or resume a run folder, and work out which scans are still to be screened."""

import json
import logging
import os
import random
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from uxpr_gpu.batch.flow import Order
from uxpr_gpu.errors import SetupError
from uxpr_gpu.files import printable
from uxpr_gpu.model import Model, save_model
from uxpr_gpu.results.outcome import recipe
from uxpr_gpu.results.run import MANIFEST, MODEL, PENDING, Manifest, Run, read_manifest
from uxpr_gpu.scans import Reading, Source, find_scans

log = logging.getLogger(__name__)


def find_inputs(inputs: Sequence[Path], reading: Reading, folder: Path) -> list[Source]:
    """Find the scans, none of which may lie in the run folder."""
    archive = find_scans(inputs, reading, exclude=[folder] if (folder / MANIFEST).exists() else [])
    inside = os.path.join(folder.resolve(), "")
    for path in {*inputs, *(source.path.parent for source in archive.sources)}:
        if os.path.join(path.resolve(), "").startswith(inside):
            raise SetupError(f"{folder}: it holds inputs. Give the run a folder of its own.")
    ignored = ", ".join(f"{count} {why}" for why, count in archive.ignored_counts.items())
    log.info(f"Found {len(archive.sources)} scans." + (f" Ignored: {ignored}." if ignored else ""))
    return archive.sources


def open_run(
    folder: Path, inputs: Sequence[Path], sources: list[Source], reading: Reading, model: Model
) -> tuple[Run, list[Order]]:
    """Return the run, with every result that still holds, and orders for the other scans."""
    stored = set((folder / "scans").rglob("*.h5"))
    if stored and read_manifest(folder).model != model.digest:
        raise SetupError(
            f"{folder}: its results come from another model, or other library versions. "
            f"Resume with -m {folder / MODEL}, or choose another run folder."
        )
    paths, names = [str(path.absolute()) for path in inputs], [source.name for source in sources]
    run = Run(
        folder, Manifest(model.digest, model.origin, model.notice, paths, asdict(reading), names)
    )
    run.recall()
    _refuse_clashes(run, sources)

    config = json.dumps({"read": asdict(reading), **asdict(model.settings)})
    # Scans that failed before go last: they are the likeliest to cost a worker again.
    sources = sorted(sources, key=lambda source: run.outcomes[source.name].error != PENDING)
    orders = []
    for source in sources:
        fingerprint, earlier = source.fingerprint(), run.outcomes[source.name]
        if earlier.recipe != recipe(fingerprint, config, model.digest):
            about = {"scan": source.name, "source": source.title, "source_fingerprint": fingerprint}
            about |= {"config": config, "model": model.digest, "model_notice": model.notice}
            orders.append(Order(source, run.result(source.name), about))
            run.forget(source.name)
    run.sweep()
    run.save()
    if not (folder / MODEL).exists() or (folder / MODEL).read_bytes() != model.file:
        save_model(model, folder / MODEL)
    if others := stored - {run.result(name) for name in names}:
        log.warning(
            f"{len(others)} results in {folder / 'scans'} are of scans that are not among these "
            "inputs. They are kept, but the CSV files leave them out."
        )
    return run, orders


def _refuse_clashes(run: Run, sources: list[Source]) -> None:
    for source in sources:
        earlier = run.outcomes[source.name].source
        if earlier in ("", printable(source.title)):
            continue
        path = earlier.removesuffix(f"#{source.series}")
        if os.path.exists(path) and not os.path.samefile(path, source.path):
            raise SetupError(
                f"{run.folder}: '{source.name}' is already the result of {earlier}, and "
                f"{source.title} would replace it. Choose another run folder."
            )


def sample_of(orders: list[Order], count: int) -> list[Order]:
    return random.Random(0).sample(orders, min(count, len(orders)))
