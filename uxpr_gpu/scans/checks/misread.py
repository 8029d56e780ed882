"""Notice stored values whose byte order, sign or bit position is not what their header says."""

import math

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.units import PADDING_HU

#: Neighbours in a CT scan are alike. With swapped bytes they differ tens of times as much.
_SMOOTHER = 4
_LOWEST_PADDING_HU = -3100
#: Dark streaks beside metal seldom reach below the first of these, and hardly ever the second.
_STREAK_HU, _BEYOND_STREAKS_HU = -2000, -2500
_TWELVE_BITS = 4095


def refuse_swapped_bytes(rows: NDArray, raw_order: str | None) -> None:
    """Raise if values look as if they were read in the wrong byte order.

    `raw_order` is the byte order that the user gave, if the file has no header.
    """
    if rows.dtype.kind == "f":
        is_swapped = _sensible_share(rows) < 0.5 and _sensible_share(rows.byteswap()) > 0.99
    else:
        is_swapped = rows.itemsize > 1 and _roughness(rows) > _SMOOTHER * _roughness(
            rows.byteswap()
        )
    if not is_swapped or len(np.unique(rows)) < 32:  # A few round numbers prove nothing.
        return
    other = "big" if raw_order == "little" else "little"
    advice = f"Pass --raw-byte-order {other}" if raw_order else "Correct its header's byte order"
    raise ScanError(f"its bytes are swapped: only the other way round is it an image. {advice}.")


def _sensible_share(floats: NDArray) -> float:
    """With swapped bytes, exponents are all but random."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(floats[floats != 0])
        return int(((sizes > 1e-6) & (sizes < 1e6)).sum()) / max(len(sizes), 1)


def _roughness(integers: NDArray) -> float:
    steps = np.diff(integers).view(f"i{integers.itemsize}")  # Wrapping keeps the sign out of it.
    return float(np.abs(steps, dtype=np.float32).sum())


def are_signed(rows: NDArray) -> bool:
    """Whether unsigned values are in truth signed: some lie at the very top, and none below it."""
    if rows.dtype.kind != "u" or rows.itemsize == 1:
        return False
    signed = rows.view(f"i{rows.itemsize}")
    # A saturated voxel has all its bits set, or all but the last four.
    negative = signed[(signed < -1) & (signed != -16) & (signed != np.iinfo(signed.dtype).min)]
    return len(negative) >= 8 and negative.min() >= _LOWEST_PADDING_HU


class WrappedMetal:
    """Counts voxels far below air inside the image, which is where overflowing metal lands."""

    def __init__(self) -> None:
        self._streaks = self._beyond = 0

    def add(self, values: NDArray, slope: float, intercept: float, padded: NDArray | None) -> None:
        low = values <= math.floor((PADDING_HU - intercept) / slope)
        if padded is not None:
            low &= ~padded
        # Padding reaches the ends of its rows.
        inner_runs = np.count_nonzero(low[:, 1:] > low[:, :-1], axis=1) > low[:, -1]
        values, low = values[inner_runs], low[inner_runs]
        from_left = np.logical_and.accumulate(low, axis=1)
        from_right = np.logical_and.accumulate(low[:, ::-1], axis=1)[:, ::-1]
        inside = values[low & ~from_left & ~from_right]
        is_padding = np.isin(inside, values[from_left | from_right]) | (inside == -(2**15))
        hu = inside[~is_padding] * slope + intercept
        self._streaks += int((hu >= _STREAK_HU).sum())
        self._beyond += int((hu <= _BEYOND_STREAKS_HU).sum())

    def refuse(self, highest: float, is_raw: bool) -> None:
        """Raise if metal has wrapped around to far below air.

        Only a wide range of values gives streaks that are very dark.
        """
        if self._beyond > self._streaks * (4 if highest > 2 * _TWELVE_BITS else 1):
            advice = "Pass --raw-dtype uint16" if is_raw else "Export it as unsigned or 32-bit"
            raise ScanError(
                f"{self._beyond} voxels inside it lie far below air: its metal has wrapped around, "
                f"as unsigned values do when they are stored as signed. {advice}."
            )


def refuse_shifted_bits(rows: NDArray[np.float32]) -> None:
    """Twelve bits at the top of sixteen make cloth as dense as glass."""
    values = rows[(rows > PADDING_HU) & (rows < rows.max())]
    dense = np.count_nonzero(values > _TWELVE_BITS)
    if dense <= 0.03 * np.count_nonzero(values > values.min(initial=0) + 200) or (values % 1).any():
        return
    step = np.gcd.reduce(np.diff(values).astype(np.int64))
    if step in (4, 8, 16) and len(np.unique(values)) > 256:
        raise ScanError(
            f"its values come in steps of {step}, and are far too dense for a bag: they have been "
            f"multiplied by {step}. Export it in HU, or undo that with --rescale."
        )
