"""Feed `uxpr screen --watch` many small bags: measure its delay and memory, and then resuming."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.simulate import simulate_bag

ROUNDS = 5


def wait_for(run: Path, count: int) -> float:
    """Return the seconds until summary.csv has so many results."""
    start, table = time.perf_counter(), run / "summary.csv"
    while not table.exists() or table.read_bytes().count(b".h5,") < count:
        time.sleep(0.1)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--scans", type=int, default=5000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inbox, run, bag = (Path(scratch, name) for name in ("inbox", "run", "bag.nii"))
        scan = simulate_bag(2000, 0, 16).scan
        write_nifti(bag, scan.hu, scan.affine)
        inbox.mkdir()
        command = [sys.executable, "-m", "uxpr_gpu", "screen", inbox, "-o", run, "-m", args.model]
        arrived = 0

        def arrive(count: int) -> float:
            nonlocal arrived
            for number in range(arrived, arrived := arrived + count):
                (inbox / f"{number:05}.nii").write_bytes(bag.read_bytes())
            return wait_for(run, arrived)

        with psutil.Popen([*command, "--watch"], stderr=subprocess.DEVNULL) as process:
            try:
                for _ in range(ROUNDS):
                    arrive(args.scans // ROUNDS - 1)
                    delay_s = arrive(1)
                    own, *others = (
                        p.memory_info().rss / 1e6 for p in (process, *process.children())
                    )
                    print(
                        f"After {arrived} scans, one more took {delay_s:.1f} s. The command has "
                        f"{own:.0f} MB, and a worker {max(others):.0f} MB.",
                        flush=True,
                    )
            finally:
                process.terminate()
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        print(f"Resuming took {time.perf_counter() - start:.1f} s.")


if __name__ == "__main__":
    main()
