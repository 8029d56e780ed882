"""The GPU backend: CuPy arrays and the raw kernels in `kernels/`."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from itertools import pairwise
from typing import Any, NamedTuple, cast

import cupy
import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import (
    BINS,
    CELL_SAMPLES,
    REACHES,
    Array,
    Cuts,
    Labels,
    Masks,
    Probes,
    Volume,
    map_arrays,
)
from uxpr_gpu.backends.cuda import memory
from uxpr_gpu.backends.cuda.graphs import Repeated
from uxpr_gpu.backends.cuda.label import label_masks
from uxpr_gpu.backends.cuda.launcher import BLOCK, WARP, launch
from uxpr_gpu.backends.cuda.merge import find_flips
from uxpr_gpu.backends.cuda.runs import Survey, cut, survey
from uxpr_gpu.backends.plan import Plan, distinct_levels
from uxpr_gpu.geometry.regions import Regions

#: A run takes 21 bytes before rounding. The rest is for small regions and contacts.
_BYTES_PER_RUN = 48
_LINES_PER_RUN = 4  # They take about as much.


class Tuning(NamedTuple):
    """Choices that change speed and memory, never a result. `scripts/gpu_check` sweeps them."""

    batch_runs: int = 2**27  # enough to fill any card
    runs_per_thread: int = 16  # in measure_regions
    runs_per_warp: int = 16  # in count_levels
    rounds_at_once: int = 8  # Bags need about six, and an idle one costs less than asking.
    pooled: bool = True  # Without the pool, a memory checker sees where each array ends.


def _allocating[Method: Callable[..., Any]](method: Method) -> Method:
    @wraps(method)
    def call(self: "CudaBackend", *arguments: Any, **options: Any) -> Any:
        with cupy.cuda.using_allocator(memory.allocate if self.tuning.pooled else None):
            return method(self, *arguments, **options)

    return cast(Method, call)


class CudaBackend:
    """See `Backend` for what the methods do. They run on the current device and stream."""

    name, xp = "gpu", cupy
    patches_at_once = 1024  # most bags' all, in 0.2 GB

    def __init__(self, **tuning: Any) -> None:
        self.tuning = Tuning(**tuning)
        card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)
        self.hardware = f"{card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB"

    @_allocating
    def upload(self, array: Any) -> Array:
        """CuPy copies an array to pinned memory first, unless it is there already."""
        return cupy.ascontiguousarray(cupy.asarray(array))

    @_allocating
    def download(self, *arrays: Array) -> list[np.ndarray]:
        copies = [
            each.get(out=memory.pinned(each.shape, each.dtype), blocking=False) for each in arrays
        ]
        self.wait()
        return copies

    def wait(self) -> None:
        cupy.cuda.get_current_stream().synchronize()

    def held_bytes(self) -> int:
        return cupy.get_default_memory_pool().total_bytes()

    @_allocating
    def sieve(self, volume: Volume, plan: Plan) -> list[Volume]:
        memory.trim_pool()
        steps = cupy.zeros((len(plan.scales), -(-volume.size // 4)), np.uint32)
        outputs = [words.view(np.uint8)[: volume.size].reshape(volume.shape) for words in steps]
        outputs[0][...] = volume
        self._paint_levels(volume, plan, "paint_steps", steps=steps, n_words=steps.shape[1])
        for k in range(1, len(steps)):
            steps[k] += steps[k - 1]
        return outputs

    @_allocating
    def channels(self, volume: Volume, plan: Plan) -> Masks:
        memory.trim_pool()
        words = cupy.zeros(Masks.layout(len(plan.scales) - 1, volume.shape), np.uint64)
        canvas = {"words": words, "row_words": words.shape[3], "dark_too": plan.dark_too}
        self._paint_levels(volume, plan, "paint_channels", **canvas)
        return Masks(words, volume.shape)

    @_allocating
    def label(self, masks: Masks) -> Labels:
        return label_masks(masks)

    @_allocating
    def histograms(self, volume: Volume, regions: Labels | Regions) -> Array:
        runs, runs_per_warp = _on_card(regions), self.tuning.runs_per_warp
        counts = cupy.zeros((runs["n_segments"], 256), np.uint32)
        n_threads = -(-runs["n_runs"] // runs_per_warp) * WARP
        named = {"volume": volume, "counts": counts, "runs_per_warp": runs_per_warp}
        launch("count_levels", n_threads, **named, **runs)
        return counts

    @_allocating
    def probe(self, volume: Volume, regions: Labels | Regions, steps: NDArray[np.int64]) -> Probes:
        runs = _on_card(regions)
        n = runs["n_segments"]
        found = Probes(
            cupy.empty((n, 2, 10), np.uint64), cupy.empty((n, REACHES, BINS + 1), np.uint32)
        )
        before = cupy.zeros(runs["n_runs"] + 1, np.int64)
        before[1:] = cupy.cumsum(runs["length"], dtype=np.int64)
        # A longer step leaves any volume just the same.
        narrow = cupy.asarray(steps.clip(-(2**31), 2**31 - 1).astype(np.int32, order="C"))
        named = {"before": before, "steps": narrow, **found._asdict()}
        launch("probe_segments", n * BLOCK, **named, **runs, **_grid(volume))
        return found

    @_allocating
    def project(self, volume: Volume) -> list[Array]:
        return [volume.sum(axis=axis, dtype=np.uint32) for axis in range(3)]

    @_allocating
    def shrink(
        self, volume: Volume, steps: tuple[int, ...], lowest: int
    ) -> tuple[Volume, list[Array]]:
        mz, my, mx = (-(-side // step) for side, step in zip(volume.shape, steps, strict=True))
        small, occupied = cupy.empty((mz, my, mx), np.uint8), cupy.zeros(mz + my + mx, np.uint8)
        named = dict(zip(("step_z", "step_y", "step_x"), steps, strict=True))
        named |= {"small": small, "occupied": occupied, "lowest": lowest}
        launch("shrink_volume", small.size, **named, **_grid(volume))
        return small, [occupied[:mz], occupied[mz : mz + my], occupied[mz + my :]]

    @_allocating
    def rate(self, voters: Regions) -> Masks:
        _, nz, ny, row_words = layout = Masks.layout(2, voters.shape)
        words, runs = cupy.zeros(layout, np.uint64), _on_card(voters)
        named = {"n_rows": nz * ny, "row_words": row_words, "nx": voters.shape[2]}
        launch("add_votes", runs["n_runs"], words=words, **named, **runs)
        return Masks(words, voters.shape)

    @_allocating
    def hold(self, volumes: Sequence[NDArray[np.uint8]]) -> dict[str, Array]:
        ends = np.cumsum([0, *(volume.size for volume in volumes)]).tolist()
        voxels = cupy.empty(ends[-1], np.uint8)
        for volume, (start, end) in zip(volumes, pairwise(ends), strict=True):
            voxels[start:end] = cupy.asarray(volume.reshape(-1))
        layout = np.column_stack((ends[:-1], [volume.shape for volume in volumes]))
        return {"voxels": voxels, "layout": cupy.asarray(layout)}

    @_allocating
    def cut_patches(self, held: dict[str, Array], positions: Array, cuts: Cuts) -> Array:
        n_cells, n_patches = positions.shape[1] // CELL_SAMPLES, len(cuts.volume)
        patches = cupy.empty((n_cells, n_patches, 2 * CELL_SAMPLES), np.float32)
        named = {"positions": positions, "n_cells": n_cells, "n_patches": n_patches}
        launch("cut_patches", patches.size // 2, patches=patches, **named, **held, **cuts._asdict())
        return patches

    @_allocating
    def sum_products(
        self, a: Array, b: Array, picks: Array, bias: Array = None, transposed: bool = False
    ) -> Array:
        (n_terms, depth, n_columns), n_rows = b.shape, a.shape[2 if transposed else 1]
        sums = cupy.empty((len(picks), n_rows, n_columns), np.float32)
        launch(
            "sum_products",
            sums.size,
            a=a,
            b=b,
            picks=picks,
            bias=b if bias is None else bias,
            has_bias=bias is not None,
            sums=sums,
            n_matrices=len(picks),
            n_terms=n_terms,
            n_rows=n_rows,
            depth=depth,
            n_columns=n_columns,
            row_stride=1 if transposed else depth,
            depth_stride=n_rows if transposed else 1,
        )
        return sums

    def repeated(self, function: Callable[..., Array]) -> Callable[..., Array]:
        return Repeated(function) if self.tuning.pooled else partial(self._plainly, function)

    def _plainly(self, function: Callable[..., Array], *arguments: Any) -> Array:
        return function(*map_arrays(self.upload, arguments))

    def _paint_levels(self, volume: Volume, plan: Plan, painter: str, **canvas: Any) -> None:
        """Sieve every level that cuts the volume, as many at once as memory allows."""
        found = survey(volume, plan)
        levels, weights = distinct_levels(found.present, plan)
        room = min(self.tuning.batch_runs, memory.free_bytes() // _BYTES_PER_RUN)
        while len(levels):
            runs_up_to = np.cumsum(
                found.n_runs[levels] + -(-len(found.last_level) // _LINES_PER_RUN)
            )
            n = max(1, int(np.searchsorted(runs_up_to, room, "right")))
            try:
                self._paint_batch(volume, plan, found, levels[:n], weights[:n], painter, canvas)
            except MemoryError:
                if n == 1:
                    raise
                room = int(runs_up_to[n - 1]) // 2
            else:
                levels, weights = levels[n:], weights[n:]

    def _paint_batch(
        self,
        volume: Volume,
        plan: Plan,
        found: Survey,
        levels: NDArray[np.uint8],
        weights: NDArray[np.uint8],
        painter: str,
        canvas: dict[str, Any],
    ) -> None:
        """Painting allocates nothing, so a batch that runs out of memory can be redone."""
        weight = cupy.asarray(weights)
        runs, run_size = cut(volume, found, levels, self.tuning.runs_per_thread)
        flips = find_flips(runs, run_size, plan, self.tuning.rounds_at_once)
        launch(painter, runs.n_runs, flips=flips, weight=weight, **runs._asdict(), **canvas)


def _grid(volume: Volume) -> dict[str, Any]:
    return {"volume": volume, **dict(zip(("nz", "ny", "nx"), volume.shape, strict=True))}


def _on_card(regions: Labels | Regions) -> dict[str, Any]:
    """Labels are there already."""
    runs = {name: cupy.asarray(getattr(regions, name)) for name in ("start", "length", "first_run")}
    return runs | {"n_runs": len(regions.start), "n_segments": len(regions.first_run) - 1}
