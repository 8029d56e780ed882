"""Find the one object that a rough box was drawn around, among the segments in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.tree import SegmentTree, outermost, principal_axes, subtree_totals
from uxpr_gpu.geometry.boxes import intersections, volumes

_CONTAINED, _MARGIN_MM = 0.75, 4
#: A piece with this share of the heaviest one's mass is taken to be of the same object.
_LARGE_PIECE = 0.2


class Pieces(NamedTuple):
    """Outermost segments."""

    own: NDArray[np.int64]
    doubtful: NDArray[np.int64]  # They lie in the box, but may be other things.


def find_pieces(tree: SegmentTree, box_mm: np.ndarray, inside: np.ndarray | None = None) -> Pieces:
    """`inside` is each segment's share of voxels in the box. Without it, their boxes stand in.

    The heaviest piece near the middle is the object's. Another piece belongs to a neighbour if it
    grows out of the box before the sieve joins the two.
    """
    grown = box_mm + np.array([[-_MARGIN_MM], [_MARGIN_MM]])
    boxed = intersections(tree["box"], grown[None])[:, 0] / volumes(tree["box"])
    inside = boxed if inside is None else inside
    pieces = outermost(tree, (inside > _CONTAINED) & (boxed > 0.6))
    if not len(pieces):
        return Pieces(pieces, pieces)
    off_centre = (tree["centre"][pieces] - grown.mean(axis=0)) / np.ptp(grown, axis=0)
    mass = tree["volume"][pieces] * tree["level"][pieces] ** 2
    mass *= np.exp(-6 * (off_centre**2).sum(axis=1))
    holds_main = subtree_totals(tree, np.arange(len(tree)) == pieces[mass.argmax()], np.maximum)

    branch = pieces
    for _ in np.unique(tree["channel"]):
        above = tree["parent"][branch]
        branch = np.where((above >= 0) & ~holds_main[above], above, branch)
    is_large = (mass >= _LARGE_PIECE * mass.max()) & (inside[branch] > 0.5)
    centre, radii, axes = pose_of(tree[pieces[is_large]])
    is_among = (abs((tree["centre"][pieces] - centre) @ axes) < 2 * radii + _MARGIN_MM).all(axis=1)
    is_own = is_large | is_among & (inside[branch] > 0.5)
    return Pieces(pieces[is_own], pieces[~is_own & (is_among | (inside[branch] > 0.5))])


def pose_of(pieces: SegmentTree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre of some disjoint segments together, and their `principal_axes`."""
    weight = pieces["volume"] / pieces["volume"].sum()
    offsets = pieces["centre"] - (centre := weight @ pieces["centre"])
    spread = np.tensordot(weight, pieces["spread"] + offsets[:, :, None] * offsets[:, None], 1)
    radii, axes = principal_axes(spread[None])
    return centre, radii[0], axes[0]
