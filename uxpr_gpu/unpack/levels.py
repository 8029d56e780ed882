"""From Hounsfield units to the 256 levels that the sieve works on."""

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.settings import Unpacking

_SLAB_VOXELS = 2**18  # Small enough to stay in the cache between the steps.
_AIR_HU = -850  # Noise in air stays below this.


def scan_levels(scan: Scan, settings: Unpacking) -> NDArray[np.uint8]:
    """Return a scan's levels. A blank scan is refused: it must not pass as an empty bag."""
    levels = to_levels(scan.hu, settings)
    constant = not any((plane != levels.flat[0]).any() for plane in levels)
    if constant or not any(_holds_matter(scan.hu[z : z + 2]) for z in range(len(levels) - 1 or 1)):
        cause = "every voxel has the same level" if constant else "it holds nothing but air"
        raise ScanError(f"{scan.source}: the scan is blank: {cause}. Check its units, or rescan.")
    return levels


def _holds_matter(slab: NDArray[np.int16]) -> bool:
    """Whether a block of 2 x 2 x 2 voxels is denser than air, which stray noise is not."""
    dense = slab > _AIR_HU
    for _axis in range(3):
        dense = np.moveaxis(dense[1:] & dense[:-1] if len(dense) > 1 else dense, 0, -1)
    return bool(dense.any())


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
