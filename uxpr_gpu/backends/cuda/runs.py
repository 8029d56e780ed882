"""Cut a volume at a batch of levels into runs, and join the runs into regions."""

from typing import Any, NamedTuple

import cupy
import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Volume
from uxpr_gpu.backends.cuda.launcher import BLOCK, WARP, launch

_SURVEY_BLOCKS = 4096


class Runs(NamedTuple):
    """The arrays that kernels/runs.cuh describes, under the kernels' names for them."""

    n_rows: int
    ny: int
    nx: int
    n_levels: int
    n_runs: int
    first_run: Any
    start: Any
    line: Any
    root: Any


def _rows(volume: Volume) -> dict[str, Any]:
    nz, ny, nx = volume.shape
    return {"n_rows": nz * ny, "ny": ny, "nx": nx}


def survey(volume: Volume) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Return which of the 256 values occur, and how many runs each threshold makes."""
    rows = _rows(volume)
    present, steps = cupy.zeros(256, np.uint8), cupy.zeros(256, np.uint32)
    n_threads = min(rows["n_rows"] * WARP, _SURVEY_BLOCKS * BLOCK)
    launch("survey_levels", n_threads, volume=volume, present=present, steps=steps, **rows)
    cuts = np.cumsum(steps.get(), dtype=np.uint32)  # Waits for the device.
    return present.get().astype(bool), rows["n_rows"] + np.append(0, cuts[:-1]).astype(np.int64)


def cut(volume: Volume, levels: NDArray[np.uint8], runs_per_thread: int) -> tuple[Runs, Any]:
    """Label the runs of ascending levels. Also return each root run's region size (else 0)."""
    grid = _rows(volume) | {"n_levels": len(levels)}
    rank = cupy.asarray(np.searchsorted(levels, np.arange(256), "right").astype(np.uint8))
    by_row = grid["n_rows"] * WARP

    counts = cupy.zeros(grid["n_rows"] * len(levels) + 1, np.uint32)
    launch("count_runs", by_row, volume=volume, rank=rank, counts=counts[1:], **grid)
    first_run = cupy.cumsum(counts, dtype=np.uint32)
    del counts
    n_runs = int(first_run[-1])  # Waits for the device.

    start = cupy.empty(n_runs + 1, np.uint32)
    line, root, parent = (cupy.empty(n_runs, np.uint32) for _ in range(3))
    run_size = cupy.zeros(n_runs, np.uint32)
    runs = Runs(n_runs=n_runs, first_run=first_run, start=start, line=line, root=root, **grid)
    shared = runs._asdict() | {"parent": parent}
    launch("write_runs", by_row, volume=volume, rank=rank, **shared)
    launch("link_runs", n_runs, **shared)
    launch(
        "measure_regions",
        -(-n_runs // runs_per_thread),
        run_size=run_size,
        runs_per_thread=runs_per_thread,
        **shared,
    )
    return runs, run_size
