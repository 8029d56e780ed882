"""Count the simulated bags that could not be cleared, with every scanner option drawn at random."""

import argparse
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from uxpr_gpu.scans.clearance import TrainingRange
from uxpr_gpu.scans.inspection import inspect_scan
from uxpr_gpu.simulate import Scanner, simulate_bag

#: As for a model trained at 4 mm on a 12-bit scanner.
MODEL = TrainingRange(usual_voxel_mm=4, least_ceiling_hu=2457)


def trial(seed: int, index: int) -> tuple[float, float, str]:
    """Return the bag's voxel size, the seconds that its inspection took, and any caution."""
    rng = np.random.default_rng([seed, index, 1])
    voxel_mm = float(rng.choice([2, 3, 4, 6, 8, 12, 16], p=[0.03, 0.07, 0.3, 0.2, 0.2, 0.1, 0.1]))
    slice_mm = min(16, voxel_mm * rng.uniform(1, 3))
    scanner = Scanner(slice_mm, *rng.uniform((0, -0.5, 0, 0), (20, 0.5, 2, 5)))
    scan, start = simulate_bag(seed, index, voxel_mm, scanner).scan, time.perf_counter()
    caution = MODEL.caution(inspect_scan(scan))
    return voxel_mm, time.perf_counter() - start, caution


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bags", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=4001)
    args = parser.parse_args()
    with ProcessPoolExecutor() as processes:
        trials = list(processes.map(partial(trial, args.seed), range(args.bags)))
    cautions = Counter(caution for *_, caution in trials)
    print(f"{cautions.pop('', 0)} of {args.bags} bags can be cleared.", *cautions, sep="\n")
    for voxel_mm in sorted({each[0] for each in trials}):
        seconds = np.median([each[1] for each in trials if each[0] == voxel_mm])
        print(f"At {voxel_mm:g} mm an inspection takes {1000 * seconds:.1f} ms.")


if __name__ == "__main__":
    main()
