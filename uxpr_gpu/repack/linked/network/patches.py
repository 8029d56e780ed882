"""Cut a patch around a segment, turned to the segment's own axes.

Cells, boards and cases then lie much the same way in every patch, however the thing was packed,
which is why a few dozen bags are enough to learn from.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import float32, int32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled, inlined
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.tree import SegmentTree, principal_axes

#: A patch is a grid of cells, thinnest axis first. A cell holds 2 x 2 x 2 samples in two windows.
CELLS, CHANNELS = (8, 8, 12), 16
#: Samples lie this far apart in the middle, and ever farther towards the reach.
_FINEST_MM, _REACH_MM = 2.2, (28, 54, 90)
#: The first window ends, and the second begins, at this level: just above most plastics.
_DENSE = 80
DESCRIPTOR_SCALE = 4


def _sample_positions() -> NDArray[np.float32]:
    lines = []
    for cells, reach in zip(CELLS, _REACH_MM, strict=True):
        t = (np.arange(2 * cells) + 0.5) / cells - 1
        lines.append(cells * _FINEST_MM * t + (reach - cells * _FINEST_MM) * t * t * t)
    grid = np.array(np.meshgrid(*lines, indexing="ij"), np.float32)
    by_cell = grid.reshape(3, CELLS[0], 2, CELLS[1], 2, CELLS[2], 2).transpose(0, 1, 3, 5, 2, 4, 6)
    return np.ascontiguousarray(by_cell.reshape(3, -1))


POSITIONS = _sample_positions()


class Poses(NamedTuple):
    """Where and how to cut some segments' patches, a row each."""

    centre: np.ndarray  # in mm, as in `SegmentTree`
    axes: np.ndarray  # a column for each of the patch's axes: where a step of 1 mm along it leads
    gain: np.ndarray  # [segment, 2]: of the first window, and of where the second begins
    descriptors: np.ndarray  # its radii and level, which tell nested segments apart

    @classmethod
    def of(cls, tree: SegmentTree) -> Self:
        radii, axes = principal_axes(tree["spread"])
        descriptors = np.column_stack((np.log(radii) - 1.5, tree["level"] / 64 - 2))
        return cls(tree["centre"], axes, np.ones((len(tree), 2)), DESCRIPTOR_SCALE * descriptors)

    def rows(self, which: np.ndarray | slice) -> Self:
        return type(self)(*(column[which] for column in self))


def cut_patches(miniatures: list[Miniature], poses: Poses) -> NDArray[np.float32]:
    """Return [segment, cell, channel]. Each pose has its own entry in `miniatures`."""
    origin = np.array([miniature.origin_mm for miniature in miniatures])
    spacing = np.array([miniature.spacing_mm for miniature in miniatures])
    to_voxels = np.dstack((poses.axes, poses.centre - origin)) / spacing[..., None]
    patches = np.empty((len(miniatures), POSITIONS.shape[1], 2), np.float32)
    how = to_voxels.astype(np.float32), poses.gain.astype(np.float32), patches
    for miniature, affine, gain, patch in zip(miniatures, *how, strict=True):
        _cut(miniature.levels, POSITIONS, affine, gain, patch)
    return patches.reshape(len(patches), -1, CHANNELS)


@inlined
def _between(low: float, high: float, share: float) -> float:
    return float32(low) + (float32(high) - float32(low)) * share


@compiled
def _cut(
    levels: NDArray[np.uint8],
    positions: NDArray[np.float32],
    affine: NDArray[np.float32],
    gain: NDArray[np.float32],
    patch: NDArray[np.float32],
) -> None:
    """Interpolate linearly. Positions beyond the volume are moved to its layer of air."""
    n = positions.shape[1]
    index, share = np.empty((3, n), np.int32), np.empty((3, n), np.float32)
    for axis in range(3):
        a, b, c, d = affine[axis]
        last = float32(levels.shape[axis] - 1.01)
        for i in range(n):
            at = a * positions[0, i] + b * positions[1, i] + c * positions[2, i] + d
            at = min(max(at, float32(0)), last)
            index[axis, i] = int32(at)
            share[axis, i] = at - float32(int32(at))

    flat, x, y = levels.reshape(-1), uint64(1), uint64(levels.shape[2])
    z, sampled = uint64(levels.shape[1]) * y, np.empty(n, np.float32)
    for i in range(n):
        p = uint64(index[0, i]) * z + uint64(index[1, i]) * y + uint64(index[2, i])
        q, dz, dy, dx = p + z, share[0, i], share[1, i], share[2, i]
        near = _between(flat[p], flat[p + x], dx), _between(flat[p + y], flat[p + y + x], dx)
        far = _between(flat[q], flat[q + x], dx), _between(flat[q + y], flat[q + y + x], dx)
        sampled[i] = _between(_between(near[0], near[1], dy), _between(far[0], far[1], dy), dz)

    start, air, top = gain[1] * float32(_DENSE), float32(0.5), float32(2)
    light, dense = gain[0] * float32(2 / _DENSE), top / (float32(255) - start)
    for i in range(n):
        patch[i, 0] = min(sampled[i] * light, top) - air
        patch[i, 1] = max(sampled[i] - start, float32(0)) * dense - air
