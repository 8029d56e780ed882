"""Screen a run's scans again on the CPU and compare. Exits with 1 if anything differs."""

import argparse
from pathlib import Path

from uxpr_gpu.cli import options
from uxpr_gpu.system.files import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN")
    add("--sample", type=options.positive(int), metavar="N", help="verify only N scans")
    add("--inputs", type=Path, nargs="+", default=(), metavar="INPUT", help="if the scans moved")
    add(
        "--tolerance",
        type=options.positive(float),
        metavar="P",
        help="by which a probability may differ (default: 0.0001)",
    )


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.results.run import Run
    from uxpr_gpu.results.verify import TOLERANCE, verify_run

    state, agree, differ = Run.open(args.folder), 0, 0
    for name, differences in verify_run(
        state, args.tolerance or TOLERANCE, args.sample, args.inputs
    ):
        for difference in differences:
            print(printable(f"{name}: {difference}."))
        agree, differ = agree + (not differences), differ + bool(differences)
    unscreened = sum(not outcome.has_result for outcome in state.outcomes.values())
    print(f"{agree} scans agree with the CPU and {differ} differ.", end=" ")
    print(f"{unscreened} have no result to compare: see `uxpr status`." if unscreened else "")
    return 1 if differ else 3 if unscreened else 0
