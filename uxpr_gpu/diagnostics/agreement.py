"""Check that a backend gives the CPU's answers, and time it."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from uxpr_gpu.backends.base import Backend, Cuts, map_arrays
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.backends.plan import KINDS, Plan, make_plan
from uxpr_gpu.diagnostics.verdicts import require
from uxpr_gpu.extract.measure import probe_steps
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.settings import Extracting, Unpacking
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.unpack.channels import plan_for
from uxpr_gpu.unpack.levels import to_levels

Levels = NDArray[np.uint8]
STEPS = probe_steps(Extracting(), (2, 2, 2))
MOST_DEVICE_BYTES = 8 * 10**9  # for bags of 512 x 512 x 512


def bag_case(voxel_mm: float, index: int = 0) -> tuple[Levels, Plan]:
    """A simulated bag, and the paper's plan for it."""
    scan, paper = simulate_bag(0, index, voxel_mm).scan, Unpacking()
    return to_levels(scan.hu, paper), plan_for(paper, scan.voxel_mm3, scan.hu.size)


def small_cases() -> Iterator[tuple[Levels, Plan]]:
    """Awkward shapes and textures, in every kind."""
    rng = np.random.default_rng(0)
    checkerboard = np.indices((4, 5, 7)).sum(axis=0) % 2 * 255
    stripes = np.repeat(np.arange(30) % 2, np.arange(1, 31))[None, None]
    volumes = [checkerboard, stripes, rng.integers(0, 256, (3, 7, 33))]
    for shape in ((5, 17, 33), (2, 3, 65), (9, 8, 1)):
        volumes.append(ndimage.gaussian_filter(rng.random(shape), 0.8) * 40)
    for volume in volumes:
        scales, levels = [1, 6, 40, 300], volume.astype(np.uint8)
        for kind in KINDS:
            yield levels, make_plan(scales, kind, volume.size)
    yield levels, make_plan(scales, "M", volume.size, "bright", lowest=18)
    in_air = np.pad(rng.integers(0, 4, (3, 4, 66), np.uint8), ((1, 2), (3, 1), (0, 0)))
    in_air[1, 3] = 3  # An uncut row beside the background
    yield in_air, make_plan(scales, "M", in_air.size)


def check_agreement(backend: Backend, levels: Levels, plan: Plan) -> None:
    """Run every operation of a backend, and raise at the first that differs from the CPU's."""
    cpu, uploaded = make_backend("cpu"), backend.upload(levels)

    def same(operation: str, found: Sequence[Any], expected: Sequence[Any]) -> None:
        pairs = zip(backend.download(*found), expected, strict=True)
        agree = all(np.array_equal(*pair) for pair in pairs)
        require(agree, f"{operation} differs from the CPU's on a volume of shape {levels.shape}")

    sieved = zip(backend.sieve(uploaded, plan), cpu.sieve(levels, plan), strict=True)
    for found, expected in sieved:
        same("the sieve", [found], [expected])
    del sieved, found, expected
    ours, theirs = backend.channels(uploaded, plan), cpu.channels(levels, plan)
    same("a channel", [ours.words], [theirs.words])
    labels, reference = backend.label(ours), cpu.label(theirs)
    same("labelling", labels[1:4], reference[1:4])
    require(np.array_equal(labels.mask_runs, reference.mask_runs), "a channel's runs differ")
    same("a histogram", [backend.histograms(uploaded, labels)], [cpu.histograms(levels, reference)])
    same("a probe", backend.probe(uploaded, labels, STEPS), cpu.probe(levels, reference, STEPS))
    same("a projection", backend.project(uploaded), cpu.project(levels))
    for steps in ((2, 2, 2), (1, 3, 8)):
        small, occupied = backend.shrink(uploaded, steps, 18)
        expected, expected_occupied = cpu.shrink(levels, steps, 18)
        same("a miniature", [small, *occupied], [expected, *expected_occupied])
    every = Regions.join(reference.by_mask(cpu))
    same("the vote", [backend.rate(every).words], [cpu.rate(every).words])


