"""The segments that may belong to devices, and how likely each two are to be of one object."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from uxpr_gpu.boxes import volumes
from uxpr_gpu.layout import Layout, frames, gathered, outermost
from uxpr_gpu.network.network import ODDS, REACHES, SMALLEST_MM3, as_reach_mm

if TYPE_CHECKING:
    from uxpr_gpu.classifiers.members import Member

_GROWTH = 20  # A suspect segment brings in those around it, up to so many times its volume.
_FARTHEST_MM = 90  # Parts whose boxes lie farther apart are not of one object.
_MOST_PARTS = 800  # A laptop has about 150.
_AT_ONCE = 2**14  # pairs


def worth_a_look(layout: Layout, vote: np.ndarray) -> NDArray[np.bool_]:
    """The segments that the network is asked about. The likeliest is always among them."""
    large = layout["volume"] >= SMALLEST_MM3
    asked = (vote > 0.02) | _grown(layout, large & (vote > 0.05))
    asked[(vote + 2 * large).argmax()] = True
    return large & asked


def _grown(layout: Layout, cores: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return _GROWTH * gathered(layout, cores * layout["volume"], np.maximum) > layout["volume"]


def odds_of(vote: np.ndarray) -> np.ndarray:
    return logit(vote.clip(1e-4, 1 - 1e-4))


def select_parts(layout: Layout, vote: np.ndarray, seen: np.ndarray) -> NDArray[np.int64]:
    """There is always one, so that near misses are ranked too."""
    asked = worth_a_look(layout, vote)
    p = asked * expit((odds_of(vote) + seen[:, ODDS]) / 2)
    rows = np.flatnonzero(asked & ((p > 0.05) | _grown(layout, p > 0.1)))
    if not len(rows):
        return np.array([p.argmax() if asked.any() else vote.argmax()])
    # In a crowded bag it is small pieces inside others that go.
    inner = ~np.isin(rows, outermost(layout, p > 0.5))
    return np.sort(rows[np.lexsort((-(p**2 * layout["volume"])[rows], inner))[:_MOST_PARTS]])


class Parts:
    """Some segments of a bag. Every array has a row for each."""

    def __init__(
        self, layout: Layout, rows: NDArray[np.int64], vote: np.ndarray, seen: np.ndarray
    ) -> None:
        self.rows, self.layout = rows, layout[rows]
        self.odds = np.column_stack((odds_of(vote[rows]), seen[rows, ODDS]))
        self.electrical = expit(self.odds.mean(axis=1))
        self.volume, self.boxes = self.layout["volume"], self.layout["box"]
        self.sized = self.volume / (self.volume + 3000)  # A speck proves little.

        radii, axes = frames(layout["spread"])
        sketches = layout["volume"], layout["level"], layout["volume"] / radii.prod(axis=1), radii
        self._sketches = np.pad(np.column_stack(sketches), ((0, 1), (0, 0)))  # Row -1 is nobody.
        self.radii, self.axes = radii[rows], axes[rows]
        self.holder = _least_common_holder(layout, rows)
        self.holds = self.holder == rows[:, None]  # [a, b]: b is a, or lies in it

        self.reach_mm = as_reach_mm(seen[rows, REACHES]).reshape(-1, 2, 3)
        down, up = self.reach_mm.transpose(1, 0, 2)
        middle = self.layout["centre"] + np.einsum("nij,nj->ni", self.axes, up - down) / 2
        half = np.einsum("nij,nj->ni", abs(self.axes), up + down) / 2
        self.guesses = np.stack((middle - half, middle + half), axis=1)  # at its object's box

    def __len__(self) -> int:
        return len(self.rows)

    def near_pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The larger of each pair comes first. Each part is paired with itself too."""
        order = np.argsort(-self.volume, kind="stable")
        a, b = (order[side] for side in np.triu_indices(len(self)))
        near = np.linalg.norm(self._gaps(a, b).clip(0), axis=1) < _FARTHEST_MM
        return a[near], b[near]

    def links(self, linker: "Member") -> NDArray[np.float64]:
        """[a, b]: the probability that both lie within one object. [a, a] is that a does."""
        links, (first, second) = np.zeros((len(self), len(self))), self.near_pairs()
        for at in range(0, len(first), _AT_ONCE):
            a, b = first[at : at + _AT_ONCE], second[at : at + _AT_ONCE]
            links[a, b] = links[b, a] = linker.probabilities(self.compare(a, b))[:, 1]
        return links

    def compare(self, a: np.ndarray, b: np.ndarray) -> NDArray[np.float32]:
        """What the linker sees: how two parts lie to each other, and where they merge.

        How electrical they seem is left out: two devices that touch would then be taken for one.
        """
        turn = abs(self.axes[a].transpose(0, 2, 1) @ self.axes[b])
        gaps, own = self._gaps(a, b), volumes(self.boxes)
        ends = np.stack((self.boxes[a], self.boxes[b]))
        both = (ends[:, :, 1].max(axis=0) - ends[:, :, 0].min(axis=0)).prod(axis=1)
        one, other = self.guesses[a], self.guesses[b]
        agreed = np.minimum(one[:, 1], other[:, 1]) - np.maximum(one[:, 0], other[:, 0])
        agreed, guessed = agreed.clip(0).prod(axis=1), volumes(self.guesses)
        columns = (
            *self._seen_from(a, b),
            *self._seen_from(b, a),
            *(turn[:, [0, 1, 2, 0, 2], [0, 1, 2, 2, 0]], turn.max(axis=2).min(axis=1)),
            np.linalg.norm(self.layout["centre"][a] - self.layout["centre"][b], axis=1),
            *(gaps.max(axis=1), np.linalg.norm(gaps.clip(0), axis=1)),
            *(both / own[a], both / own[b], both / (own[a] + own[b])),
            *(self.holds[a, b], self._sketches[self.holder[a, b]]),
            *(agreed / guessed[a], agreed / guessed[b]),
            agreed / (guessed[a] + guessed[b] - agreed),
        )
        return np.column_stack(columns).astype(np.float32)

    def _gaps(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        low, high = self.boxes.transpose(1, 0, 2)
        return np.maximum(low[a] - high[b], low[b] - high[a])

    def _seen_from(self, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
        """Where b lies and how wide it is, along a's axes; and whether a's object reaches it."""
        axes, radii, centre = self.axes[a], self.radii[a], self.layout["centre"]
        signed = np.einsum("ni,nij->nj", centre[b] - centre[a], axes)
        offset, width = abs(signed), np.sqrt((self.layout["spread"][b] @ axes * axes).sum(axis=1))
        reach = np.where(signed > 0, self.reach_mm[a, 1], self.reach_mm[a, 0])
        own, holder = self._sketches[self.rows[a]], self._sketches[self.holder[a, b]]
        return [
            *(offset, width, offset - 1.7 * (width + radii), offset + 1.7 * (width - radii)),
            np.linalg.norm(offset / (radii + 2), axis=1),
            *(own, self.layout["deviation"][a], holder[:, :2] / (own[:, :2] + 1)),
            *(offset / reach, (offset / reach).max(axis=1), self.reach_mm[a].sum(axis=1)),
            ((offset + 1.5 * width) / reach).max(axis=1),
        ]


def _least_common_holder(layout: Layout, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """[a, b]: the smallest segment that is or holds both, or -1."""
    holder, above = np.full((len(rows), len(rows)), -1), rows
    for channel in np.unique(layout["channel"]):
        here = (above >= 0) & (layout["channel"][above] == channel)
        np.copyto(holder, above, where=here & (above[:, None] == above) & (holder < 0))
        above = np.where(here, layout["parent"][above], above)
    return holder
