import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.extract.miniature import make_miniature, shrink_and_crop


def test_a_row_is_averaged_and_its_air_is_dropped(backend):
    row = np.array([[[0, 0, 8, 80, 160, 80, 0]]], np.uint8)
    small, occupied = backend.shrink(backend.upload(row), (1, 1, 2), 24)
    found = [each.tolist() for each in backend.download(small, *occupied)]
    assert found == [[[[0, 27, 123, 0]]], [1], [1], [0, 1, 1, 0]]


@settings(max_examples=25)
@given(
    shape=st.tuples(*[st.integers(1, 19)] * 3),
    steps=st.tuples(*[st.sampled_from([1, 2, 3, 8])] * 3),
    lowest=st.sampled_from([0, 24, 130]),
    floor=st.sampled_from([0, 255]),
)
def test_shrinking_is_a_triangular_filter(backend, shape, steps, lowest, floor):
    volume = np.random.default_rng(0).integers(floor, 256, shape).astype(np.uint8)
    sums = volume.astype(np.int64)
    for axis, step in enumerate(steps):
        sums = ndimage.convolve1d(
            sums, step - abs(np.arange(1 - step, step)), axis, mode="constant"
        )
    means = sums[:: steps[0], :: steps[1], :: steps[2]] // np.prod(steps) ** 2
    (small,) = backend.download(backend.shrink(backend.upload(volume), steps, lowest)[0])
    np.testing.assert_array_equal(small, np.where(means < lowest, 0, means | 3))


@pytest.mark.parametrize("spacing_mm", [(2, 2, 2), (1, 0.5, 0.7), (5, 1, 2)])
def test_a_thing_keeps_its_place_whatever_the_voxels(spacing_mm):
    z, y, x = (np.arange(0, 70, mm) for mm in spacing_mm)
    distance = np.sqrt((z[:, None, None] - 40) ** 2 + (y[:, None] - 20) ** 2 + (x - 30) ** 2)
    levels = (250 - 15 * distance).clip(0).astype(np.uint8)
    small = make_miniature(
        *shrink_and_crop(make_backend("cpu"), levels, spacing_mm, 24), spacing_mm
    )
    centre = small.origin_mm + ndimage.center_of_mass(small.levels) * small.spacing_mm
    np.testing.assert_allclose(centre, [40, 20, 30], atol=0.1)
    assert (small.levels.shape * small.spacing_mm < 46).all()
    assert small.levels.sum() == small.levels[1:-1, 1:-1, 1:-1].sum()
