"""Work out how the grid of a label volume lies on that of its scan."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.geometry import Affine, is_default_grid, spacing_of
from uxpr_gpu.scans.messages import by
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.scans.stored import Stored

ADVICE = "Export the labels on the scan's grid."
_TOLERANCE_VOXELS = 0.25


class Placement(NamedTuple):
    """Turn the labels, flip them, and put their first voxel at `corner` of the scan."""

    axes: tuple[int, ...] = (0, 1, 2)  # the labels' axis for each of the scan's
    flipped: tuple[int, ...] = ()  # the scan's axes that they run against
    corner: tuple[int, ...] = (0, 0, 0)

    def apply(self, labels: NDArray, scan: Scan) -> NDArray:
        turned, corner = np.flip(labels.transpose(self.axes), self.flipped), np.array(self.corner)
        if turned.shape == scan.hu.shape and not corner.any():
            return np.ascontiguousarray(turned)
        low, high = (np.clip(end, 0, scan.hu.shape) for end in (corner, corner + turned.shape))
        inside = turned[tuple(map(slice, (low - corner).clip(0), (high - corner).clip(0)))]
        if np.count_nonzero(inside) < np.count_nonzero(turned):
            raise ScanError(f"labels voxels that lie outside the grid of {scan.source}. {ADVICE}")
        placed = np.zeros(scan.hu.shape, labels.dtype)
        placed[tuple(map(slice, low, high))] = inside
        return placed


def find_placement(stored: Stored, scan: Scan, reading: Reading) -> Placement:
    """Unless both files say where they lie, the labels are taken in stored order."""
    shape, affine = stored.even_shape, stored.geometry(reading)
    is_unset = stored.affine is not None and is_default_grid(stored.affine)
    if affine is not None and stored.spacing_mm is not None:
        if stored.placed and scan.placed:
            fits = [_fit(affine, shape, grid) for grid in _grids(scan)]
            if close := [placement for error, placement in fits if error <= _TOLERANCE_VOXELS]:
                # A tool that did not turn or move the labels shows which grid it saw.
                return min(close, key=lambda p: (p[:2] != Placement()[:2], any(p.corner)))
            if not is_unset:
                raise ScanError(
                    f"does not lie on the grid of {scan.source}: origin, axes or voxel size "
                    f"differ, by up to {min(fits)[0]:.3g} voxels. {ADVICE}"
                )
        elif not is_unset and not np.allclose(spacing_of(affine), scan.spacing_mm, rtol=0.01):
            raise ScanError(
                f"its voxels are {by(spacing_of(affine))} mm, but those of {scan.source} are "
                f"{by(scan.spacing_mm)} mm. {ADVICE}"
            )
    if shape != scan.hu.shape:
        raise ScanError(
            f"its shape is {by(shape)}, but that of {scan.source} is {by(scan.hu.shape)}. {ADVICE}"
        )
    return Placement()


def _grids(scan: Scan) -> Iterator[Affine]:
    """Where the tools that people label with place a scan. ITK stands tilted slices upright."""
    if scan.itk_affine is not None:
        yield scan.itk_affine
    yield scan.affine
    z, y, x = scan.affine[:3, :3].T
    normal = np.cross(y, x) / np.linalg.norm(np.cross(y, x))
    for step_mm in z @ normal, np.copysign(np.linalg.norm(z), z @ normal):
        yield np.column_stack(([*(step_mm * normal), 0], scan.affine[:, 1:]))


def _fit(affine: Affine, shape: tuple[int, ...], grid: Affine) -> tuple[float, Placement]:
    """The nearest placement, and by how many voxels it is off."""
    to_scan = np.linalg.solve(grid, affine)[:3]
    axes, exact = np.abs(to_scan[:, :3]).argmax(axis=1), np.zeros((3, 4))
    exact[range(3), axes] = np.sign(to_scan[range(3), axes])
    exact[:, 3] = np.rint(to_scan[:, 3])
    corners = np.array(list(product(*[(0, size - 1) for size in shape], [1]))).T
    error = max(np.abs((to_scan - exact) @ corners).max(), np.abs(to_scan - exact).max())
    placement = Placement(
        tuple(axes.tolist()),
        tuple(np.flatnonzero(exact[range(3), axes] < 0).tolist()),
        tuple((exact @ corners).min(axis=1).astype(int).tolist()),
    )
    return float(error) if len(set(axes)) == 3 else np.inf, placement
