"""Take scans that will not return out of a run's record."""

import argparse
from pathlib import Path

from uxpr_gpu.errors import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument("scans", nargs="+", metavar="SCAN", help="their names in summary.csv")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.results.lock import locked
    from uxpr_gpu.results.manifest import is_run
    from uxpr_gpu.results.run import Run
    from uxpr_gpu.results.summary import totals
    from uxpr_gpu.review.report import publish

    if not is_run(args.folder):
        raise SetupError(f"{args.folder}: not a run. Name a folder that `uxpr screen` wrote.")
    with locked(args.folder):
        state = Run.open(args.folder)
        names = {state.named(scan).scan for scan in args.scans}
        state.forget(names)
        publish(state)
    print(f"Forgot {len(names)}. The next `uxpr screen` finds any that are still in the inputs.")
    print(f"{totals(state.outcomes.values())}.")
    return 0
