"""Screen scans for electric devices. Run it again to resume."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uxpr_gpu.cli import options, reading

if TYPE_CHECKING:
    from uxpr_gpu.results.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    count = options.positive(int)
    options.add_inputs(parser)
    add = parser.add_argument
    add("-m", "--model", type=Path, help="default: the run's own, or else general")
    add("-o", "--output", type=Path, required=True, metavar="RUN", help="the run folder")
    add("--sample", type=count, metavar="N", help="screen N scans and forecast the rest")
    add("--watch", action="store_true", help="go on screening scans as they arrive, until stopped")
    add(
        "--settle-s",
        type=options.positive(float),
        default=3,
        metavar="S",
        help="with --watch: take a scan once it has not changed for so long (3)",
    )
    add_workers(parser)
    options.add_config(parser, "a config whose `read` section applies")


def add_workers(parser: argparse.ArgumentParser) -> None:
    count, amount = options.positive(int), options.positive(float)
    options.add_device(parser)
    add = parser.add_argument_group("workers (see docs/overnight.md)").add_argument
    cluster = parser.add_mutually_exclusive_group().add_argument
    cluster("--workers", type=count, metavar="N", help="CPU workers to start, beside one per GPU")
    cluster(
        "--scheduler",
        "--scheduler-file",
        metavar="ADDRESS|FILE",
        help="join this Dask cluster and start none",
    )
    add("--threads", type=count, metavar="N", help="of each CPU worker (default: share the cores)")
    add(
        "--memory-gb", type=amount, metavar="GB", help="to use on a machine (default: what is free)"
    )
    add("--timeout-s", type=amount, default=900, metavar="S", help="for a scan on a worker (900)")
    add("--wait-s", type=amount, default=60, metavar="S", help="for a worker, if none is left (60)")


def working(args: argparse.Namespace) -> dict[str, Any]:
    """What `add_workers` asks for."""
    names = ("device", "workers", "threads", "scheduler", "memory_gb", "timeout_s", "wait_s")
    return {name: getattr(args, name) for name in names}


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.batch.api import screen

    how = {name: getattr(args, name) for name in ("config", "sample", "watch", "settle_s")}
    done = screen(
        args.inputs, args.output, args.model, **how, **working(args), **reading.overrides(args)
    )
    return conclude(done, sampled=bool(args.sample))


def conclude(done: "Run", sampled: bool = False) -> int:
    from uxpr_gpu.results.outcome import PENDING
    from uxpr_gpu.results.summary import cause_of

    print(done.manifest.notice, *done.remarks, sep="\n")
    print(f"See summary.csv and report/index.html in {done.folder}, or use `uxpr review` on it.")
    print(f"{done.totals}.")
    errors = set(map(cause_of, done.counted))
    return 3 if errors - {"", PENDING if sampled else ""} else 0
