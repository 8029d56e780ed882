"""Read label volumes onto the grid of their scan."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.labels.grids import find_placement
from uxpr_gpu.scans.finding.find import only_source
from uxpr_gpu.scans.formats import nrrd, open_source
from uxpr_gpu.scans.messages import blaming
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.scans.stored import Plane, Stored


def read_labels(path: Path, scan: Scan, reading: Reading) -> NDArray[np.integer]:
    """Return whole numbers from 0 up, voxel for voxel with `scan.hu`."""
    reading = replace(reading, dataset=reading.labels_dataset)
    source = only_source(path, reading, as_labels=True)
    if source.problem:
        raise ScanError(source.problem)
    with blaming(source.title):
        if source.format == "nrrd":
            layers = nrrd.open_layers(source.files, reading)
        else:
            layers = [open_source(source, reading)]
        return overlay(_read_layer(layer, scan, reading) for layer in layers)


def overlay(layers: Iterable[NDArray[np.integer]]) -> NDArray[np.integer]:
    """Put label volumes together. Where objects overlap, the smaller one keeps the voxel."""
    merged, sizes = next(layers := iter(layers)), dict[int, int]()
    for layer in layers:
        sizes = (sizes or _sizes(merged)) | _sizes(layer) | {0: layer.size + 1}
        merged = merged.astype(np.result_type(merged, layer), copy=False)
        values, size = np.transpose(sorted(sizes.items()))
        new, old = layer[at := layer != 0], merged[at]
        is_smaller = size[np.searchsorted(values, new)] <= size[np.searchsorted(values, old)]
        merged[at] = np.where(is_smaller, new, old)
    return merged


def _sizes(labels: NDArray[np.integer]) -> dict[int, int]:
    values, counts = np.unique(labels[labels != 0], return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _read_layer(stored: Stored, scan: Scan, reading: Reading) -> NDArray[np.integer]:
    placement = find_placement(stored, scan, reading)
    small = stored.dtype.kind == "u" and stored.dtype.itemsize <= 2
    labels = stored.assemble(stored.dtype.name if small else np.int32, _convert)
    if stored.even_grid is not None:
        labels = labels[np.rint(stored.even_grid).astype(int)]
    return placement.apply(labels, scan)


def _convert(plane: Plane, out: NDArray) -> None:
    values, is_whole = plane.values, True
    if (plane.slope, plane.intercept) != (1, 0):
        values = values * plane.slope + plane.intercept
    if values.dtype.kind == "f":
        # nibabel spreads floats over the stored type's range, which leaves them half a step off.
        tolerance = 0.01 + (plane.slope / 2 if plane.slope < 0.4 else 0)
        is_whole, values = (abs(values - values.round()) <= tolerance).all(), values.round()
    if not (is_whole and values.min() >= 0 and values.max() <= np.iinfo(out.dtype).max):
        raise ScanError(
            "holds values that are not labels. Number the objects from 1, on a background of 0."
        )
    out[...] = values
