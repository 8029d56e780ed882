"""The checks and timings of `scripts/gpu_check` that need only CuPy and the CPU backend."""

from argparse import Namespace
from functools import partial
from importlib import import_module
from typing import Any

import cupy
import numpy as np

from uxpr_gpu.backends.cuda import CudaBackend, memory
from uxpr_gpu.backends.cuda.launcher import clocking
from uxpr_gpu.backends.kernel_sources import kernel_names
from uxpr_gpu.backends.plan import Plan
from uxpr_gpu.diagnostics.agreement import (
    MOST_DEVICE_BYTES,
    STEPS,
    Levels,
    check_agreement,
    check_network_operations,
    runs_per_voxel,
    small_cases,
    timed,
    timed_by_kernel,
)
from uxpr_gpu.diagnostics.processes import run_python
from uxpr_gpu.diagnostics.verdicts import require
from uxpr_gpu.extract.measure import extract
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.settings import Repacking, Settings, Unpacking
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.unpack.channels import plan_for, unpack
from uxpr_gpu.unpack.levels import to_levels
from uxpr_gpu.unpack.working_grid import to_working_grid

#: What the two configs ask of the card. Reading their files would need more libraries.
METHODS = {
    "paper": Settings(),
    "default": Settings(
        unpack=Unpacking(
            scales=tuple(250 * 2**k for k in range(15)),
            changes="bright",
            lowest_level=24,
            working_voxel_mm=2,
        ),
        repack=Repacking(method="linked"),
    ),
}
_STOCK_LEVELS = range(8, 256, 48)


def simulate(options: Namespace) -> None:
    np.save(options.work / "bag.npy", simulate_bag(0, 0, options.large_mm).scan.hu)


def _bag(options: Namespace, method: str) -> tuple[Levels, Plan]:
    levels = to_levels(np.load(options.work / "bag.npy"), Unpacking())
    return levels, plan_for(METHODS[method].unpack, options.large_mm**3, levels.size)


def check_small_volumes(_options: object, **tuning: Any) -> dict[str, Any]:
    cases = list(small_cases())
    with clocking() as launches:
        for case in cases:
            check_agreement(CudaBackend(**tuning), *case)
        check_agreement(CudaBackend(batch_runs=2000, **tuning), *cases[12])
        check_network_operations(CudaBackend(**tuning))
    idle = set(kernel_names()) - set(launches)
    require(not idle, f"no case reached the kernels {sorted(idle)}")
    return {"cases": len(cases) + 1, "kernels": sorted(launches)}


def check_bag(options: Namespace, method: str) -> dict[str, Any]:
    (levels, plan), gpu = _bag(options, method), CudaBackend()
    gpu.channels(gpu.upload(levels), plan)
    held = gpu.held_bytes()
    check_agreement(gpu, levels, plan)
    figures = {"shape": levels.shape, "runs_per_voxel": runs_per_voxel(levels.clip(plan.lowest))}
    figures["device_bytes"] = held
    fits = held <= MOST_DEVICE_BYTES or levels.size > 512**3
    require(fits, f"it agrees with the CPU, but took {held / 1e9:.1f} GB", figures)
    return figures


def time_stages(options: Namespace) -> dict[str, Any]:
    found = {method: _time_method(options, method) for method in METHODS}
    gpu, (levels, plan) = CudaBackend(), _bag(options, "paper")
    sieve = timed_by_kernel(partial(gpu.sieve, gpu.upload(levels), plan), options.repeats, gpu.wait)
    summary = "exact sieve {:.1f} ms; all device stages of default {:.1f} ms".format(
        sieve["median_ms"], found["default"]["all_stages"]["median_ms"]
    )
    return {"summary": summary, "sieve": sieve, **found}


