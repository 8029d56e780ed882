from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uxpr_gpu.geometry.boxes import iou, match


@given(seed=st.integers(0, 10**6), n=st.integers(0, 4))
def test_matching_pairs_as_many_as_any_pairing_of_painted_boxes(seed, n):
    rng = np.random.default_rng(seed)
    low = rng.integers(0, 3, (n + 4, 3))
    boxes = np.stack((low, low + rng.integers(2, 6, (n + 4, 3))), axis=1)
    painted = np.zeros((n + 4, 9, 9, 9), bool)
    for canvas, box in zip(painted, boxes, strict=True):
        canvas[tuple(map(slice, *box))] = True
    expected = [[(a & b).sum() / (a | b).sum() for b in painted[:n]] for a in painted[n:]]
    ious = iou(boxes[n:], boxes[:n])
    np.testing.assert_allclose(ious, np.reshape(expected, (4, n)))
    reports, devices = match(ious)
    assert len(set(devices)) == len(reports)
    assert (ious[reports, devices] >= 0.25).all()
    for kept in range(5):  # as by a threshold
        pairings = (enumerate(order) for order in permutations(range(4), n))
        best = max(sum(r < kept and ious[r, d] >= 0.25 for d, r in pairs) for pairs in pairings)
        assert (reports < kept).sum() == best


def test_a_better_report_gives_way_if_it_has_another_device():
    assert np.array(match(np.array([[0.6, 0.3], [0.5, 0]]))).T.tolist() == [[0, 1], [1, 0]]
    assert np.array(match(np.array([[0.3], [0.9]]))).T.tolist() == [[0, 0]]
