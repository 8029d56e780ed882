"""The segments that may belong to devices, and how likely each two are to be of one object."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from uxpr_gpu.extract.columns import AXES, Columns, named, prefixed, single_precision
from uxpr_gpu.extract.tree import SegmentTree, principal_axes, subtree_totals
from uxpr_gpu.geometry.boxes import volumes
from uxpr_gpu.network.network import ODDS, REACHES, SMALLEST_MM3, as_reach_mm
from uxpr_gpu.predict.members import Member
from uxpr_gpu.repack.findings import check_part_count

_GROWTH = 20  # A suspect segment brings in those around it, up to so many times its volume.
_FARTHEST_MM = 90  # Parts whose boxes lie farther apart are not of one object.
_AT_ONCE = 2**13  # pairs
_SUMMARY = ("volume", "level", "filling", *(f"radius_{axis}" for axis in AXES))


def network_rows(tree: SegmentTree, vote: np.ndarray) -> NDArray[np.bool_]:
    """The segments that the network is asked about. The likeliest is always among them."""
    large = tree["volume"] >= SMALLEST_MM3
    asked = (vote > 0.02) | _grown(tree, large & (vote > 0.05))
    asked[(vote + 2 * large).argmax()] = True
    return large & asked


def _grown(tree: SegmentTree, cores: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return _GROWTH * subtree_totals(tree, cores * tree["volume"], np.maximum) > tree["volume"]


def odds_of(vote: np.ndarray) -> np.ndarray:
    return logit(vote.clip(1e-4, 1 - 1e-4))


def select_parts(
    tree: SegmentTree, vote: np.ndarray, network_output: np.ndarray
) -> NDArray[np.int64]:
    """Return the segments that may belong to devices: at least one, to rank near misses too."""
    asked = network_rows(tree, vote)
    p = asked * expit((odds_of(vote) + network_output[:, ODDS]) / 2)
    rows = np.flatnonzero(asked & ((p > 0.05) | _grown(tree, p > 0.1)))
    if not len(rows):
        return np.array([p.argmax() if asked.any() else vote.argmax()])
    check_part_count(len(rows))
    return rows


class Parts:
    """The segments of a bag that may belong to devices. Every array has a row for each."""

    def __init__(
        self,
        tree: SegmentTree,
        rows: NDArray[np.int64],
        vote: np.ndarray,
        network_output: np.ndarray,
    ) -> None:
        self.rows, self.tree = rows, tree[rows]
        self.odds = np.column_stack((odds_of(vote[rows]), network_output[rows, ODDS]))
        self.electrical = expit(self.odds.mean(axis=1))
        self.volume, self.boxes = self.tree["volume"], self.tree["box"]
        self.sized = self.volume / (self.volume + 3000)  # A speck proves little.

        radii, axes = principal_axes(tree["spread"])
        summary = tree["volume"], tree["level"], tree["volume"] / radii.prod(axis=1), radii
        self._summaries = np.pad(
            np.column_stack(summary), ((0, 1), (0, 0))
        )  # Row -1 is no segment.
        self.radii, self.axes = radii[rows], axes[rows]
        self.ancestor = _lowest_common_ancestor(tree, rows)
        self.holds = self.ancestor == rows[:, None]  # [a, b]: b is a, or lies in it

        self.reach_mm = as_reach_mm(network_output[rows, REACHES]).reshape(-1, 2, 3)
        down, up = self.reach_mm.transpose(1, 0, 2)
        middle = self.tree["centre"] + np.einsum("nij,nj->ni", self.axes, up - down) / 2
        half = np.einsum("nij,nj->ni", abs(self.axes), up + down) / 2
        self.guesses = np.stack((middle - half, middle + half), axis=1)  # at its object's box

    def __len__(self) -> int:
        return len(self.rows)

    def near_pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The larger of each pair comes first. Each part is paired with itself too."""
        order = np.argsort(-self.volume, kind="stable")
        low, high = self.boxes[order].transpose(1, 2, 0)
        squares = np.zeros((len(self), len(self)))
        for start, stop in zip(low, high, strict=True):
            gaps = np.subtract.outer(start, stop)
            squares += np.maximum(gaps, gaps.T).clip(0) ** 2
        first, second = np.nonzero(np.triu(np.sqrt(squares) < _FARTHEST_MM))
        return order[first], order[second]

    def links(self, linker: Member) -> NDArray[np.float64]:
        """Return, for each two parts, the probability that both lie within one object."""
        links, (first, second) = np.zeros((len(self), len(self))), self.near_pairs()
        for at in range(0, len(first), _AT_ONCE):
            a, b = first[at : at + _AT_ONCE], second[at : at + _AT_ONCE]
            links[a, b] = links[b, a] = linker.predict(self.compare(a, b))[:, 1]
        return links

    def compare(self, a: np.ndarray, b: np.ndarray) -> Columns:
        """What the linker sees: how two parts lie to each other, and where they merge.

        How electrical they seem is left out: two devices that touch would then be taken for one.
        """
        turn = np.asfortranarray(abs(self.axes[a].transpose(0, 2, 1) @ self.axes[b]))
        (low_a, high_a), (low_b, high_b) = (_rows(self.boxes, k).transpose(1, 0, 2) for k in (a, b))
        gaps, own = np.maximum(low_a - high_b, low_b - high_a), volumes(self.boxes)
        both = (np.maximum(high_a, high_b) - np.minimum(low_a, low_b)).prod(axis=1)
        one, other = _rows(self.guesses, a), _rows(self.guesses, b)
        agreed = np.minimum(one[:, 1], other[:, 1]) - np.maximum(one[:, 0], other[:, 0])
        agreed, guessed = agreed.clip(0).prod(axis=1), volumes(self.guesses)
        apart = _rows(self.tree["centre"], a) - _rows(self.tree["centre"], b)
        ancestor = _rows(self._summaries, self.ancestor[a, b])
        columns = {
            **prefixed("from_larger", self._relative_to(a, b, ancestor)),
            **prefixed("from_smaller", self._relative_to(b, a, ancestor)),
            **named("cosine", AXES, turn.diagonal(0, 1, 2)),
            "cosine_thin_to_long": turn[:, 0, 2],
            "cosine_long_to_thin": turn[:, 2, 0],
            "worst_alignment": turn.max(axis=2).min(axis=1),
            "centre_distance": np.linalg.norm(apart, axis=1),
            "widest_box_gap": gaps.max(axis=1),
            "box_distance": np.linalg.norm(gaps.clip(0), axis=1),
            "joint_box_over_larger": both / own[a],
            "joint_box_over_smaller": both / own[b],
            "joint_box_over_sum": both / (own[a] + own[b]),
            "larger_holds_smaller": self.holds[a, b],
            **named("common_ancestor", _SUMMARY, ancestor),
            "guess_overlap_of_larger": agreed / guessed[a],
            "guess_overlap_of_smaller": agreed / guessed[b],
            "guess_iou": agreed / (guessed[a] + guessed[b] - agreed),
        }
        return single_precision(columns)

    def _relative_to(self, a: np.ndarray, b: np.ndarray, ancestor: np.ndarray) -> Columns:
        """Where b lies and how wide it is, along a's axes; and whether a's object reaches it."""
        axes, radii, centre = _rows(self.axes, a), _rows(self.radii, a), self.tree["centre"]
        signed = ((_rows(centre, b) - _rows(centre, a))[..., None] * axes).sum(axis=1)
        spread = np.einsum("nij,njk->nik", _rows(self.tree["spread"], b), axes, order="F")
        offset, width = abs(signed), np.sqrt((spread * axes).sum(axis=1))
        down, up = _rows(self.reach_mm, a).transpose(1, 0, 2)
        reach, own = np.where(signed > 0, up, down), _rows(self._summaries, self.rows[a])
        return {
            **named("offset", AXES, offset),
            **named("other_width", AXES, width),
            **named("gap", AXES, offset - 1.7 * (width + radii)),
            **named("overhang", AXES, offset + 1.7 * (width - radii)),
            "offset_in_radii": np.linalg.norm(offset / (radii + 2), axis=1),
            **named("own", _SUMMARY, own),
            "own_level_deviation": self.tree["deviation"][a],
            **named("ancestor_ratio", _SUMMARY[:2], ancestor[:, :2] / (own[:, :2] + 1)),
            **named("offset_over_reach", AXES, offset / reach),
            "worst_offset_over_reach": (offset / reach).max(axis=1),
            **named("object_length", AXES, down + up),
            "worst_far_side_over_reach": ((offset + 1.5 * width) / reach).max(axis=1),
        }


def _rows(table: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Return `table[which]`, stored by column: NumPy is slow along a short, contiguous axis."""
    return np.ascontiguousarray(table.T).take(which, axis=-1).T


def _lowest_common_ancestor(tree: SegmentTree, rows: NDArray[np.int64]) -> NDArray[np.int32]:
    """[a, b]: the smallest segment that is or holds both, or -1."""
    ancestor, above = np.full((len(rows), len(rows)), -1, np.int32), rows.astype(np.int32)
    for channel in np.unique(tree["channel"]):
        here = (above >= 0) & (tree["channel"][above] == channel)
        np.copyto(ancestor, above, where=here & (above[:, None] == above) & (ancestor < 0))
        above = np.where(here, tree["parent"][above], above).astype(np.int32)
    return ancestor
