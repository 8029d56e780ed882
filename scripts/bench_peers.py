"""Time the CPU sieve, labelling and histograms beside the best installable peers, in one run.

It needs the `bench` extra. The peers only open and close at the five scales, which is a cheaper and
different filter; each is first checked against our own opening and closing.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cc3d
import diplib
import numpy as np
import pylena

from uxpr_gpu import read_scan, sieve
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.diagnostics.agreement import Levels, check_definition, runs_per_voxel
from uxpr_gpu.diagnostics.verdicts import require
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.unpack.channels import plan_for, scale_voxels
from uxpr_gpu.unpack.levels import to_levels


def pylena_open(volume: Levels, scale: int) -> Levels:
    tree = pylena.morpho.maxtree3d(volume, 6)
    tree.filter(tree.compute_area() > scale)
    return tree.reconstruct()


def diplib_open(volume: Levels, scale: int) -> Levels:
    image = diplib.Image(volume, None)
    return np.asarray(diplib.AreaOpening(image, filterSize=scale + 1, connectivity=1))


PEERS = {"pylena": pylena_open, "diplib": diplib_open}


def shortcut(opening: Callable, volume: Levels, scales: list[int]) -> Levels:
    for scale in scales:
        volume = ~opening(~opening(volume, scale), scale)
    return volume


def timed(name: str, work: Callable[[], Any], repeats: int, ours_s: float = 0) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    median = statistics.median(times)
    ratio = f"{median / ours_s:7.2f}x the time" if ours_s else ""
    print(f"  {name:36}{median:9.3f} s ({min(times):.3f} to {max(times):.3f}){ratio}", flush=True)
    return median


def compare(levels: Levels, voxel_mm3: float, peers: list[str], repeats: int) -> None:
    cpu, scales = make_backend("cpu", 1), scale_voxels(Unpacking(), voxel_mm3)
    check_definition(cpu, levels)
    ours = timed("exact sieve, 1 thread", partial(sieve, levels, scales, threads=1), repeats)
    timed("exact sieve, 2 threads", partial(sieve, levels, scales, threads=2), repeats, ours)
    piece = levels[tuple(slice(n // 2 - 16, n // 2 + 16) for n in levels.shape)].copy()
    for peer in peers:
        expected = sieve(sieve(piece, [40], kind="open")[0], [40], kind="close")[0]
        require(np.array_equal(shortcut(PEERS[peer], piece, [40]), expected), f"{peer} differs")
        turns = repeats if levels.size <= 128**3 else 1
        timed(
            f"{peer}'s five-scale shortcut",
            partial(shortcut, PEERS[peer], levels, scales),
            turns,
            ours,
        )

    packed = cpu.channels(levels, plan_for(Unpacking(), voxel_mm3, levels.size))
    masks = packed.unpack(cpu)

    def own() -> np.ndarray:
        return cpu.histograms(levels, cpu.label(packed))

    def stock(mask: np.ndarray) -> np.ndarray:
        labels, count = cc3d.connected_components(mask, connectivity=6, return_N=True)
        bins = (labels[mask].astype(np.intp) - 1) * 256 + levels[mask]
        return np.bincount(bins, minlength=256 * count).reshape(-1, 256)

    theirs = np.concatenate([stock(mask) for mask in masks])
    require(sorted(own().tolist()) == sorted(theirs.tolist()), "cc3d differs")
    ours = timed("labels and histograms", own, repeats)
    timed("cc3d and bincount", lambda: list(map(stock, masks)), repeats, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("scans", type=Path, nargs="*", help="real scans, beside the simulated ones")
    add("--voxel-mm", type=float, nargs="*", default=[4, 1], help="4 is 128 cubed, 1 is 512 cubed")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    add("--repeats", type=int, default=3, help="peers run once on large scans")
    args = parser.parse_args()
    diplib.SetNumberOfThreads(1)
    cases = {str(path): partial(read_scan, path) for path in args.scans}
    for mm in args.voxel_mm:
        cases[f"simulated at {mm:g} mm"] = partial(lambda mm: simulate_bag(2000, 0, mm).scan, mm)
    for name, make in cases.items():
        scan = make()
        levels = to_levels(scan.hu, Unpacking())
        print(f"{name}: {levels.shape}, {runs_per_voxel(levels):.2f} runs per voxel")
        compare(levels, scan.voxel_mm3, args.peers, args.repeats)


if __name__ == "__main__":
    main()
