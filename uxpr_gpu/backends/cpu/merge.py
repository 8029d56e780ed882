"""Work out when each region of one level changes colour.

A region is *small* if it has at most `plan.largest` voxels; the others never flip. The answer is
a word of *flips* per region, whose bit k says that its colour at scale k differs from the one at
the scale before. docs/method.md explains why the rounds give the sequential result.
"""

import numpy as np
from numba import uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled, inlined, lean
from uxpr_gpu.backends.cpu.runs import Cut, Rows, find, run_stop, unite
from uxpr_gpu.backends.plan import Plan

_TOUCHES_LARGE = 1  # It freezes once it flips.
_FROZEN = 2  # It has merged with a large region.


def find_flips(rows: Rows, cut: Cut, plan: Plan) -> NDArray[np.uint32]:
    """Return the flips of each label."""
    flips, small = _flip_alone(cut, plan)
    if plan.alternates:
        state = np.zeros(len(flips), np.uint8)
        contacts = _find_contacts(rows, cut, small, state)
        _flip_in_rounds(cut, plan, contacts, state, flips)
    return flips[cut.region]


@inlined
def _scale_bit(plan: Plan, size: int) -> int:
    """The bit of the first scale that removes a region of this size."""
    k = 0
    while plan.scales[k] < size:
        k += 1
    return uint32(1 << k)


@compiled
def _flip_alone(cut: Cut, plan: Plan) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """Flip each small region at its own size, which is right unless it touches another one."""
    flips = np.zeros(len(cut.region), np.uint32)
    small = np.zeros(len(cut.region), np.bool_)
    for label in range(1, len(cut.region)):
        size = cut.size[cut.region[label]]
        if size <= plan.largest and (plan.alternates or cut.colour[label] == plan.first_colour):
            small[label] = True
            flips[label] = _scale_bit(plan, size)
    return flips, small


def _find_contacts(
    rows: Rows, cut: Cut, small: NDArray[np.bool_], state: NDArray[np.uint8]
) -> NDArray[np.uint32]:
    """Return the pairs of small regions that touch, and mark those that touch a large one.

    Every contact has a bright and a dark side, so walking the rarer colour finds them all. Its
    partners are then walked only until each has met a large region.
    """
    roots = small & (cut.region == np.arange(len(small), dtype=np.uint32))
    dark, bright = (cut.size.sum(where=roots & (cut.colour == c)) for c in (0, 1))
    if not (dark and bright):
        return np.empty((0, 2), np.uint32)
    wanted = small & (cut.colour == (bright < dark))
    contacts = _walk(rows, cut, small, wanted, state, True)
    walked_colour_has_large = (~small[1:] & (cut.colour[1:] == (bright < dark))).any()
    if len(contacts) and walked_colour_has_large:
        wanted[:] = False
        wanted[contacts[:, 1]] = True
        _walk(rows, cut, small, wanted[cut.region], state, False)
    return contacts


@compiled
def _walk(
    rows: Rows,
    cut: Cut,
    small: NDArray[np.bool_],
    wanted: NDArray[np.bool_],
    state: NDArray[np.uint8],
    collect: bool,
) -> NDArray[np.uint32]:
    """Visit the neighbours of the `wanted` labels' runs."""
    latest = np.zeros(len(small), np.uint32)
    room = 4 * rows.nx + 2  # The most contacts that one run can have.
    contacts = np.empty((1024 + room, 2), np.uint32)
    run, count = 1, 0
    while run < len(cut.x):
        if count + room > len(contacts):
            contacts = np.concatenate((contacts, contacts))
        run, count = _walk_from(
            rows, cut, small, wanted, state, collect, latest, contacts, run, count
        )
    return contacts[:count]


