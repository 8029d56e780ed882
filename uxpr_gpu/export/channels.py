"""A picture of one bag's channels, with each segment coloured by what the vote made of it."""

import json
from pathlib import Path

import h5py
import numpy as np
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from uxpr_gpu.predict.vote import VOTE
from uxpr_gpu.results.hdf5 import read_devices, read_probabilities, read_segments
from uxpr_gpu.scans.geometry import spacing_of
from uxpr_gpu.system.files import writing

_BANDS = (0, 0.1, 0.3, 0.5, 0.8, 1)
_COLOURS = ("#5aa55040", "#a9c8f5", "#286ee6", "#ffb45c", "#e05a00")
_VERTICAL = 1


def draw_channels(result: h5py.File, path: Path) -> None:
    segments, electrical = read_segments(result), read_probabilities(result)[VOTE]
    settings = json.loads(result.attrs["config"])["unpack"]
    ml = np.array(settings["scales"]) * settings["reference_voxel_mm3"] / 1000
    columns = min(len(ml), 5)
    rows = -(-len(ml) // columns)
    figure = Figure(figsize=(3 * columns + 1, 3.2 * rows + 0.6), layout="constrained")
    scan, *panels = figure.subplots(rows, columns, squeeze=False).flat
    z_mm, _, x_mm = spacing_of(segments.affine)
    xray = segments.projections[_VERTICAL]
    scan.imshow(xray, "gray", vmin=0, vmax=255, aspect=z_mm / x_mm)
    scan.set_title("The scan along y, and its devices", fontsize=10)
    to_working = np.divide(segments.regions.shape, segments.scan_shape)
    for device in read_devices(result):
        (z0, _, x0), (z1, _, x1) = np.multiply(device.box_voxels, to_working) - 0.5
        scan.add_patch(Rectangle((x0, z0), x1 - x0, z1 - z0, fill=False, color=_COLOURS[-1]))
        scan.text(x0, z1, str(device.number), color="white", bbox={"color": "0.15", "pad": 1})

    colours = ListedColormap(_COLOURS)
    norm = BoundaryNorm(_BANDS, colours.N)
    for channel, axes in enumerate(panels[: len(ml) - 1]):
        own, image = segments.channel == channel, np.full(xray.shape, np.nan)
        for least in _BANDS[:-1]:
            image[segments.regions.select(own & (electrical >= least)).shadow(_VERTICAL)] = least
        axes.imshow(xray, "gray", vmin=-400, vmax=255)
        shown = axes.imshow(image, colours, norm, aspect=z_mm / x_mm, interpolation="nearest")
        low, high = (f"{float(f'{size:.2g}'):g}" for size in ml[channel : channel + 2])
        axes.set_title(f"{low} to {high} ml: {own.sum()} segments", fontsize=10)
    for axes in (scan, *panels):
        axes.set_axis_off()
        axes.invert_yaxis()  # z leads up, as in the report
    figure.colorbar(shown, ax=[scan, *panels], shrink=0.6, label="Probability of being electrical")
    figure.suptitle(f"{result.attrs['scan']}\n{result.attrs['model_notice']}", parse_math=False)
    with writing(path) as aside:
        figure.savefig(aside, format="png", dpi=100)
