"""Measure the CPU time that a bag takes in each place where bags cannot run side by side.

Those are the card's process under its GIL, the card's lock, and the coordinator. No card is needed:
one bag goes through the kernels on the host harness, which takes minutes at 512 cubed, and what the
harness answers is recorded. `uxpr screen` then takes copies of that bag, and gets those answers.
"""

import argparse
import importlib
import json
import os
import pickle
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from uxpr_gpu import Scan, load_model, read_scan
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.batch import handoff
from uxpr_gpu.diagnostics.verdicts import require
from uxpr_gpu.pipeline import STAGES, Screener, Stage, Timings, examine
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.simulate import simulate_bag

SCRIPTS = Path(__file__).resolve().parent
STAND_IN = SCRIPTS.parent / "tests/host_gpu/stand_in"
WARM_UP_BAGS = 8
UNDER_THE_LOCK = "unpack", "extract"


def record(scan_path: Path, model_path: Path, tape_path: Path) -> None:
    """Note, by stage, the shape of each array that the card makes, and the values downloaded."""
    os.environ["HOST_GPU_UNCHECKED"] = "1"
    sys.path.insert(0, str(STAND_IN))
    cupy, tape, tapes = importlib.import_module("cupy"), [], {}

    def execute(work: Callable, *arguments: Any, **options: Any) -> Any:
        result = work(*arguments, **options)
        if work is cupy.fetch:
            tape.append(("answer", arguments[0].copy()))
        elif result is None:
            tape.append(("nothing", None))
        elif result is arguments[0]:
            tape.append(("in place", None))
        elif isinstance(arguments[0], np.ndarray) and np.may_share_memory(result, arguments[0]):
            tape.append(("view", None))
        else:
            tape.append(("new", (result.shape, result.dtype)))
        return result

    scan, model, gpu = read_scan(scan_path), load_model(model_path), make_backend("gpu")
    small = np.pad(np.full((9, 9, 9), 3000, np.int16), 4, constant_values=-1000)
    values = {"scan": Scan.from_array(small, (2, 2, 2)), "timings": Timings()}
    for stage in STAGES:  # As in a worker, what is uploaded only once is then there.
        values |= stage.run(Screener(model, gpu, 1), values, Timings())
    values, cupy.execute = {"scan": scan, "timings": Timings()}, execute
    for stage in STAGES:
        if stage.name == "unpack":  # A worker uploads before it takes the lock.
            levels = values["working"].levels
            values["working"] = values["working"]._replace(levels=gpu.upload(levels))
        tape.clear()
        values |= stage.run(Screener(model, gpu, 1), values, Timings())
        tapes[stage.name] = tape.copy()
    found, expected = values["result"], examine(scan, model, "cpu")
    agrees = (found.segments, found.devices) == (expected.segments, expected.devices)
    require(agrees, "the harness is wrong")
    print(f"The harness agrees with the CPU at {levels.shape}: {dict(cupy.tally)}")
    print(f"It took {gpu.held_bytes() / 1e9:.2f} GB of device memory.")
    tape_path.write_bytes(pickle.dumps((levels.shape, tapes)))


class Replay:
    """Stands in for the card inside its worker, and keeps account of that worker's CPU time."""

    def __init__(self, tape: Path, log: Path) -> None:
        import cupy

        self.log, (self.shape, self.tapes) = log, pickle.loads(tape.read_bytes())
        self.seconds = {"card": 0.0, "copies": 0.0, "lock": 0.0}
        self.playing, self.uploading = threading.local(), (cupy.spoil, np.copyto)
        self.one_at_a_time = threading.Lock()  # Or a thread would finish another's downloads.
        cupy.execute, self.run_stage = self.execute, Stage.run
        Stage.run = lambda *arguments: self.run(*arguments)
        handoff.open = lambda *arguments: TimedFile(open(*arguments), self)  # noqa: SIM115

    @contextmanager
    def counting(self, name: str) -> Iterator[None]:
        start = time.thread_time()
        yield
        self.seconds[name] += time.thread_time() - start

    def execute(self, work: Callable, *arguments: Any, **options: Any) -> Any:
        entries = getattr(self.playing, "entries", None)
        if not entries and work in self.uploading and np.shape(arguments[0]) == self.shape:
            return None
        kind, value = next(entries) if entries else ("view", None)
        if kind == "answer":
            with self.counting("card"):  # A card copies by itself.
                arguments[0][...] = value
        if kind == "in place":
            return arguments[0]
        if kind == "new":
            return np.empty(*value)
        return work(*arguments, **options) if kind == "view" else None

    def run(self, stage: Stage, screener: Screener, values: dict, timings: Timings) -> dict:
        # The worker's own trial has no bag, and goes through the harness.
        self.playing.entries = iter(self.tapes[stage.name]) if "bag" in values else None
        counted = self.counting("lock") if stage.name in UNDER_THE_LOCK else nullcontext()
        with self.one_at_a_time, counted:
            given = self.run_stage(stage, screener, values, timings)
        self.playing.entries = None
        if stage.name == "extract" and "bag" in values:
            with self.log.open("a") as log:
                print(json.dumps(self.seconds | {"process": time.process_time()}), file=log)
        return given


