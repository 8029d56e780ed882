"""Find the rows that a level leaves to the background, so that neither backend lists their runs.

A row is *background* at a level if it is all dark, and joined through other such rows to more
voxels than can ever flip. The sieve treats all large regions of a colour alike, so one region
stands for all those rows.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uxpr_gpu.backends.plan import Plan


def last_levels(row_max: NDArray[np.uint8], nx: int, plan: Plan) -> NDArray[np.uint8]:
    """For each row, the level above which it is background. `row_max` is (z, y); this is flat."""
    values = row_max.reshape(-1)
    dark_flips = plan.alternates or not plan.first_colour
    order = np.argsort(values, kind="stable")
    return _area_closing(values, order, row_max.shape[1], plan.largest // nx if dark_flips else 0)


@njit(cache=True, nogil=True, error_model="numpy")
def _area_closing(
    values: NDArray[np.uint8], order: NDArray[np.int64], width: int, largest: int
) -> NDArray[np.uint8]:
    """Fill an image's dark regions of up to `largest` pixels, by union-find in ascending order."""
    n = len(values)
    parent, area = np.full(n, -1), np.ones(n, np.int64)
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
