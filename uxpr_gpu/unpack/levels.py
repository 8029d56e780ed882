"""From Hounsfield units to the 256 levels that the sieve works on."""

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.settings import Unpacking

_SLAB_VOXELS = 2**18  # Small enough to stay in the cache between the steps.


def scan_levels(scan: Scan, settings: Unpacking) -> NDArray[np.uint8]:
    """Return a scan's levels. If all are equal it is refused: it must not pass as an empty bag."""
    levels = to_levels(scan.hu, settings)
    if not any((plane != levels.flat[0]).any() for plane in levels):
        raise ScanError(
            f"{scan.source}: the scan is blank: every voxel has the same level. "
            "Check its units, or rescan."
        )
    return levels


def to_levels(hu: NDArray[np.int16], settings: Unpacking) -> NDArray[np.uint8]:
    """Return `clip((hu + offset_hu) // level_hu, 0, 255)`."""
    low, step = -settings.offset_hu, settings.level_hu
    high = min(low + 256 * step - 1, 2**15 - 1)
    levels = np.empty(hu.shape, np.uint8)
    source, target = hu.reshape(-1), levels.reshape(-1)
    for at in range(0, hu.size, _SLAB_VOXELS):
        slab = source[at : at + _SLAB_VOXELS].clip(low, high)
        slab -= low  # It may wrap, but is right when read as unsigned.
        target[at : at + _SLAB_VOXELS] = slab.view(np.uint16) // step
    return levels
