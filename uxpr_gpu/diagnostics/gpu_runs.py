"""The checks of `scripts/gpu_check` that run `uxpr screen` through Dask."""

import json
import math
import subprocess
import sys
import time
from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.backends.choose import card_identifiers, choose
from uxpr_gpu.diagnostics.agreement import MOST_DEVICE_BYTES, spread
from uxpr_gpu.diagnostics.processes import run_python
from uxpr_gpu.diagnostics.verdicts import require
from uxpr_gpu.errors import BackendFault
from uxpr_gpu.system.machine import usable_cores


def describe_card(_options: Namespace) -> dict[str, Any]:
    """A fault of our own must not end the visit: the other checks are there to find it."""
    try:
        return {"gpu": choose("gpu").reason}
    except BackendFault as fault:
        return {"gpu": f"a card on which the backend's trial fails ({fault.__cause__})"}


def write_bag(options: Namespace, index: int) -> None:
    from uxpr_gpu.scans.write import write_nifti
    from uxpr_gpu.simulate import simulate_bag

    scan = simulate_bag(2000, index, options.large_mm).scan
    for suffix in (".nii", ".nii.gz"):
        write_nifti(options.work / f"bags/{index}{suffix}", scan.hu, scan.affine)


def prepare_model(options: Namespace) -> None:
    """Save the model for the other checks, so that any refit is done only once."""
    from uxpr_gpu.model.file import load_model
    from uxpr_gpu.pipeline import screen_scan
    from uxpr_gpu.simulate import simulate_bag

    model = load_model(options.model or "general")
    (options.work / "model").write_bytes(model.refitted_file or model.file)
    screen_scan(simulate_bag(0, 0, 8).scan, model, device="cpu")  # Numba compiles now, and once.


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
        with open_file(run.result_file(name)) as result:
            require(result.attrs["backend"] == "gpu", f"{name} was not screened on the GPU")
            require(result.attrs.get("network_device") != "cpu", "its network ran on the CPU")
            scans[name] = asdict(outcome) | {
                "xgboost_device": result.attrs["xgboost_device"],
                "network_device": result.attrs.get("network_device", "none"),
                "repack": json.loads(result.attrs["config"])["repack"]["method"],
            }
    verdict = run_python("-m", "uxpr_gpu", "verify", run.folder, gpu=False)
    return {"summary": verdict.strip().splitlines()[-1], "scans": scans}


