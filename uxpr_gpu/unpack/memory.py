"""How much memory the CPU's sieve will take."""

import numpy as np
from numpy.typing import NDArray

_SAMPLE_VOXELS = 2**16
#: Bytes a voxel, as measured: for any bag, and more where a level cuts between all neighbours.
_USUAL, _CHECKERBOARD = 3, 170


def sieving_bytes(levels: NDArray[np.uint8], lowest_level: int) -> int:
    """Estimate the memory of one thread, which holds the runs and regions of one level."""
    every = levels.reshape(-1, levels.shape[2])
    picks = np.random.default_rng(0).integers(len(every), size=_SAMPLE_VOXELS // every.shape[1] + 1)
    rows = every[picks] + 256 * np.arange(len(picks))[:, None]
    opens, closes = (
        np.bincount(end(rows[:, 1:], rows[:, :-1]).ravel(), minlength=256 * len(picks))
        for end in (np.minimum, np.maximum)
    )
    cut_share = (opens - closes).reshape(-1, 256).cumsum(axis=1)[:, lowest_level:] / rows.shape[1]
    # Short runs become regions of their own only where nearly every neighbour is cut too.
    return int(levels.size * (_USUAL + _CHECKERBOARD * (cut_share**3).mean(axis=0).max()))
