"""Time the sieve and whole runs. No time is reported unless its answer was right."""

import platform
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from uxpr_gpu.backends.choose import Choice, make_backend
from uxpr_gpu.batch.screen import Job, screen_archive
from uxpr_gpu.diagnostics.agreement import (
    check_agreement,
    check_definition,
    runs_per_voxel,
    spread,
    timed,
)
from uxpr_gpu.diagnostics.libraries import MISSING, versions
from uxpr_gpu.diagnostics.verdicts import require
from uxpr_gpu.pipeline import ON_THE_CARD, Result, screen_scan
from uxpr_gpu.results.hdf5 import open_file
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.results.verify import TOLERANCE, differences
from uxpr_gpu.scans import Source, read_source
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.unpack.channels import plan_for
from uxpr_gpu.unpack.levels import to_levels


def measure(
    job: Job, sources: list[Source], choice: Choice, scaling: Sequence[int], repeats: int
) -> dict[str, Any]:
    """Run `job` with each number of workers, or of cards if there are any."""
    report = {
        "uxpr_bench": 1,
        "hardware": {
            "processor": _processor(),
            "cores": usable_cores(),
            "memory_bytes": psutil.virtual_memory().total,
            "cards": choice.reason if choice.cards else "none",
        },
        "versions": [found for found in versions().values() if found != MISSING],
        "model": job.model.origin,
        **_time_sieve(job, sources[0], choice, repeats),
    }
    distinct = {source.path.resolve(): source for source in sources}
    expected = {
        path: screen_scan(read_source(source, job.reading), job.model, device="cpu")
        for path, source in distinct.items()
    }
    runs = []
    for count in scaling:
        scaled = replace(job, most_cards=count) if choice.cards else replace(job, workers=count)
        timing, run = _time_run(scaled, count if choice.cards else 0)
        for source in sources:
            _check(run, source, expected[source.path.resolve()])
        runs.append({"cards" if choice.cards else "workers": count} | timing)
        shutil.rmtree(job.folder)
    return report | {"runs": runs}


def _processor() -> str:
    with suppress(OSError, IndexError):
        return Path("/proc/cpuinfo").read_text().split("model name\t: ")[1].splitlines()[0]
    return platform.machine()


def _time_sieve(job: Job, source: Source, choice: Choice, repeats: int) -> dict[str, Any]:
    """Of the first scan: every level, kept at the paper's five scales."""
    scan = read_source(source, job.reading)
    levels = to_levels(scan.hu, Unpacking())
    plan, times = plan_for(Unpacking(), scan.voxel_mm3, levels.size), {}
    backends = [make_backend("cpu", threads) for threads in sorted({1, usable_cores()})]
    for backend in [make_backend("gpu")] if choice.cards else backends:
        check_definition(backend, levels)
        if choice.cards:
            check_agreement(backend, levels, plan)
        work = partial(backend.sieve, backend.upload(levels), plan)
        times[backend.hardware] = timed(work, repeats, backend.wait)
    about = {"shape": levels.shape, "runs_per_voxel": runs_per_voxel(levels)}
    return {"first_scan": about | {"format": source.format}, "sieve": times}


def _time_run(job: Job, cards: int) -> tuple[dict[str, Any], Run]:
    started = time.perf_counter()
    with _watching_memory() as peaks:
        run = screen_archive(job)
    whole_s, outcomes = time.perf_counter() - started, list(run.outcomes.values())
    for outcome in outcomes:
        require(not outcome.error, f"{outcome.scan} was not screened: {outcome.error}")
    stages = {name: spread([o.timings_s[name] for o in outcomes]) for name in outcomes[0].timings_s}
    medians = {name: stage["median_ms"] for name, stage in stages.items()}
    if cards:  # Host stages share the cores.
        medians = {
            n: t / (cards if n in ON_THE_CARD else usable_cores()) for n, t in medians.items()
        }
    with open_file(run.result_file(outcomes[-1].scan)) as file:
        peaks["device"] = int(file.attrs["device_bytes"])
    return {
        "scans": len(outcomes),
        "bags_per_hour": 3600 * len(outcomes) / run.screening_s,
        "start_and_end_s": whole_s - run.screening_s,
        "stages": stages,
        "limit": max(medians, key=medians.__getitem__),
        "card_share": _card_share(outcomes),
        "peak_bytes": peaks,
        "result_bytes": int(np.median([outcome.stamp[0] for outcome in outcomes])),
    }, run


def _card_share(outcomes: list[Outcome]) -> float:
    """Return the share of the scans' time that went to the stages which a card runs."""
    seconds = [pair for outcome in outcomes for pair in outcome.timings_s.items()]
    return sum(s for stage, s in seconds if stage in ON_THE_CARD) / sum(s for _, s in seconds)


def _check(run: Run, source: Source, expected: Result) -> None:
    with open_file(run.result_file(source.name)) as file:
        for difference in differences(file, expected, TOLERANCE):
            require(False, f"{source.name} differs from its screening on the CPU: {difference}")


@contextmanager
def _watching_memory() -> Iterator[dict[str, int]]:
    peaks, done = {"worker": 0, "all_workers": 0}, threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                sizes = [child.memory_info().rss for child in psutil.Process().children()]
                peaks["worker"] = max([peaks["worker"], *sizes])
                peaks["all_workers"] = max(peaks["all_workers"], sum(sizes))

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
