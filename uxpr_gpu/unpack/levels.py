"""From Hounsfield units to the 256 levels that the sieve works on."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled
from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.settings import Unpacking

_LEVELS_AN_OCTAVE = 40


def scan_levels(scan: Scan, settings: Unpacking) -> NDArray[np.uint8]:
    """Return a scan's levels. If all are equal it is refused: it must not pass as an empty bag."""
    levels = to_levels(scan.hu, settings)
    if not any((plane != levels.flat[0]).any() for plane in levels):
        raise ScanError(
            f"{scan.source}: the scan is blank: every voxel has the same level. "
            "Check its units, or rescan."
        )
    return levels


def level_edges_hu(settings: Unpacking) -> NDArray[np.int64]:
    """Where each of the 256 levels begins, and where the last would end."""
    steps = np.arange(257.0)
    if knee := settings.logarithmic_from_level:
        steps[knee:] = knee * 2 ** (steps[: 257 - knee] / _LEVELS_AN_OCTAVE)
    return np.rint(steps * settings.level_hu).astype(np.int64) - settings.offset_hu


def to_levels(hu: NDArray[np.int16], settings: Unpacking) -> NDArray[np.uint8]:
    """Return `clip((hu + offset_hu) // level_hu, 0, 255)`, up to where they become logarithmic."""
    levels = np.empty(hu.shape, np.uint8)
    _look_up(
        _table(settings), hu.astype(np.int16, copy=False).ravel().view(np.uint16), levels.ravel()
    )
    return levels


@cache
def _table(settings: Unpacking) -> NDArray[np.uint8]:
    every_hu = np.arange(2**16, dtype=np.uint16).view(np.int16)
    return np.searchsorted(level_edges_hu(settings)[1:-1], every_hu, "right").astype(np.uint8)


@compiled
def _look_up(table: NDArray[np.uint8], keys: NDArray[np.uint16], found: NDArray[np.uint8]) -> None:
    for i in range(len(keys)):
        found[i] = table[keys[i]]
