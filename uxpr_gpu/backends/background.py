"""Find the rows that a level leaves to the background, so that neither backend lists their runs.

A row is *background* at a level if it is all dark, and joined through other such rows to more
voxels than can ever flip. The sieve treats all large regions of a colour alike, so one region
stands for all those rows.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uxpr_gpu.backends.plan import Plan

#: A card waits while this runs, so larger images of rows are taken in square blocks.
_MOST_BLOCKS = 2**14


def last_levels(row_max: NDArray[np.uint8], nx: int, plan: Plan) -> NDArray[np.uint8]:
    """Return, for each row, a level above which it is background. `row_max` is (z, y)."""
    if not (plan.alternates or plan.first_colour == 0):  # Dark regions never flip.
        return row_max.reshape(-1)
    side = math.ceil(math.sqrt(row_max.size / _MOST_BLOCKS))
    at_z, at_y = (np.arange(0, n, side) for n in row_max.shape)
    depth, height = np.diff(at_z, append=len(row_max)), np.diff(at_y, append=row_max.shape[1])
    values = np.maximum.reduceat(np.maximum.reduceat(row_max, at_z), at_y, axis=1).reshape(-1)
    order, voxels = np.argsort(values, kind="stable"), nx * np.outer(depth, height).reshape(-1)
    closed = _area_closing(values, order, voxels, len(at_y), plan.largest)
    return closed.reshape(len(at_z), -1).repeat(height, axis=1).repeat(depth, axis=0).reshape(-1)


@njit(cache=True, nogil=True, error_model="numpy")
def _area_closing(
    values: NDArray[np.uint8],
    order: NDArray[np.int64],
    area: NDArray[np.int64],
    width: int,
    largest: int,
) -> NDArray[np.uint8]:
    """Fill an image's dark regions of an area up to `largest`, by union-find in ascending order."""
    n = len(values)
    parent = np.full(n, -1)
    for pixel in order:
        parent[pixel], x = pixel, pixel % width
        for root, exists in (
            (pixel - 1, x > 0),
            (pixel + 1, x + 1 < width),
            (pixel - width, pixel >= width),
            (pixel + width, pixel + width < n),
        ):
            if not exists or parent[root] < 0:
                continue
            while parent[root] != root:
                parent[root] = parent[parent[root]]
                root = parent[root]
            if root == pixel:
                continue
            area[pixel] = min(area[pixel] + area[root], largest + 1)
            if area[root] <= largest:  # A larger region keeps its own level.
                parent[root] = pixel
    closed = values.copy()
    for pixel in order[::-1]:
        closed[pixel] = closed[parent[pixel]]
    return closed
