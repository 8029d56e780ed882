"""A fitted network, and what it says of segments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from uxpr_gpu.backends.base import Backend, Cuts, map_arrays
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.network.layers import Weights, batches, both_ways
from uxpr_gpu.network.patches import Patches, Poses

#: A smaller segment has no axes to speak of, and is never given to the network.
SMALLEST_MM3 = 500
#: The outputs: the log odds of lying in a device; how far that object reaches down each of the
#: segment's axes and then up each; and the object's class, where 0 is "nothing labelled".
ODDS, REACHES, CLASSES = 0, slice(1, 7), slice(7, None)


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
        self, backend: Backend, miniature: Miniature, tree: SegmentTree, wanted: NDArray[np.bool_]
    ) -> NetworkOutput:
        """Answer for the `wanted` segments, by the mean over each patch and its mirror image."""
        outputs = np.zeros((len(tree), self.weights[-1].shape[1]), np.float32)
        if wanted.any():
            poses, patches = Poses.of(tree[wanted]), Patches(backend, [miniature])
            cuts = patches.locate(poses, np.zeros(wanted.sum(), int))
            inputs = self.weights, cuts, poses.descriptors.astype(np.float32)
            (weights, cuts, descriptors), answers = map_arrays(backend.upload, inputs), []
            for some in batches(backend, 0, len(descriptors)):
                cut = patches.cut(Cuts._make(column[some] for column in cuts))
                answers += both_ways(backend, weights, cut, descriptors[some])
            answers = backend.download(*answers)
            one, other = np.concatenate(answers[::2]), np.concatenate(answers[1::2])
            other[:, REACHES] = np.roll(other[:, REACHES], 3, axis=1)
            outputs[wanted] = (one + other) / 2
        classes = softmax(outputs[:, CLASSES].astype(np.float64), axis=1) * wanted[:, None]
        return NetworkOutput(outputs[:, : CLASSES.start], classes)
