"""Bags and a model for a benchmark that is given none."""

from dataclasses import replace
from pathlib import Path

from uxpr_gpu.backends.choose import Device
from uxpr_gpu.config import load_config
from uxpr_gpu.model import Model
from uxpr_gpu.progress import progress_bar, tracked
from uxpr_gpu.scans.nifti import write_nifti
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.simulate.archive import write_bags
from uxpr_gpu.training.fit import train

_DISTINCT_BAGS, _SEED = 4, 2000
_TRAINING_MM = 4.0
_NETWORK_STEPS = 200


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


def small_model(folder: Path, device: Device, bags: int = 16) -> Model:
    """The default classifiers, which cost the same to ask however few bags they have seen."""
    with progress_bar("Simulating", "training bag", bags) as bar:
        table = write_bags(folder, bags, 1, _TRAINING_MM, progress=bar.update)
    config = load_config("default")
    config = replace(config, repack=replace(config.repack, network_steps=_NETWORK_STEPS))
    return train(table, config, folder / ".uxpr-cache", device)
