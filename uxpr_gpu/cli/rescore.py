"""Judge a run's stored segments with another model or threshold, without reading the scans."""

import argparse
from pathlib import Path

from uxpr_gpu.cli.screen import add_workers, conclude, working


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN")
    add("-m", "--model", type=Path, help="default: the run's own")
    add("-o", "--output", type=Path, required=True, metavar="RUN2", help="a new run folder")
    add("--threshold", type=_probability, metavar="P", help="report devices from this probability")
    add_workers(parser)


def _probability(text: str) -> float:
    if not 0.001 <= float(text) <= 0.999:
        raise argparse.ArgumentTypeError(f"must be from 0.001 to 0.999, not {text}")
    return float(text)


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.batch.api import rescore

    how = working(args) | {"threshold": args.threshold}
    return conclude(rescore(args.folder, args.output, args.model, **how))
