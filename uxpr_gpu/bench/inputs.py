"""Bags for a benchmark that is given none."""

from pathlib import Path

from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.system.progress import tracked

_DISTINCT_BAGS, _SEED = 4, 2000


def simulated_scans(folder: Path, count: int, voxel_mm: float) -> Path:
    """A few uncompressed bags, each under several names."""
    distinct = min(count, _DISTINCT_BAGS)
    for index in tracked(range(distinct), "Simulating", "bag", distinct, show=True):
        scan = simulate_bag(_SEED, index, voxel_mm).scan
        write_nifti(folder / "bags" / f"{index}.nii", scan.hu, scan.affine)
    (folder / "scans").mkdir()
    for number in range(count):
        (folder / f"scans/{number:04}.nii").symlink_to(folder / f"bags/{number % distinct}.nii")
    return folder / "scans"
