"""Make simulated bags: scans, label volumes and objects.csv."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--bags", type=int, default=45)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--voxel-mm", type=float, default=2.0)
    parser.add_argument("--workers", type=int)


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.simulate.archive import write_bags

    print(write_bags(args.folder, args.bags, args.seed, args.voxel_mm, workers=args.workers))
    return 0
