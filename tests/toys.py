"""Tiny bags whose contents are known exactly, and the command line to run on them."""

import csv
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.cli import main
from uxpr_gpu.config import load_config
from uxpr_gpu.pipeline import find_segments
from uxpr_gpu.scans import Scan
from uxpr_gpu.scans.geometry import upright_affine
from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.unpack.working_grid import WorkingScan

ROOT = Path(__file__).parents[1]
SPACING_MM = (4.0, 4.0, 4.0)
HOSTILE = "=<img src=x onerror=alert(1)><!--<script>\"'é.nii"
SLOTS = [(2, 3, 3), (13, 16, 4), (3, 15, 27), (13, 3, 26)]
OUTER, CORE = (8, 8, 9), (5, 5, 5)
#: Makes the libraries in BLOCKED look as if they were not installed.
BLOCKER = """
import os, sys
sys.modules.update(dict.fromkeys(os.environ["BLOCKED"].split()))
"""
EXTRAS = "xgboost aeon sklearn dask distributed nibabel pydantic yaml tqdm joblib psutil matplotlib"


def toy_bag(seed, devices):
    """Four boxes, each with a denser core. The first `devices` of them are far denser."""
    rng = np.random.default_rng(seed)
    hu, labels = rng.normal(-1000, 6, (24, 28, 40)), np.zeros((24, 28, 40), np.uint8)
    for i, corner in enumerate(SLOTS):
        outer = tuple(slice(a, a + n) for a, n in zip(corner, OUTER, strict=True))
        core = tuple(slice(a + 1, a + 1 + n) for a, n in zip(corner, CORE, strict=True))
        hu[outer] += rng.normal(2200 if i < devices else 800, 2)
        hu[core] += rng.normal(1400 if i < devices else 300, 2)
        labels[outer] = i + 1
    return Scan.from_array(hu.round().astype(np.int16), SPACING_MM), labels


def write_scan(path, seed, devices):
    scan, _ = toy_bag(seed, devices)
    write_nifti(path, scan.hu, scan.affine)


def write_labelled(folder, seeds, origin="simulated"):
    """Bag `seed` holds `seed % 3` devices."""
    rows = [("scan", "labels", "object", "class", "electrical", "origin")]
    for seed in seeds:
        scan, labels = toy_bag(seed, seed % 3)
        names = f"scans/{seed}.nii", f"labels/{seed}.nii"
        write_nifti(folder / names[0], scan.hu, scan.affine)
        write_nifti(folder / names[1], labels, scan.affine)
        for i in range(len(SLOTS)):
            kind = (("phone", "laptop")[seed % 2], "yes") if i < seed % 3 else ("box", "no")
            rows.append((*names, i + 1, *kind, origin))
    with (folder / "objects.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "objects.csv"


def made_once(tmp_path_factory, name, make):
    """Return a folder that `make` has filled. All of pytest's workers share it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.with_suffix(".made").exists():
            folder.mkdir(exist_ok=True)
            make(folder)
            folder.with_suffix(".made").touch()
    return folder


def here(*arguments):
    """Run the command in this process."""
    return main([str(argument) for argument in arguments])


def environment(*paths, **variables):
    path = os.pathsep.join(map(str, (*paths, ROOT)))
    return os.environ | {"PYTHONPATH": path} | {k: str(v) for k, v in variables.items()}


def start_uxpr(*arguments, env=None, **options):
    command = [sys.executable, "-m", "uxpr_gpu", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, env=env or environment(), **pipes | options)


def uxpr(*arguments, **options):
    """Run the command in a process of its own, and return its exit code and output."""
    with start_uxpr(*arguments, **options) as process:
        try:
            output, _ = process.communicate(timeout=600)
        finally:
            process.kill()
    return process.returncode, output


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def segments_of(levels, spacing_mm=(2, 2, 2)):
    settings = load_config("default").settings
    return find_segments(
        make_backend("cpu"), WorkingScan(levels, levels.shape, upright_affine(spacing_mm)), settings
    )
