"""Soak `uxpr screen` with many small bags, and measure its cost per scan, memory and resuming.

One file in a hundred is damaged. In the long run a worker is also killed, one is frozen, and then
another is killed. It fails unless every scan is accounted for, with the same score as its twins.
"""

import argparse
import csv
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from uxpr_gpu.diagnostics.verdicts import require
from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.simulate import simulate_bag

DISTINCT, DAMAGED_EVERY = 10, 100
FAULTS = {0.3: signal.SIGKILL, 0.5: signal.SIGSTOP, 0.7: signal.SIGKILL}  # by share of the run


def make_archive(folder: Path, count: int, voxel_mm: float) -> None:
    for i in range(count):
        path = folder / f"lane{i % 7}/{i:05}.nii"
        if i < DISTINCT:
            scan = simulate_bag(2000, i, voxel_mm).scan
            write_nifti(path, scan.hu, scan.affine)
        else:
            twin = (folder / f"lane{i % DISTINCT % 7}/{i % DISTINCT:05}.nii").read_bytes()
            path.write_bytes(twin[:1000] if i % DAMAGED_EVERY == 50 else twin)


def follow(command: list[str], run: Path, count: int, faults: dict[float, int]) -> np.ndarray:
    """Run the command, and return rows of: seconds, scans done, its MB, its largest worker's MB."""
    rows, start = [], time.perf_counter()
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error, FileNotFoundError, ValueError):
                done = (run / "journal.jsonl").read_bytes().count(b"\n") - count
                worker = max(process.children(), key=lambda child: child.memory_info().rss)
                sizes = (each.memory_info().rss / 1e6 for each in (process, worker))
                rows.append((time.perf_counter() - start, done, *sizes))
                if faults and done > min(faults) * count:
                    worker.send_signal(faults.pop(min(faults)))
            time.sleep(0.25)
    return np.array(rows)


def check(run: Path, count: int) -> None:
    with (run / "summary.csv").open() as file:
        rows = {int(Path(row["scan"]).stem): row for row in csv.DictReader(file)}
    require(sorted(rows) == list(range(count)), "some scans are not accounted for")
    for i, row in rows.items():
        expected = "" if i % DAMAGED_EVERY == 50 else rows[i % DISTINCT]["score"]
        require(row["score"] == expected and bool(expected) != bool(row["error"]), str(row))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--scans", type=int, default=2000, help="in the long run")
    parser.add_argument("--voxel-mm", type=float, default=12)
    args = parser.parse_args()
    for count, faults in ((args.scans // 10, {}), (args.scans, dict(FAULTS))):
        with tempfile.TemporaryDirectory() as scratch:
            archive, run = Path(scratch, "archive"), Path(scratch, "run")
            make_archive(archive, count, args.voxel_mm)
            command = [sys.executable, "-m", "uxpr_gpu", "screen", str(archive), "-o", str(run)]
            command += ["-m", str(args.model), "--device", "cpu", "--timeout-s", "3"]
            seconds, done, own_mb, worker_mb = follow(command, run, count, faults).T
            check(run, count)
            marks = np.searchsorted(done, np.linspace(0.1, 0.95, 5) * count)
            each_ms = 1000 * np.ptp(seconds[marks]) / np.ptp(done[marks])
            print(f"{count} scans: {each_ms:.1f} ms each, {seconds[-1]:.0f} s in all.")
            print(f"  {'After scans':14}", *(f"{n:6.0f}" for n in done[marks]))
            print(f"  {'Seconds':14}", *(f"{n:6.1f}" for n in seconds[marks]))
            print(f"  {'Command, MB':14}", *(f"{n:6.0f}" for n in own_mb[marks]))
            print(f"  {'Worker, MB':14}", *(f"{n:6.0f}" for n in worker_mb[marks]), flush=True)
            for path in archive.rglob("*50.nii"):  # Else they would be tried again.
                path.write_bytes((archive / "lane0/00000.nii").read_bytes())
            subprocess.run(command, check=True, capture_output=True)
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            print(
                f"  Resuming the finished run took {time.perf_counter() - start:.1f} s.", flush=True
            )


if __name__ == "__main__":
    main()
