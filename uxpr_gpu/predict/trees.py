"""Evaluate a two-class booster's trees on the CPU, with XGBoost's answers, many times as fast.

XGBoost follows each row down each tree. Here each value becomes a byte, its rank among the
feature's thresholds, and every split is applied to a whole block of rows, a vector at a time.
A row's place in a tree is the number of the leftmost leaf below it, so only a turn to the right
changes it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import float32, uint8, uint64
from numpy.typing import NDArray

from uxpr_gpu.backends.cpu.bits import compiled, lean

_BLOCK, _VECTOR = 1024, 256  # rows


class Trees(NamedTuple):
    thresholds: NDArray[np.float32]  # [feature, rank], ascending, and then infinite
    splits: NDArray[np.int32]  # parents first: feature, rank, own place, the right child's place
    first_split: NDArray[np.int64]  # by tree, and where the last one's end
    leaves: NDArray[np.float32]  # [tree, place]
    base_score: np.float32


def read_trees(learner: dict[str, Any]) -> Trees | None:
    """Convert a booster from XGBoost's JSON. Return None for one that bytes cannot describe."""
    trees, about = learner["gradient_booster"]["model"]["trees"], learner["learner_model_param"]
    if learner["objective"]["name"] != "binary:logistic":
        return None
    if any(len(tree["left_children"]) >= 2 * 256 for tree in trees):
        return None
    leaves, splits, first_split = np.zeros((len(trees), 256), np.float32), [], [0]
    for tree, own_leaves in zip(trees, leaves, strict=True):
        splits += _splits(tree, own_leaves)
        first_split.append(len(splits))
    table = np.array(splits, np.float32).reshape(-1, 4)
    thresholds = np.full((int(about["num_feature"]), 256), np.inf, np.float32)
    for feature, own in enumerate(thresholds):
        used = table[:, 0] == feature
        distinct, table[used, 1] = np.unique(table[used, 1], return_inverse=True)
        if len(distinct) > 255:
            return None
        own[: len(distinct)] = distinct
    base_score = np.float32(about["base_score"].strip("[]"))
    return Trees(thresholds, table.astype(np.int32), np.array(first_split), leaves, base_score)


def _splits(tree: dict[str, list], leaves: NDArray[np.float32]) -> list[list[float]]:
    """List a tree's splits, with their thresholds for ranks, and fill in its leaves."""
    splits, values, place = list[list[float]](), tree["split_conditions"], 0
    waiting: list[tuple[int, list[float] | None]] = [(0, None)]  # with the split that turns to it
    while waiting:
        node, turn = waiting.pop()
        if turn:
            turn[3] = place
        if (left := tree["left_children"][node]) < 0:
            leaves[place] = values[node]
            place += 1
        else:
            splits.append([tree["split_indices"][node], values[node], place, 0])
            waiting += (tree["right_children"][node], splits[-1]), (left, None)
    return splits


@compiled
def probabilities(trees: Trees, columns: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return each row's probability of class 1. `columns` is [feature, row], and finite."""
    n_features, n_rows = columns.shape
    ranks, places = np.zeros((n_features, _BLOCK), np.uint8), np.empty(_BLOCK, np.uint8)
    one = float32(1)
    margins = np.full(n_rows, -math.log(one / trees.base_score - one), np.float32)
    for at in range(0, n_rows, _BLOCK):
        for feature in range(n_features):
            _rank(columns[feature][at : at + _BLOCK], trees.thresholds[feature], ranks[feature])
        n = -(-min(_BLOCK, n_rows - at) // _VECTOR) * _VECTOR
        _add_leaves(trees, ranks, places[:n], margins[at : at + _BLOCK])
    for i, margin in enumerate(margins):
        margins[i] = one / (math.exp(min(-margin, float32(88.7))) + one)
    return margins


@lean
def _rank(values: np.ndarray, thresholds: np.ndarray, ranks: NDArray[np.uint8]) -> None:
    ranks[:] = 0
    for k in range(0, len(thresholds), 4):
        a, b, c, d = thresholds[k], thresholds[k + 1], thresholds[k + 2], thresholds[k + 3]
        if a == np.inf:
            return
        for i in range(len(values)):
            ranks[i] += (values[i] >= a) + (values[i] >= b) + (values[i] >= c) + (values[i] >= d)


@lean
def _add_leaves(trees: Trees, ranks: np.ndarray, places: np.ndarray, margins: np.ndarray) -> None:
    """Add the trees in their order and in single precision, as XGBoost does."""
    for tree in range(len(trees.leaves)):
        places[:] = 0
        for split in trees.splits[trees.first_split[tree] : trees.first_split[tree + 1]]:
            own, rank = ranks[split[0]], uint8(split[1])
            place, step = uint8(split[2]), uint8(split[3] - split[2])
            for i in range(len(places)):
                places[i] += step * ((places[i] == place) & (own[i] > rank))
        leaves = trees.leaves[tree]
        for i in range(len(margins)):
            margins[i] += leaves[uint64(places[i])]
