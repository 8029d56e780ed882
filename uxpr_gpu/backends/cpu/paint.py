"""Paint the runs that changed colour. Threads share the canvases, so the writes are atomic."""

import numpy as np
from numba import uint8, uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import atomic_add, atomic_or, inlined, lean, lowest_bit, prefetch
from uxpr_gpu.backends.cpu.runs import Cut, Rows, run_stop
from uxpr_gpu.backends.plan import Plan


@lean
def mark_steps(
    rows: Rows, cut: Cut, flips: NDArray[np.uint32], weight: int, marks: NDArray[np.uint8]
) -> None:
    """Mark, modulo 256, where each scale's change from the one before starts and stops.

    `marks` holds one flat volume after another.
    """
    row = 0
    for run in range(1, len(cut.x)):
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
            # An atomic waits for its memory, and the next rows tend to change at the same x.
            prefetch(marks, at + start + 2 * rows.nx)
            prefetch(marks, at + stop + 2 * rows.nx)
            atomic_add(marks, at + start, uint8(step))
            if stop < rows.nx:
                atomic_add(marks, at + stop, uint8(-step))
            step = -step
            left &= left - uint64(1)


@lean
def sum_marks(rows: Rows, marks: NDArray[np.uint8], first_row: int, end_row: int) -> None:
    """Turn the marks of some rows into the sieve's outputs, in place."""
    n, nx = len(rows.voxels), rows.nx
    for row in range(first_row, end_row):
        for at in range(row * nx, len(marks), n):
            total = uint8(0)
            for x in range(nx):
                total = uint8(total + marks[uint64(at + x)])
                marks[uint64(at + x)] = total
            if at < n:
                for x in range(nx):
                    marks[uint64(at + x)] += rows.voxels[uint64(at + x)]
            else:
                for x in range(nx):
                    marks[uint64(at + x)] += marks[uint64(at - n + x)]


@lean
def paint_channels(
    rows: Rows, cut: Cut, flips: NDArray[np.uint32], plan: Plan, channels: NDArray[np.uint64]
) -> None:
    """Set the bits of the voxels that changed between scales k and k + 1 in `channels[k]`."""
    row = 0
    for run in range(1, len(cut.x)):
        label = cut.label[uint64(run)]
        left = uint64(flips[label] >> uint32(1))
        if not left:
            continue
        colour = (cut.colour[label] ^ flips[label]) & 1
        while cut.first_run[uint64(row + 1)] <= run:
            row += 1
        start = row * rows.nx + cut.x[uint64(run)]
        stop = row * rows.nx + run_stop(cut, run, rows.nx)
        while left:
            if colour or plan.dark_too:
                _set_bits(channels[lowest_bit(left)], start, stop)
            colour ^= 1
            left &= left - uint64(1)


@inlined
def _set_bits(words: NDArray[np.uint64], start: int, stop: int) -> None:
    last = (stop - 1) >> 6
    bits = ~uint64(0) << uint64(start & 63)
    for word in range(start >> 6, last + 1):
        if word == last:
            bits &= ~uint64(0) >> uint64(-stop & 63)
        if bits & ~words[uint64(word)]:  # Levels nest, so another has usually been here.
            atomic_or(words, word, bits)
        bits = ~uint64(0)
