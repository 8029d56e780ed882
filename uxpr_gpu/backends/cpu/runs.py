"""Cut a volume at one level into runs, and join the runs into regions.

One pass in raster order. A row becomes a bit mask of the places where its colour changes, so a
popcount finds the run at any x of the rows above and behind. Each run takes the label of a run
it touches there, or a new one, and labels that meet are united.

Run 0 and label 0 are dummies that stand for "nothing there". Run 1 and label 1 stand for all the
rows of the background (see `background.py`), which have no runs of their own.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint32, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.background import last_levels
from uxpr_gpu.backends.cpu.bits import (
    compiled,
    inlined,
    lean,
    lowest_bit,
    popcount,
    prefetch,
    threshold_64,
)
from uxpr_gpu.backends.plan import Plan

BACKGROUND = 1

_SPARE = 4


class Rows(NamedTuple):
    """A volume as a list of rows, with the range of each."""

    voxels: NDArray[np.uint8]  # flat
    ny: int
    nx: int
    low: NDArray[np.uint8]
    high: NDArray[np.uint8]
    last_level: NDArray[np.uint8]  # above it, the row is background


class Cut(NamedTuple):
    """The runs and regions of one level."""

    first_run: NDArray[np.uint32]  # per row, and one past the last run
    x: NDArray[np.uint32]  # per run: where it starts
    label: NDArray[np.uint32]  # per run
    region: NDArray[np.uint32]  # per label: the first label of its region
    size: NDArray[np.uint32]  # per region
    colour: NDArray[np.uint8]  # per label
    aligned: NDArray[np.uint32]  # the entries in use, and then pairs of labels: see `contacts.py`


class _Recent(NamedTuple):
    """The last ny + 1 rows in a ring. One more place, always blank, serves for uncut rows."""

    edges: NDArray[np.uint64]  # bit x: a run stops at x
    before: NDArray[np.uint32]  # edges in the row's earlier words


def as_rows(volume: NDArray[np.uint8], plan: Plan) -> Rows:
    """View a contiguous (z, y, x) volume as rows."""
    nz, ny, nx = volume.shape
    voxels = volume.reshape(-1).view()
    voxels.flags.writeable = False  # One compiled version then serves all callers.
    low, high = _row_ranges(voxels, nx)
    return Rows(voxels, ny, nx, low, high, last_levels(high.reshape(nz, ny), nx, plan))


class Cutter:
    """Cuts one volume at level after level, in the same buffers."""

    def __init__(self, rows: Rows, plan: Plan) -> None:
        self.rows, self._largest = rows, plan.largest
        ring = (rows.ny + 2, rows.nx // 64 + 1)
        self._recent = _Recent(np.zeros(ring, np.uint64), np.zeros(ring, np.uint32))
        self._recent.edges[-1, -1] = 1 << rows.nx % 64
        # Noisy air takes a run for every few voxels. Pages never written cost no memory.
        room = len(rows.voxels) // 3 + 4 * (rows.nx + _SPARE)
        kinds = np.uint32, np.uint32, np.uint32, np.uint32, np.uint8, np.uint32
        buffers: list[np.ndarray] = [np.empty(room, kind) for kind in kinds]
        for buffer in buffers:
            buffer[: BACKGROUND + 1] = 0
        self._cut = Cut(np.full(len(rows.low) + 1, BACKGROUND + 1, np.uint32), *buffers)
        self._cut.label[BACKGROUND] = self._cut.region[BACKGROUND] = BACKGROUND

    def cut(self, level: int) -> Cut:
        """Label the regions of `voxels >= level` and of the rest. Valid until the next call."""
        row, n_labels = 0, BACKGROUND + 1
        self._cut.size[BACKGROUND], self._cut.aligned[0] = self._largest + 1, 1
        while True:
            row, n_labels = _label_rows(self.rows, level, self._cut, self._recent, row, n_labels)
            if row == len(self.rows.low):
                break
            full: list[np.ndarray] = list(self._cut[1:])
            self._cut = Cut(self._cut.first_run, *(np.pad(each, (0, len(each))) for each in full))
        first_run, x, label, region, size, colour, aligned = self._cut
        runs, labels = slice(first_run[-1]), slice(n_labels)
        _resolve(region[labels], size)
        return Cut(
            first_run, x[runs], label[runs], region[labels], size[labels], colour[labels], aligned
        )


@compiled
def _row_ranges(voxels: NDArray[np.uint8], nx: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    low = np.empty(len(voxels) // nx, np.uint8)
    high = np.empty_like(low)
    for row in range(len(low)):
        least, most = np.uint8(255), np.uint8(0)
        for x in range(nx):
            value = voxels[uint64(row * nx + x)]
            least, most = min(least, value), max(most, value)
        low[row], high[row] = least, most
    return low, high


@inlined
def find(parent: NDArray[np.uint32], label: int) -> int:
    """The root of a label, halving the path on the way."""
    at = uint32(label)
    while parent[at] != at:
        parent[at] = parent[parent[at]]
        at = parent[at]
    return at


@inlined
def unite(parent: NDArray[np.uint32], one: int, other: int) -> int:
    """Join two sets under the smaller root, and return it."""
    a, b = find(parent, one), find(parent, other)
    parent[max(a, b)] = min(a, b)
    return min(a, b)


@lean
def _label_rows(
    rows: Rows, level: int, cut: Cut, recent: _Recent, row: int, n_labels: int
) -> tuple[int, int]:
    """Label rows from `row` on until the buffers are full. Return the next row and label."""
    ny, first_run = rows.ny, cut.first_run
    y, place = row % ny, row % (ny + 1)
    run = np.int64(first_run[row])
    while row < len(rows.low):
        next_place = place + 1 if place < ny else 0
        if rows.last_level[uint64(row)] < level:
            end = _next_listed(rows.last_level, row + 1, level)
            first_run[row + 1 : end + 1] = run
            row, place, y = end, end % (ny + 1), end % ny
            continue
        if max(run + rows.nx, cut.aligned[0] + 4 * rows.nx) + _SPARE >= len(cut.x):
            break
        above, above_cut = _first_run(first_run, row - 1) if y else (0, False)
        behind, behind_cut = _first_run(first_run, row - ny) if row >= ny else (0, False)

        cut.x[uint64(run)] = 0
        end = run + 1
        colour = np.int64(rows.low[uint64(row)] >= level)
        if rows.low[uint64(row)] < level <= rows.high[uint64(row)]:
            colour = np.int64(rows.voxels[uint64(row * rows.nx)] >= level)
            end = _cut_row(rows, row, level, colour, recent, place, cut.x, run)
        first_run[uint64(row + 1)] = end

        label = cut.label[uint64(above)]
        if (
            end == run + 1
            and not (above_cut or behind_cut)
            and label == cut.label[uint64(behind)] != 0
            and cut.colour[label] == colour
        ):  # Uncut, like both neighbours, and of their region.
            cut.label[uint64(run)] = label
            cut.size[label] += rows.nx
        else:
            cut.x[uint64(end)] = rows.nx
            above_row = (above, (place - 1 if place else ny) if above_cut else ny + 1)
            behind_row = (behind, next_place if behind_cut else ny + 1)
            n_labels = _join_row(cut, recent, run, end, colour, above_row, behind_row, n_labels)
        if (y + 1 < ny and rows.last_level[uint64(row + 1)] < level) or (
            row + ny < len(rows.low) and rows.last_level[uint64(row + ny)] < level
        ):  # The background will not look back.
            for dark in range(run + colour, end, 2):
                unite(cut.region, cut.label[uint64(dark)], BACKGROUND)
            if run + colour == end:
                _note_aligned(cut, cut.label[uint64(run)], BACKGROUND)
        row, run, place = row + 1, end, next_place
        y = y + 1 if y + 1 < ny else 0
    return row, n_labels


@lean
def _next_listed(last_level: NDArray[np.uint8], row: int, level: int) -> int:
    """The first row from this one on that is not background, or the number of rows."""
    while row + 64 <= len(last_level):
        listed = threshold_64(last_level, row, level)
        if listed:
            return row + lowest_bit(listed)
        row += 64
    while row < len(last_level) and last_level[uint64(row)] < level:
        row += 1
    return row


@inlined
def _first_run(first_run: NDArray[np.uint32], row: int) -> tuple[Any, Any]:
    """A row's first run, and whether it has more."""
    first, end = np.int64(first_run[uint64(row)]), np.int64(first_run[uint64(row + 1)])
    return first if end > first else BACKGROUND, end - first > 1


