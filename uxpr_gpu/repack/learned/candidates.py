"""Propose what may be whole devices: single segments, and groups of parts that lie close."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from uxpr_gpu.extract.columns import AXES, Columns, named, single_precision
from uxpr_gpu.extract.tree import SegmentTree, outermost, parent_links, radii, subtree_totals
from uxpr_gpu.geometry.boxes import intersections, iou, volumes
from uxpr_gpu.predict.vote import SUSPECT
from uxpr_gpu.repack.findings import check_part_count

#: Parts are grouped at each of these probabilities, so that some group leaves out what is glued on.
_PART_PROBABILITIES = (0.15, SUSPECT, 0.5, 0.7, 0.85)
_FARTHEST_PART_MM = 45
_AT_ONCE = 128  # candidates compared with every segment


class Candidates(NamedTuple):
    members: list[NDArray[np.int64]]  # the segments of each, largest first; none holds another
    boxes: NDArray[np.float64]  # as in `SegmentTree`
    features: Columns


def propose(
    tree: SegmentTree, electrical: np.ndarray, predicted_iou: np.ndarray, join_parts: bool
) -> Candidates:
    """Propose groups of segments that could be devices.

    Each segment comes with its probability, and the predicted IoU of its box with a device's.

    A bag with any segment has a candidate, so that near misses are ranked too.
    """
    bag = _Bag(tree, electrical, predicted_iou)
    plausible = (electrical > 0.02) | (predicted_iou > 0.2) | (bag.share[:, 1] > 0.1)
    single = (bag.likeliest > SUSPECT) & plausible & (tree["channel"] > 0)
    single[[*outermost(tree, electrical > SUSPECT), electrical.argmax()]] = True
    gaps: dict[tuple[int, ...], float] = {(i,): 0 for i in np.flatnonzero(single).tolist()}
    for least in _PART_PROBABILITIES if join_parts else ():
        gaps |= _groups(tree, outermost(tree, electrical > least))

    members = [np.array(sorted(group, key=lambda i: -bag.volume[i])) for group in gaps]
    boxes = np.array([[bag.boxes[m, 0].min(0), bag.boxes[m, 1].max(0)] for m in members])
    own = [bag.measure(*pair) for pair in zip(members, boxes, strict=True)]
    around = [bag.survey(boxes[i : i + _AT_ONCE]) for i in range(0, len(boxes), _AT_ONCE)]
    features = {
        "widest_gap": np.array(list(gaps.values())),
        **{name: np.array([each[name] for each in own]) for name in own[0]},
        **{name: np.concatenate([each[name] for each in around]) for name in around[0]},
    }
    return Candidates(members, boxes, single_precision(features))


def _groups(tree: SegmentTree, parts: NDArray[np.int64]) -> dict[tuple[int, ...], float]:
    """Every group that forms as the nearest parts are joined, with the widest gap in it."""
    parts = parts[np.argsort(-tree["volume"][parts], kind="stable")]
    check_part_count(len(parts))
    if len(parts) < 2:
        return {}
    (low, high), centre = tree["box"][parts].transpose(1, 0, 2), tree["centre"][parts]
    between = (
        np.maximum(low[k] - high[k + 1 :], low[k + 1 :] - high[k]) for k in range(len(parts))
    )
    apart = np.concatenate([np.linalg.norm(gaps.clip(0), axis=1) for gaps in between])
    apart += pdist(centre) / 10
    groups: list[tuple[int, ...]] = [(part,) for part in parts.tolist()]
    gaps = {}
    for one, other, gap, _ in linkage(apart, "single"):
        if gap > _FARTHEST_PART_MM:
            break
        groups.append(tuple(sorted(groups[int(one)] + groups[int(other)])))
        gaps[groups[-1]] = gap
    return gaps


class _Bag:
    """A segment's *mass* is the volume that none of its children has, times its mean level."""

    def __init__(
        self, tree: SegmentTree, electrical: np.ndarray, predicted_iou: np.ndarray
    ) -> None:
        self.tree, self.electrical, self.predicted_iou = tree, electrical, predicted_iou
        self.volume, self.boxes, self.radii = (
            tree["volume"],
            tree["box"],
            radii(tree["spread"]),
        )
        taken = np.bincount(tree["parent"] + 1, self.volume, len(tree) + 1)[1:]
        own = (self.volume - taken).clip(0) + 1e-3
        self.amount = np.column_stack((own, own * (tree["level"] + 1)))  # volume and mass
        self.suspect = self.amount * electrical[:, None]
        self.amount_inside = subtree_totals(tree, self.amount)
        self.suspect_inside = subtree_totals(tree, self.suspect)
        self.share = self.suspect_inside / self.amount_inside
        self.likeliest = subtree_totals(tree, electrical, np.maximum)
        sized = electrical * self.volume / (self.volume + 2000)  # A speck proves little.
        self.likeliest_sized = subtree_totals(tree, sized, np.maximum)

        # Two things that each look like a whole device are better taken apart.
        self.device_score = predicted_iou**2 * sized
        self.best_device_score = subtree_totals(tree, self.device_score, np.maximum)
        self.best_split = np.zeros(len(tree))
        for children, parents in parent_links(tree):
            np.add.at(
                self.best_split, parents, np.maximum(self.device_score, self.best_split)[children]
            )
        self.best_split = np.maximum(self.device_score, self.best_split)

    def measure(self, members: NDArray[np.int64], box: np.ndarray) -> dict[str, Any]:
        """A candidate's shape, and its parts' probabilities."""
        parts, main = self.tree[members], members[0]
        volume, parent = parts["volume"].sum(), self.tree["parent"][main]
        weights = parts["volume"] / volume
        offsets = parts["centre"] - weights @ parts["centre"]
        spreads = parts["spread"] + offsets[:, :, None] * offsets[:, None]
        own = radii((weights[:, None, None] * spreads).sum(axis=0))
        sides = np.sort(box[1] - box[0])
        suspect = self.suspect_inside[members].sum(axis=0)
        p, ious = self.electrical[members], self.predicted_iou[members]
        split, best = self.best_split[members].sum(), self.best_device_score[members].max()
        amounts = ("volume", "mass")
        return {
            "parts": len(members),
            "volume": volume,
            "box_filling": volume / sides.prod(),
            **named("side", AXES, sides),
            **named("radius", AXES, own),
            "filling": volume / own.prod(),
            "scatter_of_parts": np.sqrt(weights @ (offsets**2).sum(axis=1)),
            **named("radius_over_main", AXES, own / self.radii[main]),
            "main_volume_share": weights[0],
            "main_box_share": volumes(self.boxes[main]) / sides.prod(),
            **named("main_radius", AXES, self.radii[main]),
            "main_level": parts["level"][0],
            "main_level_deviation": parts["deviation"][0],
            "main_probability": p[0],
            "mean_probability": weights @ p,
            "least_probability": p.min(),
            "main_predicted_iou": ious[0],
            "mean_predicted_iou": weights @ ious,
            "best_predicted_iou": ious.max(),
            "best_probability_inside": self.likeliest[members].max(),
            "best_sized_probability_inside": self.likeliest_sized[members].max(),
            "parent_probability": self.electrical[parent] if parent >= 0 else 0,
            "parent_predicted_iou": self.predicted_iou[parent] if parent >= 0 else 0,
            **named("suspect", amounts, suspect),
            **named("suspect_share_of", amounts, suspect / self.amount_inside[members].sum(axis=0)),
            "score_if_split": split,
            "best_single_score": best,
            "gain_from_splitting": split - best,
            "gain_from_an_inner_segment": best - self.device_score[main],
        }

    def survey(self, boxes: np.ndarray) -> Columns:
        """How much of the suspect mass nearby each box takes in, and what else fits it well."""
        near = (self.electrical > 0.02) | (self.predicted_iou > 0.05) | (self.tree["channel"] > 1)
        others, p, ious = self.boxes[near], self.electrical[near], self.predicted_iou[near]
        within, close, far = (
            intersections(boxes + np.array([[-margin_mm], [margin_mm]]), others) / volumes(others)
            for margin_mm in (0, 8, 25)
        )
        mass, fits = self.suspect[near, 1], iou(boxes, others)
        held = within @ mass
        return {
            "share_of_suspect_mass_within_8_mm": held / (close @ mass + 1),
            "share_of_suspect_mass_within_25_mm": held / (far @ mass + 1),
            "suspect_share_of_mass_in_box": held / (within @ self.amount[near, 1] + 1),
            "suspect_share_of_box": within @ self.suspect[near, 0] / volumes(boxes),
            "best_match_with_fitting": (fits * ious).max(1, initial=0),
            "best_match_with_electrical": (fits * p).max(1, initial=0),
            "best_match_with_fitting_electrical": (fits * (p * ious)).max(1, initial=0),
            "best_match_with_fitting_harmless": (fits * ((1 - p) * ious)).max(1, initial=0),
        }
