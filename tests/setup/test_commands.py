import json
import subprocess
import sys

import pytest

from tests.host_gpu import STAND_IN
from tests.toys import ROOT, environment, uxpr
from uxpr_gpu.backends.kernel_sources import kernel_names

#: Makes the libraries in BLOCKED look as if they were not installed.
BLOCKER = """
import os, sys
sys.modules.update(dict.fromkeys(os.environ["BLOCKED"].split()))
"""
EXTRAS = "xgboost aeon sklearn dask distributed nibabel pydantic yaml tqdm joblib psutil matplotlib"
SMALL = ["--large-mm", "16", "--small-mm", "16", "--repeats", "1"]


def gpu_check(tmp_path, *arguments, blocked="", **variables):
    (tmp_path / "sitecustomize.py").write_text(BLOCKER)
    env = environment(tmp_path, STAND_IN, BLOCKED=blocked, PYTHON=sys.executable, **variables)
    command = [ROOT / "scripts/gpu_check", "--json", tmp_path / "out.json", *SMALL, *arguments]
    return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)


def test_gpu_check_passes_on_a_bare_machine_and_lists_what_it_skipped(tmp_path):
    done = gpu_check(tmp_path, "--skip", "sanitizer", blocked=f"{EXTRAS} cupyx cucim cuml")
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((tmp_path / "out.json").read_text())
    checks = report["checks"]
    assert "Host harness" in report["gpu"]
    assert checks["small volumes"]["kernels"] == kernel_names()
    assert checks["large bag"]["status"] == checks["tuning"]["status"] == "passed"
    assert checks["timings"]["stages"]["channels"]["median_ms"] > 0
    assert checks["xgboost"] == checks["xgboost"] | {
        "status": "skipped",
        "why": "not installed: xgboost",
    }


def test_gpu_check_runs_the_library_paths(tmp_path):
    skipped = ["small", "large", "tuning", "cupy", "cucim", "cuml", "sanitizer"]
    done = gpu_check(tmp_path, "--bags", "4", "--skip", *skipped, blocked="cupyx")
    checks = json.loads((tmp_path / "out.json").read_text())["checks"]
    assert checks["whole run"]["status"] == "passed", checks["whole run"]
    assert checks["default timings"]["status"] == "passed", checks["default timings"]
    if checks["xgboost"]["status"] != "passed":  # The harness is no GPU to XGBoost, and that shows.
        assert "did not run on the GPU" in checks["xgboost"]["why"]
        assert done.returncode == 1


def test_gpu_check_without_a_gpu_checks_nothing(tmp_path):
    done = gpu_check(tmp_path, CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, "nothing was checked" in done.stderr) == (2, True)
    assert not (tmp_path / "out.json").exists()


def test_a_wrong_kernel_fails_the_check(host_cupy, monkeypatch):
    from uxpr_gpu.backends.cuda import CudaBackend, launcher
    from uxpr_gpu.diagnostics.agreement import Disagreement, check_agreement, small_cases

    wrong = host_cupy.RawKernel(
        launcher.source("add_votes").replace("+ 1, 2", "+ 2, 2"), "add_votes"
    )
    sound = launcher._kernel
    monkeypatch.setattr(
        launcher, "_kernel", lambda name: wrong if name == "add_votes" else sound(name)
    )
    with pytest.raises(Disagreement, match="the vote differs"):
        for case in small_cases():
            check_agreement(CudaBackend(), *case)


def test_doctor_checks_each_card():
    code, output = uxpr("doctor", env=environment(STAND_IN, CUDA_VISIBLE_DEVICES="2,5"))
    assert code == 0, output
    assert "Card 2 (Host harness, 16 GiB): agrees with the CPU" in output
    assert "Card 5" in output
    assert "unpack, extract, repack  GPU" in output


def test_help_imports_nothing_heavy(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(BLOCKER)
    env = environment(tmp_path, BLOCKED=f"{EXTRAS} numpy numba scipy h5py cupy")
    code, output = uxpr("screen", "--help", env=env)
    assert (code, "--scheduler" in output) == (0, True)
