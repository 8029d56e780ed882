"""The sieve as a function of its own, for NumPy and CuPy arrays."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.backends.plan import KINDS, MAX_SCALES, MAX_VOXELS, Kind, make_plan


def sieve(
    volume: Any, scales: Sequence[int], *, kind: Kind = "M", threads: int | None = None
) -> list[Any]:
    """Remove bright and dark regions, smallest first, and return the volume at each scale.

    For s = 1, 2, ... kind "M" removes the bright regions of at most s voxels and then the dark
    ones; "N" starts with the dark; "open" and "close" remove only the bright or only the dark.
    Voxels connect through faces; the paper does not say. A region with no neighbour stays.

    `volume` is uint8 with one to three axes, and is left unchanged. A CuPy array is sieved on its
    GPU and gives CuPy arrays; any other uses `threads` CPU threads (by default, every core).
    `scales` count voxels, in any order.
    """
    if hasattr(volume, "__cuda_array_interface__"):
        import cupy

        volume = cupy.asarray(volume)
        with volume.device:
            return sieve_on(make_backend("gpu"), volume, scales, kind)
    return sieve_on(make_backend("cpu", threads), np.asarray(volume), scales, kind)


def sieve_on(backend: Backend, volume: Any, scales: Sequence[int], kind: Kind) -> list[Any]:
    """Sieve a volume on a chosen backend. The outputs stay in its memory."""
    scales = _checked(volume, scales, kind)
    # Without its axes of length 1, a column is sieved as one long row, not as many short ones.
    shape = (1, 1, 1, *(n for n in volume.shape if n != 1))[-3:]
    latest = backend.upload(volume).reshape(shape)
    if volume.size == 0:
        return [latest.reshape(volume.shape).copy() for _ in scales]
    ascending = sorted(set(scales))
    kept: dict[int, Any] = {}
    # Sieving an output on to a larger scale gives what sieving the input would.
    for at in range(0, len(ascending), MAX_SCALES):
        some = ascending[at : at + MAX_SCALES]
        outputs = backend.sieve(latest, make_plan(some, kind, volume.size))
        kept.update(zip(some, (output.reshape(volume.shape) for output in outputs), strict=True))
        latest = outputs[-1]
    return [kept[s].copy() if s in scales[:i] else kept[s] for i, s in enumerate(scales)]


def _checked(volume: Any, scales: Sequence[int], kind: str) -> list[int]:
    if volume.dtype != np.uint8:
        raise TypeError(f"The sieve takes uint8, not {volume.dtype}. Convert to levels 0..255.")
    if not 1 <= volume.ndim <= 3:
        raise ValueError(f"The sieve takes one to three axes, not {volume.ndim}.")
    if volume.size > MAX_VOXELS:
        raise ValueError(f"The sieve takes at most {MAX_VOXELS} voxels, not {volume.size}.")
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    try:
        whole = [operator.index(scale) for scale in scales]
    except TypeError:
        raise TypeError(f"scales must be a list of whole numbers, not {scales!r}.") from None
    if min(whole, default=0) < 0:
        raise ValueError(f"scales count voxels and cannot be negative: {whole}.")
    return whole
