"""Turn stored values into int16 HU, a slice at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.checks import misread
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import Destination, Plane, Stored
from uxpr_gpu.scans.units import AIR_HU, PADDING_HU, Sample, choose_units

_LOWEST, _HIGHEST = -(2**15), 2**15 - 1
_SAMPLE_VOXELS = 2**17
_HU_PER_LEVEL = 16


class Values(NamedTuple):
    """A scan's voxels in HU, and what reading them showed. The fields are those of `Scan`."""

    hu: NDArray[np.int16]
    units: str
    has_zero_slices: bool


def read_hu(stored: Stored, reading: Reading) -> Values:
    # The units are certain only once the voxels are read. Expecting the right ones saves a pass.
    if reading.units != "auto":
        expected: str = reading.units
    else:
        expected = stored.units or ("mhu" if stored.dtype.kind == "u" else "hu")
    converter = _Converter(
        stored,
        rescale=(None if stored.units else reading.rescale) or (1.0, 0.0),
        offset=AIR_HU if expected == "mhu" else 0,
    )
    hu = stored.assemble(np.int16, converter.convert)
    as_stored, sample = np.concatenate(converter.stored_rows), converter.sample()
    misread.refuse_swapped_bytes(as_stored, stored.raw_order)
    if misread.are_signed(as_stored[sample.rows > _LOWEST]):
        del hu
        signed = read_hu(_as_signed(stored), reading)
        return signed._replace(units=f"{signed.units[:-1]}; signed, but stored as unsigned)")
    converter.wrapped.refuse(sample.highest, is_raw=bool(stored.raw_order))
    misread.refuse_shifted_bits(sample.rows)
    units, reason = choose_units(sample, stored.units, reading.units)
    if units == "levels":
        hu *= _HU_PER_LEVEL
    shift = (0 if units == "hu" else AIR_HU) - converter.offset
    if shift or converter.lowest_written <= PADDING_HU:
        for plane in hu:
            _shift_and_clear_padding(plane, shift)
    return Values(hu, f"{units} ({reason})", converter.has_zero_slices)


def _as_signed(stored: Stored) -> Stored:
    def planes(destination: Destination | None) -> Iterator[Plane]:
        for plane in stored.planes(destination):
            yield plane._replace(values=plane.values.view(plane.values.dtype.str.replace("u", "i")))

    return replace(stored, dtype=np.dtype(f"i{stored.dtype.itemsize}"), planes=planes)


class _Converter:
    """Writes slices as int16, plus an offset, and surveys them while they are in the cache."""

    def __init__(self, stored: Stored, rescale: tuple[float, float], offset: int) -> None:
        shape, self.raw_order = stored.shape, stored.raw_order
        self.rescale, self.offset = rescale, offset
        self.lowest, self.highest = math.inf, -math.inf
        self.lowest_written = math.inf
        self.signed = self.has_zero_slices = False
        self.rows: list[NDArray] = []
        self.stored_rows: list[NDArray] = []  # the same, before slope and intercept
        self.wrapped = misread.WrappedMetal()
        self.next_row = 0
        self.row_step = max(1, math.prod(shape) // _SAMPLE_VOXELS)
        while math.gcd(self.row_step, shape[1]) > 1:  # or every slice would give the same rows
            self.row_step += 1

    def convert(self, plane: Plane, out: NDArray[np.int16]) -> None:
        # Arithmetic is slow in a foreign byte order, and overflows in half precision.
        dtype = plane.values.dtype
        values = plane.values.astype("f" if dtype.char == "e" else dtype.char, copy=False)
        slope = plane.slope * self.rescale[0]
        intercept = plane.intercept * self.rescale[0] + self.rescale[1]
        low, high = sorted(float(end) * slope + intercept for end in (values.min(), values.max()))
        if not math.isfinite(low + high):
            misread.refuse_swapped_bytes(values, self.raw_order)
            raise ScanError("holds NaN or infinite values. Export the scan again without them.")

        rows = slice(self.next_row, None, self.row_step)
        self.next_row = (self.next_row - len(values)) % self.row_step
        self.stored_rows.append(values[rows].copy())
        self.rows.append(self.stored_rows[-1].astype(np.float32) * slope + intercept)
        self.lowest, self.highest = min(self.lowest, low), max(self.highest, high)
        self.lowest_written = min(self.lowest_written, low + self.offset)
        self.has_zero_slices |= low == high == intercept
        self.signed |= values.dtype.kind in "if" or intercept < 0

        padding = plane.padding
        padded = (values >= padding[0]) & (values <= padding[1]) if padding else None
        if low + self.offset <= PADDING_HU and values.dtype.kind != "u" and slope > 0:
            self.wrapped.add(values, slope, intercept + self.offset, padded)
        fits = low + self.offset >= _LOWEST and high + self.offset <= _HIGHEST
        _write(values, slope, intercept + self.offset, fits, out)
        if padded is not None:
            out[padded] = self.rows[-1][padded[rows]] = self.lowest_written = _LOWEST

    def sample(self) -> Sample:
        return Sample(np.concatenate(self.rows), self.lowest, self.highest, self.signed)


def _write(values: NDArray, slope: float, shift: float, fits: bool, out: NDArray) -> None:
    if values.dtype.kind in "iu" and slope == 1 and shift % 1 == 0 and fits:
        # The sums fit, so they come out right even where a term wraps around in 16 bits.
        np.copyto(out, values.view(np.int16) if values.itemsize == 2 else values, casting="unsafe")
        if shift:
            out += np.int64(shift).astype(np.int16)
        return
    if values.dtype.kind != "f" or (slope, shift) != (1, 0):
        values = values * float(slope) + shift
    np.rint(values if fits else values.clip(_LOWEST, _HIGHEST), out=out, casting="unsafe")


def _shift_and_clear_padding(plane: NDArray[np.int16], shift: int) -> None:
    padded = plane <= PADDING_HU - shift if plane.min() <= PADDING_HU - shift else None
    if shift > 0:
        np.minimum(plane, _HIGHEST - shift, out=plane)
    if shift:
        plane += shift
    if padded is not None:
        plane[padded] = AIR_HU
