"""Simulate a few small bags, train on some, and screen the others."""

import argparse
from pathlib import Path

from uxpr_gpu.cli import options
from uxpr_gpu.cli.screen import conclude
from uxpr_gpu.cli.train import describe

_VOXEL_MM = 4.0
_TRAINING_BAGS, _NEW_BAGS = 30, 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where everything is written")
    options.add_device(parser)


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu import screen, train
    from uxpr_gpu.labels.objects import read_objects
    from uxpr_gpu.model.file import check_writable
    from uxpr_gpu.simulate.archive import write_bags
    from uxpr_gpu.system.progress import progress_bar

    folder, model_path = args.folder, args.folder / "demo.uxpr"
    check_writable(model_path)
    print("1/3 Simulating bags", flush=True)
    with progress_bar("Simulating", "bag", _TRAINING_BAGS + _NEW_BAGS) as bar:
        training = write_bags(
            folder / "training", _TRAINING_BAGS, 1, _VOXEL_MM, progress=bar.update
        )
        truth = write_bags(folder / "archive", _NEW_BAGS, 2, _VOXEL_MM, progress=bar.update)

    print("\n2/3 Training a small model (the first time, Numba compiles too)", flush=True)
    model = train(training, model_path, config="ci", device=args.device)
    describe(model)

    print("\n3/3 Screening bags that it has not seen", flush=True)
    scans = folder / "archive" / "scans"
    done = screen(scans, folder / "run", model, device=args.device)
    print(f"\n{'Scan':18} {'Status':12} {'Found':>5} {'Score':>6}  Really holds")
    for bag in read_objects(truth):
        outcome = done.outcomes[bag.scan.name]
        really = ", ".join(thing.name for thing in bag.objects if thing.electrical) or "no device"
        found = f"{len(outcome.devices):5} {outcome.score:6.2f}" if not outcome.error else " " * 12
        print(f"{outcome.scan:18} {outcome.status:12} {found}  {really}")
    print()
    return conclude(done)