@inlined
def _note_aligned(cut: Cut, one: int, other: int) -> None:
    used = cut.aligned[0]
    cut.aligned[used], cut.aligned[used + 1], cut.aligned[0] = one, other, used + 2


@inlined
def _cut_row(
    rows: Rows,
    row: int,
    level: int,
    colour: int,
    recent: _Recent,
    place: int,
    run_x: NDArray[np.uint32],
    run: int,
) -> int:
    """Note the row's edges, list the runs that follow its first, `run`, and return their end."""
    end = run + 1
    carry = uint64(colour)
    for word in range(recent.edges.shape[1]):
        at, left = row * rows.nx + 64 * word, rows.nx - 64 * word
        prefetch(rows.voxels, at + rows.ny * rows.nx)  # Much the same rows of each slice are cut.
        bright = uint64(0)
        if left > 0 and at + 64 <= len(rows.voxels):
            bright = threshold_64(rows.voxels, at, level)
        else:
            for bit in range(left):
                bright |= uint64(rows.voxels[uint64(at + bit)] >= level) << uint64(bit)
        edges = bright ^ (bright << uint64(1) | carry)
        carry = bright >> uint64(63)
        if left < 64:
            edges &= (uint64(1) << uint64(left)) - uint64(1)
        recent.edges[uint64(place), uint64(word)] = edges
        recent.before[uint64(place), uint64(word)] = end - run - 1
        filled = end
        end += popcount(edges)
        # A few at a time, needed or not: a loop of varying length would be mispredicted.
        while edges:
            for k in range(_SPARE):
                run_x[uint64(filled + k)] = 64 * word + lowest_bit(edges)
                edges &= edges - uint64(1)
            filled += _SPARE
    recent.edges[uint64(place), uint64(rows.nx >> 6)] |= uint64(1) << uint64(rows.nx & 63)
    return end


