"""Find the object that a rough box was drawn around, with a model's network and links."""

import numpy as np

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.extract.boxed import CONTAINED, Pieces, find_pieces
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.geometry.boxes import iou
from uxpr_gpu.network.network import SMALLEST_MM3
from uxpr_gpu.repack.linked.groups import shares
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.repack.linked.parts import Parts

_MOST_PARTS = 150


def linked_pieces(
    backend: Backend,
    model: Linked,
    miniature: Miniature,
    tree: SegmentTree,
    box_mm: np.ndarray,
    inside: np.ndarray,
) -> Pieces:
    """Find the segments of the thing in a box, by the model's links.

    How electrical they seem plays no part, since the model may be wrong there.

    Its core is the linked parts whose guess at their object's box fits the given one.
    """
    by_shape = find_pieces(tree, box_mm, inside)
    rows = np.flatnonzero((inside > CONTAINED) & (tree["volume"] >= SMALLEST_MM3))
    if not len(rows):
        return by_shape
    rows = np.sort(rows[np.argsort(-(tree["volume"] * tree["level"] ** 3)[rows])[:_MOST_PARTS]])
    output = model.network.predict(
        backend, miniature, tree, np.isin(np.arange(len(tree)), rows)
    ).values
    parts = Parts(tree, rows, np.zeros(len(tree)), output)
    links, fit = parts.links(model.linker), iou(parts.guesses, box_mm[None])[:, 0] + 1e-6
    firm = parts.sized * links.diagonal() * parts.tree["level"].clip(1, 130)
    seed = np.argmax(links @ (firm * fit**2) * firm * fit**2)
    linked = shares(firm * fit * (links[seed] >= min(0.15, links[seed, seed]))) @ links
    doubtful = np.union1d(by_shape.own, rows[linked > 0.2 * linked.max()])
    return Pieces(rows[linked >= 0.5 * linked.max()], doubtful)
