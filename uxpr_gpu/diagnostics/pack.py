"""Carry what a whole run needs to a machine that has the numerical libraries but no network."""

import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import requires, version
from pathlib import Path

from uxpr_gpu.diagnostics.libraries import installed
from uxpr_gpu.errors import SetupError

MODEL = "model.uxpr"
MOST_BYTES = 50 * 10**6

_PYTHON = "python-version.txt"
#: That machine's own are used, whatever versions aeon asks for.
_THERE: tuple[str, ...] = ("h5py", "numba", "numpy", "pandas", "scikit_learn", "scipy")
_THERE += ("joblib", "llvmlite", "narwhals", "python_dateutil", "threadpoolctl", "tzdata")  # theirs
#: Too large for what they add: FITS, Zarr, compressed DICOM and TIFF, and plots.
_LEFT_OUT = ("astropy", "imagecodecs", "matplotlib", "zarr")
_PLATFORMS = [f"manylinux_2_{minor}_x86_64" for minor in range(17, 29)] + ["manylinux2014_x86_64"]


def requirements() -> list[str]:
    """XGBoost's CUDA build alone would be several times the limit."""
    plain = [line for line in requires("uxpr_gpu") or () if "extra ==" not in line]
    kept = [line for line in plain if not line.startswith((*_LEFT_OUT, "xgboost"))]
    return [*kept, f"xgboost-cpu=={version('xgboost')}"]


def make_pack(folder: Path, python: str, model: Path | None, work: Path) -> int:
    """Return its size in bytes. Nothing is left in `folder` unless all of it is."""
    from uxpr_gpu.model.file import load_model

    if folder.exists() and any(folder.iterdir()):
        raise SetupError(f"{folder}: it is not empty. Name a new folder for the pack.")
    staged = work / "pack"
    command = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--only-binary=:all:",
        "--dest",
        str(staged),
    ]
    command += [f"--python-version={python}", *(f"--platform={name}" for name in _PLATFORMS)]
    done = subprocess.run([*command, *requirements()], capture_output=True, text=True)
    if done.returncode:
        raise SetupError(f"pip could not fetch the wheels:\n{done.stderr[-2000:]}")
    for wheel in staged.iterdir():
        if wheel.name.split("-")[0].lower() in _THERE:
            wheel.unlink()
    (staged / _PYTHON).write_text(python)
    load_model(model or "general").save(staged / MODEL)
    size = sum(path.stat().st_size for path in staged.iterdir())
    if size > MOST_BYTES:
        raise SetupError(
            f"The pack would take {size / 1e6:.1f} MB, which is over {MOST_BYTES / 1e6:.0f}. "
            "Pack without --model, and carry a large model beside the pack."
        )
    shutil.copytree(staged, folder, dirs_exist_ok=True)
    return size


def unpack_wheels(folder: Path, site: Path) -> Path:
    """Return a folder for PYTHONPATH. The machine's own XGBoost stays: it may have CUDA."""
    if not (folder / _PYTHON).exists():
        raise SetupError(f"{folder}: not a pack. Make one with `scripts/gpu_check --pack`.")
    packed, here = (folder / _PYTHON).read_text().strip(), "{}.{}".format(*sys.version_info)
    if packed != here:
        raise SetupError(f"{folder}: it is for Python {packed}. Pack again with --python {here}.")
    for wheel in folder.glob("*.whl"):
        if not (wheel.name.startswith("xgboost") and installed("xgboost")):
            try:
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(site)
            except zipfile.BadZipFile as error:
                raise SetupError(f"{wheel}: it is damaged ({error}). Copy it again.") from None
    return site
