"""Lay a coarse grid on a scan in a way that follows its contents.

The grid passes through a voxel that the values alone pick out, and ends where the padding begins.
So a scan that is shifted, mirrored or padded with air gives the same samples.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

MATTER_HU = -850  # Noise in air stays below this.
_EMPTY_HU = -1000
_SAMPLE_MM = 6
_MOST_DRAWN_VALUES = 12  # in a slice


class Sampling(NamedTuple):
    """A scan without its padding, and the grid on it."""

    hu: NDArray[np.int16]  # a view of the scan
    row_tops: NDArray[np.int16]  # `hu.max(axis=2)`
    corner: NDArray[np.int64]  # where `hu` starts in the scan
    anchor: NDArray[
        np.int64
    ]  # a voxel of `hu` on the heaviest row and column of its heaviest slice
    spacing_mm: NDArray[np.float64]
    #: A drawn phantom has flat faces and empty air of its own, so none of that is padding.
    is_drawn: bool

    @classmethod
    def of(
        cls, hu: NDArray[np.int16], row_tops: np.ndarray, x_tops: np.ndarray, spacing_mm: np.ndarray
    ) -> Self:
        """Lay the grid on a scan that holds matter. The tops are from `highest_values`."""
        profiles = row_tops.max(axis=1), row_tops.max(axis=0), x_tops
        faces = (np.moveaxis(hu, axis, 0)[end] for axis in range(3) for end in (0, -1))
        face_tops = (int(profile[end]) for profile in profiles for end in (0, -1))
        fills = [
            top
            for top, face in zip(face_tops, faces, strict=True)
            if _EMPTY_HU < top <= MATTER_HU and top == face[0].min() == face.min()
        ]
        held = [np.flatnonzero(profile > max([_EMPTY_HU, *fills])) for profile in profiles]
        low, high = np.array([(each[0], each[-1] + 1) for each in held]).T
        z = _heaviest(row_tops, 0)
        anchor = np.array([z, _heaviest(hu[z], 0), _heaviest(hu[z], 1)])
        if is_drawn := len(np.unique(hu[z][hu[z] > MATTER_HU])) <= _MOST_DRAWN_VALUES:
            low, high = np.zeros(3, np.int64), np.array(hu.shape)
        box = tuple(map(slice, low, high))
        return cls(hu[box], row_tops[box[:2]], low, anchor - low, spacing_mm, is_drawn)

    @property
    def steps(self) -> NDArray[np.int64]:
        """The grid's spacing in voxels. It leaves at least eight points along an axis."""
        most = np.maximum(self.hu.shape, 8) // 8
        return np.rint(_SAMPLE_MM / self.spacing_mm).astype(np.int64).clip(1, most)

    @property
    def view(self) -> NDArray[np.int16]:
        """The values on the grid."""
        return self.hu[tuple(map(slice, self.anchor % self.steps, [None] * 3, self.steps))]

    def points(self) -> NDArray[np.int16]:
        """Copy the values on the grid, mirrored so that the anchor lies in the first half."""
        late = np.flatnonzero(2 * self.anchor > np.array(self.hu.shape) - 1)
        return np.flip(self.view, tuple(late)).copy()


@njit(cache=True, nogil=True)
def highest_values(hu: NDArray[np.int16]) -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    """Return `hu.max(axis=2)` and `hu.max(axis=(0, 1))`, in one pass over the voxels."""
    row_tops, x_tops = np.empty(hu.shape[:2], np.int16), hu[0, 0].copy()
    for z in range(hu.shape[0]):
        for y in range(hu.shape[1]):
            top = hu[z, y, 0]
            for x in range(hu.shape[2]):
                top = max(top, hu[z, y, x])
                x_tops[x] = max(x_tops[x], hu[z, y, x])
            row_tops[z, y] = top
    return row_tops, x_tops


def weights(plane: NDArray[np.int16], axis: int) -> NDArray[np.int64]:
    """Sum what is denser than air, at each position along an axis of a plane."""
    return np.maximum(plane, MATTER_HU).sum(axis=1 - axis, dtype=np.int64)


def _heaviest(plane: NDArray[np.int16], axis: int) -> int:
    sums = weights(plane, axis)
    ties = np.flatnonzero(sums == sums.max())
    return int(ties[len(ties) // 2])
