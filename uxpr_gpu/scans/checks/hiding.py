"""Find the pieces of saturated matter that could hide a device, by looking at every voxel."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

#: A piece could hide a device if it has this volume, or its interior has.
_PIECE_ML, _INTERIOR_ML = 250, 50
_SKIN_MM = 3  # The interior lies deeper than this.


@dataclass(frozen=True)
class HidingPlace:
    volume_ml: int
    box_voxels: list[list[int]]  # [[z, y, x] of the lowest voxel, [z, y, x] one past the highest]


def find_hiding_places(
    hu: NDArray[np.int16], row_tops: NDArray[np.int16], saturated_hu: int, spacing_mm: np.ndarray
) -> list[HidingPlace]:
    """Return the hiding places, largest first. Voxels connect through faces.

    `row_tops` is `hu.max(axis=2)`.
    """
    runs = _list_runs(hu, np.argwhere(row_tops >= saturated_hu), saturated_hu)
    voxel_ml, lengths = spacing_mm.prod() / 1000, runs[:, 3] - runs[:, 2]
    if lengths.sum() * voxel_ml < _INTERIOR_ML:
        return []
    piece = _label_runs(runs, hu.shape[1])
    volumes_ml = np.bincount(piece, lengths) * voxel_ml
    block = np.rint(2 * _SKIN_MM / spacing_mm).astype(np.int64).clip(1) + 1
    places = []
    for i in np.flatnonzero(volumes_ml >= _INTERIOR_ML):
        own = runs[piece == i]
        if (
            volumes_ml[i] >= _PIECE_ML
            or _count_blocks(hu, own, saturated_hu, block) * voxel_ml >= _INTERIOR_ML
        ):
            low, high = own[:, :3].min(axis=0), own[:, [0, 1, 3]].max(axis=0) + np.array([1, 1, 0])
            places.append(HidingPlace(round(volumes_ml[i]), [low.tolist(), high.tolist()]))
    return sorted(places, key=lambda place: -place.volume_ml)


@njit(cache=True, nogil=True)
def _list_runs(hu: NDArray[np.int16], rows: np.ndarray, least_hu: int) -> NDArray[np.int32]:
    """List the z, y, start and stop of each run of voxels from `least_hu` up, in these rows."""
    runs, count, width = np.empty((len(rows) + hu.shape[2], 4), np.int32), 0, hu.shape[2]
    for z, y in rows:
        if count + width > len(runs):
            runs = np.concatenate((runs, runs))
        count += _list_row(hu[z, y], least_hu, z, y, runs[count:])
    return runs[:count]


@njit(cache=True, nogil=True)
def _list_row(row: np.ndarray, least_hu: int, z: int, y: int, runs: np.ndarray) -> int:
    """Write a row's runs into `runs`, and return their number."""
    first, end = np.int32(len(row)), np.int32(0)
    for x in range(len(row)):  # This loop is vectorised, and spares the next most of the row.
        first = min(first, np.int32(x if row[x] >= least_hu else len(row)))
        end = max(end, np.int32(x + 1 if row[x] >= least_hu else 0))
    count, start = 0, -1
    for x in range(first, end + 1):
        is_in = x < end and row[np.uint64(x)] >= least_hu
        if is_in and start < 0:
            start = x
        elif start >= 0 and not is_in:
            runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = z, y, start, x
            count, start = count + 1, -1
    return count


@njit(cache=True, nogil=True)
def _label_runs(runs: NDArray[np.int32], height: int) -> NDArray[np.int64]:
    """Return for each run the first run of its connected piece. The runs are in raster order."""
    root = np.arange(len(runs))
    rows = runs[:, 0] * np.int64(height + 1) + runs[:, 1]  # A spare row parts the slices.
    for back in (1, height + 1):
        own = other = 0
        while own < len(runs):
            lead = rows[own] - back - rows[other]
            if lead == 0 and runs[own, 2] < runs[other, 3] and runs[other, 2] < runs[own, 3]:
                one, two = _find(root, own), _find(root, other)
                root[max(one, two)] = min(one, two)
            if lead > 0 or (lead == 0 and runs[other, 3] < runs[own, 3]):
                other += 1
            else:
                own += 1
    for run in range(len(runs)):  # Parents come before children.
        root[run] = root[root[run]]
    return root


@njit(inline="always")
def _find(root: NDArray[np.int64], run: int) -> int:
    while root[run] != run:
        root[run] = root[root[run]]
        run = root[run]
    return run


@njit(cache=True, nogil=True)
def _count_blocks(
    hu: NDArray[np.int16], runs: NDArray[np.int32], least_hu: int, block: NDArray[np.int64]
) -> int:
    """Count the voxels of the runs that are the first of a saturated block of this shape."""
    count = 0
    for z, y, start, stop in runs:
        if stop - start < block[2] or z + block[0] > len(hu) or y + block[1] > hu.shape[1]:
            continue
        lowest = hu[z, y, start:stop].copy()
        for plane in hu[z : z + block[0]]:
            for row in plane[y : y + block[1]]:
                np.minimum(lowest, row[start:stop], lowest)
        length = 0
        for value in lowest:
            length = length + 1 if value >= least_hu else 0
            count += length >= block[2]
    return count
