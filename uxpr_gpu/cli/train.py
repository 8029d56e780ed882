"""Fit a model to labelled bags."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from uxpr_gpu.cli import options, reading

if TYPE_CHECKING:
    from uxpr_gpu.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("objects", type=Path, nargs="?", metavar="objects.csv", help="the labelled objects")
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add("--extend", type=Path, metavar="MODEL", help="also learn from this model's training table")
    add(
        "--cache",
        type=Path,
        metavar="DIR",
        help="where unpacked bags are kept (default: .uxpr-cache beside the model)",
    )
    options.add_device(parser)
    options.add_config(parser, "a YAML file, or default, paper or ci")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.training.api import train

    how = {name: getattr(args, name) for name in ("config", "extend", "cache", "device")}
    model = train(args.objects, args.output, **how, **reading.overrides(args))
    describe(model)
    print(f"Wrote {args.output}.")
    return 0


def describe(model: "Model") -> None:
    from uxpr_gpu.repack.ranked import RankedRepacker

    table, devices = model.table, sum(len(bag.classes) for bag in model.bags)
    print(model.notice)
    if not model.held_out:
        print("It was tuned, not fitted anew. Measure it on other bags with `uxpr evaluate --run`.")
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
    reached = [point for point in model.repacker.curve if point[0] >= model.threshold]
    _, found, false_per_bag = reached[-1] if reached else (0, 0, 0)
    print(
        f"Devices are reported from probability {model.threshold:.2f}. On held-out bags that finds "
        f"{found:.0%} of them, with {false_per_bag:.2f} false detections a bag."
    )
    if found < (wanted := model.settings.repack.sensitivity or 0):
        could = found < model.repacker.curve[-1][1]
        print(
            f"To come nearer {wanted:.0%}, add bags{' or raise repack.most_false_per_bag' * could}."
        )