def time_archive(options: Namespace, suffix: str) -> dict[str, Any]:
    """Screen bags of one format with all cores, until they or the time are used up."""
    from uxpr_gpu.results.hdf5 import open_file
    from uxpr_gpu.results.outcome import PENDING
    from uxpr_gpu.results.run import Run

    bags, archive = sorted(options.work.glob(f"bags/*{suffix}")), options.work / f"archive{suffix}"
    archive.mkdir()
    for number in range(options.bags):
        (archive / f"{number:05}{suffix}").symlink_to(bags[number % len(bags)])
    started, log = time.time(), options.work / f"run{suffix}/run.log"
    usage, cpu_s = _run_for_a_while(
        _screen(options, archive, log.parent.name), log, options.screen_s
    )

    run, begin = Run.open(log.parent), _card_ready(log)
    errors = [o.error for o in run.outcomes.values() if o.error and PENDING not in o.error]
    done = sorted((o for o in run.outcomes.values() if not o.error), key=lambda o: o.stamp[1])
    require(done, "\n".join(errors[:3]) or f"no bag was screened in {options.screen_s:g} s")
    with open_file(run.result_file(done[-1].scan)) as result:
        held = int(result.attrs["device_bytes"])
    seconds = done[-1].stamp[1] / 1e9 - begin
    per_hour, later = 3600 * len(done) / seconds, done[len(done) // 3 :]
    later_s = (later[-1].stamp[1] - later[0].stamp[1]) / 1e9
    busy = sum(o.timings_s[stage] for o in done for stage in ("unpack", "extract")) / seconds
    during = [sample[1:] for sample in usage if begin <= sample[0] <= begin + seconds]
    computing = float(np.mean([share for share, _ in during])) if during else None
    summary = f"{per_hour:,.0f} bags an hour; sieving held the card for {busy:.0%} of the time"
    figures = {
        "summary": summary + (f", and kernels ran for {computing:.0%}" if during else ""),
        "bags": len(done),
        "cores": usable_cores(),
        "bags_per_hour": per_hour,
        "later_bags_per_hour": 3600 * (len(later) - 1) / later_s if later_s else None,
        "start_s": begin - started,
        "busy_share": busy,
        "driver_utilisation": computing,
        "busy_cores": _busy_cores([s for s in cpu_s if begin <= s[0] <= begin + seconds]),
        "device_bytes": held,
        "driver_memory_bytes": max((size for _, size in during), default=None),
        "stages": {name: spread([o.timings_s[name] for o in done]) for name in done[0].timings_s},
    }
    scores = {((archive / outcome.scan).readlink(), outcome.score) for outcome in done}
    require(not errors, "\n".join(errors[:3]), figures)
    require(len(scores) == len(dict(scores)), "copies of one bag differ in score", figures)
    fits = held <= MOST_DEVICE_BYTES or options.large_mm < 1
    require(fits, f"it holds {held / 1e9:.1f} GB on the card", figures)
    return figures


def _card_ready(log: Path) -> float:
    """When the card's worker had started, by the run's log; or infinity."""
    lines = log.read_text().splitlines() if log.exists() else []
    ready = [line for line in lines if " is ready: " in line and not line.endswith(": CPU.")]
    return datetime.fromisoformat(ready[0][:23]).timestamp() if ready else math.inf


def _run_for_a_while(
    arguments: list[Any], log: Path, seconds: float
) -> tuple[list[tuple[float, float, int]], list[Any]]:
    """Return timed samples of the card's utilisation and memory, and of `_cpu_seconds`."""
    import psutil

    query = [
        "nvidia-smi",
        f"--id={card_identifiers()[0].split()[0]}",
        "--format=csv,noheader,nounits",
    ]
    query.append("--query-gpu=utilization.gpu,memory.used")
    usage, cpu_s = [], []
    with psutil.Popen([sys.executable, *map(str, arguments)]) as process:
        while process.poll() is None and time.time() < _card_ready(log) + seconds:
            with suppress(OSError, ValueError):  # There is no nvidia-smi, or it says "N/A".
                percent, mib = subprocess.run(query, capture_output=True).stdout.split(b",")
                usage.append((time.time(), int(percent) / 100, int(mib) * 2**20))
            with suppress(psutil.Error, OSError):
                cpu_s.append((time.time(), *_cpu_seconds(process)))
            time.sleep(0.5)
        if process.poll() is None:
            process.terminate()
    require(process.returncode in (0, 3, 143), f"uxpr screen ended with code {process.returncode}")
    return usage, cpu_s


def _cpu_seconds(command: Any) -> tuple[float, float, float]:
    """Return the CPU time so far of the command, of the card's worker, and of the other workers."""
    seconds = [0.0, 0.0]
    for worker in command.children():
        has_card = any(
            "nvidia" in fd.readlink().name for fd in Path(f"/proc/{worker.pid}/fd").iterdir()
        )
        seconds[not has_card] += sum(worker.cpu_times()[:2])
    return sum(command.cpu_times()[:2]), seconds[0], seconds[1]


def _busy_cores(samples: list[tuple[float, ...]]) -> dict[str, float]:
    """Return how many cores each kind of process kept busy. The first two have a GIL each."""
    if len(samples) < 2:
        return {}
    seconds, *busy = np.subtract(samples[-1], samples[0]).tolist()
    kinds = "coordinator", "card's worker", "other workers"
    return {kind: each / seconds for kind, each in zip(kinds, busy, strict=True)}
