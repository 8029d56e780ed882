"""Screen a run's scans again on the CPU, and say where the stored results differ."""

import hashlib
import logging
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.extract.segments import TABLES, Segments
from uxpr_gpu.model.file import load_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.pipeline import Result, examine
from uxpr_gpu.results.hdf5 import (
    DamagedResult,
    damage_to,
    open_file,
    read_devices,
    read_inspection,
    read_probabilities,
    read_segments,
)
from uxpr_gpu.results.manifest import MODEL, model_in_use
from uxpr_gpu.results.matching import locate
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans import Reading, Source, read_source
from uxpr_gpu.scans.contents import current_digest
from uxpr_gpu.system.progress import tracked

log = logging.getLogger(__name__)

#: Of a probability. XGBoost adds in single precision, and in another order on a GPU.
TOLERANCE = 1e-4


def verify_run(
    run: Run, tolerance: float, sample: int | None = None, inputs: Sequence[Path] = ()
) -> Iterator[tuple[str, list[str]]]:
    """Yield each scan's name and differences. `inputs` says where the scans are, if they moved."""
    model = load_model(model_in_use(run.folder))
    if hashlib.sha256((run.folder / MODEL).read_bytes()).hexdigest() != run.manifest.model:
        raise SetupError(f"{run.folder / MODEL}: not the model that made this run. Restore it.")
    # A result that fails its checksum is compared too, which shows where it differs.
    names = [
        name
        for name, outcome in run.outcomes.items()
        if outcome.has_result or run.result_file(name).exists()
    ]
    names = [name for name in names if inputs or not run.outcomes[name].gone]
    if not names:
        raise SetupError(
            f"{run.folder}: no scan in its inputs has a result. Finish it, or give --inputs."
        )
    names = sorted(random.Random(0).sample(names, min(sample or len(names), len(names))))
    sources = locate(run, inputs)
    for name in tracked(names, "Verifying", "scan", len(names), show=True):
        if name in sources:
            yield name, _verify(run, run.outcomes[name], sources[name], model, tolerance)
        elif not run.outcomes[name].gone:
            yield name, ["it is not among the inputs. Say where the scans are with --inputs"]


def _verify(
    run: Run, outcome: Outcome, source: Source, model: Model, tolerance: float
) -> list[str]:
    reading = Reading.from_json(outcome.read) if outcome.has_result else run.reading
    try:
        fresh = examine(read_source(source, reading), model, "cpu")
    except ScanError as error:
        return [f"it cannot be screened now: {error}"]
    try:
        with damage_to(path := run.result_file(outcome.scan)), open_file(path) as file:
            found = list(differences(file, fresh, tolerance))
    except DamagedResult:
        return ["its result is damaged"]
    if not outcome.has_result:
        return [*found, outcome.error.removesuffix(".")]
    if found and source.seen != outcome.fingerprint and current_digest(source) != outcome.digest:
        found.append("its file has been changed or copied since the run")
    return found


def differences(file: h5py.File, fresh: Result, tolerance: float) -> Iterator[str]:
    """Probabilities may differ by `tolerance`. All else must be identical."""
    if unequal := list(_of_segments(read_segments(file), fresh.segments)):
        yield from unequal  # All that follows from them would differ too.
        return
    stored = read_probabilities(file)
    for name, opinion in fresh.opinions.items():
        now = 1 - opinion[:, 0]
        if len(at := np.flatnonzero(~np.isclose(stored[name], now, 0, tolerance, equal_nan=True))):
            yield (
                f"{name} differs on {len(at)} segments, first on segment {at[0]}: "
                f"{stored[name][at[0]]:.6f} then, {now[at[0]]:.6f} now"
            )
    if not abs(file.attrs["score"] - fresh.score) <= tolerance:
        yield f"its score was {file.attrs['score']:.6f} and is {fresh.score:.6f} now"
    caution, places = file.attrs.get("caution", ""), read_inspection(file).hiding_places
    if places is None:  # It was inspected by earlier rules.
        if fresh.caution and not (caution or fresh.flagged):
            log.warning(
                f"{file.attrs['scan']}: an earlier release cleared it, and this one would not. "
                f"{fresh.caution}"
            )
    elif caution != fresh.caution:
        yield f"its caution was '{caution}' and is '{fresh.caution}' now"
    elif places != fresh.inspection.hiding_places:
        yield f"its hiding places were {places} and are {fresh.inspection.hiding_places} now"
    devices = read_devices(file)
    if len(devices) != len(fresh.devices):
        yield f"it had {len(devices)} devices and has {len(fresh.devices)} now"
    for then, device in zip(devices, fresh.devices, strict=False):
        same = (then.kind, then.box_voxels) == (device.kind, device.box_voxels)
        if not (same and abs(then.probability - device.probability) <= tolerance):
            yield f"{then} is now {device}"
    for name in ("rating", "device_labels"):
        if (unlike := file[name][()] != getattr(fresh, name)).any():
            first = tuple(map(int, np.unravel_index(unlike.argmax(), unlike.shape)))
            yield f"{name} differs in {unlike.sum()} voxels, first at (z, y, x) = {first}"


def _of_segments(then: Segments, now: Segments) -> Iterator[str]:
    if then.scan_shape != now.scan_shape or not np.allclose(then.affine, now.affine):
        yield "its shape or geometry differs"
    elif not np.array_equal(then.channel, now.channel):
        counts = [np.bincount(segments.channel).tolist() for segments in (then, now)]
        yield f"its channels had {counts[0]} segments and have {counts[1]} now"
    else:
        if now.miniature and then.miniature != now.miniature:
            yield "its miniature differs"
        if then.regions != now.regions:
            each = np.arange(len(now))[:, None]
            i = next(i for i in each if then.regions.select(i) != now.regions.select(i))[0]
            yield f"the mask of segment {i} differs (channel {now.channel[i]})"
        for field, name in TABLES.items():
            if len(at := np.argwhere(getattr(then, field) != getattr(now, field))):
                i = at[0, 0]
                yield f"the {name} of segment {i} differs (channel {now.channel[i]})"
