"""Draw one simulated bag on its way through the four stages, for docs/method.md."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from uxpr_gpu import load_model, screen_scan
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.simulate import simulate_bag

VIEW = 1  # along y, as an X-ray machine sees a bag
CHANNELS = (3, 8)
ORANGE, BLUE = "#e06a00", "#286ee6"


def show(axes: Any, title: str, segments: Segments, faint: bool = True) -> None:
    axes.imshow(segments.projections[VIEW], "gray", vmin=-400 * faint, vmax=255)
    axes.set_title(title, fontsize=10)
    axes.set(xticks=[], yticks=[])


def overlay(axes: Any, segments: Segments, rows: np.ndarray, colours: Any) -> None:
    """Later rows cover earlier ones."""
    image = np.zeros((*segments.projections[VIEW].shape, 4))
    for row, colour in zip(rows, colours, strict=True):
        image[segments.regions.select(np.array([row])).shadow(VIEW)] = colour
    axes.imshow(image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--bag", type=int, default=1)
    parser.add_argument("-o", "--output", type=Path, default="docs/images/stages.png")
    args = parser.parse_args()
    model = load_model(args.model)
    result = screen_scan(simulate_bag(2000, args.bag, 2).scan, model)
    segments, electrical = result.segments, 1 - result.opinions["vote"][:, 0]
    figure = Figure(figsize=(11, 8), layout="constrained")
    scan, *channels, extract, predict, repack = figure.subplots(2, 3).flat

    show(scan, "The scan from above (dense is dark)", segments, faint=False)
    unpacking = model.settings.unpack
    ml = np.array(unpacking.scales) * unpacking.reference_voxel_mm3 / 1000
    for axes, channel in zip(channels, CHANNELS, strict=True):
        rows = np.flatnonzero(segments.channel == channel)
        sizes = f"{ml[channel]:.3g} to {ml[channel + 1]:.3g} ml"
        show(axes, f"1. Unpack: the {len(rows)} segments of one channel\n({sizes})", segments)
        overlay(axes, segments, rows, colormaps["tab10"](np.arange(len(rows)) % 7))

    for row, colour, name in (
        (rows[electrical[rows].argmax()], ORANGE, "most likely electrical"),
        (rows[electrical[rows].argmin()], BLUE, "least likely electrical"),
    ):
        counts = segments.histograms[row].reshape(-1, 4).sum(axis=1)
        extract.stairs(counts / counts.sum(), np.arange(0, 257, 4), color=colour, label=name)
    extract.set_title(f"2. Extract: histograms of two segments\nof {sizes}", fontsize=10)
    extract.set(xlabel="Level", ylabel="Share of the segment's voxels")
    extract.legend(fontsize=8)

    show(
        predict,
        "3. Predict: the highest probability of being\nelectrical along each ray (if over 0.02)",
        segments,
    )
    rows = np.argsort(electrical)[np.sort(electrical) > 0.02]
    overlay(predict, segments, rows, colormaps["plasma"](electrical[rows]))
    figure.colorbar(
        ScalarMappable(cmap="plasma"), ax=predict, location="bottom", shrink=0.7, pad=0.01
    )

    show(repack, "4. Repack: devices, each with a box,\na class and a probability", segments)
    for device in result.devices:
        (z0, _, x0), (z1, _, x1) = np.array(device.box_voxels) - 0.5
        repack.add_patch(Rectangle((x0, z0), x1 - x0, z1 - z0, fill=False, color=ORANGE, lw=1.5))
        repack.text(x0 + 2, z0 + 2, str(device.number), va="top")
    repack.set_xlabel(
        "\n".join(f"{d.number}: {d.kind}, {d.probability:.2f}" for d in result.devices)
    )
    figure.savefig(args.output, dpi=90)


if __name__ == "__main__":
    main()
