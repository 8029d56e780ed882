"""From Hounsfield units to the 256 levels that the sieve works on."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.unpack.lookup import Lookup, look_up

_LEVELS_AN_OCTAVE = 40


def refuse_blank(scan: Scan, settings: Unpacking) -> None:
    """Raise `ScanError` if all of a scan's levels are equal: it must not pass as an empty bag."""
    first = to_levels(scan.hu[0, 0], settings)[0]
    if not any((to_levels(plane, settings) != first).any() for plane in scan.hu):
        raise ScanError(
            f"{scan.source}: the scan is blank: every voxel has the same level. "
            "Check its units, or rescan."
        )


def level_edges_hu(settings: Unpacking) -> NDArray[np.int64]:
    """Where each of the 256 levels begins, and where the last would end."""
    steps = np.arange(257.0)
    if knee := settings.logarithmic_from_level:
        steps[knee:] = knee * 2 ** (steps[: 257 - knee] / _LEVELS_AN_OCTAVE)
    return np.rint(steps * settings.level_hu).astype(np.int64) - settings.offset_hu


def to_levels(hu: NDArray[np.int16], settings: Unpacking) -> NDArray[np.uint8]:
    """Return `clip((hu + offset_hu) // level_hu, 0, 255)`, up to where they become logarithmic."""
    levels = np.empty(hu.shape, np.uint8)
    look_up(level_lookup(settings), hu.astype(np.int16, copy=False).ravel(), levels.ravel())
    return levels


@cache
def level_lookup(settings: Unpacking) -> Lookup:
    """Return the table from HU to levels."""
    every_hu = np.arange(2**16, dtype=np.uint16).view(np.int16)
    table = np.searchsorted(level_edges_hu(settings)[1:-1], every_hu, "right").astype(np.uint8)
    step = settings.level_hu
    return Lookup.of(table, (1 / step, (settings.offset_hu + 0.5) / step))
