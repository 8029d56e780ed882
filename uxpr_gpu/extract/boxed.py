"""Find the one object that a rough box was drawn around, among the segments in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.tree import SegmentTree, outermost, principal_axes, subtree_totals
from uxpr_gpu.geometry.boxes import intersections, iou, volumes

#: A segment lies in a box if this share of it does.
CONTAINED = 0.75
_MARGIN_MM = 4
#: A piece is needed to span the box if it multiplies the overlap with it by this much.
_LEAST_GAIN = 1.6


class Pieces(NamedTuple):
    """Segments, each of which stands for those inside it too."""

    own: NDArray[np.int64]
    doubtful: NDArray[np.int64]  # They lie in the box, but may be other things.


def find_pieces(tree: SegmentTree, box_mm: np.ndarray, inside: np.ndarray | None = None) -> Pieces:
    """Find the segments that make up the thing in a box.

    `inside` is each segment's share of voxels in the box. Without it, their boxes stand in.

    The object is the dense segment that fits the box best, with those that it needs to span the
    box and those that lie among them. A piece that grows out of the box before the sieve joins it
    to that segment is a neighbour's.
    """
    grown = box_mm + np.array([[-_MARGIN_MM], [_MARGIN_MM]])
    boxed = intersections(tree["box"], grown[None])[:, 0] / volumes(tree["box"])
    inside = boxed if inside is None else inside
    is_contained = (inside > CONTAINED) & (boxed > 0.6)
    if not is_contained.any():
        return Pieces(*np.empty((2, 0), int))
    merit = (
        iou(tree["box"], box_mm[None])[:, 0] * tree["level"].clip(1, 130) * tree["volume"] ** 0.15
    )
    is_main = np.arange(len(tree)) == np.where(is_contained, merit, -1).argmax()
    holds_main = subtree_totals(tree, is_main, np.maximum)
    branch = pieces = outermost(tree, is_contained & ~holds_main | is_main)
    for _ in np.unique(tree["channel"]):
        above = tree["parent"][branch]
        branch = np.where((above >= 0) & ~holds_main[above], above, branch)

    stays, own, main = inside[branch] > 0.5, tree[pieces], tree[is_main]
    is_solid = stays & (own["level"] > main["level"]) & (own["volume"] > 0.03 * main["volume"])
    is_own = _spanning(own["box"], is_main[pieces], is_solid, box_mm)
    centre, radii, axes = pose_of(own[is_own])
    is_among = (abs((own["centre"] - centre) @ axes) < 3 * radii + _MARGIN_MM).all(axis=1)
    is_own |= is_among & stays
    return Pieces(pieces[is_own], pieces[~is_own & (is_among | stays)])


def _spanning(
    boxes: np.ndarray, taken: NDArray[np.bool_], allowed: NDArray[np.bool_], box: np.ndarray
) -> NDArray[np.bool_]:
    """Take one box after another, while that makes them fit `box` far better together."""
    while True:
        low, high = boxes[taken, 0].min(axis=0), boxes[taken, 1].max(axis=0)
        spans = np.stack((np.minimum(low, boxes[:, 0]), np.maximum(high, boxes[:, 1])), axis=1)
        fits = iou(spans, box[None])[:, 0]
        if (allowed * fits).max() <= _LEAST_GAIN * fits[taken].max():
            return taken
        taken[(allowed * fits).argmax()] = True


def pose_of(pieces: SegmentTree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre of some disjoint segments together, and their `principal_axes`."""
    weight = pieces["volume"] / pieces["volume"].sum()
    offsets = pieces["centre"] - (centre := weight @ pieces["centre"])
    spread = np.tensordot(weight, pieces["spread"] + offsets[:, :, None] * offsets[:, None], 1)
    radii, axes = principal_axes(spread[None])
    return centre, radii[0], axes[0]
