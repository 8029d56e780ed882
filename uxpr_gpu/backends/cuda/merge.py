"""Work out when each small region of a batch of levels changes colour. See docs/sieve.md."""

from typing import Any

import cupy
import numpy as np

from uxpr_gpu.backends.cuda.launcher import launch
from uxpr_gpu.backends.cuda.runs import Runs
from uxpr_gpu.backends.plan import Plan


def find_flips(runs: Runs, run_size: Any, plan: Plan, rounds_at_once: int) -> Any:
    """Number the small regions in `runs.parent`, and return the flips of each."""
    tables = plan._asdict() | {"scales": cupy.asarray(plan.scales)}
    tables |= _open_regions(runs._asdict() | tables, run_size)
    n_regions = tables["n_regions"]
    contacts = _find_contacts(runs, tables) if plan.alternates and n_regions else ()
    n_contacts = len(contacts)
    if not n_contacts:
        launch("flip_regions", n_regions, busy=cupy.empty(1, np.uint8), **tables)
        return tables["flips"]

    tables |= {"contacts": contacts, "n_contacts": n_contacts}
    while True:
        busy = cupy.zeros(rounds_at_once, np.uint8)
        for turn in range(rounds_at_once):
            launch("hold_back", n_contacts, **tables)
            launch("flip_regions", n_regions, busy=busy[turn:], **tables)
            launch("join_regions", n_contacts, **tables)
            launch("gather_regions", n_regions, **tables)
        if not int(busy[-1]):  # Waits for the device.
            return tables["flips"]


def _open_regions(given: dict[str, Any], run_size: Any) -> dict[str, Any]:
    """Return the tables of the small regions, under the kernels' names for them."""
    small_roots, n_small = cupy.empty(len(run_size), np.uint32), cupy.zeros(1, np.uint32)
    given = given | {"run_size": run_size, "small_roots": small_roots}
    launch("find_small", len(run_size), n_small=n_small, **given)
    n = int(n_small[0])  # Waits for the device.
    tables = {name: cupy.zeros(n, np.uint32) for name in ("size", "leader", "merged", "flips")}
    for name in ("colour", "frozen", "held", "touches_large", "flipping"):
        tables[name] = cupy.zeros(n, np.uint8)
    launch("open_regions", n, n_regions=n, **given, **tables)
    return tables | {"n_regions": n}


def _find_contacts(runs: Runs, tables: dict[str, Any]) -> Any:
    room = tables["n_regions"] + runs.n_runs // 32
    while True:
        contacts, n_found = cupy.empty((room, 2), np.uint32), cupy.zeros(1, np.uint64)
        launch(
            "find_contacts",
            runs.n_runs,
            last_reported=cupy.zeros(tables["n_regions"], np.uint32),
            contacts=contacts,
            n_found=n_found,
            room=room,
            **runs._asdict(),
            **tables,
        )
        found = int(n_found[0])  # Waits for the device.
        if found <= room:
            return contacts[:found]
        del contacts
        room = found + found // 8  # How many repeats slip through depends on the threads' order.
