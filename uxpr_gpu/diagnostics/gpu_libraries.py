"""The checks of `scripts/gpu_check` for classifiers and whole runs on a GPU."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.classifiers.members import fit_member
from uxpr_gpu.classifiers.storage import dump_member
from uxpr_gpu.classifiers.table import Table
from uxpr_gpu.diagnostics.agreement import require
from uxpr_gpu.settings import Boosting, Forests, Predicting

TOLERANCE = 1e-5  # of a probability

_PREDICT_ELSEWHERE = """
import pathlib, numpy
from uxpr_gpu.classifiers.storage import load_member
member = load_member(pathlib.Path("member").read_bytes())
numpy.save("found.npy", member.probabilities(numpy.load("features.npy")))
"""


def check_member(name: str) -> dict[str, Any]:
    """Fit a classifier on the GPU, and have a process that sees no GPU load and use it."""
    rng = np.random.default_rng(0)
    target = np.arange(400) % 2
    table = Table(rng.poisson(20 + 4 * target[:, None], (400, 256)).astype(float), target, target)
    settings = Predicting(xgboost=Boosting(rounds=30), forests=Forests(random_trees=30))
    member = fit_member(name, table[np.arange(300)], 2, settings, gpu=True)
    device = member.estimator.move(gpu=True) if name == "xgboost" else "gpu"
    here = member.probabilities(table.features[300:])
    require(np.mean(here.argmax(axis=1) == target[300:]) > 0.8, "it has not learnt an easy table")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "member").write_bytes(dump_member(member))
        np.save(Path(folder, "features.npy"), table.features[300:])
        _python("-c", _PREDICT_ELSEWHERE, folder=folder, gpu=False)
        apart = float(np.abs(np.load(Path(folder, "found.npy")) - here).max())
    require(apart <= TOLERANCE, f"its probabilities on the CPU differ by {apart}")
    require(device == "gpu", "it loads on the CPU, but it did not run on the GPU either")
    return {"largest_difference": apart}


def check_run(voxel_mm: float, bags: int) -> dict[str, Any]:
    """Train on the GPU, screen through Dask with it, and verify the results without it."""
    from uxpr_gpu.results.hdf5 import open_file
    from uxpr_gpu.results.run import Run

    with tempfile.TemporaryDirectory() as folder:

        def uxpr(command: str, gpu: bool = True) -> None:
            _python("-m", "uxpr_gpu", *command.split(), folder=folder, gpu=gpu)

        uxpr(f"simulate bags --bags {bags} --seed 1 --voxel-mm {voxel_mm}")
        # Votes use the card, and need fewer bags than the learned repack.
        Path(folder, "c.yaml").write_text(
            "{base: ci, labels: {rule: overlap}, repack: {method: votes}}"
        )
        uxpr("train bags/objects.csv -o model -c c.yaml --device gpu")
        uxpr("screen bags/scans -m model -o gpu --device gpu --workers 1")
        run = Run.open(Path(folder, "gpu"))
        for scan in run.outcomes:
            with open_file(run.result(scan)) as result:
                require(result.attrs["backend"] == "gpu", f"{scan} was not screened on the GPU")
        uxpr("verify gpu", gpu=False)
    return {"scans": bags}


def _python(*arguments: str, folder: str, gpu: bool) -> None:
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
    environment = os.environ | {"PYTHONPATH": path} | ({} if gpu else {"CUDA_VISIBLE_DEVICES": ""})
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    require(done.returncode == 0, (done.stderr + done.stdout)[-2000:])
