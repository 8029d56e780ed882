"""The checks of `scripts/gpu_check` that run `uxpr screen` through Dask."""

import json
import subprocess
import sys
import time
from argparse import Namespace
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.backends.choose import card_identifiers, choose
from uxpr_gpu.diagnostics.agreement import MOST_DEVICE_BYTES, spread
from uxpr_gpu.diagnostics.processes import run_python
from uxpr_gpu.diagnostics.verdicts import require
from uxpr_gpu.machine import usable_cores


def describe_card(_options: Namespace) -> dict[str, Any]:
    return {"gpu": choose("gpu").reason}


def write_bag(options: Namespace, index: int) -> None:
    from uxpr_gpu.scans.nifti import write_nifti
    from uxpr_gpu.simulate import simulate_bag

    scan = simulate_bag(2000, index, options.large_mm).scan
    write_nifti(options.work / f"bags/{index}.nii.gz", scan.hu, scan.affine)


def prepare_model(options: Namespace) -> None:
    """Saving it anew spares each worker from refitting one that other libraries wrote."""
    from uxpr_gpu.bench.inputs import small_model
    from uxpr_gpu.model import load_model, save_model

    given, folder = options.model, options.work / "training"
    save_model(load_model(given) if given else small_model(folder, "cpu"), options.work / "model")


def _screen(options: Namespace, inputs: Any, run: str) -> list[Any]:
    model, folder = options.work / "model", options.work / run
    return ["-m", "uxpr_gpu", "screen", inputs, "-m", model, "-o", folder, "--device", "gpu"]


def check_scan(options: Namespace) -> dict[str, Any]:
    """Screen a scan with the card, and verify the result without it."""
    from uxpr_gpu.results.hdf5 import open_file
    from uxpr_gpu.results.run import Run

    run_python(*_screen(options, options.scan, "real"), gpu=True)
    run, scans = Run.open(options.work / "real"), {}
    for name, outcome in run.outcomes.items():
        with open_file(run.result(name)) as result:
            require(result.attrs["backend"] == "gpu", f"{name} was not screened on the GPU")
            scans[name] = json.loads(outcome.to_json()) | {
                "xgboost_device": result.attrs["xgboost_device"],
                "repack": json.loads(result.attrs["config"])["repack"]["method"],
            }
    verdict = run_python("-m", "uxpr_gpu", "verify", run.folder, gpu=False)
    return {"summary": verdict.strip().splitlines()[-1], "scans": scans}


def time_archive(options: Namespace) -> dict[str, Any]:
    """Screen gzipped bags with all cores, until they or the time are used up."""
    from uxpr_gpu.batch.progress import ON_THE_CARD
    from uxpr_gpu.results.hdf5 import open_file
    from uxpr_gpu.results.run import PENDING, Run

    bags, archive = sorted((options.work / "bags").iterdir()), options.work / "archive"
    archive.mkdir()
    for number in range(options.bags):
        (archive / f"{number:05}.nii.gz").symlink_to(bags[number % len(bags)])
    started = time.time()
    usage = _run_for_a_while(_screen(options, archive, "run"), options.screen_s)

    run = Run.open(options.work / "run")
    errors = [o.error for o in run.outcomes.values() if o.error and PENDING not in o.error]
    require(not errors, "\n".join(errors[:3]))
    done = sorted((o for o in run.outcomes.values() if not o.error), key=lambda o: o.stamp[1])
    require(len(done) > 1, f"only {len(done)} bags were screened in {options.screen_s:g} s")
    scores = defaultdict(set)
    for outcome in done:
        scores[(archive / outcome.scan).readlink()].add(outcome.score)
    require(all(len(same) == 1 for same in scores.values()), "copies of one bag differ in score")
    with open_file(run.result(done[-1].scan)) as result:
        held = int(result.attrs["device_bytes"])
    require(held <= MOST_DEVICE_BYTES or options.large_mm < 1, f"it holds {held / 1e9:.1f} GB")

    begin, end = _first_ready(run.folder), done[-1].stamp[1] / 1e9
    seconds = end - begin
    per_hour = 3600 * len(done) / seconds
    busy = sum(o.timings_s[stage] for o in done for stage in ON_THE_CARD) / seconds
    during = [sample[1:] for sample in usage if begin <= sample[0] <= end]
    return {
        "summary": f"{per_hour:,.0f} bags an hour; the card was busy for {busy:.0%} of the time",
        "bags": len(done),
        "cores": usable_cores(),
        "bags_per_hour": per_hour,
        "start_s": begin - started,
        "busy_share": busy,
        "driver_utilisation": np.mean([share for share, _ in during]) if during else None,
        "device_bytes": held,
        "driver_memory_bytes": max((size for _, size in during), default=None),
        "stages": {name: spread([o.timings_s[name] for o in done]) for name in done[0].timings_s},
    }


def _first_ready(folder: Path) -> float:
    """When the first worker had started, by the run's log."""
    lines = (folder / "run.log").read_text().splitlines()
    ready = next(line for line in lines if " is ready: " in line)
    return datetime.fromisoformat(ready[:23]).timestamp()


def _run_for_a_while(arguments: list[Any], seconds: float) -> list[tuple[float, float, int]]:
    """Return samples of the time, and of the card's utilisation and memory by its driver."""
    query = [
        "nvidia-smi",
        f"--id={card_identifiers()[0].split()[0]}",
        "--format=csv,noheader,nounits",
    ]
    query.append("--query-gpu=utilization.gpu,memory.used")
    usage, end = [], time.monotonic() + seconds
    with subprocess.Popen([sys.executable, *map(str, arguments)]) as process:
        while process.poll() is None and time.monotonic() < end:
            with suppress(OSError, ValueError):  # There is no nvidia-smi, or it says "N/A".
                percent, mib = subprocess.run(query, capture_output=True).stdout.split(b",")
                usage.append((time.time(), int(percent) / 100, int(mib) * 2**20))
            time.sleep(0.5)
        process.terminate()
    require(process.returncode in (0, 3, 143), f"uxpr screen ended with code {process.returncode}")
    return usage
