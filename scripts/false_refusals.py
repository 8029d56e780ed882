"""Count the sound simulated bags that could not be cleared, and the cut ones that could.

Each bag is inspected whole, cropped tightly, and cut off at random places.
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from checkout import from_tests

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.checks.clearance import TrainingRange
from uxpr_gpu.scans.checks.inspection import inspect_scan
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.simulate import Scanner, simulate_bag
from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.packing import pack_bag
from uxpr_gpu.simulate.settings import Grid

bag, materials, voxelize = (
    from_tests(f"second_generator.{name}") for name in ("bag", "materials", "voxelize")
)
SCANNERS = from_tests("second_generator").SCANNERS

#: As for a model trained at 4 mm on a 12-bit scanner.
MODEL = TrainingRange(usual_voxel_mm=4, least_ceiling_hu=2457)


class Bag(NamedTuple):
    hu: np.ndarray
    spacing_mm: tuple[float, float, float]
    case: np.ndarray  # the box round the case and its fittings
    things: np.ndarray  # whether each voxel belongs to a thing in it


def box_of(mask: np.ndarray) -> np.ndarray:
    at = np.argwhere(mask)
    return np.array([at.min(axis=0), at.max(axis=0) + 1])


def first_generator(seed: int, index: int, extreme: bool = False) -> Bag:
    """Simulate a bag on a scanner like those of training, or with any options at all."""
    rng = np.random.default_rng([seed, index, 1])
    if extreme:
        voxel_mm = float(rng.choice([3, 4, 6, 8, 12, 16], p=[0.1, 0.3, 0.2, 0.2, 0.1, 0.1]))
        slice_mm = min(16, voxel_mm * rng.uniform(1, 3))
        scanner = Scanner(slice_mm, *rng.uniform((0, -0.5, 0, 0), (20, 0.5, 2, 5)))
    else:
        voxel_mm = float(rng.choice([2, 3, 4, 6], p=[0.15, 0.35, 0.35, 0.15]))
        options = rng.uniform((0.3, -0.3, 0, 0.4), (3, 0.3, 1.4, 2))
        scanner = Scanner(voxel_mm * rng.uniform(1, 2), *options)
    contents = ("named", "varied")[index % 2]
    scan, labels, _ = simulate_bag(seed, index, voxel_mm, scanner, contents)
    packed = pack_bag(np.random.default_rng([seed, index]).spawn(2)[0], contents)
    canvas = Canvas.blank(Grid(scan.hu.shape, scan.spacing_mm))
    canvas.draw(packed.surroundings[0], packed.field)
    return Bag(scan.hu, scan.spacing_mm, box_of(canvas.density > 20), labels > 0)


def second_generator(seed: int, index: int) -> Bag:
    """Make a bag with the generator that no model trains on, on each of its scanners in turn."""
    scanner = list(SCANNERS.values())[index % len(SCANNERS)]
    hu, labels, spacing_mm, _ = bag.make_bag(seed, index, "tuning", scanner)
    rng = np.random.default_rng(np.random.SeedSequence([seed, index, *b"tuning"]).spawn(2)[0])
    parts = bag.pack_bag(bag.HALVES["tuning"], rng).case_and_carrier
    case = parts[parts["half"][:, 0].argmax() + 1 :]  # The belt is longest, and ends the carrier.
    patch, is_case = voxelize.voxelize(case, spacing_mm, hu.shape), np.zeros(hu.shape, bool)
    is_case[patch.where] = patch.compton > 0.02 * materials.WATER.compton_per_mm
    return Bag(hu, spacing_mm, box_of(is_case), labels > 0)


def variants(whole: Bag, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the sound and the cut forms of a bag, by name.

    A cut lies 30 mm or more inside the case, unless it is at the front wall.
    """
    hu, spacing_mm, case, things = whole
    yield "whole", hu
    yield "cropped to the case", (tight := hu[tuple(map(slice, *case))])
    yield "cropped, then padded with air", np.pad(tight, 3, constant_values=-1024)
    yield "cropped to what is above -700 HU", tight[tuple(map(slice, *box_of(tight > -700)))]
    inner = case + np.outer([1, -1], np.ceil(30 / np.array(spacing_mm))).astype(int)
    for z in rng.integers(*inner[:, 0], 4):
        part = hu[: z + 1] if rng.random() < 0.5 else hu[z:]
        yield f"cut {'through a thing' if things[z].any() else 'between things'}", part
    if len(free := [z for z in range(*inner[:, 0]) if not things[z].any()]):
        yield "cut between things", hu[: rng.choice(free) + 1]
    yield "cut at its front wall", hu[: rng.integers(case[0, 0], inner[0, 0]) + 1]
    yield "cut, then padded with air", np.pad(part, 3, constant_values=-1024)
    first, last = np.rint(case[0, 0] + np.ptp(case[:, 0]) * rng.uniform((0.1, 0.6), (0.4, 0.9)))
    yield "cut at both ends", hu[int(first) : int(last)]
    axis = rng.integers(1, 3)
    yield "cut at one side", np.split(hu, [rng.integers(*inner[:, axis])], axis)[rng.integers(2)]


def trial(kind: str, seed: int, index: int) -> list[tuple[str, str, float]]:
    """Return the name, any caution and the seconds of inspection of each variant of a bag."""
    whole, found = GENERATORS[kind](seed, index), []
    for name, hu in variants(whole, np.random.default_rng([seed, index, 2])):
        scan, start = Scan.from_array(hu, whole.spacing_mm), time.perf_counter()
        try:
            caution = MODEL.caution(inspect_scan(scan))
        except ScanError as error:
            caution = str(error)
        found.append((name, caution, time.perf_counter() - start))
    return found


GENERATORS = {
    "usual": first_generator,
    "extreme": partial(first_generator, extreme=True),
    "second": second_generator,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bags", type=int, default=100, help="of each kind")
    parser.add_argument("--kinds", nargs="+", choices=GENERATORS, default=list(GENERATORS))
    parser.add_argument("--seed", type=int, default=4001)
    parser.add_argument("--processes", type=int)
    args = parser.parse_args()
    for kind in args.kinds:
        with ProcessPoolExecutor(args.processes) as processes:
            trials = list(processes.map(partial(trial, kind, args.seed), range(args.bags)))
        print(f"{kind}: a whole bag takes {1000 * np.median([t[0][2] for t in trials]):.1f} ms")
        cautions = defaultdict(list)
        for name, caution, _ in chain.from_iterable(trials):
            cautions[name].append(re.sub(r"\d[\d,]*", "N", caution)[:28])
        for name, each in cautions.items():
            causes = Counter(filter(None, each))
            print(f"  {name}: {causes.total()} of {len(each)} not cleared", dict(causes))


if __name__ == "__main__":
    main()