@lean
def _walk_from(
    rows: Rows,
    cut: Cut,
    small: NDArray[np.bool_],
    wanted: NDArray[np.bool_],
    state: NDArray[np.uint8],
    collect: bool,
    latest: NDArray[np.uint32],
    contacts: NDArray[np.uint32],
    first: int,
    count: int,
) -> tuple[int, int]:
    """Walk from run `first` until `contacts` is nearly full. Return the next run and the count."""
    ny, nx, first_run = rows.ny, rows.nx, cut.first_run
    row = 0
    for run in range(first, len(cut.x)):
        label = cut.label[uint64(run)]
        if not wanted[label]:
            continue
        mine = cut.region[label]
        if not collect and state[mine]:
            continue
        if count + 4 * nx + 2 > len(contacts):
            return run, count
        while first_run[uint64(row + 1)] <= run:
            row += 1
        start, stop = np.int64(cut.x[uint64(run)]), run_stop(cut, run, nx)
        y = uint32(row) % uint32(ny)
        for step, exists in (
            (0, True),
            (-1, y > 0),
            (1, y + 1 < ny),
            (-ny, row >= ny),
            (ny, row + ny < len(rows.low)),
        ):
            if not exists:
                continue
            end = np.int64(first_run[uint64(row + step + 1)])
            if step:
                other = _run_at(cut, np.int64(first_run[uint64(row + step)]), end, start)
                other += cut.colour[cut.label[uint64(other)]] == cut.colour[label]
            else:
                other = run - 1 if start else run + 1
            while other < end and cut.x[uint64(other)] < stop + (step == 0):
                theirs = cut.region[cut.label[uint64(other)]]
                if not small[theirs]:
                    state[mine] = _TOUCHES_LARGE
                elif collect and latest[mine] != theirs and latest[theirs] != mine:
                    latest[mine], latest[theirs] = theirs, mine  # Spares most repeats.
                    contacts[uint64(count), 0], contacts[uint64(count), 1] = mine, theirs
                    count += 1
                other += 2
    return len(cut.x), count


@inlined
def _run_at(cut: Cut, first: int, end: int, x: int) -> int:
    """The run that holds `x`, among those of one row."""
    count = end - first
    while count > 1:
        half = count >> 1
        first += half * (cut.x[uint64(first + half)] <= x)
        count -= half
    return first


@compiled
def _flip_in_rounds(
    cut: Cut,
    plan: Plan,
    contacts: NDArray[np.uint32],
    region_state: NDArray[np.uint8],
    region_flips: NDArray[np.uint32],
) -> None:
    """Replace the flips of the regions in `contacts`, which is renumbered in place."""
    members = _renumber(contacts, len(region_flips))
    size, colour, state = cut.size[members], cut.colour[members], region_state[members]
    flips = np.zeros(len(members), np.uint32)
    parent = np.arange(len(members)).astype(np.uint32)
    root = parent.copy()
    held = np.zeros(len(members), np.bool_)
    flipping = np.zeros(len(members), np.uint8)
    active, n_active, n_contacts = parent.copy(), len(members), len(contacts)

    while n_active:
        kept = 0
        for i in range(n_contacts):
            a, b = root[contacts[i, 0]], root[contacts[i, 1]]
            if a == b:
                continue
            a_open = size[a] <= plan.largest and state[a] < _FROZEN
            b_open = size[b] <= plan.largest and state[b] < _FROZEN
            if a_open and b_open:
                a_first = size[a] < size[b] + (colour[a] == plan.first_colour)
                held[b if a_first else a] = True
                contacts[kept, 0], contacts[kept, 1] = a, b
                kept += 1
            else:
                state[a] |= _TOUCHES_LARGE
                state[b] |= _TOUCHES_LARGE
        n_contacts = kept

        kept = 0
        for member in active[:n_active]:
            own = root[member]
            if size[own] <= plan.largest and state[own] < _FROZEN:
                active[kept] = member
                kept += 1
                if not held[own]:
                    flips[member] ^= _scale_bit(plan, size[own])
                    flipping[own] = 1 + (state[own] & _TOUCHES_LARGE)
        n_active = kept

        for i in range(n_contacts):
            if flipping[contacts[i, 0]] or flipping[contacts[i, 1]]:
                unite(parent, contacts[i, 0], contacts[i, 1])

        for member in active[:n_active]:
            merged = find(parent, member)
            if root[member] == member:
                if flipping[member]:
                    colour[member] ^= 1
                    state[merged] |= flipping[member] & _FROZEN
                if merged != member:
                    size[merged] += size[member]
                    state[merged] |= state[member]
                held[member], flipping[member] = False, 0
            root[member] = merged
    region_flips[members] = flips


@compiled
def _renumber(contacts: NDArray[np.uint32], n_labels: int) -> NDArray[np.uint32]:
    """Number the regions of `contacts` from 0, in place, and return their old numbers."""
    number = np.zeros(n_labels, np.uint32)
    members = np.empty(min(contacts.size, n_labels), np.uint32)
    count = 0
    ends = contacts.reshape(-1)
    for i, region in enumerate(ends):
        if not number[region]:
            members[count] = region
            count += 1
            number[region] = count
        ends[i] = number[region] - 1
    return members[:count]
