"""Simulate a few bags, and screen them with the shipped model."""

import argparse
from pathlib import Path

from uxpr_gpu.cli import options
from uxpr_gpu.cli.screen import conclude

_BAGS, _SEED, _VOXEL_MM = 8, 2, 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where everything is written")
    options.add_device(parser)


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu import screen
    from uxpr_gpu.labels.table import read_objects
    from uxpr_gpu.simulate.archive import write_bags
    from uxpr_gpu.system.progress import progress_bar

    print("1/2 Simulating bags (the first time, Numba compiles too)", flush=True)
    with progress_bar("Simulating", "bag", _BAGS) as bar:
        truth = write_bags(args.folder / "archive", _BAGS, _SEED, _VOXEL_MM, progress=bar.update)

    print("\n2/2 Screening them", flush=True)
    done = screen(args.folder / "archive/scans", args.folder / "run", "general", device=args.device)
    print(f"\n{'Scan':18} {'Status':12} {'Found':>5} {'Score':>6}  Really holds")
    for bag in read_objects(truth):
        outcome = done.outcomes[bag.scan.name]
        really = ", ".join(thing.name for thing in bag.objects if thing.electrical) or "no device"
        found = f"{len(outcome.devices):5} {outcome.score:6.2f}" if not outcome.error else " " * 12
        print(f"{outcome.scan:18} {outcome.status:12} {found}  {really}")
    print()
    return conclude(done)
