"""The checks and timings of `scripts/gpu_check` that need only CuPy and the CPU backend."""

import shutil
import subprocess
import sys
from functools import partial
from typing import Any

import cupy
import numpy as np

from uxpr_gpu.backends.cuda import CudaBackend
from uxpr_gpu.backends.cuda.launcher import clocking
from uxpr_gpu.backends.kernel_sources import kernel_names
from uxpr_gpu.backends.plan import Plan
from uxpr_gpu.diagnostics.agreement import (
    STEPS,
    Levels,
    check_agreement,
    require,
    runs_per_voxel,
    small_cases,
    timed,
)
from uxpr_gpu.regions import Regions
from uxpr_gpu.unpack import plan_for

MOST_BYTES = 8 * 10**9  # for a bag of 512 x 512 x 512

_SANITIZER_S = 50  # for each of its tools


def check_small_volumes() -> dict[str, Any]:
    cases = list(small_cases())
    with clocking() as launches:
        for case in cases:
            check_agreement(CudaBackend(), *case)
        check_agreement(CudaBackend(batch_runs=2000), *cases[12])
    idle = set(kernel_names()) - set(launches)
    require(not idle, f"no case reached the kernels {sorted(idle)}")
    return {"cases": len(cases) + 1, "kernels": sorted(launches)}


def check_bag(levels: Levels, plan: Plan) -> dict[str, Any]:
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    check_agreement(CudaBackend(), levels, plan)
    held = pool.total_bytes()
    require(held <= MOST_BYTES or levels.size > 512**3, f"it took {held / 1e9:.1f} GB on the card")
    return {"shape": levels.shape, "runs_per_voxel": runs_per_voxel(levels), "device_bytes": held}


def time_stages(levels: Levels, plan: Plan, repeats: int) -> dict[str, Any]:
    gpu = CudaBackend()
    volume = gpu.upload(levels)
    masks = list(gpu.channels(volume, plan))
    channels = [gpu.label(mask) for mask in masks]
    every = Regions.join(channels)
    stages = {
        "upload": lambda: gpu.upload(levels),
        "channels": lambda: list(gpu.channels(volume, plan)),
        "labelling": lambda: [gpu.label(mask) for mask in masks],
        "histograms": lambda: gpu.histograms(volume, every),
        "probes": lambda: gpu.probe(volume, every, STEPS),
        "projections": lambda: gpu.project(volume),
        "miniature": lambda: gpu.shrink(volume, (2, 2, 2), 24),
        "votes": lambda: gpu.label(gpu.rate(channels), 2),
    }
    times = {name: timed(work, repeats, gpu.wait) for name, work in stages.items()}
    with clocking() as launches:
        for work in stages.values():
            work()
    return {
        "stages": times,
        "all_stages_ms": sum(time["median_ms"] for time in times.values()),
        "sieve": timed(partial(gpu.sieve, volume, plan), repeats, gpu.wait),
        "kernels": {k: {"launches": len(s), "ms": 1000 * sum(s)} for k, s in launches.items()},
    }


def time_default(levels: Levels, voxel_mm: float, repeats: int) -> dict[str, Any]:
    """The stages with the default method's scales."""
    from uxpr_gpu.config import load_config

    plan = plan_for(load_config("default").unpack, voxel_mm**3, levels.size)
    return check_bag(levels, plan) | time_stages(levels, plan, repeats)


def sweep_tuning(levels: Levels, plan: Plan, repeats: int) -> dict[str, Any]:
    """Time unpacking and counting with each choice changed in turn."""
    volume, times = cupy.asarray(levels), {}

    def work(gpu: CudaBackend) -> list[bytes]:
        return [gpu.histograms(volume, gpu.label(c)).tobytes() for c in gpu.channels(volume, plan)]

    expected = work(CudaBackend())
    for name, values in {
        "batch_runs": (levels.size // 8, levels.size // 2, 4 * levels.size),
        "runs_per_thread": (4, 16, 64),
        "runs_per_warp": (4, 64),
        "rounds_at_once": (4, 16),
    }.items():
        for value in values:
            gpu = CudaBackend(**{name: value})
            require(work(gpu) == expected, f"{name}={value} changes the histograms")
            times[f"{name}={value}"] = timed(partial(work, gpu), repeats, gpu.wait)
    return {"by_choice": times}


def compare_stock(label: Any, levels: Levels, plan: Plan, repeats: int) -> dict[str, Any]:
    """Check our labels against a stock `label(mask)`, and time what a stock solution must do."""
    gpu = CudaBackend()
    volume = gpu.upload(levels)
    masks = list(gpu.channels(volume, plan))

    def stock_histograms(mask: Any) -> Any:
        labels = label(mask.view(np.bool_))
        return cupy.bincount(labels[labels > 0].astype(np.int64) * 256 + volume[labels > 0])

    def stock_levels() -> None:
        for level in range(1, 256):
            label(volume >= level)
            label(volume < level)

    for mask in masks:
        ours, theirs = gpu.label(mask), label(mask.view(np.bool_)).get()
        sizes = np.bincount(theirs.reshape(-1))[1:]
        require(sorted(sizes) == sorted(ours.voxels), "the segments differ from the stock labels")
    filled = [mask for mask in masks if mask.any()]
    for mask in filled:
        stock_histograms(mask)
    return {
        "labels_and_histograms": timed(
            lambda: list(map(stock_histograms, filled)), repeats, gpu.wait
        ),
        "labelling_every_level": timed(stock_levels, 1, gpu.wait),
    }


def sanitize(tool: str) -> dict[str, Any]:
    """Run the small volumes again under NVIDIA's own checker."""
    script = f"import {__name__} as checks; checks.check_small_volumes()"
    command = [str(shutil.which("compute-sanitizer")), "--tool", tool, "--error-exitcode", "9"]
    done = subprocess.run(
        [*command, sys.executable, "-c", script],
        capture_output=True,
        text=True,
        timeout=_SANITIZER_S,
    )
    require(done.returncode == 0, (done.stdout + done.stderr)[-2000:])
    return {"summary": done.stdout.strip().splitlines()[-1]}
