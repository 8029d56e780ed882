"""`screen` and `rescore`, for Python and the command line."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from uxpr_gpu.backends.choose import Device
from uxpr_gpu.batch.pool import Limits
from uxpr_gpu.batch.screen import Job, screen_archive
from uxpr_gpu.config import config_with
from uxpr_gpu.errors import SetupError, require_positive
from uxpr_gpu.model.file import GENERAL, as_model, read_description
from uxpr_gpu.model.model import Model
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.results.manifest import MODEL, is_run
from uxpr_gpu.results.run import Run
from uxpr_gpu.system.files import AnyPath

_WORKER_OPTIONS = ("device", "workers", "threads", "scheduler", "memory_gb", "timeout_s", "wait_s")


def screen(
    inputs: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    model: Model | AnyPath | None = None,
    *,
    config: AnyPath | None = None,
    sample: int | None = None,
    watch: bool = False,
    settle_s: float = 3,
    **options: Any,
) -> Run:
    """Screen files, folders or lists of scans into a run folder, or resume the run that is there.

    Without a `model`, a run goes on with its own, and a new one gets the shipped "general".
    `options` are those of `uxpr screen` for workers and for reading, spelt with underscores.
    A scan that fails is a row of the run's `summary`. A signal raises `Stopped`.
    """
    require_positive(sample=sample, settle_s=settle_s)
    if watch and sample:
        raise SetupError("A sample cannot be watched. Leave out --sample or --watch.")
    paths = [Path(p) for p in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    working = _working(**{key: options.pop(key) for key in _WORKER_OPTIONS if key in options})
    own = Path(output, MODEL)
    loaded = as_model(model or (own if is_run(own.parent) and own.exists() else GENERAL))
    settings = config_with(config, options, loaded.settings)
    if settings.settings != loaded.settings:
        raise SetupError(
            f"{config}: its settings differ from those that the model was trained with. "
            "Keep only its `read` section, or train a model with it."
        )
    how = {"sample": sample, "settle_s": settle_s if watch else 0, **working}
    return screen_archive(Job(paths, loaded, Path(output), settings.read, **how))


def rescore(
    run: Run | AnyPath,
    output: AnyPath,
    model: Model | AnyPath | None = None,
    *,
    threshold: float | None = None,
    **workers: Any,
) -> Run:
    """Judge a run's stored segments with another model or threshold, without reading the scans."""
    folder = run.folder if isinstance(run, Run) else Path(run)
    if not (model or threshold):
        raise SetupError("Nothing would change. Give a model with -m, or a --threshold.")
    if Path(output).resolve().is_relative_to(folder.resolve()):
        raise SetupError(f"{output}: lies in the run itself. Choose another folder.")
    earlier, loaded = Run.open(folder), as_model(model or folder / MODEL)
    made_with = read_description(folder / MODEL)["settings"]
    if changed := loaded.settings.differ(made_with, "unpack", "extract"):
        raise SetupError(
            f"The model's `{changed[0]}` settings differ from those of {folder}, so it "
            "needs other segments. Use `uxpr screen`."
        )
    if loaded.repacker.needs_miniature and not method_of(made_with).needs_miniature:
        raise SetupError(
            f"The model's network needs miniatures of the bags, which {folder} does not "
            "hold. Use `uxpr screen`, or a model trained with `repack.method: learned`."
        )
    loaded = loaded.with_threshold(threshold) if threshold else loaded
    inputs, how = [Path(path) for path in earlier.manifest.inputs], _working(**workers)
    return screen_archive(
        Job(inputs, loaded, Path(output), earlier.reading, earlier=earlier, **how)
    )


def _working(
    device: Device = "auto",
    workers: int | None = None,
    threads: int | None = None,
    scheduler: AnyPath | None = None,
    memory_gb: float | None = None,
    timeout_s: float = Limits.timeout_s,
    wait_s: float = Limits.wait_s,
) -> dict[str, Any]:
    """Those fields of a `Job`."""
    require_positive(workers=workers, threads=threads, memory_gb=memory_gb)
    require_positive(timeout_s=timeout_s, wait_s=wait_s)
    limits = Limits(timeout_s, wait_s, int(memory_gb * 1e9) if memory_gb else None, threads)
    scheduler = scheduler and os.fspath(scheduler)
    return {"device": device, "workers": workers, "scheduler": scheduler, "limits": limits}
