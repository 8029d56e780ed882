"""Measure a method on bags that it has not seen, or score a finished run."""

import argparse
from pathlib import Path

from uxpr_gpu.cli import options, reading
from uxpr_gpu.evaluation.names import EXPERIMENTS, USUAL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="objects.csv", help="or a .ts table; see docs/training.md")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="for tables and plots")
    add(
        "--experiments",
        nargs="+",
        type=str.lower,
        choices=EXPERIMENTS,
        default=USUAL,
        metavar="NAME",
        help=f"some of {', '.join(EXPERIMENTS)} (default: all but the last)",
    )
    add(
        "--folds",
        type=_folds,
        metavar="N|all",
        help="all leaves one bag out (default: all for quick classifiers, else 5)",
    )
    other = parser.add_mutually_exclusive_group().add_argument
    other("--test", type=Path, metavar="TABLE", help="train on all bags, and test on these")
    other(
        "--run",
        type=Path,
        nargs="+",
        dest="finished",
        metavar="RUN",
        help="score this run, or compare two; fit nothing",
    )
    count = options.positive(int)
    add("--packed-bags", type=count, default=100, metavar="N", help="from the pool (default: 100)")
    add("--cache", type=Path, metavar="DIR", help="for finished work (default: DIR/.uxpr-cache)")
    options.add_device(parser)
    options.add_config(parser, "a YAML file, or default, paper, ci or experiments")


def _folds(text: str) -> int:
    if text.lower() != "all" and not (text.isdecimal() and int(text) >= 2):
        raise argparse.ArgumentTypeError(f"give 2 or more, or all, not {text}")
    return 0 if text.lower() == "all" else int(text)


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.evaluation.api import evaluate

    names = ("test", "config", "experiments", "folds", "packed_bags", "cache", "device")
    how = {name: getattr(args, name) for name in names} | reading.overrides(args)
    report = evaluate(args.table, args.output, run=args.finished, **how)
    print(f"Data: {report.data}.", *report.lines(), f"\nWrote {args.output}.", sep="\n")
    return 3 if report.unscreened else 0
