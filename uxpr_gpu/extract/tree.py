"""The segment tree: where a bag's segments lie, and which lies inside which."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.scans.geometry import spacing_of

#: A row for each segment. Lengths are in mm along the scan's own z, y and x.
SegmentTree = np.ndarray
TREE = np.dtype(
    [
        ("channel", "i4"),
        ("parent", "i4"),
        ("volume", "f8"),
        ("level", "f8"),  # the mean
        ("deviation", "f8"),  # of the levels
        ("box", "f8", (2, 3)),
        ("centre", "f8", 3),
        ("spread", "f8", (3, 3)),  # the covariance of its voxels' positions
    ]
)


def build_tree(segments: Segments) -> SegmentTree:
    tree, levels = np.empty(len(segments), TREE), np.arange(256.0)
    # These sums are whole numbers, and so exact.
    sums, squares = (segments.histograms.astype(float) @ np.column_stack((levels, levels**2))).T
    tree["channel"], tree["parent"] = segments.channel, segments.parent
    tree["volume"] = segments.voxels * segments.voxel_mm3
    tree["level"] = sums / segments.voxels
    mean_square = squares / segments.voxels
    tree["deviation"] = np.sqrt((mean_square - tree["level"] ** 2).clip(0))
    tree["box"] = segments.boxes * spacing_of(segments.affine)
    tree["centre"], tree["spread"] = centre_and_spread(segments, dense=False)
    return tree


def centre_and_spread(segments: Segments, dense: bool) -> tuple[np.ndarray, np.ndarray]:
    sums, spacing_mm = segments.moments[:, int(dense)], np.array(spacing_of(segments.affine))
    means = sums / sums[:, :1]
    centre, products = means[:, 1:4], means[:, [[4, 7, 8], [7, 5, 9], [8, 9, 6]]]
    spread = products - centre[:, :, None] * centre[:, None] + np.eye(3) / 12  # a voxel's own
    return centre * spacing_mm, spread * np.outer(spacing_mm, spacing_mm)


def radii(spread: np.ndarray) -> NDArray[np.float64]:
    """The standard deviations along a thing's own axes, thinnest first."""
    return np.sqrt(np.linalg.eigvalsh(spread).clip(1e-6))


def principal_axes(spread: np.ndarray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The radii, and those axes as columns. Each one's largest entry is positive."""
    variances, axes = np.linalg.eigh(spread)
    largest = np.take_along_axis(axes, abs(axes).round(9).argmax(axis=1)[:, None], axis=1)
    return np.sqrt(variances.clip(1e-6)), axes * np.sign(largest)


def parent_links(tree: SegmentTree) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (children, their parents) for each channel, finest first."""
    for channel in np.unique(tree["channel"]):
        children = np.flatnonzero((tree["channel"] == channel) & (tree["parent"] >= 0))
        yield children, tree["parent"][children]


def subtree_totals(tree: SegmentTree, values: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
    """Combine each segment's value with those of all the segments inside it."""
    values = values.copy()
    for children, parents in parent_links(tree):
        how.at(values, parents, values[children])
    return values


def outermost(tree: SegmentTree, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The chosen segments that lie in no other chosen one."""
    covered = np.zeros(len(tree), bool)
    for children, parents in reversed(list(parent_links(tree))):
        covered[children] = chosen[parents] | covered[parents]
    return np.flatnonzero(chosen & ~covered)
