"""Propose groups of linked parts as whole devices, and keep the best."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from uxpr_gpu.extract.columns import AXES, Columns, named, single_precision
from uxpr_gpu.geometry.boxes import intersections, iou, volumes
from uxpr_gpu.repack.linked.parts import Parts

#: A group is formed at each of these strengths of link, and from parts that are at least each of
#: these times as likely as its core, so that some group leaves out what is glued on.
_LINKS, _LIKELINESS = (0.15, 0.3, 0.5, 0.7), (0, 0.3, 0.6)
#: A group's rough box is grown until it fills this share of the one that the network guesses.
_OF_THE_GUESS = 0.38
_LEAST_SCORE = 0.02


class Groups:
    """Arrays have a row for each group, and masks a column for each part."""

    def __init__(self, parts: Parts, links: np.ndarray, join_parts: bool) -> None:
        self.parts, self.links = parts, links
        self._weight = parts.electrical**2 * parts.sized
        self._firm = self._weight * links.diagonal() + 1e-12

        proposed = chain(self._singles(), self._joined() if join_parts else ())
        masks = _distinct(np.array([*proposed]))
        inner = parts.holds & ~np.eye(len(parts), dtype=bool)
        masks = _distinct(masks & ~_reached(masks, inner))
        self.members = masks[masks.any(axis=1)]  # None holds another.
        self.inside = _reached(self.members, parts.holds)
        self.around = _reached(self.members, parts.holds.T) & ~self.inside
        self.core = shares(self.inside * self._firm)
        self.linked = csr_array(self.core) @ links  # how likely each part is of the group's object
        self._near = shares(self.linked * parts.sized)
        self.tight = boxes_around(self.members, parts.boxes)
        self.trust = shares(self.core * parts.volume**0.5)  # in each part's guess at the box
        self.guess = np.tensordot(self.trust, parts.guesses, 1)
        self.boxes = _grown(self.tight, self.guess)

    def _singles(self) -> NDArray[np.bool_]:
        parts = self.parts
        single = (parts.volume > 1500) & (parts.holds & (parts.electrical > 0.2)).any(axis=1)
        single[self._weight.argmax()] = True
        return np.eye(len(parts), dtype=bool)[single]

    def _joined(self) -> Iterator[NDArray[np.bool_]]:
        """Start from the firmest part, then from the firmest that is not linked to it."""
        left, electrical = self._firm.copy(), self.parts.electrical
        while True:
            seed = left.argmax()
            for least in _LINKS:
                near = (self.links[seed] > least) | (np.arange(len(left)) == seed)
                core = shares(self._firm * near)
                linked = core[near] @ self.links[near] > least
                yield from (linked & (electrical > k * core @ electrical) for k in _LIKELINESS)
            left *= np.sqrt(1 - self.links[seed])
            left[seed] = 0
            if left.max() <= 0.01:
                return

    @property
    def features(self) -> Columns:
        return single_precision(self._evidence() | self._cohesion() | self._outline())

    def _evidence(self) -> Columns:
        """Its parts' probabilities."""
        parts, sources = self.parts, ("vote", "network", "both")
        odds = np.column_stack((parts.odds, parts.odds.mean(axis=1)))
        each = self.inside * parts.electrical * parts.volume / (parts.volume + 1000)
        best = -np.sort(np.pad(-each, ((0, 0), (0, 8))), axis=1)[:, :8]
        by_probability = shares(self.inside * parts.sized * parts.electrical)
        return {
            **named("sum_of_best", (1, 3, 8), best.cumsum(axis=1)[:, [0, 2, 7]]),
            "weight": self.inside @ self._weight,
            **named("log_odds_inside_by", sources, by_probability @ odds),
            **named("log_odds_linked_by", sources[1:], self._near @ odds[:, 1:]),
            "mean_probability": shares(self.members * parts.volume) @ parts.electrical,
        }

    def _cohesion(self) -> Columns:
        """Whether its parts belong together, and whether it leaves any out."""
        parts, linked, mass = self.parts, self.linked, self.inside @ self._weight + 1e-12
        by_weight = shares(self.inside * self._weight)
        by_volume = shares(self.members * parts.volume)
        others = (~self.inside & ~self.around) * self._weight
        boxed = intersections(self.tight, parts.boxes) / volumes(parts.boxes)
        left_out, strong = linked * others, self.inside & (self._weight > 0.2)
        return {
            "link_within_core": (linked * self.core).sum(axis=1),
            "link_of_members": (linked * by_volume).sum(axis=1),
            "link_between_parts": (csr_array(by_weight) @ self.links * by_weight).sum(axis=1),
            "weakest_link_of_a_strong_part": np.where(strong, linked, 1).min(axis=1),
            "weakest_link_of_a_member": np.where(self.members, linked, 1).min(axis=1),
            "self_link": by_volume @ self.links.diagonal(),
            "linked_left_out": left_out.sum(axis=1) / mass,
            "linked_left_out_beyond_box": (left_out * (1 - boxed)).sum(axis=1) / mass,
            "others_in_box": (others * boxed).sum(axis=1) / mass,
            "strongest_left_out": left_out.max(axis=1),
            "strongest_ancestor": (linked * self.around * parts.electrical).max(axis=1),
        }

    def _outline(self) -> Columns:
        """Its size, and how its box agrees with those that its parts point to."""
        parts, size = self.parts, volumes(self.tight)
        volume, sides = self.members @ parts.volume, np.sort(self.tight[:, 1] - self.tight[:, 0])
        columns = {"volume": volume, "box_filling": volume / size, **named("side", AXES, sides)}
        columns["parts"] = self.members.sum(axis=1)
        close = self.links > 0.4 * self.links.max(axis=1, keepdims=True)
        of_links = boxes_around(close | np.eye(len(parts), dtype=bool), parts.boxes)
        for source, expected in (("network", parts.guesses), ("links", of_links)):
            fit = iou(self.tight, expected)
            columns[f"{source}_box_iou"] = (fit * self.core).sum(axis=1)
            columns[f"{source}_box_best_iou"] = (fit * self.inside * parts.electrical).max(axis=1)
            columns[f"{source}_box_log_ratio"] = np.log(size) - self.core @ np.log(
                volumes(expected)
            )
        return columns

    def soft_nms(self, scores: np.ndarray) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Soft non-maximum suppression. Return the groups taken, best first, and their scores then.

        Take the best group, drop those that share voxels with it, lower the scores of those that
        are linked to it or lie in its box, and repeat. Scores are first lowered where the network
        doubts a group, because the ranker has seen too few look-alikes to learn that.
        """
        left = scores * expit(self._near @ self.parts.odds[:, 1] + 1)
        chosen = dict[int, float]()
        while not chosen or left.max() >= _LEAST_SCORE:
            i = int(left.argmax())
            chosen[i] = left[i]
            boxed = intersections(self.tight, self.boxes[i : i + 1])[:, 0] / volumes(self.tight)
            left *= (1 - self.core @ self.linked[i]) ** 2 * (1 - boxed**2 / 2)
            left[(self.members & (self.inside[i] | self.around[i])).any(axis=1)] = 0
        return np.array([*chosen]), np.array([*chosen.values()])


def _distinct(masks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return `np.unique(masks, axis=0)`, which is far slower."""
    packed = np.packbits(masks, axis=1)
    return masks[np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True)[1]]


def _reached(masks: NDArray[np.bool_], relation: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return (csr_array(masks) @ csr_array(relation)).toarray()


def shares(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum(axis=-1, keepdims=True) + 1e-300)


def boxes_around(masks: NDArray[np.bool_], boxes: np.ndarray) -> np.ndarray:
    group, part = np.nonzero(masks)
    opens = np.flatnonzero(np.diff(group, prepend=-1))
    ends = np.minimum.reduceat(boxes[part, 0], opens), np.maximum.reduceat(boxes[part, 1], opens)
    return np.stack(ends, axis=1)


def _grown(boxes: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """A device in a light case, such as a soft toy, is far larger than its segments."""
    full = np.stack(
        (np.minimum(boxes[:, 0], guesses[:, 0]), np.maximum(boxes[:, 1], guesses[:, 1])), axis=1
    )
    stages = np.linspace(boxes, full, 21)
    enough = volumes(stages) >= _OF_THE_GUESS * volumes(full)
    return stages[enough.argmax(axis=0), np.arange(len(boxes))]
