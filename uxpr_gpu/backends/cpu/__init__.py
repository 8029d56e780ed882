"""The CPU backend: Numba loops, with the levels shared among threads."""

import platform
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import BINS, REACHES, Probes
from uxpr_gpu.backends.cpu import paint, probe, shrink, spans
from uxpr_gpu.backends.cpu.merge import find_flips
from uxpr_gpu.backends.cpu.runs import Cut, Cutter, Rows, as_rows
from uxpr_gpu.backends.plan import Plan, distinct_levels
from uxpr_gpu.machine import usable_cores
from uxpr_gpu.regions import Regions

Volume = NDArray[np.uint8]


class CpuBackend:
    """See `Backend` for what the methods do."""

    name = "cpu"

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}.")
        self.threads = threads or usable_cores()
        self.hardware = f"{platform.machine()} CPU, {self.threads} thread(s)"

    def upload(self, array: Any) -> Volume:
        return np.ascontiguousarray(array)

    def download(self, volume: Volume) -> Volume:
        return volume

    def wait(self) -> None:
        """Its work is done when each call returns."""

    def held_bytes(self) -> int:
        return 0

    def sieve(self, volume: Volume, plan: Plan) -> list[Volume]:
        rows = as_rows(volume)
        outputs = np.zeros((len(plan.scales), *volume.shape), np.uint8)
        marks = outputs.reshape(-1)
        self._each_level(
            rows, plan, lambda cut, flips, weight: paint.mark_steps(rows, cut, flips, weight, marks)
        )
        bounds = np.linspace(0, len(rows.low), self.threads + 1).astype(int).tolist()
        self._in_threads(lambda i: paint.sum_marks(rows, marks, bounds[i], bounds[i + 1]))
        return list(outputs)

    def channels(self, volume: Volume, plan: Plan) -> Iterator[Volume]:
        rows = as_rows(volume)
        planes = np.zeros((len(plan.scales) - 1, volume.size // 64 + 1), np.uint64)
        self._each_level(
            rows, plan, lambda cut, flips, _: paint.paint_channels(rows, cut, flips, plan, planes)
        )
        for plane in planes.view(np.uint8):
            yield np.unpackbits(plane, count=volume.size, bitorder="little").reshape(volume.shape)

    def label(self, volume: Volume, level: int = 1) -> Regions:
        rows = as_rows(volume)
        return Regions.group(volume.shape, *spans.bright_runs(rows, Cutter(rows).cut(level)))

    def histograms(self, volume: Volume, regions: Regions) -> NDArray[np.uint32]:
        counts = np.zeros((len(regions), 4, 256), np.uint32)
        spans.count_levels(volume.reshape(-1), regions.start, regions.length, regions.owner, counts)
        return counts.sum(axis=1, dtype=np.uint32)

    def probe(self, volume: Volume, regions: Regions, steps: NDArray[np.int64]) -> Probes:
        n = len(regions)
        found = Probes(np.zeros((n, 2, 10), np.uint64), np.zeros((n, REACHES, BINS + 1), np.uint32))
        probe.probe_regions(volume, regions.start, regions.before, regions.first_run, steps, found)
        return found

    def project(self, volume: Volume) -> list[NDArray[np.uint32]]:
        sums = [np.zeros(np.delete(volume.shape, axis), np.uint32) for axis in range(3)]
        probe.add_projections(volume, *sums)
        return sums

    def shrink(self, volume: Volume, steps: tuple[int, ...], lowest: int) -> Volume:
        small = np.zeros(-(-np.array(volume.shape) // steps), np.uint8)
        shrink.shrink_volume(volume, steps, lowest, small)
        return small

    def rate(self, voters: Sequence[Regions]) -> Volume:
        rating = np.zeros(voters[0].shape, np.uint8)
        for regions in voters:
            spans.add_votes(rating.reshape(-1), regions.start, regions.length)
        return rating

    def _each_level(
        self, rows: Rows, plan: Plan, painter: Callable[[Cut, NDArray[np.uint32], int], None]
    ) -> None:
        """Sieve every level that cuts the volume, and hand its flips and weight to `painter`."""
        present = np.zeros(256, np.bool_)
        spans.mark_present(rows.voxels, present)
        levels, weights = distinct_levels(present, plan)
        waiting = deque(zip(levels.tolist(), weights.tolist(), strict=True))

        def work(_thread: int) -> None:
            cutter = Cutter(rows)
            try:
                for level, weight in _drain(waiting):
                    cut = cutter.cut(level)
                    painter(cut, find_flips(rows, cut, plan), weight)
            finally:
                waiting.clear()  # An error or Ctrl-C in one thread stops the others.

        self._in_threads(work)

    def _in_threads(self, work: Callable[[int], None]) -> None:
        """Call `work` with each thread's number. The calling thread is number 0."""
        with ThreadPoolExecutor(self.threads) as pool:
            others = pool.map(work, range(1, self.threads))
            work(0)
            list(others)


def _drain(waiting: deque[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    with suppress(IndexError):
        while True:
            yield waiting.popleft()
