"""Tell the chunks that a writer left out, as they held only air, from chunks that were lost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError

_MATTER_HU = -880
_STRAY_SHARE = 0.002  # of a face, which noise may lift that high


class Holes(NamedTuple):
    """The chunks of a volume that have no file, and read as its fill value."""

    absent: NDArray[np.bool_]  # for each chunk
    chunk: Sequence[int]  # a chunk's shape

    def refuse_lost(self, hu: NDArray[np.int16]) -> None:
        """Raise unless each of them reads as air, and has air all around it."""
        corners = hu[tuple(slice(None, None, side) for side in self.chunk)]
        if (corners[self.absent] > _MATTER_HU).any() or any(self._cuts(hu, a) for a in range(3)):
            raise ScanError(
                f"{self.absent.sum()} of its {self.absent.size} chunks are missing, and not all "
                "of them lie in air. Copy it again, or export it with its empty chunks."
            )

    def _cuts(self, hu: NDArray[np.int16], axis: int) -> bool:
        """Return whether matter touches an absent chunk's faces across one axis."""
        hu, absent = np.moveaxis(hu, axis, 0), np.moveaxis(self.absent, axis, 0)
        step, (height, width) = self.chunk[axis], np.delete(self.chunk, axis)
        for layer in np.flatnonzero((absent[1:] != absent[:-1]).any(axis=(1, 2))) + 1:
            matter = hu[layer * step - 1 : layer * step + 1].max(axis=0) > _MATTER_HU
            counts = np.add.reduceat(matter, range(0, matter.shape[0], height), 0, int)
            counts = np.add.reduceat(counts, range(0, matter.shape[1], width), 1)
            if (counts[absent[layer] != absent[layer - 1]] > _STRAY_SHARE * height * width).any():
                return True
        return False
