"""Time this checkout against an earlier commit in one run, and check that their results agree.

The two take turns, each in a process of its own, on one thread.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import uxpr_gpu

ROOT = Path(__file__).resolve().parent.parent
SCALES_MM3 = 1.2 * np.array([4000, 20575, 105830, 544357, 2800000])  # the paper's
ONE_THREAD = {"device": "cpu", "workers": 1, "threads": 1}


def time_runs(scans: str, model: str, folder: str) -> dict[str, float]:
    """Return the seconds a bag of `screen`, of each of its stages, and of `rescore`."""
    run = uxpr_gpu.screen(scans, f"{folder}/run", model, **ONE_THREAD)
    again = uxpr_gpu.rescore(run, f"{folder}/again", threshold=0.4, **ONE_THREAD)
    timings = [outcome.timings_s for outcome in run.outcomes.values()]
    seconds = {"screen": run.screening_s / len(timings)}
    seconds |= {f"  {stage}": np.mean([t[stage] for t in timings]) for stage in timings[0]}
    return seconds | {"rescore": again.screening_s / len(timings)}


def take_turn(scans: str, model: str, folder: str) -> None:
    """Print each job's seconds a bag, and a digest of the exact sieve's outputs."""
    seconds = time_runs(scans, model, folder) if hasattr(uxpr_gpu, "screen") else {}
    scan = uxpr_gpu.read_scan(min(Path(scans).iterdir()) if Path(scans).is_dir() else scans)
    levels = ((scan.hu.astype(np.int32) + 1024) // 16).clip(0, 255).astype(np.uint8)
    scales = np.rint(SCALES_MM3 / np.prod(scan.spacing_mm)).astype(int).tolist()
    digest = hashlib.sha256()
    for output in uxpr_gpu.sieve(levels, scales, threads=1):  # It also warms up.
        digest.update(output)
    del output
    start = time.perf_counter()
    uxpr_gpu.sieve(levels, scales, threads=1)
    seconds["exact sieve, first bag"] = time.perf_counter() - start
    print(json.dumps([seconds, digest.hexdigest()]))


def compare(scans: Path, model: Path, checkouts: dict[Path, str], repeats: int) -> bool:
    """Print the median times, and return whether this checkout verifies the earlier one's run.

    `checkouts` gives each one's Python, the earlier one first.
    """
    seconds, digests = defaultdict(list), set()
    with tempfile.TemporaryDirectory() as scratch:
        for turn, checkout in enumerate([*checkouts] * repeats):
            command = [checkouts[checkout], __file__, "--turn", scans, model, f"{scratch}/{turn}"]
            environment = os.environ | {"PYTHONPATH": str(checkout)}
            output = subprocess.run(command, env=environment, capture_output=True, text=True)
            if output.returncode:
                sys.exit(output.stderr)
            times, digest = json.loads(output.stdout)
            digests.add(digest)
            for name, taken in times.items():
                seconds[name, checkout].append(taken)
        command = [sys.executable, "-m", "uxpr_gpu", "verify", Path(scratch, "0/run")]
        agree = len(digests) == 1
        if command[-1].exists():  # Release 0.2.0 has no Python API for runs.
            agree &= not subprocess.run(command, capture_output=True).returncode
    print(f"{scans.name}: {'the results agree' if agree else 'THE RESULTS DIFFER'}")
    for name in dict.fromkeys(name for name, _ in seconds):
        then, now = (1000 * np.median(seconds.get((name, c), np.nan)) for c in checkouts)
        print(f"  {name:24}{then:7.0f} ms, now{now:7.0f} ms: {then / now:.2f}x", flush=True)
    return agree


def main() -> int:
    from uxpr_gpu.scans.write import write_nifti
    from uxpr_gpu.simulate import simulate_bag

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("commit")
    add("model", type=Path, help="one that both can open")
    add("scans", type=Path, nargs="*", help="files or folders, beside the simulated ones")
    add("--python", default=sys.executable, help="with the libraries that the commit needs")
    add("--voxel-mm", type=float, nargs="*", default=[2, 1], help="1 is 512 cubed")
    add("--bags", type=int, default=8, help="of each size; every second one is crowded")
    add("--seed", type=int, default=2000)
    add("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        files = subprocess.check_output(["git", "-C", ROOT, "archive", args.commit])
        subprocess.run(["tar", "-xC", scratch], input=files, check=True)
        folders = [Path(scratch, f"simulated at {mm:g} mm") for mm in args.voxel_mm]
        for folder, voxel_mm in zip(folders, args.voxel_mm, strict=True):
            for i in range(args.bags):
                contents = "crowded" if i % 2 else "named"
                scan = simulate_bag(args.seed, i, voxel_mm, contents=contents).scan
                write_nifti(folder / f"{i}.nii", scan.hu, scan.affine)
        checkouts = {Path(scratch): args.python, ROOT: sys.executable}
        agree = [compare(f, args.model, checkouts, args.repeats) for f in folders + args.scans]
    return not all(agree)


if __name__ == "__main__":
    sys.exit(take_turn(*sys.argv[2:]) if sys.argv[1:2] == ["--turn"] else main())
