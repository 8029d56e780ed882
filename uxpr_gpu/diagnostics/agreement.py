"""Check that a backend gives the CPU's answers, and time it."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.backends.plan import KINDS, Plan, make_plan
from uxpr_gpu.extract import probe_steps
from uxpr_gpu.regions import Regions
from uxpr_gpu.settings import Extracting, Unpacking
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.unpack import plan_for, to_levels

Levels = NDArray[np.uint8]
STEPS = probe_steps(Extracting(), (2, 2, 2))


class Disagreement(Exception):
    """A check has failed."""


def require(holds: object, failure: str) -> None:
    if not holds:
        raise Disagreement(failure)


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


def check_agreement(backend: Backend, levels: Levels, plan: Plan) -> None:
    """Run every operation of a backend, and raise at the first that differs from the CPU's."""
    cpu, uploaded = make_backend("cpu"), backend.upload(levels)

    def same(operation: str, agree: object) -> None:
        require(agree, f"{operation} differs from the CPU's on a volume of shape {levels.shape}")

    for found, expected in zip(backend.sieve(uploaded, plan), cpu.sieve(levels, plan), strict=True):
        same("the sieve", np.array_equal(backend.download(found), expected))
    channels = []
    pairs = zip(backend.channels(uploaded, plan), cpu.channels(levels, plan), strict=True)
    for found, expected in pairs:
        same("a channel", np.array_equal(backend.download(found), expected))
        channels.append(segments := cpu.label(expected))
        same("labelling", backend.label(found) == segments)
        histograms = backend.histograms(uploaded, segments)
        same("a histogram", np.array_equal(histograms, cpu.histograms(levels, segments)))
    every = Regions.join(channels)
    ours, theirs = backend.probe(uploaded, every, STEPS), cpu.probe(levels, every, STEPS)
    same("a moment", np.array_equal(ours.moments, theirs.moments))
    same("a probe", np.array_equal(ours.around, theirs.around))
    same("a projection", all(map(np.array_equal, backend.project(uploaded), cpu.project(levels))))
    for steps in ((2, 2, 2), (1, 3, 8)):
        small = backend.shrink(uploaded, steps, 18)
        same("a miniature", np.array_equal(small, cpu.shrink(levels, steps, 18)))
    same("the vote", np.array_equal(backend.download(backend.rate(channels)), cpu.rate(channels)))


def check_definition(backend: Backend, levels: Levels) -> None:
    """Sieve the most varied small piece of a volume, and compare with the definition."""
    corners = np.random.default_rng(0).integers(np.subtract(levels.shape, 7).clip(1), size=(200, 3))
    piece = max((levels[z : z + 8, y : y + 8, x : x + 8] for z, y, x in corners), key=np.std)
    scales, expected = [1, 3, 8], piece
    found = backend.sieve(backend.upload(piece), make_plan(scales, "M", piece.size))
    for scale in range(1, scales[-1] + 1):
        expected = ~_opened(~_opened(expected, scale), scale)
        if scale in scales:
            same = np.array_equal(backend.download(found[scales.index(scale)]), expected)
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


def spread(seconds: list[float]) -> dict[str, float]:
    times = [1000 * each for each in seconds]
    return {"median_ms": statistics.median(times), "min_ms": min(times), "max_ms": max(times)}


def runs_per_voxel(levels: Levels) -> float:
    """Over all 255 thresholds. The sieve's work follows this, not the number of voxels."""
    cuts = sum(int(np.abs(np.diff(plane.astype(np.int16))).sum()) for plane in levels)
    return cuts / levels.size + 255 / levels.shape[2]