class TimedFile:
    """Shared memory is read, written and freed by system calls, which release the GIL."""

    def __init__(self, file: Any, replay: Replay) -> None:
        self.file, self.replay = file, replay

    def __enter__(self) -> "TimedFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Callable:
        def call(*arguments: Any) -> Any:
            with self.replay.counting("copies"):
                return getattr(self.file, name)(*arguments)

        return call


def dask_setup(_worker: Any) -> None:
    if os.environ["CUDA_VISIBLE_DEVICES"]:
        Replay(Path(os.environ["REPLAY_TAPE"]), Path(os.environ["REPLAY_LOG"]))


def screen(command: list[str], run: Path, tape: Path, log: Path, bags: int) -> float:
    """Return the coordinator's CPU seconds, from the first bag on the card to the last result."""
    environment = os.environ | {"REPLAY_TAPE": str(tape), "REPLAY_LOG": str(log)}
    environment["PYTHONPATH"] = os.pathsep.join((str(STAND_IN), str(SCRIPTS)))
    environment["DASK_DISTRIBUTED__WORKER__PRELOAD"] = f"['{Path(__file__).stem}']"
    samples = []
    with psutil.Popen(command, env=environment | {"CUDA_VISIBLE_DEVICES": "0"}) as process:
        while process.poll() is None:
            with suppress(psutil.Error, FileNotFoundError):
                if log.stat().st_size and len(os.listdir(run / "scans")) < bags:
                    samples.append(sum(process.cpu_times()[:2]))
            time.sleep(0.05)
    require(process.returncode == 0, "the run failed")
    return samples[-1] - samples[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--voxel-mm", type=float, default=1)
    parser.add_argument("--bags", type=int, default=72)
    parser.add_argument("--workers", default="1")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the bag and its recording")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, archive, run = args.keep or Path(scratch), Path(scratch, "a"), Path(scratch, "run")
        bag, tape, log = folder.absolute() / "bag.nii", folder / "tape", Path(scratch, "log")
        if not tape.exists():
            scan = simulate_bag(2000, 0, args.voxel_mm).scan
            write_nifti(bag, scan.hu, scan.affine)
            record(bag, args.model, tape)
        archive.mkdir()
        for number in range(args.bags):
            (archive / f"{number:04}.nii").symlink_to(bag)
        command = [sys.executable, "-m", "uxpr_gpu", "screen", archive, "-o", run, "-m", args.model]
        command += ["--device", "gpu", "--workers", args.workers]
        coordinator_s = screen(list(map(str, command)), run, tape, log, args.bags)
        outcomes = list(Run.open(run).outcomes.values())
        first, *_, last = map(json.loads, log.read_text().splitlines()[WARM_UP_BAGS:])

    ms = {name: 1000 * (last[name] - first[name]) / (args.bags - WARM_UP_BAGS) for name in last}
    print(f"CPU ms a bag, over {args.bags} bags:")
    for name, value in {
        "the card's process, under its GIL": ms["process"] - ms["card"] - ms["copies"],
        "the card's process, copying without it": ms["copies"],
        "inside the card's lock": ms["lock"] - ms["card"],
        "the coordinator": 1000 * coordinator_s / args.bags,
    }.items():
        print(f"  {name:42}{value:6.1f}")
    stages = {k: np.median([o.timings_s[k] for o in outcomes]) for k in outcomes[0].timings_s}
    print("Median ms by stage:", ", ".join(f"{k} {1000 * s:.0f}" for k, s in stages.items()))


if __name__ == "__main__":
    main()
