"""Compare simulated bags with a real scan."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from tqdm import tqdm

from uxpr_gpu import Scan, read_scan
from uxpr_gpu.backends.cpu import CpuBackend
from uxpr_gpu.diagnostics.agreement import runs_per_voxel
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.unpack.channels import unpack
from uxpr_gpu.unpack.levels import to_levels
from uxpr_gpu.unpack.working_grid import WorkingScan

LEVELS = (4, 12, 32, 64, 128, 240)
PICTURED = 3


def measure(scan: Scan) -> dict[str, float]:
    """Unpack a scan as the paper does."""
    backend, levels = CpuBackend(1), to_levels(scan.hu, Unpacking())
    unpacked = unpack(backend, WorkingScan(levels, levels.shape, scan.affine), Unpacking())
    channels = unpacked.labels.by_mask(backend)
    summary = {"runs per voxel": runs_per_voxel(levels)}
    for number, channel in enumerate(channels, 1):
        summary[f"segments in channel {number}"] = len(channel)
    for level in LEVELS:
        summary[f"litres at level {level} or more"] = (levels >= level).sum() * scan.voxel_mm3 / 1e6
    return summary


def print_comparison(bags: list[dict[str, float]], real: dict[str, float] | None) -> None:
    print(f"{'':30}{'real':>8}{'median':>8}{'least':>8}{'most':>8}")
    for name in bags[0]:
        spread = np.percentile([bag[name] for bag in bags], [50, 0, 100])
        first = f"{real[name]:8.3g}" if real else f"{'-':>8}"
        print(f"{name:30}{first}" + "".join(f"{value:8.3g}" for value in spread))


def draw(scans: list[Scan], path: Path) -> None:
    """A row for each scan: from above, its densest slice in two windows, and its levels."""
    figure = Figure((12, 3 * len(scans)), layout="constrained")
    for scan, axes in zip(scans, figure.subplots(len(scans), 4, squeeze=False), strict=True):
        levels, (dz, dy, dx) = to_levels(scan.hu, Unpacking()), scan.spacing_mm
        densest = levels[(levels > 128).sum((1, 2)).argmax()]
        views = (levels.max(1), 255, dz / dx), (densest, 160, dy / dx), (densest, 20, dy / dx)
        for ax, (image, white, aspect) in zip(axes, views, strict=False):
            ax.imshow(image, "gray", vmin=0, vmax=white, aspect=aspect)
            ax.set_axis_off()
        axes[3].semilogy(np.bincount(levels.ravel(), minlength=256) * scan.voxel_mm3 / 1e3, "k")
        axes[3].set(xlabel="level", ylabel="ml", ylim=(0.1, 2e5))
    figure.savefig(path, dpi=80)
    Image.open(path).convert("L").save(path, optimize=True)  # In grey it is half the size.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, help="a real scan to compare with")
    parser.add_argument("--picture", type=Path, help="a PNG to write; the real scan comes first")
    parser.add_argument("--bags", type=int, default=45)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--voxel-mm", type=float, default=2.0)
    args = parser.parse_args()

    pictured = [read_scan(args.real)] if args.real else []
    real = measure(pictured[0]) if args.real else None
    bags = []
    for index in tqdm(range(args.bags), unit="bag", disable=None):
        scan = simulate_bag(args.seed, index, args.voxel_mm).scan
        bags.append(measure(scan))
        if index < PICTURED:
            pictured.append(scan)
    if args.picture:
        draw(pictured, args.picture)
    print_comparison(bags, real)


if __name__ == "__main__":
    main()
