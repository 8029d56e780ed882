"""A fitted network, and what it says of segments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from uxpr_gpu.layout import Layout
from uxpr_gpu.miniature import Miniature
from uxpr_gpu.network.layers import Weights, forward
from uxpr_gpu.network.patches import Views, cut_patches

#: A smaller segment has no axes to speak of, and is never looked at.
SMALLEST_MM3 = 500
#: The outputs: the log odds of lying in a device; how far that object reaches down each of the
#: segment's axes and then up each; and the object's class, where 0 is "nothing labelled".
ODDS, REACHES, CLASSES = 0, slice(1, 7), slice(7, None)

_AT_ONCE = 16  # Their windows stay in the cache.


def as_output(reach_mm: np.ndarray) -> np.ndarray:
    return np.log((reach_mm.clip(0) + 5) / 24)


def as_reach_mm(output: np.ndarray) -> np.ndarray:
    return (24 * np.exp(output.astype(np.float64).clip(max=4)) - 4).clip(1)


class Sight(NamedTuple):
    """A row for each segment. Those that were not looked at hold zeros."""

    seen: NDArray[np.float32]  # the outputs before `CLASSES`
    classes: NDArray[np.float64]  # probabilities


@dataclass(frozen=True, eq=False)
class Network:
    weights: Weights
    classes: list[str]  # of all labelled objects, from class 1 on

    def look(self, miniature: Miniature, layout: Layout, wanted: NDArray[np.bool_]) -> Sight:
        """Each answer is the mean of two: from a patch and from its mirror image."""
        outputs = np.zeros((len(layout), self.weights[-1].shape[1]), np.float32)
        rows, views = np.flatnonzero(wanted), Views.of(layout[wanted])
        for at in range(0, len(rows), _AT_ONCE):
            some = views.rows(slice(at, at + _AT_ONCE))
            patches = cut_patches([miniature] * len(some.hints), some)
            # Samples lie symmetrically, so their reverse order is the mirror image.
            mirrored = patches.view(np.uint64).reshape(len(patches), -1)[:, ::-1].copy()
            both = patches, mirrored.view(np.float32).reshape(patches.shape)
            one, other = (forward(self.weights, p, some.hints.astype(np.float32)) for p in both)
            other[:, REACHES] = np.roll(other[:, REACHES], 3, axis=1)
            outputs[rows[at : at + _AT_ONCE]] = (one + other) / 2
        classes = softmax(outputs[:, CLASSES].astype(np.float64), axis=1) * wanted[:, None]
        return Sight(outputs[:, : CLASSES.start], classes)
