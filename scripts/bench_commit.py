"""Time this checkout against an earlier commit in one run, and check that their results are equal.

The two take turns, each in a process of its own, on one thread and with this Python's libraries.
"""

import argparse
import hashlib
import json
import os
import statistics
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


def take_turn(path: str, model_path: str) -> None:
    """Print each job's seconds and a digest of its answer. Only the public API is used."""
    scan, model = uxpr_gpu.read_scan(path), uxpr_gpu.load_model(model_path)
    levels = ((scan.hu.astype(np.int32) + 1024) // 16).clip(0, 255).astype(np.uint8)
    scales = np.rint(SCALES_MM3 / np.prod(scan.spacing_mm)).astype(int).tolist()

    def screened() -> list:
        result = uxpr_gpu.screen_scan(scan, model, device="cpu", threads=1)
        segments, opinions = result.segments, dict(sorted(result.opinions.items()))
        tables = [segments.histograms, segments.moments, segments.around, segments.regions.start]
        found = repr((result.devices, result.score)).encode()
        return [found, *tables, *opinions.values(), result.voted.start, result.likely.start]

    jobs = {
        "read": lambda: [uxpr_gpu.read_scan(path).hu],
        "exact sieve": lambda: uxpr_gpu.sieve(levels, scales, threads=1),
        "screen_scan": screened,
    }
    for name, job in jobs.items():
        digest = hashlib.sha256()
        for part in job():  # It also warms up.
            digest.update(np.ascontiguousarray(part))
        del part
        start = time.perf_counter()
        job()
        print(json.dumps([name, time.perf_counter() - start, digest.hexdigest()]))


def compare(path: Path, model: Path, checkouts: list[Path], repeats: int) -> bool:
    seconds, digests = defaultdict(list), defaultdict(set)
    for checkout in checkouts * repeats:
        command = [sys.executable, __file__, "--turn", path, model]
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        for line in subprocess.check_output(command, env=environment).splitlines():
            name, taken, digest = json.loads(line)
            seconds[name, checkout].append(taken)
            digests[name].add(digest)
    print(path.name)
    for name, found in digests.items():
        then, now = (statistics.median(seconds[name, checkout]) for checkout in checkouts)
        verdict = "equal" if len(found) == 1 else "DIFFERENT"
        print(
            f"  {name:12}{then:8.3f} s, now{now:8.3f} s: {then / now:.2f}x, {verdict}", flush=True
        )
    return all(len(found) == 1 for found in digests.values())


def main() -> int:
    from uxpr_gpu.scans.nifti import write_nifti
    from uxpr_gpu.simulate import simulate_bag

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("commit")
    add("model", type=Path, help="one that both can open")
    add("scans", type=Path, nargs="*", help="real scans, beside the simulated ones")
    add("--voxel-mm", type=float, nargs="*", default=[4, 1], help="4 is 128 cubed, 1 is 512 cubed")
    add("--seed", type=int, default=2000)
    add("--repeats", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        files = subprocess.check_output(["git", "-C", ROOT, "archive", args.commit])
        subprocess.run(["tar", "-xC", scratch], input=files, check=True)
        paths = [Path(scratch, f"simulated at {mm:g} mm.nii.gz") for mm in args.voxel_mm]
        for path, voxel_mm in zip(paths, args.voxel_mm, strict=True):
            scan = simulate_bag(args.seed, 0, voxel_mm).scan
            write_nifti(path, scan.hu, scan.affine)
        checkouts = [Path(scratch), ROOT]
        equal = [compare(path, args.model, checkouts, args.repeats) for path in paths + args.scans]
    return not all(equal)


if __name__ == "__main__":
    sys.exit(take_turn(*sys.argv[2:]) if sys.argv[1:2] == ["--turn"] else main())
