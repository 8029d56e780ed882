"""Write a run's report. `screen` does so too, when it ends."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.results.run import Run
    from uxpr_gpu.review.report import write_report

    print(f"Wrote {write_report(Run.open(args.folder))}.")
    return 0
