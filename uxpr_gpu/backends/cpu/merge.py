"""Work out when each region of one level changes colour.

A region is *small* if it has at most `plan.largest` voxels; the others never flip. The answer is
a word of *flips* per region, whose bit k says that its colour at scale k differs from the one at
the scale before. docs/sieve.md explains why the rounds give the sequential result.
"""

import numpy as np
from numba import uint32
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled, inlined
from uxpr_gpu.backends.cpu.contacts import TOUCHES_LARGE, find_contacts
from uxpr_gpu.backends.cpu.runs import Cut, find, unite
from uxpr_gpu.backends.plan import Plan

_FROZEN = 2 * TOUCHES_LARGE  # It has merged with a large region.


def find_flips(cut: Cut, plan: Plan) -> NDArray[np.uint32]:
    """Return the flips of each label."""
    flips, small = _flip_alone(cut, plan)
    if plan.alternates:
        state = np.zeros(len(flips), np.uint8)
        contacts = find_contacts(cut, small, state)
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
                state[a] |= TOUCHES_LARGE
                state[b] |= TOUCHES_LARGE
        n_contacts = kept

        kept = 0
        for member in active[:n_active]:
            own = root[member]
            if size[own] <= plan.largest and state[own] < _FROZEN:
                active[kept] = member
                kept += 1
                if not held[own]:
                    flips[member] ^= _scale_bit(plan, size[own])
                    flipping[own] = 1 + (state[own] & TOUCHES_LARGE)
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
