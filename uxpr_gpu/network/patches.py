"""Cut a patch around a segment, turned to the segment's own axes.

Cells, boards and cases then lie much the same way in every patch, however the thing was packed,
which is why a few dozen bags are enough to learn from.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import CELL_SAMPLES, Array, Backend, Cuts
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.tree import SegmentTree, principal_axes

#: A patch is a grid of cells, thinnest axis first. A cell holds 2 x 2 x 2 samples in two windows.
CELLS, CHANNELS = (8, 8, 12), 2 * CELL_SAMPLES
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


class Patches:
    """Cuts patches from some miniatures, which a backend holds."""

    def __init__(self, backend: Backend, miniatures: Sequence[Miniature]) -> None:
        self.backend, self.positions = backend, backend.upload(POSITIONS)
        self._held = backend.hold([miniature.levels for miniature in miniatures])
        self._origin_mm = np.array([miniature.origin_mm for miniature in miniatures])
        self._spacing_mm = np.array([miniature.spacing_mm for miniature in miniatures])

    def locate(self, poses: Poses, miniature: np.ndarray) -> Cuts:
        """Return the poses in terms of voxels, on the host. `miniature` has each one's number."""
        to_voxels = np.dstack((poses.axes, poses.centre - self._origin_mm[miniature]))
        to_voxels /= self._spacing_mm[miniature, :, None]
        light, dense = poses.gain.astype(np.float32).T
        start = dense * _DENSE
        windows = np.column_stack((light * (2 / _DENSE), start, 2 / (255 - start)))
        return Cuts(miniature.astype(np.int32), to_voxels.astype(np.float32), windows)

    def cut(self, cuts: Cuts) -> Array:
        """Return [cell, patch, channel], from -0.5 to 1.5. Both are in the backend's memory."""
        return self.backend.cut_patches(self._held, self.positions, cuts)
