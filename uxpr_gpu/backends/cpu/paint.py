"""Paint the runs that changed colour, in one band of rows at a time."""

import numpy as np
from numba import uint8, uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled, inlined, lean, lowest_bit, prefetch, prefix_sum_32
from uxpr_gpu.backends.cpu.runs import Cut, Rows, run_stop
from uxpr_gpu.backends.plan import Plan

Band = tuple[int, int]  # its first row, and one past its last


@lean
def mark_steps(
    rows: Rows,
    cut: Cut,
    flips: NDArray[np.uint32],
    weight: int,
    marks: NDArray[np.uint8],
    band: Band,
) -> None:
    """Mark, modulo 256, where each scale's change from the one before starts and stops.

    `marks` holds one flat volume after another.
    """
    row = band[0]
    for run in range(cut.first_run[row], cut.first_run[band[1]]):
        label = cut.label[uint64(run)]
        left = uint64(flips[label])
        if not left:
            continue
        while cut.first_run[uint64(row + 1)] <= run:
            row += 1
        start, stop = cut.x[uint64(run)], run_stop(cut, run, rows.nx)
        step = -weight if cut.colour[label] else weight
        while left:
            at = lowest_bit(left) * len(rows.voxels) + row * rows.nx
            # The next slice tends to change in the same places.
            prefetch(marks, at + start + rows.ny * rows.nx)
            prefetch(marks, at + stop + rows.ny * rows.nx)
            marks[uint64(at + start)] += step
            if stop < rows.nx:
                marks[uint64(at + stop)] -= step
            step = -step
            left &= left - uint64(1)


@lean
def sum_marks(rows: Rows, marks: NDArray[np.uint8], band: Band) -> None:
    """Turn the marks of some rows into the sieve's outputs, in place."""
    n, nx = len(rows.voxels), rows.nx
    for row in range(*band):
        for at in range(row * nx, len(marks), n):
            total = uint8(0)
            for x in range(0, nx - 31, 32):
                total = prefix_sum_32(marks, at + x, total)
            for x in range(nx - nx % 32, nx):
                total = uint8(total + marks[uint64(at + x)])
                marks[uint64(at + x)] = total
            if at < n:
                for x in range(nx):
                    marks[uint64(at + x)] += rows.voxels[uint64(at + x)]
            else:
                for x in range(nx):
                    marks[uint64(at + x)] += marks[uint64(at - n + x)]


@compiled
def paint_channels(
    rows: Rows,
    cut: Cut,
    flips: NDArray[np.uint32],
    plan: Plan,
    channels: NDArray[np.uint64],
    band: Band,
    is_highest: bool,
) -> None:
    """Set the bits of the voxels that changed between scales k and k + 1 in `channels[k, row]`.

    A bright region lies within one of every lower level. So if only lower levels have painted this
    band (`is_highest`), and one of its voxels is set in a channel, all of them are.
    """
    wanted = np.empty(len(flips), np.uint32)
    for label in range(len(flips)):
        wanted[label] = _channels_of(flips[label], cut.colour[label], plan.dark_too)
    _paint_runs(rows, cut, wanted, cut.colour * np.uint8(is_highest), channels, band)


@inlined
def _channels_of(flips: int, colour: int, dark_too: bool) -> int:
    """Return a bit for each channel that a region with these flips belongs to."""
    bright, left, wanted = (colour ^ flips) & 1, uint64(flips >> uint32(1)), uint64(0)
    while left:
        rest = left & (left - uint64(1))
        wanted |= (left ^ rest) * uint64(bright | dark_too)
        bright, left = bright ^ 1, rest
    return wanted


@lean
def _paint_runs(
    rows: Rows, cut: Cut, wanted: np.ndarray, may_skip: np.ndarray, channels: np.ndarray, band: Band
) -> None:
    row = band[0]
    for run in range(cut.first_run[row], cut.first_run[band[1]]):
        label = cut.label[uint64(run)]
        left = uint64(wanted[label])
        if not left:
            continue
        while cut.first_run[uint64(row + 1)] <= run:
            row += 1
        start, stop = np.int64(cut.x[uint64(run)]), run_stop(cut, run, rows.nx)
        while left:
            channel = lowest_bit(left)
            words = channels[channel, row]
            if may_skip[label] and words[uint64(start >> 6)] >> uint64(start & 63) & uint64(1):
                wanted[label] ^= 1 << channel
            else:
                for word in range(start >> 6, (stop + 63) >> 6):
                    words[uint64(word)] |= bits_in(word, start, stop)
            left &= left - uint64(1)


@lean
def add_votes(
    start: NDArray[np.uint32], length: NDArray[np.uint32], nx: int, votes: NDArray[np.uint64]
) -> None:
    """Set the runs' bits in `votes[0, row]`, and in `votes[1, row]` if they were set already."""
    for run in range(len(start)):
        row, x = divmod(np.int64(start[run]), nx)
        stop = x + length[run]
        for word in range(x >> 6, (stop + 63) >> 6):
            bits = bits_in(word, x, stop)
            votes[1, row, word] |= bits & votes[0, row, word]
            votes[0, row, word] |= bits


@inlined
def bits_in(word: int, start: int, stop: int) -> int:
    """The bits from `start` to `stop - 1` of a row that lie in one of its words."""
    below, above = max(start - 64 * word, 0), max(64 * (word + 1) - stop, 0)
    return ~uint64(0) << uint64(below) & ~uint64(0) >> uint64(above)
