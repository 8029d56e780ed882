"""Containers and batch jobs."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.toys import environment
from uxpr_gpu.system import machine, process
from uxpr_gpu.unpack.memory import sieving_bytes

GB = 2**30


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Of 64 cores. Call it with this process's cgroups, and the files under /sys/fs/cgroup."""

    def host(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        machine._cpu_quota.cache_clear()

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    yield host
    machine._cpu_quota.cache_clear()


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"cpu.max": "400000 100000", "memory.max": GB}),
        (
            "0::/job/step",
            {"job/cpu.max": "350000 100000", "job/memory.max": GB}
            | {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"},
        ),
        (
            "4:cpu,cpuacct:/docker/1\n3:memory:/docker/1",
            {"cpu,cpuacct/cpu.cfs_quota_us": 400000, "cpu,cpuacct/cpu.cfs_period_us": 100000}
            | {"memory/memory.limit_in_bytes": GB},
        ),
    ],
)
def test_cores_and_memory_come_from_the_cgroup(host, own, files):
    host(own, files)
    assert (machine.usable_cores(), machine.free_memory_bytes()) == (4, int(0.9 * GB))


def test_jobs_on_one_node_each_have_their_own_allocation(host, monkeypatch):
    host("0::/a", {"a/memory.max": GB, "b/memory.max": GB})
    allocations = {machine.allocation()}
    host("0::/b", {})
    allocations.add(machine.allocation())
    host("0::/", {})
    assert machine.usable_cores() == 64
    for job in "12":
        for name, value in dict(JOB_ID=job, CPUS_ON_NODE="2", MEM_PER_CPU="256").items():
            monkeypatch.setenv(f"SLURM_{name}", value)
        allocations.add(machine.allocation())
    assert len(allocations) == 4
    assert (machine.usable_cores(), machine.free_memory_bytes()) == (2, int(0.9 * GB / 2))


def test_a_scan_that_is_cut_very_often_is_expected_to_take_more_memory():
    checkerboard = (np.indices((40, 40, 40)).sum(axis=0) % 2 * 200).astype(np.uint8)
    per_voxel = [sieving_bytes(v, 0) / v.size for v in (np.sort(checkerboard), checkerboard)]
    assert per_voxel[0] < 4 and per_voxel[1] > 100


def test_compiled_code_is_cached_without_a_writable_install_or_home(tmp_path):
    """Permissions would not stop the root user, so files stand where the folders would go."""
    package = tmp_path / "site/uxpr_gpu"
    for source in (root := process.Path(process.__file__).parents[1]).rglob("*.py"):
        (target := package / source.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(source.read_bytes())
        (target.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    env = environment(package.parent, HOME=tmp_path / "home", TMPDIR=tmp_path, XDG_CACHE_HOME="")
    code = "import uxpr_gpu.simulate; import uxpr_gpu.backends.cpu as c; print(c.__file__)"
    done = subprocess.run([sys.executable, "-c", code], env=env, cwd=tmp_path, capture_output=True)
    assert done.stdout.decode().startswith(str(package)), done.stderr.decode()
    assert (tmp_path / f"uxpr-cache-{os.getuid()}").stat().st_mode & 0o77 == 0
