"""Fit a model to labelled bags."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from uxpr_gpu.cli import options, reading

if TYPE_CHECKING:
    from uxpr_gpu.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "objects",
        type=Path,
        nargs="?",
        metavar="TABLE",
        help="of boxes or masks, such as a run's review.csv",
    )
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add("--extend", type=Path, metavar="MODEL", help="start from this model, such as general")
    add(
        "--cache",
        type=Path,
        metavar="DIR",
        help="where unpacked bags are kept (default: .uxpr-cache beside the model)",
    )
    add("--workers", type=int, metavar="N", help="the most cores to use (default: all)")
    options.add_device(parser)
    options.add_config(parser, "a YAML file, or default, paper or ci")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.training.api import train

    model = train(
        args.objects,
        args.output,
        config=args.config,
        extend=args.extend,
        cache=args.cache,
        device=args.device,
        workers=args.workers,
        **reading.overrides(args),
    )
    print_summary(model)
    compare(model)
    print(f"Wrote {args.output}.")
    return 0


def print_summary(model: "Model") -> None:
    from uxpr_gpu.repack.ranked import RankedRepacker

    table, devices = model.table.originals, sum(len(bag.classes) for bag in model.bags)
    print(model.notice)
    if not model.held_out:
        return
    print(
        f"{devices} devices, {len(table)} segments, {(table.target > 0).sum()} of them electrical."
    )
    measures = ("accuracy", "auroc", "sensitivity", "specificity")
    print(f"{'On held-out bags':20}", *(f"{measure:>11}" for measure in measures))
    for name, scores in model.held_out.items():
        print(f"{name:20}", *(f"{scores[measure]:11.3f}" for measure in measures))
    if not isinstance(model.repacker, RankedRepacker):
        print(f"A segment votes if its probability is over {model.threshold:.2f}.")
        return
    found, false_per_bag = model.repacker.reached
    print(
        f"Devices are reported from probability {model.threshold:.2f}. On held-out bags that finds "
        f"{found:.0%} of them, with {false_per_bag:.2f} false detections a bag."
    )
    if found < (wanted := model.settings.repack.sensitivity or 0):
        could = found < model.repacker.curve[-1][1]
        print(
            f"To come nearer {wanted:.0%}, add bags{' or raise repack.most_false_per_bag' * could}."
        )


def compare(model: "Model") -> None:
    if not model.changes:
        return
    print(f"{'Before and after, held out':36} {'Devices found':>24} {'False a bag':>14}")
    for change in model.changes:
        found = "{} -> {} of {}".format(*change.found, change.devices)
        false = "{:.2f} -> {:.2f}".format(*(n / change.bags for n in change.false_detections))
        print(f"  {f'{change.bags} {change.kind} bags':34} {found:>24} {false:>14}")
    for change in model.changes:
        if change.is_worse:
            print(
                f"It got worse on the {change.kind} bags. Look for wrong labels and add more bags "
                "before you rely on it."
            )
    if all(change.kind != "new" for change in model.changes):
        print("Too few new bags could be held out to test it on. Add more.")
