"""Connected sets of voxels held as runs: the compact form of segments and devices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, DTypeLike, NDArray

Shape = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions of a (z, y, x) grid. Those of one labelling are disjoint, in order of first voxel.

    A run lies along x within one row. Region i owns the runs `first_run[i]:first_run[i + 1]`,
    which ascend by `start`, an index into the flattened grid.
    """

    shape: Shape
    start: NDArray[np.uint32]
    length: NDArray[np.uint32]
    first_run: NDArray[np.int64]

    @classmethod
    def group(
        cls,
        shape: Shape,
        start: NDArray[np.uint32],
        length: NDArray[np.uint32],
        root: NDArray[np.uint32],
    ) -> Self:
        """Gather runs in raster order by `root`, which ascends with a region's first voxel."""
        order = np.argsort(root, kind="stable")
        opens = np.flatnonzero(np.diff(root[order], prepend=-1, append=-1))
        return cls(shape, start[order], length[order], opens if len(root) else np.zeros(1, int))

    @classmethod
    def join(cls, parts: Sequence["Regions"]) -> Self:
        counts = np.concatenate([[0], *(np.diff(part.first_run) for part in parts)])
        start, length = zip(*((part.start, part.length) for part in parts), strict=True)
        return cls(parts[0].shape, np.concatenate(start), np.concatenate(length), counts.cumsum())

    def __len__(self) -> int:
        return len(self.first_run) - 1

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Regions)
            and self.shape == other.shape
            and np.array_equal(self.start, other.start)
            and np.array_equal(self.length, other.length)
            and np.array_equal(self.first_run, other.first_run)
        )

    @property
    def owner(self) -> NDArray[np.uint32]:
        """The region of each run."""
        return np.repeat(np.arange(len(self), dtype=np.uint32), np.diff(self.first_run))

    @cached_property
    def voxels(self) -> NDArray[np.int64]:
        """The size of each region."""
        return np.add.reduceat(self.length, self.first_run[:-1], dtype=np.int64)

    @cached_property
    def boxes(self) -> NDArray[np.int64]:
        """Per region, [[z, y, x] of its lowest corner, [z, y, x] one past its highest]."""
        (z, y, x), opens = self._corners(), self.first_run[:-1]
        low = [np.minimum.reduceat(axis, opens) for axis in (z, y, x)]
        high = [np.maximum.reduceat(axis, opens) for axis in (z + 1, y + 1, x + self.length)]
        return np.array([low, high], np.int64).transpose(2, 0, 1)

    def select(self, which: np.ndarray) -> "Regions":
        """The regions that a mask or a list of numbers picks."""
        counts = np.diff(self.first_run)[which]
        runs = _spread(self.first_run[:-1][which], counts)
        first_run = np.concatenate(([0], np.cumsum(counts)))
        return Regions(self.shape, self.start[runs], self.length[runs], first_run)

    def cropped(self, box: np.ndarray) -> "Regions":
        """What lies in a box. Regions with nothing there are left out."""
        (z, y, x), (low, high) = self._corners(), box
        first = np.maximum(x, low[2], dtype=np.int64)
        length = np.minimum(x + self.length, high[2], dtype=np.int64) - first
        kept = (length > 0) & (low[0] <= z) & (z < high[0]) & (low[1] <= y) & (y < high[1])
        runs = (self.start - x + first)[kept].astype(np.uint32), length[kept].astype(np.uint32)
        return Regions.group(self.shape, *runs, self.owner[kept])

    def regridded(self, shape: Shape) -> "Regions":
        """Return the regions on another grid of the same space. None vanishes; some may overlap."""
        if shape == self.shape or not len(self):
            return Regions(shape, self.start, self.length, self.first_run)
        low, old = np.array(self._corners(), np.int64), np.array(self.shape)[:, None]
        high, new = low + 1, np.array(shape)[:, None]
        high[2] = low[2] + self.length
        middle = (low + high) * new // (2 * old)
        # A new voxel belongs where its centre lies.
        low, high = ((2 * end * new + old - 1) // (2 * old) for end in (low, high))
        (z, y, x), (depth, height, length) = np.where(high > low, low, middle), (high - low).clip(1)
        run = np.repeat(np.arange(len(z)), depth * height)
        dz, dy = np.divmod(_spread(np.zeros_like(z), depth * height), height[run])
        start = ((z[run] + dz) * shape[1] + y[run] + dy) * shape[2] + x[run]
        return _merged(shape, start, length[run], self.owner[run])

    def union(self) -> "Regions":
        """Return all their voxels as one region, or no region if there are none."""
        return _merged(self.shape, self.start, self.length, np.zeros_like(self.start))

    def stretch(self, first: int, end: int) -> "Regions":
        """Return some consecutive regions, without copying their runs."""
        runs, first_run = slice(*self.first_run[[first, end]]), self.first_run[first : end + 1]
        return Regions(self.shape, self.start[runs], self.length[runs], first_run - first_run[0])

    def holding(self, voxels: np.ndarray) -> NDArray[np.int64]:
        """Which of these disjoint regions holds each of some flat indices, or -1."""
        order = np.argsort(self.start, kind="stable")  # It merges the stretches that ascend.
        run = order[np.searchsorted(self.start[order], voxels, "right") - 1]
        inside = (self.start[run] <= voxels) & (voxels < self.start[run] + self.length[run])
        return np.where(inside, np.searchsorted(self.first_run, run, "right") - 1, -1)

    def overlaps(self, other: "Regions") -> NDArray[np.int64]:
        """The pairs [own region, region of `other`] that share a voxel, in ascending order."""
        order = np.argsort(other.start)
        starts, stops = other.start[order], (other.start + other.length)[order]
        first = np.searchsorted(stops, self.start, "right")
        counts = np.searchsorted(starts, self.start + self.length, "left") - first
        mine = np.repeat(self.owner, counts).astype(np.int64)
        pairs = np.unique(mine * len(other) + other.owner[order][_spread(first, counts)])
        return np.stack(np.divmod(pairs, max(len(other), 1)), axis=1)

    def _corners(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The z, y and x at which each run starts."""
        row, x = np.divmod(self.start, np.uint32(self.shape[2]))
        return *np.divmod(row, np.uint32(self.shape[1])), x

    def shadow(self, axis: int) -> NDArray[np.bool_]:
        """Where any region lies, seen along an axis."""
        (z, y, x), (_, ny, nx) = self._corners(), self.shape
        plane = np.zeros(np.delete(self.shape, axis), np.bool_)
        if axis == 2:
            plane.reshape(-1)[z * ny + y] = True
        else:
            _fill(
                plane.reshape(-1), (z if axis else y) * nx + x, self.length, np.ones(len(x), bool)
            )
        return plane

    def sample(self, strides: np.ndarray) -> NDArray[np.uint32]:
        """Rows of z, y and x for about one voxel in each block of `strides`."""
        z, y, x = self._corners()
        kept = (z % int(strides[0]) == 0) & (y % int(strides[1]) == 0)
        counts = (self.length[kept].astype(np.int64) - 1) // strides[2] + 1
        points = np.repeat([z[kept], y[kept], x[kept]], counts, axis=1)
        points[2] += (_spread(np.zeros_like(counts), counts) * strides[2]).astype(np.uint32)
        return points

    def paint(
        self, values: ArrayLike, dtype: DTypeLike, onto: np.ndarray | None = None
    ) -> np.ndarray:
        """Write each region's value (or one value for all) into `onto`, or a volume of zeros."""
        canvas = np.zeros(self.shape, dtype) if onto is None else onto
        per_run = np.broadcast_to(np.asarray(values, dtype), len(self))[self.owner]
        _fill(canvas.reshape(-1), self.start, self.length, per_run)
        return canvas


@njit(cache=True, nogil=True, _nrt=False)
def _fill(flat: np.ndarray, start: np.ndarray, length: np.ndarray, values: np.ndarray) -> None:
    for run in range(len(start)):
        flat[start[run] : np.int64(start[run]) + length[run]] = values[run]


def _merged(shape: Shape, start: np.ndarray, length: np.ndarray, owner: np.ndarray) -> Regions:
    """Regions from runs in any order, of which those of one owner may overlap."""
    size = np.prod(shape, dtype=np.int64)
    order = np.argsort(key := owner.astype(np.int64) * size + start, kind="stable")
    key, ends = key[order], np.maximum.accumulate((key + length)[order])
    opens = key >= np.append(0, ends)[:-1]
    owner, start = np.divmod(key[opens], size)
    length = ends[np.roll(opens, -1)] - key[opens]
    return Regions.group(shape, start.astype(np.uint32), length.astype(np.uint32), owner)


def _spread(first: np.ndarray, counts: np.ndarray) -> NDArray[np.int64]:
    """Join the ranges that hold `counts[i]` integers from `first[i]` on."""
    before = np.cumsum(counts, dtype=np.int64) - counts
    return np.arange(counts.sum(), dtype=np.int64) + np.repeat(first - before, counts)
