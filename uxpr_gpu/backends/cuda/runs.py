"""Cut a volume at a batch of levels into runs, and join the runs into regions."""

from typing import Any, NamedTuple

import cupy
import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.background import last_levels
from uxpr_gpu.backends.base import Array, Volume
from uxpr_gpu.backends.cuda.launcher import BLOCK, WARP, launch
from uxpr_gpu.backends.cuda.memory import check_runs
from uxpr_gpu.backends.plan import Plan

_SURVEY_BLOCKS = 4096


class Survey(NamedTuple):
    """What is known of a volume before any of its runs is listed."""

    present: NDArray[np.bool_]  # by value
    n_runs: NDArray[np.int64]  # by level
    last_level: Array  # by row, on the card: above it, the row is background


class Runs(NamedTuple):
    """The arrays that kernels/runs.cuh describes, under the kernels' names for them."""

    n_rows: int
    ny: int
    nx: int
    n_levels: int
    n_runs: int
    first_run: Array
    start: Array
    line: Array
    parent: Array
    aligned: Array


def _rows(volume: Volume) -> dict[str, Any]:
    nz, ny, nx = volume.shape
    return {"volume": volume, "n_rows": nz * ny, "ny": ny, "nx": nx}


def survey(volume: Volume, plan: Plan) -> Survey:
    rows = _rows(volume)
    answers = cupy.zeros(1280 + rows["n_rows"], np.uint8)  # One array takes one wait.

    def parts(whole: Array) -> dict[str, Array]:
        steps, present, row_max = whole[:1024].view(np.uint32), whole[1024:1280], whole[1280:]
        return {"steps": steps, "present": present, "row_max": row_max}

    n_threads = min(rows["n_rows"] * WARP, _SURVEY_BLOCKS * BLOCK)
    launch("survey_levels", n_threads, **parts(answers), **rows)
    steps, present, row_max = parts(answers.get()).values()  # Waits for the device.
    last_level = last_levels(row_max.reshape(volume.shape[:2]), rows["nx"], plan)
    lines = np.bincount(last_level, minlength=256)[::-1].cumsum()[::-1]
    cuts = np.roll(np.cumsum(steps, dtype=np.uint32), 1)
    return Survey(present.astype(bool), lines + cuts, cupy.asarray(last_level))


def cut(
    volume: Volume, found: Survey, levels: NDArray[np.uint8], runs_per_thread: int
) -> tuple[Runs, Array]:
    """Label the runs of ascending levels. Also return each root run's region size (else 0)."""
    n_runs = check_runs(1 + int(found.n_runs[levels].sum()))  # with the background's
    rank = cupy.asarray(np.searchsorted(levels, np.arange(256), "right").astype(np.uint8))
    given = _rows(volume) | {"n_levels": len(levels), "n_runs": n_runs}
    given |= {"rank": rank, "last_level": found.last_level}
    by_row = given["n_rows"] * WARP

    counts = cupy.zeros(given["n_rows"] * len(levels) + 1, np.uint32)
    counts[:1] = 1
    launch("count_runs", by_row, counts=counts[1:], **given)
    given["first_run"] = cupy.cumsum(counts, dtype=np.uint32)
    del counts

    given |= {name: cupy.empty(n_runs, np.uint32) for name in ("line", "parent")}
    given |= {"start": cupy.empty(n_runs + 1, np.uint32), "aligned": cupy.zeros(n_runs, np.uint8)}
    run_size = cupy.zeros(n_runs, np.uint32)
    launch("write_runs", by_row, **given)
    launch("link_runs", n_runs, **given)
    launch(
        "measure_regions",
        -(-n_runs // runs_per_thread),
        run_size=run_size,
        runs_per_thread=runs_per_thread,
        **given,
    )
    return Runs(*(given[name] for name in Runs._fields)), run_size
