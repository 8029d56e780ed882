import json
import os
import subprocess
import sys
import zipfile
from contextlib import suppress

import psutil
import pytest

from tests.conftest import CHOICE
from tests.host_gpu import STAND_IN
from tests.toys import BLOCKER, EXTRAS, ROOT, environment, write_scan
from uxpr_gpu.backends.kernel_sources import kernel_names
from uxpr_gpu.config import load_config
from uxpr_gpu.diagnostics import pack
from uxpr_gpu.diagnostics.agreement import check_agreement, small_cases
from uxpr_gpu.diagnostics.verdicts import Disagreement
from uxpr_gpu.errors import SetupError

SMALL = ["--large-mm", "16", "--patience", "5", "--repeats", "1", "--patches", "2", "--steps", "2"]


def gpu_check(tmp_path, *arguments, blocked="", **variables):
    (tmp_path / "sitecustomize.py").write_text(BLOCKER)
    env = environment(tmp_path, STAND_IN, BLOCKED=blocked, PYTHON=sys.executable, **variables)
    command = [ROOT / "scripts/gpu_check", "--json", tmp_path / "out.json", *SMALL, *arguments]
    return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)


def test_gpu_check_passes_on_a_bare_machine_and_lists_what_it_skipped(tmp_path):
    done = gpu_check(tmp_path, "--skip", "sanitizer", blocked=f"{EXTRAS} isal cucim cuml")
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((tmp_path / "out.json").read_text())
    checks = report["checks"]
    assert "Host harness" in report["gpu"]
    assert checks["small volumes"]["kernels"] == kernel_names()
    passed = {name for name, check in checks.items() if check["status"] == "passed"}
    assert passed == {
        "small volumes",
        "default bag",
        "paper bag",
        "timings",
        "cupyx labels",
        "tuning",
    }
    assert checks["timings"]["default"]["all_stages"]["kernels"]["link_runs"]["ms"] > 0
    assert checks["xgboost"]["why"] == "not installed: xgboost"
    assert "--pack" in checks["throughput"]["why"]


def test_gpu_check_screens_a_scan_and_times_an_archive(tmp_path, model_path):
    write_scan(tmp_path / "real.nii.gz", 0, 2)
    options = "-m", model_path, "--scan", "real.nii.gz", "--bags", "4", "--screen-s", "200"
    skipped = ["volumes", "bag", "timings", "tuning", "labels", "cuml", "sanitizer", "gzipped"]
    done = gpu_check(tmp_path, *options, "--skip", *skipped, HOST_GPU_UNCHECKED="1")
    checks = json.loads((tmp_path / "out.json").read_text())["checks"]
    assert len(checks["real scan"]["scans"]["real.nii.gz"]["devices"]) == 2, checks["real scan"]
    assert checks["throughput"]["bags"] == 4, checks["throughput"]
    assert 0 < checks["throughput"]["busy_share"] < 1
    assert checks["real scan"]["scans"]["real.nii.gz"]["network_device"] == "gpu"
    assert checks["network"]["status"] == checks["training"]["status"] == "passed", checks
    # The harness is no GPU to XGBoost, and the check must say so.
    expected = (
        (0, "")
        if CHOICE.cards
        else (1, "it loads on the CPU, but it did not run on the GPU either")
    )
    assert (done.returncode, checks["xgboost"].get("why", "")) == expected


def test_a_check_that_hangs_is_ended_and_fails_the_whole(tmp_path):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text(f'#!/bin/sh\necho $$ "$@" > {tmp_path}/called\nexec sleep 1000\n')
    sanitizer.chmod(0o755)
    skipped = [
        "volumes",
        "bag",
        "timings",
        "through",
        "tuning",
        "labels",
        "cuml",
        "race",
        "network",
        "training",
    ]
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    done = gpu_check(tmp_path, "--minutes", "0.3", "--skip", *skipped, PATH=path)
    checks = json.loads((tmp_path / "out.json").read_text())["checks"]
    assert done.returncode == 1
    assert checks["sanitizer memcheck"]["status"] == checks["xgboost"]["status"] == "timed out"
    process, arguments = (tmp_path / "called").read_text().split(maxsplit=1)
    assert "pooled=False" in arguments
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(process)).status() == psutil.STATUS_ZOMBIE


def test_without_the_pool_no_array_comes_from_it(host_cupy):
    from uxpr_gpu.backends.cuda import CudaBackend

    pool = host_cupy.get_default_memory_pool()
    pool.free_all_blocks()
    before = pool.total_bytes()
    check_agreement(CudaBackend(pooled=False), *next(small_cases()))
    assert pool.total_bytes() == before


def test_gpu_check_asks_of_the_card_what_the_configs_do(host_cupy):
    from uxpr_gpu.diagnostics.gpu_kernels import METHODS

    for name, own in METHODS.items():
        shipped = load_config(name).settings
        assert (own.unpack, own.extract) == (shipped.unpack, shipped.extract)
        assert own.repack.method == shipped.repack.method


def test_a_pack_supplies_what_is_missing_but_keeps_the_machines_xgboost(tmp_path):
    with pytest.raises(SetupError, match="not a pack"):
        pack.unpack_wheels(tmp_path, tmp_path / "site")
    for name in ("xgboost_cpu", "absent"):
        with zipfile.ZipFile(tmp_path / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}/__init__.py", "")
    (tmp_path / "python-version.txt").write_text("2.7")
    with pytest.raises(SetupError, match="Pack again"):
        pack.unpack_wheels(tmp_path, tmp_path / "site")
    (tmp_path / "python-version.txt").write_text("{}.{}".format(*sys.version_info))
    assert os.listdir(pack.unpack_wheels(tmp_path, tmp_path / "site")) == ["absent"]


def test_gpu_check_without_a_gpu_checks_nothing(tmp_path):
    done = gpu_check(tmp_path, CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, "nothing was checked" in done.stderr) == (2, True)
    assert not (tmp_path / "out.json").exists()


def test_a_wrong_kernel_fails_the_check(host_cupy, monkeypatch):
    from uxpr_gpu.backends.cuda import CudaBackend, launcher

    wrong = host_cupy.RawKernel(
        launcher.source("add_votes").replace("word, again)", "word, again / 2)"), "add_votes"
    )
    sound = launcher._kernel
    monkeypatch.setattr(
        launcher, "_kernel", lambda name: wrong if name == "add_votes" else sound(name)
    )
    with pytest.raises(Disagreement, match="the vote differs"):
        for case in small_cases():
            check_agreement(CudaBackend(), *case)
