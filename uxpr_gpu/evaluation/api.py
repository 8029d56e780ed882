"""`evaluate`, for Python and the command line."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from uxpr_gpu.backends.choose import Device
from uxpr_gpu.config import config_with
from uxpr_gpu.errors import SetupError, suggest
from uxpr_gpu.evaluation.experiments import run_experiments
from uxpr_gpu.evaluation.names import EXPERIMENTS, USUAL
from uxpr_gpu.evaluation.report import EvaluationReport, claim
from uxpr_gpu.evaluation.score_run import score_runs
from uxpr_gpu.results.run import Run, open_run
from uxpr_gpu.system.files import AnyPath


def evaluate(
    table: AnyPath,
    output: AnyPath | None = None,
    *,
    run: Run | AnyPath | Sequence[Run | AnyPath] | None = None,
    test: AnyPath | None = None,
    config: AnyPath | None = None,
    experiments: str | Sequence[str] = USUAL,
    folds: int | Literal["all"] | None = None,
    packed_bags: int = 100,
    cache: AnyPath | None = None,
    device: Device = "auto",
    **reading: Any,
) -> EvaluationReport:
    """Score a finished `run`, or compare two, or else measure a method on the table's bags.

    The report's tables are DataFrames. With an `output` folder they are also written there.
    """
    settings = config_with(config, reading)
    names = list(dict.fromkeys([experiments] if isinstance(experiments, str) else experiments))
    if unknown := set(names) - set(EXPERIMENTS):
        raise SetupError(
            f"There is no experiment '{min(unknown)}'. {suggest(min(unknown), EXPERIMENTS)}"
        )
    if run and test:
        raise SetupError("Give a run to score or a table to test on, but not both.")
    runs = [run] if isinstance(run, Run | str | os.PathLike) else run or []
    if (
        len({each.folder if isinstance(each, Run) else Path(each) for each in runs})
        != min(len(runs), 2)
        or len(runs) > 2
    ):
        raise SetupError("Give one run to score, or two different ones to compare.")
    if output and not claim(Path(output)):
        raise SetupError(f"{output}: its files would be overwritten. Choose another folder.")
    if run:
        report = score_runs([r if isinstance(r, Run) else open_run(r) for r in runs], Path(table))
    else:
        with ExitStack() as stack:
            cache = cache or (output and Path(output) / ".uxpr-cache")
            cache = cache or stack.enter_context(tempfile.TemporaryDirectory(prefix="uxpr-"))
            report = run_experiments(
                Path(table),
                settings,
                Path(cache),
                names,
                test=Path(test) if test else None,
                folds=0 if folds == "all" else folds,
                packed_bags=packed_bags,
                device=device,
            )
    if output:
        report.write(Path(output))
    return report
