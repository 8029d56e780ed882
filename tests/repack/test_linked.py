"""Parts and their groups, with links that are given by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.toys import segments_of
from uxpr_gpu.extract.columns import stack as stack_columns
from uxpr_gpu.extract.tree import TREE, build_tree
from uxpr_gpu.network.network import ODDS, REACHES, as_output
from uxpr_gpu.predict.boosting import Boosted
from uxpr_gpu.predict.members import Member
from uxpr_gpu.repack.linked.box_regression import BoxFeatures
from uxpr_gpu.repack.linked.groups import Groups
from uxpr_gpu.repack.linked.parts import Parts, _lowest_common_ancestor
from uxpr_gpu.settings import Boosting


@given(seed=st.integers(0, 10**6))
def test_the_lowest_common_ancestor_is_the_first_shared_ancestor(seed):
    rng, tree = np.random.default_rng(seed), np.zeros(25, TREE)
    tree["channel"] = np.sort(rng.integers(0, 6, 25))
    for row in tree:
        row["parent"] = rng.choice([-1, *np.flatnonzero(tree["channel"] > row["channel"])])

    def line(i):
        return [i, *line(tree["parent"][i])] if i >= 0 else []

    rows = np.flatnonzero(rng.random(25) < 0.5)
    expected = [next((i for i in line(a) if i in line(b)), -1) for a in rows for b in rows]
    assert _lowest_common_ancestor(tree, rows).ravel().tolist() == expected


@pytest.fixture(scope="module")
def stack():
    """Three cells in one lump: the first two are of one device, and the third of another."""
    levels = np.zeros((30, 30, 60), np.uint8)
    levels[5:15, 5:25, 5:45] = 70
    levels[7:13, 8:14, 8:14] = levels[7:13, 8:14, 18:25] = levels[7:13, 8:14, 28:36] = 250
    return build_tree(segments_of(levels))


def groups_of(tree, objects, reach_mm=0.0, join_parts=True):
    network_output = np.zeros((4, 7))
    network_output[:, ODDS], network_output[:, REACHES] = 5, as_output(np.array(reach_mm))
    parts = Parts(tree, np.arange(4), np.full(4, 0.9), network_output)
    same = np.equal.outer(objects, objects) & (np.array(objects) > 0)
    return Groups(parts, np.where(same, 0.95, 0.01), join_parts)


def listed(groups, rows=slice(None)):
    return [np.flatnonzero(mask).tolist() for mask in groups.members[rows]]


def test_links_and_not_distance_join_parts(stack):
    groups = groups_of(stack, [1, 1, 2, 0])
    assert sorted(listed(groups)) == [[0], [0, 1], [1], [2], [3]]
    assert np.isfinite(stack_columns(groups.features)).all()
    scores = np.array([0.9 if members == [0, 1] else 0.6 for members in listed(groups)])
    assert listed(groups, groups.soft_nms(scores)[0]) == [[0, 1], [2]]
    assert [0, 1] not in listed(groups_of(stack, [1, 1, 2, 0], join_parts=False))


def test_what_is_linked_to_a_choice_is_no_second_device(stack):
    groups = groups_of(stack, [1, 1, 2, 0])
    scores = np.array([{(0,): 0.9, (1,): 0.8, (2,): 0.7}.get(tuple(m), 0) for m in listed(groups)])
    assert listed(groups, groups.soft_nms(scores)[0]) == [[0], [2]]


def test_a_box_grows_only_if_the_network_sees_a_far_larger_device(stack):
    small, large = (groups_of(stack, [1, 1, 2, 0], reach_mm) for reach_mm in (0.0, 60.0))
    np.testing.assert_array_equal(small.boxes, small.tight)
    assert (large.boxes[:, 0] < large.tight[:, 0]).all()
    assert (large.boxes[:, 1] > large.tight[:, 1]).all()


def faces_of(tree, reach_mm):
    groups = groups_of(tree, [1, 1, 2, 0], reach_mm)
    return groups, BoxFeatures(groups, np.arange(len(groups.tight)))


@pytest.mark.parametrize("margin_mm", [-3, 12])
def test_a_regressor_learns_how_far_devices_reach_beyond_their_segments(stack, margin_mm):
    margin = np.array([[-margin_mm], [margin_mm]])
    taught = [faces_of(stack, reach_mm) for reach_mm in (0.0, 10.0, 20.0, 30.0) * 20]
    features = np.concatenate([stack_columns(faces.features) for _, faces in taught])
    targets = np.concatenate([faces.targets(groups.tight + margin) for groups, faces in taught])
    boosted = Boosted.fit(features, targets, Boosting(100, 5, 0.3), 0, False)
    groups, faces = faces_of(stack, 20.0)
    placed = faces.predict(Member(boosted, np.arange(2), np.ones(2)))
    np.testing.assert_allclose(placed, groups.tight + margin, atol=0.5)
    untaught = faces.predict(Member(None, np.zeros(1, int), np.ones(2)))
    assert (untaught[:, 1] - untaught[:, 0] >= 10).all()


def test_a_face_looks_the_same_wherever_the_bag_lies_and_in_a_mirror(stack):
    moved = stack.copy()
    moved["centre"], moved["box"] = 500 - stack["centre"], 500 - stack["box"][:, ::-1]
    (groups, faces), (_, mirrored) = faces_of(stack, 20.0), faces_of(moved, 20.0)
    one, other = (
        stack_columns(f.features).reshape(len(groups.tight), 2, 3, -1) for f in (faces, mirrored)
    )
    np.testing.assert_allclose(one, other[:, ::-1], atol=1e-4)
