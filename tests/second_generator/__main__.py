"""Write labelled bags as NIfTI files, with a table of their objects."""

import argparse
import csv
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np

from . import HALVES, SCANNERS, make_bag


def write_bag(out, seed, half, scanners, index):
    """Write one scan and its labels, and return their rows of the table."""
    hu, labels, spacing_mm, objects = make_bag(seed, index, half, scanners[index % len(scanners)])
    paths = [f"{folder}/bag_{index:04d}.nii.gz" for folder in ("scans", "labels")]
    for path, volume in zip(paths, (hu, labels), strict=True):
        image = nib.Nifti1Image(volume.T, np.diag([*spacing_mm[::-1], 1]))
        image.header.set_xyzt_units("mm")
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        nib.save(image, out / path)  # nibabel compresses at gzip level 1
    return [
        (*paths, value, name, "yes" if electrical else "no", "simulated")
        for value, name, electrical in objects
    ]


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m tests.second_generator", description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--half", choices=HALVES, required=True)
    parser.add_argument("--bags", type=int, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--scanner", choices=SCANNERS, help="default: the presets take turns")
    parser.add_argument("--workers", type=int, default=1)
    group = parser.add_argument_group("values that replace the preset's (see scanner.py)")
    options = [group.add_argument("--voxel-mm", type=float, nargs=3, metavar=("Z", "Y", "X"))]
    options.append(group.add_argument("--ceiling-hu", type=int))
    for name in ("--gain", "--dense-gain", "--noise", "--blur", "--streaks"):
        options.append(group.add_argument(name, type=float))
    args = parser.parse_args(argv)
    if min(args.bags, args.workers) < 1 or args.seed < 0:
        parser.error("--bags and --workers must be at least 1, and --seed at least 0")
    changes = {o.dest: value for o in options if (value := getattr(args, o.dest)) is not None}
    presets = [SCANNERS[args.scanner]] if args.scanner else SCANNERS.values()
    try:
        scanners = [replace(preset, **changes) for preset in presets]
    except ValueError as error:
        parser.error(str(error))

    write = partial(write_bag, args.out, args.seed, args.half, scanners)
    with ProcessPoolExecutor(args.workers) as pool:
        bags = list((pool.map if args.workers > 1 else map)(write, range(args.bags)))
    with (args.out / "objects.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(("scan", "labels", "object", "class", "electrical", "origin"))
        table.writerows(row for rows in bags for row in rows)


if __name__ == "__main__":
    main()
