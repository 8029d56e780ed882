"""Count how often boxes in other conventions are refused, and how often rough but right ones are.

Half the bags are our simulator's and half the second generator's, with voxels of 2.5 to 8 mm.
`--fit` writes the weights that the check uses, from other bags than it is measured on.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from checkout import from_tests
from sklearn.linear_model import LogisticRegression
from study.tables import table

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import iou
from uxpr_gpu.labels.box_fit import WEIGHTS, BoxFit, ScanView, fit_boxes, fit_boxes_with_reports
from uxpr_gpu.labels.box_verdict import refuse_misplaced
from uxpr_gpu.labels.boxes import Box, BoxSource
from uxpr_gpu.labels.conventions import other_readings
from uxpr_gpu.labels.objects import Labelled, LabelledBag
from uxpr_gpu.labels.outline import measure_outline
from uxpr_gpu.pipeline import examine, find_segments, general
from uxpr_gpu.scans import Scan
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.training.data.examples import boxes_of, numbered_things, outlines_of
from uxpr_gpu.training.data.stored_view import matter_of
from uxpr_gpu.unpack.working_grid import to_working_grid

generator = from_tests("second_generator")

_FITTING_SEED, _FITTING_BAGS, _TEST_SEED = 71, 120, 2071
#: Each face is off by between two shares of that side, and by up to some mm more.
_EXACT, _ROUGH, _VERY_ROUGH = (0, 0, 0), (-0.03, 0.15, 5), (-0.15, 0.4, 8)
#: Each takes a right box and the scan's shape. Then come words that must be in the error.
_MISTAKES = {
    "y mirrored": (lambda box, shape: mirrored(box, shape, 1), "if y were mirrored"),
    "z mirrored": (lambda box, shape: mirrored(box, shape, 0), "if z were mirrored"),
    "x and y mirrored": (
        lambda box, shape: mirrored(mirrored(box, shape, 1), shape, 2),
        "if y and x were mirrored",
    ),
    "x and z exchanged": (lambda box, _: box[:, ::-1], "order (x, y, z)."),
    "percent": (lambda box, shape: 100 * box / shape, "percent"),
}


def mirrored(box: np.ndarray, shape: tuple[int, ...], axis: int) -> np.ndarray:
    box = box.copy()
    box[:, axis] = shape[axis] - box[::-1, axis]
    return box


def bags(seed: int, count: int, half: str) -> Iterator[tuple[Scan, list[Labelled], np.ndarray]]:
    """Yield `count` bags that hold a device, each with its objects and their exact boxes."""
    for i in range(100 * count):
        if i % 2:
            voxel_mm = [(3, 2.5, 2.5), (4, 4, 4), (5.2, 5.2, 5.2), (3.5, 3, 3)][i // 2 % 4]
            scanner = replace(list(generator.SCANNERS.values())[i // 2 % 3], voxel_mm=voxel_mm)
            hu, labels, spacing_mm, objects = generator.make_bag(seed, i, half, scanner)
            scan, things = Scan.from_array(hu, spacing_mm), [Labelled(*each) for each in objects]
        else:
            contents = ("named", "varied")[i // 2 % 2]
            scan, labels, things = simulate_bag(
                seed, i, (3, 4, 5, 6, 8)[i // 2 % 5], None, contents
            )
        if any(thing.electrical for thing in things):
            yield scan, things, boxes_of(outlines_of(numbered_things(labels, things)))
            if not (count := count - 1):
                return


def roughened(box: np.ndarray, scan: Scan, how: tuple, rng: np.random.Generator) -> np.ndarray:
    slack = rng.uniform(*how[:2], (2, 3)) * np.ptp(box, axis=0)
    slack += rng.uniform(0, how[2], (2, 3)) / scan.spacing_mm
    return (box + [[-1], [1]] * slack).clip(0, scan.hu.shape)


def fit_weights(count: int) -> None:
    """Tell right boxes from the same boxes where other conventions put them."""
    rng, rows = np.random.default_rng(0), defaultdict(list)
    for scan, things, boxes in bags(_FITTING_SEED, count, "tuning"):
        view, is_device = ScanView.of(scan), np.array([thing.electrical for thing in things])
        others = rng.permutation(boxes[~is_device])[:2]
        for name, chosen in ("device", boxes[is_device]), ("thing", others):
            for exact in chosen:
                for how in _EXACT, _ROUGH, _ROUGH, _ROUGH, _VERY_ROUGH, _VERY_ROUGH:
                    box = Box.between(*roughened(exact, scan, how, rng))
                    wrong = [
                        other
                        for convention, other in other_readings(box, view.grid).items()
                        if convention.rarity <= 2
                        and iou(other.ends[None], exact[None])[0, 0] < 0.1
                        and (np.clip(other.centre, 0, scan.hu.shape) == other.centre).all()
                    ]
                    for each in box, *(wrong[i] for i in rng.permutation(len(wrong))[:4]):
                        rows[name].append((*measure_outline(view.matter, each), each is box))
    weights = {}
    for name, values in rows.items():
        features, is_right = np.array(values)[:, :-1], np.array(values)[:, -1]
        model = LogisticRegression(C=10, max_iter=2000).fit(features, is_right)
        prior = np.log(is_right.mean() / (1 - is_right.mean()))
        weights[name] = np.append(model.coef_, model.intercept_ - prior).round(2).tolist()
    WEIGHTS.write_text(json.dumps(weights) + "\n")


def views_of(scan: Scan) -> dict[str, ScanView]:
    view, paper = ScanView.of(scan), load_config("paper").settings
    result = examine(scan, general(), "cpu", 1)
    reported = np.array([device.box_voxels for device in result.devices], int).reshape(-1, 2, 3)
    in_run = matter_of(result.segments, general().settings.unpack)
    segments = find_segments(make_backend("cpu", 1), to_working_grid(scan, paper.unpack), paper)
    return {
        "The scans": view,
        "A run of `general`": view._replace(matter=in_run, reported=reported),
        "The paper's segments": view._replace(
            matter=matter_of(segments, paper.unpack), is_whole=False
        ),
    }


def fits_of(
    view: ScanView, on_demand: np.ndarray | None, boxes: list[np.ndarray], electrical: bool
) -> list[BoxFit]:
    bag = LabelledBag("bag", Path("bag"))
    for value, box in enumerate(boxes, 1):
        bag.objects.append(Labelled(value, "thing", electrical))
        bag.boxes[value], bag.box_sources[value] = Box.between(*box), BoxSource("row", "voxels")
    try:
        if on_demand is None:
            return fit_boxes(bag, view)
        return fit_boxes_with_reports(bag, view, lambda: on_demand)
    except SetupError as error:  # Two devices were taken for one, which refuses the table too.
        return [BoxFit(bag.box_sources[1], "bag", electrical, 0, str(error), {})]


def gather(seed: int, count: int, half: str) -> dict[tuple[str, str], list[list[BoxFit]]]:
    """Return each bag's fits, by what they were checked against and how the boxes were made."""
    rng, found = np.random.default_rng(1), defaultdict(list)
    for scan, things, boxes in bags(seed, count, half):
        is_device = np.array([thing.electrical for thing in things])
        devices, others = boxes[is_device], rng.permutation(boxes[~is_device])[:2]
        rough = [roughened(box, scan, _ROUGH, rng) for box in devices]
        made = {
            "right, rough": rough,
            "right, very rough": [roughened(box, scan, _VERY_ROUGH, rng) for box in devices],
            "right, on harmless things": [roughened(box, scan, _ROUGH, rng) for box in others],
        }
        for name, (mistake, _) in _MISTAKES.items():
            made[name] = [mistake(box, scan.hu.shape) for box in rough]
        for against, view in (views := views_of(scan)).items():
            on_demand = views["A run of `general`"].reported if against == "The scans" else None
            for name, written in made.items():
                found[against, name].append(
                    fits_of(view, on_demand, written, "harmless" not in name)
                )
    return found


def refusal(fits: list[BoxFit]) -> str:
    try:
        refuse_misplaced(Path("table"), fits)
    except SetupError as error:
        return str(error)
    return ""


def summarise(found: dict[tuple[str, str], list[list[BoxFit]]]) -> str:
    """Tabulate the tables refused, and in brackets those whose convention was named rightly."""
    body = []
    for (against, name), by_bag in found.items():
        body.append([against, name])
        for size in 0, 1, 5, len(by_bag):
            tables = [[fit] for fits in by_bag for fit in fits]
            if size:
                groups = (by_bag[i : i + size] for i in range(0, len(by_bag), size))
                tables = [[fit for fits in group for fit in fits] for group in groups]
            errors = list(filter(None, map(refusal, tables)))
            body[-1].append(f"{len(errors)} of {len(tables)}")
            if name in _MISTAKES:
                body[-1][-1] += f" ({sum(_MISTAKES[name][1] in error for error in errors)})"
    return table(["Against", "Boxes", "One box", "One bag", "Five bags", "All bags"], body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bags", type=int, default=60)
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    if args.fit:
        fit_weights(_FITTING_BAGS)
    else:
        print(summarise(gather(_TEST_SEED, args.bags, "held")))


if __name__ == "__main__":
    main()
