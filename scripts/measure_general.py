"""Make the tables of docs/general.md, on bags that the model has not seen."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from checkout import from_tests
from joblib import Parallel, delayed
from scipy import ndimage
from study.tables import AT_OWN_THRESHOLD, ON_THE_CURVE, detection_table, short, table

import uxpr_gpu
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.evaluation.cases import Case, Truth
from uxpr_gpu.evaluation.measures.breakdown import calibration, calibration_error, confusion
from uxpr_gpu.evaluation.measures.detection import measures
from uxpr_gpu.labels.objects import OTHER_DEVICE, Labelled
from uxpr_gpu.pipeline import examine, general
from uxpr_gpu.predict.vote import VOTE
from uxpr_gpu.settings import Settings
from uxpr_gpu.simulate import Bag, Scanner, simulate_bag
from uxpr_gpu.training.data.examples import Example, make_example
from uxpr_gpu.training.data.loading import read_example, write_example

_SEED = 1004
_COMMON = ("phone", "laptop", "hard drive")
_ENDS = {
    **{f"drift {x:+}": Scanner(drift=x) for x in (-0.3, 0.3)},
    **{f"dense drift {x:+}": Scanner(dense_drift=x) for x in (-0.3, 0.3)},
    "no ceiling": Scanner(ceiling_hu=2**15 - 1),
    "noise 3, streaks 1.4": Scanner(noise=3, streaks=1.4),
    "blur 2": Scanner(blur=2),
    "blur 0.4, sharpened": Scanner(blur=0.4, sharpening=1.5),
}

Maker = Callable[[int], Bag]


def strange(half: str, index: int) -> Bag:
    generator = from_tests("second_generator")
    scanner = list(generator.SCANNERS.values())[index % len(generator.SCANNERS)]
    hu, labels, spacing_mm, objects = generator.make_bag(_SEED, index, half, scanner)
    return Bag(uxpr_gpu.Scan.from_array(hu, spacing_mm), labels, [Labelled(*o) for o in objects])


def simulated(voxel_mm: float, **options: object) -> Maker:
    return partial(simulate_bag, _SEED, voxel_mm=voxel_mm, **options)


PARTS: dict[str, dict[str, Maker]] = {
    "bags": {
        "Named classes": simulated(3, scanner="random"),
        "All its things": simulated(3, scanner="random", contents="varied"),
        "Second generator, tuning half": partial(strange, "tuning"),
    },
    "voxels": {f"{mm} mm": simulated(mm) for mm in (2, 1, 3, 4)},
    "scanners": {name: simulated(2, scanner=scanner) for name, scanner in _ENDS.items()},
    "held": {"Second generator, held half": partial(strange, "held")},
}


def sieved(make: Maker, index: int, path: Path, settings: Settings) -> Example:
    if not (example := read_example(path)):
        example = make_example(make_backend("cpu", 1), *make(index), settings)
        write_example(path, example)
    return example


def _case(make: Maker, index: int, path: Path) -> Case:
    """A bag that cannot be cleared counts with what was found in it."""
    model = general()
    example = sieved(make, index, path, model.settings)
    vote = model.ensemble.predict(model.features(example.segments))[VOTE]
    found = model.repacker.repack(make_backend("cpu", 1), example.segments, vote, model.settings)
    truth = Truth([device.name for device in example.devices], example.boxes)
    return Case(path.stem, bool(truth.classes), found.score, found.devices, truth, found.candidates)


def _naming(cases: list[Case]) -> list[str]:
    rows = pd.DataFrame(confusion(cases)).query("true_class != '' and reported_class != ''")
    right = rows.true_class == rows.reported_class
    named, common = rows.reported_class != OTHER_DEVICE, rows.true_class.isin(_COMMON)
    shares = (
        f"{rows['count'][each & right].sum()} of {rows['count'][each].sum()}"
        for each in (named, common)
    )
    return [*shares, short(calibration_error(list(calibration(cases))))]


def measure(sets: dict[str, Maker], count: int, folder: Path) -> str:
    found, naming = {}, []
    for name, make in sets.items():
        jobs = (delayed(_case)(make, i, folder / name / f"{i}.h5") for i in range(count))
        cases = Parallel(-1, batch_size=1)(jobs)
        rows = [
            {"measure": key, **each.estimate()._asdict()} for key, each in measures(cases).items()
        ]
        found[name] = pd.DataFrame(rows).assign(bags=count)
        naming.append([name, *_naming(cases)])
    header = ["", "Names that are right", "Common classes named", "Calibration error"]
    return detection_table(found, AT_OWN_THRESHOLD, ON_THE_CURVE) + table(header, naming)


def _versions(scan: uxpr_gpu.Scan) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    hu, spacing_mm = scan.hu, np.array(scan.spacing_mm)
    for axes in list(permutations(range(3)))[1:]:
        yield f"transposed to {axes}", hu.transpose(axes), spacing_mm[list(axes)]
    for axis in range(3):
        yield f"flipped along {'zyx'[axis]}", np.flip(hu, axis), spacing_mm
    yield "shifted", np.pad(hu, ((3, 0), (5, 0), (8, 0)), constant_values=-1024), spacing_mm
    for mm in (1.5, 3):
        yield f"at {mm} mm", ndimage.zoom(hu, spacing_mm / mm, order=1), np.full(3, mm)
    for gain in (0.7, 1.3):
        yield f"scaled by {gain}", ((hu + 1000.0) * gain - 1000).astype(np.int16), spacing_mm


def real(paths: list[Path]) -> str:
    """The first scan is also turned, shifted, resampled and scaled."""
    scans = {path.name: uxpr_gpu.read_scan(path) for path in paths}
    for name, hu, spacing_mm in _versions(scans[paths[0].name]):
        scans[name] = uxpr_gpu.Scan.from_array(hu, tuple(spacing_mm))
    body = []
    for name, scan in scans.items():
        found = examine(scan, general(), "cpu")
        best = ", ".join(short(each.probability) for each in found.candidates[:3])
        body.append([name, str(len(found.devices)), best, "yes" * bool(found.caution)])
    return table(["Scan", "Reports", "Best candidates", "Caution"], body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="keeps the sieved bags; empty it if they change")
    add("--parts", nargs="*", choices=PARTS, default=["bags", "voxels", "scanners"])
    add("--bags", type=int, default=100, help="in each set")
    add("--real", type=Path, nargs="+", metavar="SCAN")
    args = parser.parse_args()
    for part in args.parts:
        print(measure(PARTS[part], args.bags, args.folder), flush=True)
    if args.real:
        print(real(args.real))


if __name__ == "__main__":
    main()
