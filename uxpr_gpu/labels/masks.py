"""Read a label volume onto the grid of its scan."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.find import only_source
from uxpr_gpu.scans.formats import open_source
from uxpr_gpu.scans.geometry import Affine, spacing_of
from uxpr_gpu.scans.messages import blaming, by
from uxpr_gpu.scans.reading import Reading
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.scans.stored import Plane, Stored

_TOLERANCE_VOXELS = 0.25
_ADVICE = "Export the labels on the scan's grid."


def read_labels(path: Path, scan: Scan, reading: Reading) -> NDArray[np.integer]:
    """Return whole numbers from 0 up, voxel for voxel with `scan.hu`.

    Where both files say where they lie, the grids must coincide, and flipped or swapped axes are
    undone. Otherwise the labels are taken in stored order, and shape and voxel size must agree.
    """
    reading = replace(reading, dataset=reading.labels_dataset)
    source = only_source(path, reading, as_labels=True)
    if source.problem:
        raise ScanError(source.problem)
    with blaming(source.title):
        stored = open_source(source, reading)
        axes, flipped = _alignment(stored, scan, reading)
        small = stored.dtype.kind == "u" and stored.dtype.itemsize <= 2
        labels = stored.assemble(stored.dtype.name if small else np.int32, _convert)
        if stored.even_grid is not None:
            labels = labels[np.rint(stored.even_grid).astype(int)]
        return np.ascontiguousarray(np.flip(labels.transpose(axes), flipped))


def _convert(plane: Plane, out: NDArray) -> None:
    values = plane.values
    if (plane.slope, plane.intercept) != (1, 0):
        values = values * plane.slope + plane.intercept
    in_range = values.min() >= 0 and values.max() <= np.iinfo(out.dtype).max
    if not in_range or (values.dtype.kind == "f" and (values % 1).any()):
        raise ScanError(
            "holds values that are not labels. Number the objects from 1, on a background of 0."
        )
    out[...] = values


def _alignment(stored: Stored, scan: Scan, reading: Reading) -> tuple[list[int], list[int]]:
    """Return the labels' axis for each of the scan's, and the scan's axes that they run against."""
    shape, affine = stored.even_shape, stored.geometry(reading)
    axes = [0, 1, 2]
    flipped: list[int] = []
    if affine is not None and stored.spacing_mm is not None:
        if stored.placed and scan.placed:
            axes, flipped = _match_grids(affine, shape, scan)
        elif not np.allclose(spacing_mm := spacing_of(affine), scan.spacing_mm, rtol=0.01):
            raise ScanError(
                f"its voxels are {by(spacing_mm)} mm, but those of {scan.source} are "
                f"{by(scan.spacing_mm)} mm. {_ADVICE}"
            )
    if tuple(shape[axis] for axis in axes) != scan.hu.shape:
        raise ScanError(
            f"its shape is {by(shape)}, but that of {scan.source} is {by(scan.hu.shape)}. {_ADVICE}"
        )
    return axes, flipped


def _match_grids(affine: Affine, shape: tuple[int, ...], scan: Scan) -> tuple[list[int], list[int]]:
    to_labels = np.linalg.solve(affine, scan.affine)
    axes = np.abs(to_labels[:3, :3]).argmax(axis=0).tolist()
    flipped = [own for own, axis in enumerate(axes) if to_labels[axis, own] < 0]
    exact = np.zeros((3, 4))
    for own, axis in enumerate(axes):
        exact[axis, [own, 3]] = (-1, shape[axis] - 1) if own in flipped else (1, 0)
    corners = np.array(list(product(*[(0, size - 1) for size in scan.hu.shape], [1]))).T
    error = np.abs((to_labels[:3] - exact) @ corners).max()
    if len(set(axes)) < 3 or error > _TOLERANCE_VOXELS:
        raise ScanError(
            f"does not lie on the grid of {scan.source}: origin, axes or voxel size differ, "
            f"by up to {error:.3g} voxels. {_ADVICE}"
        )
    return axes, flipped