@inlined
def _runs_around(recent: _Recent, row: tuple[int, int], x: int) -> tuple[int, int]:
    """The runs at x - 1 and at x in a recent row, which is given as (first run, place)."""
    first, place = row
    word = uint64(x >> 6)
    up_to = recent.edges[uint64(place), word] << uint64(63 - (x & 63))
    run = first + recent.before[uint64(place), word] + popcount(up_to)
    return run - np.int64(up_to >> uint64(63)), run


@inlined
def _join_row(
    cut: Cut,
    recent: _Recent,
    run: int,
    end: int,
    colour: int,
    above: tuple[int, int],
    behind: tuple[int, int],
    n_labels: int,
) -> int:
    """Label the runs from `run` to `end`, of which the first has `colour`."""
    label, parent = cut.label, cut.region
    j, k = above[0], behind[0]
    # Colours alternate, so run i has the colour of their run j when i + j + parity is even.
    j_parity = run + j + colour + cut.colour[label[uint64(j)]]
    k_parity = run + k + colour + cut.colour[label[uint64(k)]]
    edges_before = (j != 0) + 2 * (k != 0)  # a bit for each row that has an edge where i starts
    for i in range(run, end):
        stop = np.int64(cut.x[uint64(i + 1)])
        last_j, next_j = _runs_around(recent, above, stop)
        last_k, next_k = _runs_around(recent, behind, stop)
        j += (i + j + j_parity) & 1
        k += (i + k + k_parity) & 1
        edges_after = next_j - last_j + 2 * (next_k - last_k)
        aligned = edges_before & edges_after & (j > last_j) + 2 * (k > last_k)
        one = parent[label[uint64(j * (j <= last_j))]]
        other = parent[label[uint64(k * (k <= last_k))]]
        mine = max(one, other)
        if (one != other) & (min(one, other) != 0):
            mine = unite(parent, one, other)
        while j + 2 <= last_j:
            j += 2
            if label[uint64(j)] != mine:
                mine = unite(parent, mine, label[uint64(j)])
        while k + 2 <= last_k:
            k += 2
            if label[uint64(k)] != mine:
                mine = unite(parent, mine, label[uint64(k)])
        if mine == 0:
            mine = uint32(n_labels)
            n_labels += 1
            parent[mine], cut.size[mine], cut.colour[mine] = mine, 0, (colour + i - run) & 1
        label[uint64(i)] = mine
        cut.size[mine] += stop - cut.x[uint64(i)]
        if aligned:
            if aligned & 1:
                _note_aligned(cut, mine, label[uint64(last_j)])
            if aligned & 2:
                _note_aligned(cut, mine, label[uint64(last_k)])
        j, k, edges_before = next_j, next_k, edges_after
    return n_labels


@lean
def _resolve(parent: NDArray[np.uint32], size: NDArray[np.uint32]) -> None:
    """Point every label at its root, which gathers the sizes. Parents come before children."""
    for label in range(1, len(parent)):
        root = parent[parent[label]]
        if root != label:
            parent[label] = root
            size[root] += size[label]


@inlined
def run_stop(cut: Cut, run: int, nx: int) -> int:
    """Where a run ends: at the next one, unless that opens a new row."""
    following = int64(cut.x[uint64(run + 1)]) if run + 1 < len(cut.x) else 0
    return following if following else nx
