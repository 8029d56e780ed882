"""The learned repack, piece by piece, on shapes that can be checked by eye."""

import numpy as np
import pytest

from tests.toys import segments_of
from uxpr_gpu.extract.tree import build_tree, outermost, radii, subtree_totals
from uxpr_gpu.repack.learned.candidates import propose
from uxpr_gpu.repack.learned.method import nms


@pytest.fixture(scope="module")
def nest():
    """A plate that holds two cells, and a third cell far away."""
    levels = np.zeros((30, 30, 100), np.uint8)
    levels[5:15, 5:25, 5:45] = 70
    levels[7:12, 8:13, 8:13] = levels[7:12, 8:14, 20:26] = levels[7:12, 8:15, 85:92] = 250
    return build_tree(segments_of(levels))


def test_segments_are_linked_and_measured(nest):
    assert (nest["volume"] / 8).round().tolist() == [125, 180, 245, 8000]
    assert nest["parent"].tolist() == [3, 3, -1, -1]
    assert subtree_totals(nest, np.ones(4)).tolist() == [1, 1, 1, 3]
    assert outermost(nest, np.array([1, 0, 1, 1], bool)).tolist() == [2, 3]
    np.testing.assert_allclose(radii(nest["spread"])[3], np.array([20, 40, 80]) / 12**0.5, 0.03)
    np.testing.assert_allclose(nest["centre"][0], [18, 20, 20])


def test_near_parts_are_joined_and_a_choice_rules_out_its_kin(nest):
    found = propose(nest, np.array([0.9, 0.9, 0.9, 0.1]), np.zeros(4), join_parts=True)
    members = [sorted(group.tolist()) for group in found.members]
    assert members == [[0], [1], [2], [3], [0, 1]]
    assert nms(nest, found, np.array([0.5, 0.5, 0.6, 0.7, 0.9])) == [4, 2]
    assert nms(nest, found, np.array([0.9, 0.5, 0.6, 0.7, 0.8])) == [0, 2, 1]
    assert nms(nest, found, np.array([0.5, 0.5, 0.6, 0.9, 0.8])) == [3, 2]
