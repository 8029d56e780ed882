"""Find which small regions of one level touch each other, and which touch a large one.

Take a bright and a dark run that overlap in neighbouring rows. If one ends within the other, the
run that follows it belongs to the other's region, so the same two regions also meet along x. The
only contacts that x does not show are thus between *aligned* runs, which start and stop together.
Those are rare, and labelling notes them on its way.
"""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import inlined, lean
from uxpr_gpu.backends.cpu.runs import BACKGROUND, Cut

TOUCHES_LARGE = 1  # It freezes once it flips.


def find_contacts(
    cut: Cut, small: NDArray[np.bool_], state: NDArray[np.uint8]
) -> NDArray[np.uint32]:
    """Return the pairs of small regions that touch, and mark those that touch a large one."""
    contacts = np.empty((len(cut.x) + cut.aligned[0] // 2, 2), np.uint32)
    last_met = np.zeros(len(small), np.uint32)
    return contacts[: _list_contacts(cut, small, state, last_met, contacts)]


@lean
def _list_contacts(
    cut: Cut,
    small: NDArray[np.bool_],
    state: NDArray[np.uint8],
    last_met: NDArray[np.uint32],
    contacts: NDArray[np.uint32],
) -> int:
    count = 0
    for run in range(BACKGROUND + 2, len(cut.x)):
        in_row = cut.x[uint64(run)] != 0
        one, other = cut.label[uint64(run - 1)], cut.label[uint64(run)]
        # Noise would defeat branches here. Label 0 takes the marks that are not meant.
        state[one * (in_row & ~small[other])] = state[other * (in_row & ~small[one])] = (
            TOUCHES_LARGE
        )
        if in_row & small[one] & small[other]:
            count = _note(cut, one, other, last_met, contacts, count)
    for at in range(1, cut.aligned[0], 2):
        one, other = cut.aligned[at], cut.aligned[at + 1]
        if small[one] and small[other]:
            count = _note(cut, one, other, last_met, contacts, count)
        else:
            state[one] = state[other] = TOUCHES_LARGE
    for label in range(len(state)):
        state[cut.region[label]] |= state[label]
    return count


@inlined
def _note(
    cut: Cut,
    one: int,
    other: int,
    last_met: NDArray[np.uint32],
    contacts: NDArray[np.uint32],
    count: int,
) -> int:
    """Add the contact of two labels, unless it was the last one of either region."""
    a, b = cut.region[one], cut.region[other]
    if last_met[a] == b or last_met[b] == a:
        return count
    last_met[a], last_met[b] = b, a
    contacts[uint64(count), 0], contacts[uint64(count), 1] = a, b
    return count + 1
