"""A fitted network, and what it says of segments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.repack.linked.network.layers import Weights, forward
from uxpr_gpu.repack.linked.network.patches import Poses, cut_patches

#: A smaller segment has no axes to speak of, and is never given to the network.
SMALLEST_MM3 = 500
#: The outputs: the log odds of lying in a device; how far that object reaches down each of the
#: segment's axes and then up each; and the object's class, where 0 is "nothing labelled".
ODDS, REACHES, CLASSES = 0, slice(1, 7), slice(7, None)

_AT_ONCE = 16  # Their windows stay in the cache.


def as_output(reach_mm: np.ndarray) -> np.ndarray:
    return np.log((reach_mm.clip(0) + 5) / 24)


def as_reach_mm(output: np.ndarray) -> np.ndarray:
    return (24 * np.exp(output.astype(np.float64).clip(max=4)) - 4).clip(1)


class NetworkOutput(NamedTuple):
    """A row for each segment. Those that it was not asked about hold zeros."""

    values: NDArray[np.float32]  # the outputs before `CLASSES`
    classes: NDArray[np.float64]  # probabilities


@dataclass(frozen=True, eq=False)
class Network:
    weights: Weights
    classes: list[str]  # of all labelled objects, from class 1 on

    def predict(
        self, miniature: Miniature, tree: SegmentTree, wanted: NDArray[np.bool_]
    ) -> NetworkOutput:
        """Test-time augmentation: each answer is the mean over a patch and its mirror image."""
        outputs = np.zeros((len(tree), self.weights[-1].shape[1]), np.float32)
        rows, poses = np.flatnonzero(wanted), Poses.of(tree[wanted])
        for at in range(0, len(rows), _AT_ONCE):
            some = poses.rows(slice(at, at + _AT_ONCE))
            patches = cut_patches([miniature] * len(some.descriptors), some)
            # Samples lie symmetrically, so their reverse order is the mirror image.
            mirrored = patches.view(np.uint64).reshape(len(patches), -1)[:, ::-1].copy()
            both = patches, mirrored.view(np.float32).reshape(patches.shape)
            one, other = (
                forward(self.weights, p, some.descriptors.astype(np.float32)) for p in both
            )
            other[:, REACHES] = np.roll(other[:, REACHES], 3, axis=1)
            outputs[rows[at : at + _AT_ONCE]] = (one + other) / 2
        classes = softmax(outputs[:, CLASSES].astype(np.float64), axis=1) * wanted[:, None]
        return NetworkOutput(outputs[:, : CLASSES.start], classes)