def _time_method(options: Namespace, method: str) -> dict[str, Any]:
    """Time what the card does to a bag, which comes to it on the method's working grid."""
    settings, gpu = METHODS[method], CudaBackend()
    scan = Scan.from_array(np.load(options.work / "bag.npy"), (options.large_mm,) * 3)
    working = to_working_grid(scan, settings.unpack)
    pinned = memory.pinned(working.levels.shape, np.uint8)
    pinned[...] = working.levels
    volume, plan = gpu.upload(pinned), plan_for(settings.unpack, working.voxel_mm3, pinned.size)
    masks = gpu.channels(volume, plan)
    labels = gpu.label(masks)

    def all_stages() -> None:
        unpacked = unpack(gpu, working._replace(levels=pinned), settings.unpack)
        extract(gpu, unpacked, settings, method_of(settings).needs_miniature)

    whole = timed_by_kernel(all_stages, options.repeats, gpu.wait)
    stages = {
        "upload": lambda: gpu.upload(pinned),
        "channels": lambda: gpu.channels(volume, plan),
        "labelling": lambda: gpu.label(masks),
        "histograms": lambda: gpu.histograms(volume, labels),
        "probes": lambda: gpu.probe(volume, labels, STEPS),
        "projections": lambda: gpu.project(volume),
        "miniature": lambda: gpu.shrink(volume, (1, 1, 1), 24),
    }
    times = {name: timed(work, options.repeats, gpu.wait) for name, work in stages.items()}
    return {"all_stages": whole, "stages": times}


def sweep_tuning(options: Namespace) -> dict[str, Any]:
    """Time unpacking and counting with each choice changed in turn."""
    levels, plan = _bag(options, "default")
    volume, times = cupy.asarray(levels), {}

    def work(gpu: CudaBackend) -> bytes:
        counts = gpu.histograms(volume, gpu.label(gpu.channels(volume, plan)))
        return gpu.download(counts)[0].tobytes()

    expected = work(CudaBackend())
    for name, values in {
        "batch_runs": (levels.size // 4, 4 * levels.size),
        "runs_per_thread": (4, 64),
        "runs_per_warp": (4, 64),
        "rounds_at_once": (4, 16),
    }.items():
        for value in values:
            gpu = CudaBackend(**{name: value})
            require(work(gpu) == expected, f"{name}={value} changes the histograms")
            times[f"{name}={value}"] = timed(partial(work, gpu), options.repeats, gpu.wait)
    return {"by_choice": times}


def compare_stock(options: Namespace, library: str) -> dict[str, Any]:
    """Check our labels against a library's, voxel by voxel, and time what it must do for a bag."""
    module = import_module({"cucim": "cucim.skimage.measure"}.get(library, "cupyx.scipy.ndimage"))

    def label(mask: Any) -> Any:
        return module.label(mask, connectivity=1) if library == "cucim" else module.label(mask)[0]

    (levels, plan), gpu = _bag(options, "paper"), CudaBackend()
    volume = gpu.upload(levels)
    masks = gpu.channels(volume, plan)
    plain = []
    for ours, mask in zip(gpu.label(masks).by_mask(gpu), masks.unpack(gpu), strict=True):
        theirs = label(uploaded := cupy.asarray(mask)).get()
        numbers = theirs.reshape(-1)[ours.start[ours.first_run[:-1]]]
        distinct = len(set(numbers) - {0}) == len(ours)
        same = distinct and np.array_equal(ours.paint(numbers, theirs.dtype), theirs)
        require(same, f"the segments differ from {library}'s labels")
        plain += [uploaded] * (len(ours) > 0)

    def stock() -> None:
        for mask in plain:
            cupy.bincount(label(mask)[mask].astype(np.int64) * 256 + volume[mask])

    def some_levels() -> None:
        for level in _STOCK_LEVELS:
            label(volume >= level)
            label(volume < level)

    stock()
    own = timed(lambda: gpu.histograms(volume, gpu.label(masks)), options.repeats, gpu.wait)
    other = timed(stock, options.repeats, gpu.wait)
    sampled_ms = timed(some_levels, 1, gpu.wait)["median_ms"]
    return {
        "summary": f"equal, and {other['median_ms'] / own['median_ms']:.1f} times as fast",
        "our_labels_and_histograms": own,
        "their_labels_and_histograms": other,
        "their_labels_of_every_level_estimated_ms": sampled_ms * 255 / len(_STOCK_LEVELS),
    }


def sanitize(_options: Namespace, tool: str) -> dict[str, Any]:
    """Run the small volumes again under NVIDIA's own checker."""
    script = f"import {__name__} as checks; checks.check_small_volumes(None, pooled=False)"
    checker = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"]
    return {"summary": run_python("-c", script, gpu=True, under=checker).strip().splitlines()[-1]}
