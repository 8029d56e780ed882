"""Screen scans for electric devices. Run it again to resume."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uxpr_gpu.cli import options
from uxpr_gpu.errors import SetupError

if TYPE_CHECKING:
    from uxpr_gpu.results.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    count = options.positive(int)
    options.add_inputs(parser)
    add = parser.add_argument
    add("-m", "--model", type=Path, required=True, help="a model from `uxpr train`")
    add("-o", "--output", type=Path, required=True, metavar="RUN", help="the run folder")
    add("--sample", type=count, metavar="N", help="screen N scans and forecast the rest")
    add_workers(parser)
    options.add_config(parser, "a config whose `read` section applies")


def add_workers(parser: argparse.ArgumentParser) -> None:
    count, amount = options.positive(int), options.positive(float)
    options.add_device(parser)
    add = parser.add_argument_group("workers (see docs/overnight.md)").add_argument
    cluster = parser.add_mutually_exclusive_group().add_argument
    cluster("--workers", type=count, metavar="N", help="CPU workers to start, beside one per GPU")
    cluster("--scheduler", metavar="ADDRESS", help="join this Dask cluster and start none")
    add("--threads", type=count, metavar="N", help="of each CPU worker (default: share the cores)")
    add(
        "--memory-gb", type=amount, metavar="GB", help="to use on a machine (default: what is free)"
    )
    add("--timeout-s", type=amount, default=900, metavar="S", help="for a stage of a scan (900)")
    add("--wait-s", type=amount, default=60, metavar="S", help="for a worker, if none is left (60)")


def working(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of a `Job` that `add_workers` asks for."""
    from uxpr_gpu.batch.pool import Limits

    memory_bytes = args.memory_gb and int(args.memory_gb * 1e9)
    limits = Limits(args.timeout_s, args.wait_s, memory_bytes, args.threads)
    return {name: getattr(args, name) for name in ("device", "workers", "scheduler")} | {
        "limits": limits
    }


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.batch.screen import Job, screen_archive
    from uxpr_gpu.model.file import load_model

    model = load_model(args.model)
    config = options.config(args, model)
    if config.settings != model.settings:
        raise SetupError(
            f"{args.config}: its settings differ from those that {args.model} was trained with. "
            "Keep only its `read` section, or train a model with it."
        )
    job = Job(args.inputs, model, args.output, config.read, sample=args.sample, **working(args))
    return conclude(screen_archive(job), sampled=bool(args.sample))


def conclude(done: "Run", sampled: bool = False) -> int:
    from uxpr_gpu.results.run import PENDING
    from uxpr_gpu.results.summary import totals

    print(done.manifest.notice)
    print(f"See {done.folder / 'report' / 'index.html'}, or summary.csv in {done.folder}.")
    print(f"{totals(done.outcomes.values())}.")
    errors = {outcome.error for outcome in done.outcomes.values()}
    return 3 if errors - {"", PENDING if sampled else ""} else 0
