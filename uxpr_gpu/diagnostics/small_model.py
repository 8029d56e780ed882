"""A model for checks and benchmarks that are given none."""

from dataclasses import replace
from pathlib import Path

from uxpr_gpu.backends.choose import Device
from uxpr_gpu.config import load_config
from uxpr_gpu.model.model import Model
from uxpr_gpu.simulate.archive import write_bags
from uxpr_gpu.system.progress import progress_bar
from uxpr_gpu.training.fit import fit_table

_TRAINING_MM = 4.0
_NETWORK_STEPS = 200


def small_model(folder: Path, device: Device, bags: int = 16) -> Model:
    """The default classifiers, which cost the same to ask however few bags they have seen."""
    with progress_bar("Simulating", "training bag", bags) as bar:
        table = write_bags(folder, bags, 1, _TRAINING_MM, progress=bar.update)
    config = load_config("default")
    config = replace(config, repack=replace(config.repack, network_steps=_NETWORK_STEPS))
    return fit_table(table, config, folder / ".uxpr-cache", device)
