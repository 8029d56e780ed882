"""The CPU backend: Numba loops, with the levels shared among threads."""

import platform
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import (
    BINS,
    CELL_SAMPLES,
    REACHES,
    Cuts,
    Labels,
    Masks,
    Probes,
)
from uxpr_gpu.backends.cpu import counts, paint, patches, probe, products, shrink
from uxpr_gpu.backends.cpu.label import label_mask
from uxpr_gpu.backends.cpu.merge import find_flips
from uxpr_gpu.backends.cpu.runs import Cut, Cutter, Rows, as_rows
from uxpr_gpu.backends.plan import Plan, distinct_levels
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.system.machine import in_threads, usable_cores

Volume = NDArray[np.uint8]


class _Level(NamedTuple):
    value: int
    weight: int  # how many thresholds it stands for


#: Takes a level's runs, its flips, the level, and the rows to paint.
Painter = Callable[[Cut, NDArray[np.uint32], _Level, paint.Band], None]


class CpuBackend:
    """See `Backend` for what the methods do."""

    name = "cpu"
    xp: Any = np
    patches_at_once = 24  # Their activations stay in the cache.

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}.")
        self.threads = threads or usable_cores()
        self.hardware = f"{platform.machine()} CPU, {self.threads} thread(s)"

    def upload(self, array: Any) -> np.ndarray:
        return np.ascontiguousarray(array)

    def download(self, *arrays: np.ndarray) -> list[np.ndarray]:
        return list(arrays)

    def wait(self) -> None:
        """Return at once: the CPU's work is done when each call returns."""

    def held_bytes(self) -> int:
        return 0

    def sieve(self, volume: Volume, plan: Plan) -> list[Volume]:
        rows = as_rows(volume, plan)
        outputs = np.zeros((len(plan.scales), *volume.shape), np.uint8)
        marks, bands = outputs.reshape(-1), self._bands(rows)

        def mark(cut: Cut, flips: NDArray[np.uint32], level: _Level, band: paint.Band) -> None:
            paint.mark_steps(rows, cut, flips, level.weight, marks, band)

        self._each_level(rows, plan, mark)
        in_threads(self.threads, lambda thread: paint.sum_marks(rows, marks, bands[thread]))
        return list(outputs)

    def channels(self, volume: Volume, plan: Plan) -> Masks:
        rows = as_rows(volume, plan)
        words = np.zeros(Masks.layout(len(plan.scales) - 1, volume.shape), np.uint64)

        highest: dict[paint.Band, int] = {}

        def set_bits(cut: Cut, flips: NDArray[np.uint32], level: _Level, band: paint.Band) -> None:
            highest[band] = top = max(highest.get(band, 0), level.value)
            paint.paint_channels(rows, cut, flips, plan, _by_row(words), band, top == level.value)

        self._each_level(rows, plan, set_bits)
        return Masks(words, volume.shape)

    def label(self, masks: Masks) -> Labels:
        _, ny, nx = shape = masks.shape
        each = [Regions.group(shape, *label_mask(mask, ny, nx)) for mask in _by_row(masks.words)]
        every, mask_runs = Regions.join(each), np.cumsum([0, *(len(own.start) for own in each)])
        return Labels(shape, every.start, every.length, every.first_run, mask_runs)

    def histograms(self, volume: Volume, regions: Labels | Regions) -> NDArray[np.uint32]:
        lanes = np.zeros((len(regions.first_run) - 1, 4, 256), np.uint32)
        runs = regions.start, regions.length, regions.first_run
        counts.count_levels(volume.reshape(-1), *runs, lanes)
        return lanes.sum(axis=1, dtype=np.uint32)

    def probe(self, volume: Volume, regions: Labels | Regions, steps: NDArray[np.int64]) -> Probes:
        n = len(regions.first_run) - 1
        found = Probes(np.zeros((n, 2, 10), np.uint64), np.zeros((n, REACHES, BINS + 1), np.uint32))
        before = np.concatenate(([0], np.cumsum(regions.length, dtype=np.int64)))
        probe.probe_regions(volume, regions.start, before, regions.first_run, steps, found)
        return found

    def project(self, volume: Volume) -> list[NDArray[np.uint32]]:
        sums = [np.zeros(np.delete(volume.shape, axis), np.uint32) for axis in range(3)]
        probe.add_projections(volume, *sums)
        return sums

    def shrink(
        self, volume: Volume, steps: tuple[int, ...], lowest: int
    ) -> tuple[Volume, list[np.ndarray]]:
        small = np.zeros(-(-np.array(volume.shape) // steps), np.uint8)
        if max(steps) == 1:  # as on a working grid of 2 mm
            shrink.keep_matter(volume.reshape(-1), lowest, small.reshape(-1))
        else:
            shrink.shrink_volume(volume, steps, lowest, small)
        along_z = small.max(axis=0)
        highest = small.max(axis=(1, 2)), along_z.max(axis=1), along_z.max(axis=0)
        return small, [np.sign(each) for each in highest]

    def rate(self, voters: Regions) -> Masks:
        words = np.zeros(Masks.layout(2, voters.shape), np.uint64)
        paint.add_votes(voters.start, voters.length, voters.shape[2], _by_row(words))
        return Masks(words, voters.shape)

    def hold(self, volumes: Sequence[Volume]) -> list[Volume]:
        return [np.ascontiguousarray(volume) for volume in volumes]

    def cut_patches(self, held: list[Volume], positions: np.ndarray, cuts: Cuts) -> np.ndarray:
        shape = positions.shape[1] // CELL_SAMPLES, len(cuts.volume), 2 * CELL_SAMPLES
        cut = np.empty(shape, np.float32)
        for i, (volume, affine, windows) in enumerate(zip(*cuts, strict=True)):
            patches.cut_patch(held[volume], positions, affine, windows, cut, i)
        return cut

    def sum_products(
        self, a: Any, b: Any, picks: Any, bias: Any = None, transposed: bool = False
    ) -> np.ndarray:
        (_, depth, n_columns), n_rows = b.shape, a.shape[2 if transposed else 1]
        bias = np.zeros(n_columns, np.float32) if bias is None else bias
        if (missing := products.LANES - n_columns) > 0:
            b, bias = np.pad(b, ((0, 0), (0, 0), (0, missing))), np.pad(bias, (0, missing))
        a, b, bias = (np.ascontiguousarray(each, np.float32) for each in (a, b, bias))
        sums = np.empty((len(picks), n_rows, len(bias)), np.float32)
        products.sum_products(a, b, picks, bias, sums, *((1, n_rows) if transposed else (depth, 1)))
        return np.ascontiguousarray(sums[..., :n_columns])

    def repeated(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def _bands(self, rows: Rows) -> list[paint.Band]:
        return list(pairwise(np.linspace(0, len(rows.low), self.threads + 1).astype(int).tolist()))

    def _each_level(self, rows: Rows, plan: Plan, painter: Painter) -> None:
        """Sieve every level that cuts the volume. No two threads paint one band of rows at once."""
        present = np.zeros(256, np.bool_)
        counts.mark_present(rows.voxels, rows.nx, rows.low, rows.high, present)
        levels, weights = distinct_levels(present, plan)
        waiting = deque(map(_Level, levels.tolist(), weights.tolist()))
        bands = [(band, threading.Lock()) for band in self._bands(rows)]

        def work(thread: int) -> None:
            cutter = Cutter(rows, plan)
            try:
                for level in _drain(waiting):
                    cut = cutter.cut(level.value)
                    flips = find_flips(cut, plan)
                    for band, lock in bands[thread:] + bands[:thread]:
                        with lock:
                            painter(cut, flips, level, band)
            finally:
                waiting.clear()  # An error or Ctrl-C in one thread stops the others.

        in_threads(self.threads, work)


def _by_row(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """View masks as [mask, row, word]."""
    count, nz, ny, per_row = words.shape
    return words.reshape(count, nz * ny, per_row)


def _drain(waiting: deque[_Level]) -> Iterator[_Level]:
    with suppress(IndexError):
        while True:
            yield waiting.popleft()
