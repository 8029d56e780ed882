"""Write a run's triage page. `screen` does so too, when it ends."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.results.run import Run
    from uxpr_gpu.review.page import write_report

    print(f"Wrote {write_report(Run.open(args.folder))}.")
    return 0
