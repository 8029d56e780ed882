"""Make simulated bags: scans, label volumes and objects.csv."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from uxpr_gpu.cli import reading
from uxpr_gpu.errors import SetupError

if TYPE_CHECKING:
    from uxpr_gpu.simulate.pool import Cutout

_SCANNER_OPTIONS = {
    "slice_mm": ("MM", "the voxel's size along the belt (default: --voxel-mm)"),
    "noise": ("X", "a multiple of the usual noise"),
    "drift": ("SHARE", "calibration drift: 0.03 makes everything read 3%% denser"),
    "streaks": ("X", "a multiple of the usual beam hardening and metal streaks"),
    "blur": ("X", "a multiple of the usual blur"),
    "sharpening": ("X", "0 to 2: how far edges overshoot"),
    "dense_drift": ("SHARE", "as --drift, but only of what is denser than plastic"),
    "ceiling_hu": ("HU", "where it saturates (default: 3071)"),
    "views": ("X", "for each pixel across the field (default: 0.75)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="where to write; replaces an earlier simulation")
    add("--bags", type=int, default=45, metavar="N", help="how many (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="S", help="which series (default: %(default)s)")
    add("--voxel-mm", type=float, default=2.0, metavar="V", help="0.7 to 16 (default: %(default)s)")
    add("--workers", type=int, metavar="N", help="processes (default: as cores and memory allow)")
    add(
        "--from",
        dest="table",
        type=Path,
        metavar="OBJECTS_CSV",
        help="pack the bags with objects cut out of these labelled scans, as the paper does",
    )
    add(
        "--contents",
        type=str.lower,
        choices=("named", "varied", "crowded", "generated", "irregular"),
        default="named",
        help="varied adds many more things; the last three are for training (default: named)",
    )
    scanner = parser.add_argument_group("scanner")
    scanner.add_argument(
        "--random-scanners", action="store_true", help="one for each bag, with voxels up to V"
    )
    for name, (metavar, text) in _SCANNER_OPTIONS.items():
        scanner.add_argument(f"--{name.replace('_', '-')}", type=float, metavar=metavar, help=text)
    reading.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from uxpr_gpu.simulate import Scanner
    from uxpr_gpu.simulate.archive import write_bags

    given = {name: getattr(args, name) for name in _SCANNER_OPTIONS}
    scanner = Scanner(**{name: value for name, value in given.items() if value is not None})
    if reading.overrides(args) and not args.table:
        raise SetupError("The options for reading scans apply to --from. Add it or leave them out.")
    pool = _read_pool(args) if args.table else None
    with tqdm(total=args.bags, desc="Simulating", unit="bag", disable=None, leave=False) as bar:
        table = write_bags(
            args.folder,
            args.bags,
            args.seed,
            args.voxel_mm,
            scanner=scanner,
            random_scanners=args.random_scanners,
            contents=args.contents,
            pool=pool,
            workers=args.workers,
            progress=bar.update,
        )
    print(f"Simulated {args.bags} bag{'s' * (args.bags != 1)}: {table}")
    return 0


def _read_pool(args: argparse.Namespace) -> list["Cutout"]:
    from tqdm import tqdm

    from uxpr_gpu.labels.table import read_objects
    from uxpr_gpu.scans import Reading
    from uxpr_gpu.simulate.pool import cut_objects

    bags = [bag for bag in read_objects(args.table) if bag.objects]
    if any(bag.boxes for bag in bags):
        raise SetupError(f"{args.table}: objects cannot be cut out by boxes. Give masks for all.")
    written = {(args.folder / name).resolve() for name in (".", "scans")}
    if written & {path.resolve().parent for path in (args.table, *(bag.scan for bag in bags))}:
        raise SetupError(f"{args.folder}: holds the bags to pack from. Choose another folder.")
    pool = []
    for bag in tqdm(bags, desc="Cutting out objects", unit="bag", disable=None, leave=False):
        scan, labels = bag.read(Reading(**reading.overrides(args)))
        pool += cut_objects(scan, labels, bag.objects, bag.name)
    return pool
