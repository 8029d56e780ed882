"""What `train --extend general` learns from a few bags of the second generator, and what it keeps.

It takes an hour on one core. Run it again to resume.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from study.tables import AT_OWN_THRESHOLD, detection_table, short, table

import uxpr_gpu
from uxpr_gpu.geometry.boxes import VOXEL_COLUMNS
from uxpr_gpu.labels.table import read_objects
from uxpr_gpu.pipeline import examine
from uxpr_gpu.scans import Reading
from uxpr_gpu.simulate.archive import write_bags
from uxpr_gpu.system.tables import write_table
from uxpr_gpu.training.data.examples import boxes_of, numbered_things, outlines_of

_TRAINING_SEED, _TEST_SEED = 2, 1005
_CURVE = {"found_at_0.1_false": "Found at 0.1 false", "average_precision_0.25": "AP at IoU 0.25"}
#: How many bags, labelled how. Of "wrong" labels, one in ten is left out or put on another thing.
_POINTS = (
    *((5, "boxes"), (15, "boxes"), (15, "masks"), (15, "wrong")),
    *((30, "boxes"), (30, "wrong"), (100, "boxes")),
)


def generated(folder: Path, count: int, seed: int, half: str) -> Path:
    if not (folder / "objects.csv").exists():
        options = folder.absolute(), "--bags", count, "--seed", seed, "--half", half
        command = sys.executable, "-m", "tests.second_generator", *map(str, options)
        subprocess.run(command, cwd=Path(__file__).parents[1], stdout=2, check=True)
    return folder / "objects.csv"


def labelled(objects: Path, count: int, kind: str) -> Path:
    """A table of the first bags that has only what a reviewer would mark: the devices."""
    path, rows, rng = objects.with_name(f"{count}-{kind}.csv"), [], np.random.default_rng(0)
    bags = read_objects(objects)[:count]
    if kind == "masks":
        every = pd.read_csv(objects)
        every[every.scan.isin([bag.name for bag in bags])].to_csv(path, index=False)
        return path
    turn = 5
    for bag in bags:
        scan, labels = bag.read(Reading())
        boxes = boxes_of(outlines_of(numbered_things(labels, bag.objects)))
        others = boxes[[not thing.electrical for thing in bag.objects]]
        rows.append({"scan": bag.name})
        for thing, box in zip(bag.objects, boxes, strict=True):
            if not thing.electrical:
                continue
            # Each face is off by -3 to 15% of that side, and by up to 5 mm more.
            slack = rng.uniform(-0.03, 0.15, (2, 3)), rng.uniform(0, 5, (2, 3)) / scan.spacing_mm
            turn += kind == "wrong"
            if turn % 20 == 0:
                continue
            box = others[turn % len(others)] if turn % 10 == 0 else box
            box = box + [[-1], [1]] * (slack[0] * np.ptp(box, axis=0) + slack[1])
            ends = dict(zip(VOXEL_COLUMNS, box.round(1).flat, strict=True))
            rows.append({"scan": bag.name, "class": thing.name, "electrical": "yes", **ends})
    write_table(path, ("scan", "class", "electrical", *VOXEL_COLUMNS), rows)
    return path


def scored(objects: Path, model: Path | str) -> pd.DataFrame:
    first, run = objects.with_name("run-general"), objects.with_name(f"run-{Path(model).stem}")
    if not (found := run / "scores/detection.csv").exists():
        if run == first:
            uxpr_gpu.screen(objects.parent / "scans", run, model)
        else:
            uxpr_gpu.rescore(first, run, model)
        uxpr_gpu.evaluate(objects, found.parent, run=run)
    return pd.read_csv(found)


def on_real_scans(paths: list[Path], models: dict[str, Path | str]) -> str:
    """How many reports, and the two best candidates' probabilities."""
    scans, body = list(map(uxpr_gpu.read_scan, paths)), []
    for name, model in zip(models, map(uxpr_gpu.load_model, models.values()), strict=True):
        body.append([name])
        for found in (examine(scan, model, "cpu") for scan in scans):
            best = ", ".join(short(each.probability) for each in found.candidates[:2])
            body[-1].append(f"{len(found.devices)} ({best})")
    return table(["", *(path.name for path in paths)], body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("--half", choices=("tuning", "held"), default="tuning")
    add("--test-bags", type=int, default=100)
    add(
        "--real", type=Path, nargs="+", default=[], metavar="SCAN", help="for every model to screen"
    )
    args = parser.parse_args()
    training = generated(args.folder / "training", max(_POINTS)[0], _TRAINING_SEED, args.half)
    test = generated(args.folder / "test", args.test_bags, _TEST_SEED, args.half)
    if not (simulated := args.folder / "simulated/objects.csv").exists():
        write_bags(simulated.parent, args.test_bags, _TEST_SEED, 2)
    models: dict[str, Path | str] = {"`general`": "general"}
    for count, kind in _POINTS:
        if not (model := args.folder / f"{count}-{kind}.uxpr").exists():
            objects, started = labelled(training, count, kind), time.monotonic()
            uxpr_gpu.train(objects, model, extend="general")
            print(f"{model.stem}: {time.monotonic() - started:.0f} s", file=sys.stderr)
        models[f"{count} bags, {kind}"] = model
    for objects, names in (
        (test, models),
        (simulated, ("`general`", "15 bags, boxes", "100 bags, boxes")),
    ):
        found = {name: scored(objects, models[name]) for name in names}
        print(detection_table(found, AT_OWN_THRESHOLD, _CURVE), flush=True)
    if args.real:
        print(on_real_scans(args.real, models))


if __name__ == "__main__":
    main()