def check_network_operations(backend: Backend) -> None:
    """Cut patches and sum products of awkward sizes, and raise if they differ from the CPU's."""
    rng, cpu = np.random.default_rng(0), make_backend("cpu")

    def floats(*shape: int) -> np.ndarray:
        return rng.normal(size=shape).astype(np.float32)

    volumes = [rng.integers(0, 256, shape, np.uint8) for shape in ((2, 5, 3), (7, 6, 9))]
    windows = np.array([0.025, 80, 0.011], np.float32) * (1 + floats(5, 3) / 10)
    inputs = floats(3, 72), Cuts(np.array([1, 0, 1, 1, 0], np.int32), 1 + floats(5, 3, 4), windows)
    found = backend.cut_patches(backend.hold(volumes), *map_arrays(backend.upload, inputs))
    same = np.array_equal(backend.download(found)[0], cpu.cut_patches(cpu.hold(volumes), *inputs))
    require(same, "a patch differs from the CPU's")
    for n_rows, n_columns, transposed in ((1, 3, False), (9, 37, False), (19, 16, True)):
        a = floats(4, 21, n_rows) if transposed else floats(4, n_rows, 21)
        given = (
            a,
            floats(3, 21, n_columns),
            rng.integers(-1, 4, (5, 3), np.int32),
            floats(n_columns),
        )
        results = []
        for each in backend, cpu:
            a, b, picks, bias = map(each.upload, given)
            results += each.download(
                each.sum_products(a, b, picks, None if transposed else bias, transposed)
            )
        require(np.array_equal(results[0], results[1]), "a sum of products differs from the CPU's")


def check_definition(backend: Backend, levels: Levels) -> None:
    """Sieve the most varied small piece of a volume, and compare with the definition."""
    corners = np.random.default_rng(0).integers(np.subtract(levels.shape, 7).clip(1), size=(200, 3))
    piece = max((levels[z : z + 8, y : y + 8, x : x + 8] for z, y, x in corners), key=np.std)
    scales, expected = [1, 3, 8], piece
    found = backend.sieve(backend.upload(piece), make_plan(scales, "M", piece.size))
    for scale in range(1, scales[-1] + 1):
        expected = ~_opened(~_opened(expected, scale), scale)
        if scale in scales:
            same = np.array_equal(backend.download(found[scales.index(scale)])[0], expected)
            require(same, f"the sieve differs from its definition at scale {scale}")


def _opened(volume: Levels, scale: int) -> Levels:
    opened = np.full_like(volume, volume.min())
    for level in np.unique(volume):
        labels, _ = ndimage.label(volume >= level)
        opened[(labels > 0) & (np.bincount(labels.ravel())[labels] > scale)] = level
    return opened


def timed(work: Callable[[], Any], repeats: int, wait: Callable[[], None]) -> dict[str, float]:
    """The median, least and greatest milliseconds of some work, which has been warmed up."""
    times = []
    for _ in range(repeats):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return spread(times)


def timed_by_kernel(
    work: Callable[[], Any], repeats: int, wait: Callable[[], None]
) -> dict[str, Any]:
    """Warm up and time some work on the card, and add each kernel's launches and milliseconds."""
    from uxpr_gpu.backends.cuda.launcher import clocking

    work()
    times = timed(work, repeats, wait)
    with clocking() as launches:
        work()
    slowest_first = sorted(launches.items(), key=lambda item: -sum(item[1]))
    return times | {
        "kernels": {k: {"launches": len(s), "ms": 1e3 * sum(s)} for k, s in slowest_first}
    }


def spread(seconds: list[float]) -> dict[str, float]:
    times = [1000 * each for each in seconds]
    return {"median_ms": statistics.median(times), "min_ms": min(times), "max_ms": max(times)}


def runs_per_voxel(levels: Levels) -> float:
    """Over all 255 thresholds. The sieve's work follows this, not the number of voxels."""
    cuts = sum(int(np.abs(np.diff(plane.astype(np.int16))).sum()) for plane in levels)
    return cuts / levels.size + 255 / levels.shape[2]
