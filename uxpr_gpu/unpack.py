"""Unpack: from Hounsfield units to levels, and from levels to segments."""

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import Backend, Volume
from uxpr_gpu.backends.plan import make_plan
from uxpr_gpu.regions import Regions
from uxpr_gpu.settings import Unpacking

_SLAB_VOXELS = 2**18  # Small enough to stay in the cache between the steps.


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


def scale_voxels(settings: Unpacking, voxel_mm3: float) -> list[int]:
    """The scales, counted in the voxels of one scan."""
    return [round(scale * settings.reference_voxel_mm3 / voxel_mm3) for scale in settings.scales]


def unpack(
    backend: Backend, levels: Volume, voxel_mm3: float, settings: Unpacking
) -> list[Regions]:
    """Return each channel's segments: the connected sets where neighbouring outputs differ."""
    plan = make_plan(scale_voxels(settings, voxel_mm3), settings.kind, levels.size)
    return [backend.label(channel) for channel in backend.channels(levels, plan)]
