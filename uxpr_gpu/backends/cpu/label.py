"""Label masks straight from their bits: list the runs of ones, and unite those that touch."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled, inlined, lean, lowest_bit, popcount
from uxpr_gpu.backends.cpu.runs import unite

Indices = NDArray[np.uint32]


@compiled
def label_mask(words: NDArray[np.uint64], ny: int, nx: int) -> tuple[Indices, Indices, Indices]:
    """The flat start, length and root of each run of `words[row]`, in raster order."""
    first_run = np.zeros(len(words) + 1, np.int64)
    _count_runs(words, first_run)
    start, length = np.empty(first_run[-1], np.uint32), np.empty(first_run[-1], np.uint32)
    root = np.arange(first_run[-1]).astype(np.uint32)
    _list_runs(words, nx, first_run, start, length)
    _link_runs(first_run, start, length, root, ny, nx)
    for run in range(len(root)):  # Parents come before children.
        root[run] = root[root[run]]
    return start, length, root


@lean
def _count_runs(words: NDArray[np.uint64], first_run: NDArray[np.int64]) -> None:
    for row in range(len(words)):
        count, carry = first_run[row], uint64(0)
        for word in range(words.shape[1]):
            bits = words[row, word]
            count += popcount(bits & ~(bits << uint64(1) | carry))
            carry = bits >> uint64(63)
        first_run[row + 1] = count


@lean
def _list_runs(
    words: NDArray[np.uint64],
    nx: int,
    first_run: NDArray[np.int64],
    start: Indices,
    length: Indices,
) -> None:
    for row in range(len(words)):
        run, carry = first_run[row], uint64(0)
        for word in range(words.shape[1] if first_run[row + 1] > run else 0):
            bits = words[row, word]
            edges, carry = bits ^ (bits << uint64(1) | carry), bits >> uint64(63)
            while edges:
                bit = lowest_bit(edges)
                at = row * nx + 64 * word + bit
                if bits >> uint64(bit) & uint64(1):
                    start[run] = at
                else:
                    length[run] = at - start[run]
                    run += 1
                edges &= edges - uint64(1)
        if carry:
            length[run] = (row + 1) * nx - start[run]


@lean
def _link_runs(
    first_run: NDArray[np.int64], start: Indices, length: Indices, root: Indices, ny: int, nx: int
) -> None:
    for row in range(len(first_run) - 1):
        if first_run[row] == first_run[row + 1]:
            continue
        if row % ny:
            _link_rows(first_run, start, length, root, row, 1, nx)
        if row >= ny:
            _link_rows(first_run, start, length, root, row, ny, nx)


@inlined
def _link_rows(
    first_run: NDArray[np.int64],
    start: Indices,
    length: Indices,
    root: Indices,
    row: int,
    back: int,
    nx: int,
) -> None:
    """Walk along a row and the one `back` rows before it together."""
    own, other = first_run[row], first_run[row - back]
    while own < first_run[row + 1] and other < first_run[row - back + 1]:
        own_start, other_start = np.int64(start[own]), start[other] + back * nx
        own_stop, other_stop = own_start + length[own], other_start + length[other]
        if own_start < other_stop and other_start < own_stop:
            unite(root, own, other)
        own += own_stop <= other_stop
        other += other_stop <= own_stop
