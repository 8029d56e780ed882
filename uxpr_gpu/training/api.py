"""`train`, for Python and the command line."""

import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from uxpr_gpu.backends.choose import Device, choose
from uxpr_gpu.config import config_with
from uxpr_gpu.errors import SetupError
from uxpr_gpu.model.file import as_model, check_writable
from uxpr_gpu.model.model import Model
from uxpr_gpu.results.journal import JOURNAL
from uxpr_gpu.results.manifest import MANIFEST, MODEL, REFITTED_MODEL
from uxpr_gpu.system.files import AnyPath
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import heartbeat
from uxpr_gpu.training.extend import extend_model
from uxpr_gpu.training.fit import fit_table
from uxpr_gpu.training.resources import Resources

log = logging.getLogger(__name__)


def train(
    table: AnyPath | None = None,
    output: AnyPath | None = None,
    *,
    config: AnyPath | None = None,
    extend: Model | AnyPath | None = None,
    cache: AnyPath | None = None,
    device: Device = "auto",
    workers: int | None = None,
    **reading: Any,
) -> Model:
    """Fit a model to the labelled bags of a table, and save it if there is an `output`.

    Sieved bags are kept in `cache`, or else beside `output`. `workers` is the most cores to use.
    `reading` is as for `read_scan`.
    """
    if not (table or extend):
        raise SetupError("Name an objects.csv to train on.")
    if workers is not None and workers < 1:
        raise SetupError(f"workers is {workers}. Give 1 or more.")
    earlier = as_model(extend) if extend else None
    settings = config_with(config, reading, earlier.settings if earlier else None)
    if output:
        _refuse_a_runs_model(Path(output))
        check_writable(Path(output))
    with ExitStack() as stack:
        cache = cache or (output and Path(output).parent / ".uxpr-cache")
        cache = cache or stack.enter_context(tempfile.TemporaryDirectory(prefix="uxpr-"))
        log.info(choice := choose(device))
        resources = Resources(choice.name, workers or usable_cores(), Path(cache))
        stack.enter_context(threadpool_limits(workers))
        stack.enter_context(heartbeat("Training"))
        if earlier:
            model = extend_model(earlier, Path(table) if table else None, settings, resources)
        else:
            model = fit_table(Path(table or ""), settings, resources)
    if output:
        model.save(output)
    return model


def _refuse_a_runs_model(output: Path) -> None:
    """Raise if the output would replace a run's own model, directly or through a link."""
    for path in output, output.resolve():
        is_run = any((path.parent / name).exists() for name in (MANIFEST, JOURNAL))
        if is_run and path.name.lower() in (MODEL, REFITTED_MODEL):
            raise SetupError(
                f"{output}: this is the model that the run in {path.parent} was made with, and "
                "needs. Choose another name, and then `uxpr rescore` the run with the new model."
            )
