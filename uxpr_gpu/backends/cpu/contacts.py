"""Find which small regions of one level touch each other, and which touch a large one."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled, inlined, lean
from uxpr_gpu.backends.cpu.runs import Cut, Rows, run_stop

TOUCHES_LARGE = 1  # It freezes once it flips.

_WALKED, _SOUGHT = 1, 2


class _Walk(NamedTuple):
    runs: NDArray[np.uint32]  # those whose neighbours are visited
    sought: NDArray[np.uint64]  # per row, a bit for each stretch of x that holds a sought run
    shift: int  # a stretch is 2 ** shift voxels
    small: NDArray[np.bool_]  # per label
    state: NDArray[np.uint8]  # per region
    latest: NDArray[np.uint32]  # per region: its last partner, which spares most repeats
    collect: bool


def find_contacts(
    rows: Rows, cut: Cut, small: NDArray[np.bool_], state: NDArray[np.uint8]
) -> NDArray[np.uint32]:
    """Return the pairs of small regions that touch, and mark those that touch a large one.

    Every contact has a bright and a dark side, so walking the rarer colour finds them all. Its
    partners are then walked only until each has met a large region.
    """
    dark, bright, large_colours = _census(cut, small)
    if not (dark and bright):
        return np.empty((0, 2), np.uint32)
    colour = int(bright < dark)
    role = small * (_SOUGHT - (cut.colour == colour).view(np.uint8))
    contacts = _walk(rows, cut, small, role, state, True)
    if len(contacts) and large_colours >> colour & 1:
        role[:] = 0
        role[contacts[:, 1]] = _WALKED
        _walk(rows, cut, small, role[cut.region], state, False)
    return contacts


@lean
def _census(cut: Cut, small: NDArray[np.bool_]) -> tuple[int, int, int]:
    """The voxels in small dark and small bright regions, and a bit for each colour with a large."""
    dark, bright, large_colours = 0, 0, 0
    for label in range(1, len(small)):
        size = np.int64(cut.size[label]) * (small[label] & (cut.region[label] == label))
        dark += size * (cut.colour[label] == 0)
        bright += size * (cut.colour[label] == 1)
        large_colours |= np.int64(not small[label]) << cut.colour[label]
    return dark, bright, large_colours


@compiled
def _walk(
    rows: Rows,
    cut: Cut,
    small: NDArray[np.bool_],
    role: NDArray[np.uint8],
    state: NDArray[np.uint8],
    collect: bool,
) -> NDArray[np.uint32]:
    shift = 0
    while rows.nx > 64 << shift:
        shift += 1
    runs, sought = np.empty(len(cut.x), np.uint32), np.empty(len(rows.low), np.uint64)
    runs = runs[: _survey(rows, cut, role, shift, runs, sought)]
    walk = _Walk(runs, sought, shift, small, state, np.zeros(len(small), np.uint32), collect)
    room = 4 * rows.nx + 2  # The most contacts that one run can have.
    contacts = np.empty((1024 + room, 2), np.uint32)
    done, count = np.int64(0), np.int64(0)
    while done < len(runs):
        if count + room > len(contacts):
            contacts = np.concatenate((contacts, contacts))
        done, count = _walk_from(rows, cut, walk, contacts, done, count)
    return contacts[:count]


@inlined
def _stretches(start: int, stop: int, shift: int) -> int:
    return (uint64(2) << uint64((stop - 1) >> shift)) - (uint64(1) << uint64(start >> shift))


@lean
def _survey(
    rows: Rows,
    cut: Cut,
    role: NDArray[np.uint8],
    shift: int,
    runs: NDArray[np.uint32],
    sought: NDArray[np.uint64],
) -> int:
    """Fill in `runs` and `sought`, and return the number of runs. Noise would defeat branches."""
    count = 0
    for row in range(len(sought)):
        first, end = np.int64(cut.first_run[row]), np.int64(cut.first_run[row + 1])
        roles, bits, stop = 0, uint64(0), rows.nx
        for run in range(first, end):
            own = role[cut.label[uint64(run)]]
            runs[uint64(count)] = run
            count += own & _WALKED
            roles |= own
        if roles & _SOUGHT:
            for run in range(end - 1, first - 1, -1):
                x = int64(cut.x[uint64(run)])
                bits |= _stretches(x, stop, shift) * uint64(role[cut.label[uint64(run)]] >> 1)
                stop = x
        sought[row] = bits
    return count


@lean
def _walk_from(
    rows: Rows, cut: Cut, walk: _Walk, contacts: NDArray[np.uint32], done: int, count: int
) -> tuple[int, int]:
    """Go on until `contacts` is nearly full. Return the runs done and the contacts found."""
    ny, nx, first_run, state, latest = rows.ny, rows.nx, cut.first_run, walk.state, walk.latest
    row = 0
    for i in range(done, len(walk.runs)):
        run = np.int64(walk.runs[uint64(i)])
        label = cut.label[uint64(run)]
        mine = cut.region[label]
        if not walk.collect and state[mine]:
            continue
        if count + 4 * nx + 2 > len(contacts):
            return i, count
        while first_run[uint64(row + 1)] <= run:
            row += 1
        start, stop = np.int64(cut.x[uint64(run)]), run_stop(cut, run, nx)
        y, spanned = uint32(row) % uint32(ny), _stretches(start, stop, walk.shift)
        for step, exists in (
            (0, True),
            (-1, y > 0),
            (1, y + 1 < ny),
            (-ny, row >= ny),
            (ny, row + ny < len(rows.low)),
        ):
            if not exists or (
                step and state[mine] and not walk.sought[uint64(row + step)] & spanned
            ):
                continue  # It would meet only large regions, and has met one.
            end = np.int64(first_run[uint64(row + step + 1)])
            if step:
                other = _run_at(cut, np.int64(first_run[uint64(row + step)]), end, start)
                other += cut.colour[cut.label[uint64(other)]] == cut.colour[label]
            else:
                other = run - 1 if start else run + 1
            while other < end and cut.x[uint64(other)] < stop + (step == 0):
                theirs = cut.region[cut.label[uint64(other)]]
                if not walk.small[theirs]:
                    state[mine] = TOUCHES_LARGE
                elif walk.collect and latest[mine] != theirs and latest[theirs] != mine:
                    latest[mine], latest[theirs] = theirs, mine
                    contacts[uint64(count), 0], contacts[uint64(count), 1] = mine, theirs
                    count += 1
                other += 2
    return len(walk.runs), count


@inlined
def _run_at(cut: Cut, first: int, end: int, x: int) -> int:
    """The run that holds `x`, among those of one row."""
    count = end - first
    while count > 1:
        half = count >> 1
        first += half * (cut.x[uint64(first + half)] <= x)
        count -= half
    return first
