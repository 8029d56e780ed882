"""The GPU backend: CuPy arrays and the raw kernels in `kernels/`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cupy
import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import BINS, REACHES, Probes, Volume
from uxpr_gpu.backends.cuda.launcher import BLOCK, WARP, launch
from uxpr_gpu.backends.cuda.merge import find_flips
from uxpr_gpu.backends.cuda.runs import cut, survey
from uxpr_gpu.backends.plan import Plan, distinct_levels
from uxpr_gpu.regions import Regions

#: A run takes up to 28 bytes. The rest is for small regions and contacts, which vary with the bag.
_BYTES_PER_RUN = 48


class Tuning(NamedTuple):
    """Choices that change speed and memory, never a result. `scripts/gpu_check` sweeps them."""

    batch_runs: int = 2**27  # enough to fill any card
    runs_per_thread: int = 16  # in measure_regions
    runs_per_warp: int = 16  # in count_levels
    rounds_at_once: int = 8  # Bags need about six, and an idle one costs less than asking.


class CudaBackend:
    """See `Backend` for what the methods do. They run on the current device."""

    name = "gpu"

    def __init__(self, **tuning: int) -> None:
        self.tuning = Tuning(**tuning)
        card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)
        self.hardware = f"{card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB"

    def upload(self, array: Any) -> Volume:
        return cupy.ascontiguousarray(cupy.asarray(array))

    def download(self, volume: Volume) -> NDArray[np.uint8]:
        return volume.get()

    def wait(self) -> None:
        cupy.cuda.Device().synchronize()

    def held_bytes(self) -> int:
        return cupy.get_default_memory_pool().total_bytes()

    def sieve(self, volume: Volume, plan: Plan) -> list[Volume]:
        steps = cupy.zeros((len(plan.scales), -(-volume.size // 4)), np.uint32)
        outputs = [words.view(np.uint8)[: volume.size].reshape(volume.shape) for words in steps]
        outputs[0][...] = volume
        self._paint_levels(volume, plan, "paint_steps", steps=steps, n_words=steps.shape[1])
        for k in range(1, len(steps)):
            steps[k] += steps[k - 1]
        return outputs

    def channels(self, volume: Volume, plan: Plan) -> Iterator[Volume]:
        planes = cupy.zeros((len(plan.scales) - 1, -(-volume.size // 32)), np.uint32)
        canvas = {"planes": planes, "n_words": planes.shape[1], "dark_too": plan.dark_too}
        self._paint_levels(volume, plan, "paint_channels", **canvas)
        for plane in planes:
            bits = cupy.unpackbits(plane.view(np.uint8), bitorder="little")
            yield bits[: volume.size].reshape(volume.shape)

    def label(self, volume: Volume, level: int = 1) -> Regions:
        runs, _ = cut(volume, np.array([level], np.uint8), self.tuning.runs_per_thread)
        chosen = cupy.flatnonzero(runs.start & 1)  # Waits for the device.
        table = cupy.empty((3, len(chosen)), np.uint32)
        if len(chosen):
            # Sorted here, the runs cost the host's stable sort a single pass.
            chosen = chosen[cupy.argsort(runs.root[chosen])]
            named = {"chosen": chosen, "n_chosen": len(chosen), "table": table}
            launch("describe_runs", len(chosen), **named, **runs._asdict())
        return Regions.group(volume.shape, *table.get())

    def histograms(self, volume: Volume, regions: Regions) -> NDArray[np.uint32]:
        counts = cupy.zeros((len(regions), 256), np.uint32)
        launch(
            "count_levels",
            -(-len(regions.start) // self.tuning.runs_per_warp) * WARP,
            volume=volume,
            owner=cupy.asarray(regions.owner),
            counts=counts,
            runs_per_warp=self.tuning.runs_per_warp,
            **_uploaded(regions),
        )
        return counts.get()

    def probe(self, volume: Volume, regions: Regions, steps: NDArray[np.int64]) -> Probes:
        moments = cupy.empty((len(regions), 2, 10), np.uint64)
        around = cupy.empty((len(regions), REACHES, BINS + 1), np.uint32)
        launch(
            "probe_segments",
            len(regions) * BLOCK,
            volume=volume,
            start=cupy.asarray(regions.start),
            before=cupy.asarray(regions.before),
            first_run=cupy.asarray(regions.first_run),
            steps=cupy.asarray(steps),
            moments=moments,
            around=around,
            **dict(zip(("nz", "ny", "nx"), volume.shape, strict=True)),
        )
        return Probes(moments.get(), around.get())

    def project(self, volume: Volume) -> list[NDArray[np.uint32]]:
        return [volume.sum(axis=axis, dtype=np.uint32).get() for axis in range(3)]

    def shrink(self, volume: Volume, steps: tuple[int, ...], lowest: int) -> NDArray[np.uint8]:
        small = cupy.empty(tuple(-(-np.array(volume.shape) // steps)), np.uint8)
        names = "nz", "ny", "nx", "step_z", "step_y", "step_x"
        sizes = dict(zip(names, (*volume.shape, *steps), strict=True))
        launch("shrink_volume", small.size, volume=volume, small=small, lowest=lowest, **sizes)
        return small.get()

    def rate(self, voters: Sequence[Regions]) -> Volume:
        rating = cupy.zeros(voters[0].shape, np.uint8)
        for regions in voters:
            launch("add_votes", len(regions.start) * WARP, rating=rating, **_uploaded(regions))
        return rating

    def _paint_levels(self, volume: Volume, plan: Plan, painter: str, **canvas: Any) -> None:
        """Sieve every level that cuts the volume, as many at once as memory allows."""
        present, runs_at = survey(volume)
        levels, weights = distinct_levels(present, plan)
        room = min(self.tuning.batch_runs, _free_bytes() // _BYTES_PER_RUN)
        while len(levels):
            runs_up_to = np.cumsum(runs_at[levels])
            n = max(1, int(np.searchsorted(runs_up_to, room, "right")))
            try:
                _paint_batch(volume, plan, levels[:n], weights[:n], painter, canvas, self.tuning)
            except cupy.cuda.memory.OutOfMemoryError:
                if n == 1:
                    raise
                room = int(runs_up_to[n - 1]) // 2
            else:
                levels, weights = levels[n:], weights[n:]


def _paint_batch(
    volume: Volume,
    plan: Plan,
    levels: NDArray[np.uint8],
    weights: NDArray[np.uint8],
    painter: str,
    canvas: dict[str, Any],
    tuning: Tuning,
) -> None:
    """Painting allocates nothing, so a batch that runs out of memory can be redone."""
    weight = cupy.asarray(weights)
    runs, run_size = cut(volume, levels, tuning.runs_per_thread)
    flips = find_flips(runs, run_size, plan, tuning.rounds_at_once)
    launch(painter, runs.n_runs, flips=flips, weight=weight, **runs._asdict(), **canvas)


def _uploaded(regions: Regions) -> dict[str, Any]:
    start, length = cupy.asarray(regions.start), cupy.asarray(regions.length)
    return {"start": start, "length": length, "n_runs": len(start)}


def _free_bytes() -> int:
    """What CuPy's pool can still hand out."""
    pool = cupy.get_default_memory_pool()
    free = cupy.cuda.Device().mem_info[0] + pool.free_bytes()
    return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free
