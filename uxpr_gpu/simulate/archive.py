"""Write simulated bags as a folder of scans, label volumes and objects.csv."""

import csv
from collections.abc import Callable
from pathlib import Path

from uxpr_gpu.scans.nifti import write_nifti
from uxpr_gpu.simulate.bag import simulate_bag


def write_bags(
    folder: Path,
    bags: int,
    seed: int,
    voxel_mm: float,
    *,
    workers: int | None = None,
    progress: Callable[[], object] | None = None,
) -> Path:
    """Return the path of objects.csv. `progress` is called once for each finished bag."""
    rows: list[tuple] = [("scan", "labels", "object", "class", "electrical", "origin")]
    for index in range(bags):
        bag = simulate_bag(seed, index, voxel_mm)
        names = [f"{kind}/bag_{index:04d}.nii.gz" for kind in ("scans", "labels")]
        for name, volume in zip(names, (bag.scan.hu, bag.labels), strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_nifti(folder / name, volume, bag.scan.affine)
        rows += [
            (*names, o.value, o.name, "yes" if o.electrical else "no", "simulated")
            for o in bag.objects
        ]
        if progress:
            progress()
    with (folder / "objects.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "objects.csv"
