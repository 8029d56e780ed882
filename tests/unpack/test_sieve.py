import hashlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import uxpr_gpu
from tests.volumes import (
    HARD,
    SHAPES_3D,
    SMALL_SHAPES,
    brute_sieve,
    scale_lists,
    textured,
    volumes,
)
from uxpr_gpu.backends import background
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.backends.plan import KINDS, make_plan
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.unpack.channels import unpack
from uxpr_gpu.unpack.levels import to_levels
from uxpr_gpu.unpack.sieve import sieve_on
from uxpr_gpu.unpack.working_grid import WorkingScan


def sieved(backend, volume, scales, kind="M"):
    outputs = sieve_on(backend, np.asarray(volume, np.uint8), scales, kind)
    return np.array(backend.download(*outputs))


def test_narrow_peak_drops_to_its_shoulder(backend):
    row = [0, 0, 4, 9, 4, 0, 0, 7, 7]
    assert sieved(backend, row, [1]).tolist() == [[0, 0, 4, 4, 4, 0, 0, 7, 7]]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("M", [0, 0, 0, 0, 1, 1]), ("N", [0, 0, 1, 1, 1, 1]), ("open", [0, 0, 0, 0, 1, 1])],
)
def test_kind_settles_which_of_two_equal_regions_goes_first(backend, kind, expected):
    assert sieved(backend, [0, 0, 1, 0, 1, 1], [1], kind).tolist() == [expected]


@settings(max_examples=300)
@pytest.mark.parametrize("kind", KINDS)
@given(volume=volumes(SMALL_SHAPES), scales=scale_lists(12) | scale_lists(120))
def test_equals_the_definition(backend, kind, volume, scales):
    expected = brute_sieve(volume, scales, kind)
    np.testing.assert_array_equal(sieved(backend, volume, scales, kind), expected)


@settings(max_examples=100)
@given(volume=volumes(SHAPES_3D), scales=scale_lists(25), kind=st.sampled_from(KINDS))
def test_equals_the_definition_across_word_boundaries(backend, volume, scales, kind):
    expected = brute_sieve(volume, scales, kind)
    np.testing.assert_array_equal(sieved(backend, volume, scales, kind), expected)


@pytest.mark.parametrize("name", HARD)
def test_hard_volumes(backend, name):
    scales = [1, 3, 8] if name == "every level" else [1, 2, 24, 100, 250, 10**12]
    for kind in KINDS:
        expected = brute_sieve(HARD[name], scales, kind)
        np.testing.assert_array_equal(sieved(backend, HARD[name], scales, kind), expected)


@settings(max_examples=150)
@given(
    inner=volumes(SMALL_SHAPES),
    air=st.tuples(*[st.tuples(st.integers(0, 3), st.integers(0, 3))] * 2),
    scales=scale_lists(12) | scale_lists(120),
    kind=st.sampled_from(KINDS),
    blocks=st.sampled_from([4, 20, 1000]),
)
def test_rows_of_air_change_nothing(backend, monkeypatch, inner, air, scales, kind, blocks):
    monkeypatch.setattr(background, "_MOST_BLOCKS", blocks)
    volume = np.pad(inner.reshape((1, 1, *inner.shape)[-3:]), (*air, (0, 0)))
    np.testing.assert_array_equal(
        sieved(backend, volume, scales, kind), brute_sieve(volume, scales, kind)
    )


@settings(max_examples=150)
@given(seed=st.integers(0, 10**6), nx=st.integers(2, 4), kind=st.sampled_from(["M", "N"]))
def test_regions_that_touch_only_across_rows_are_in_contact(backend, seed, nx, kind):
    """Short rows of two values make many runs that start and stop together."""
    rng = np.random.default_rng(seed)
    volume = np.where(rng.random((3, 5, 1)) < 0.6, rng.random((3, 5, 1)), rng.random((3, 5, nx)))
    volume, scales = (volume > 0.5).astype(np.uint8), [1, 2, 3, 5, 8, 13]
    np.testing.assert_array_equal(
        sieved(backend, volume, scales, kind), brute_sieve(volume, scales, kind)
    )


@given(shape=SHAPES_3D, seed=st.integers(0, 1000), largest=st.integers(0, 60))
def test_background_rows_are_those_of_large_dark_regions(shape, seed, largest):
    row_max = textured(shape, seed).max(axis=0)
    last = background.last_levels(row_max, 3, make_plan([largest], "close", 10**6)).reshape(
        row_max.shape
    )
    for level in np.unique(row_max):
        labels, _ = ndimage.label(row_max < level)
        large = (labels > 0) & (3 * np.bincount(labels.ravel())[labels] > largest)
        np.testing.assert_array_equal(last < level, large)


def test_backends_agree_on_a_volume_of_many_blocks(backend):
    volume, scales = textured((9, 21, 70), seed=1, n_values=40), [2, 30, 400, 5000]
    expected = sieved(make_backend("cpu", threads=1), volume, scales)
    np.testing.assert_array_equal(sieved(backend, volume, scales), expected)


def test_scales_may_be_many_unordered_repeated_or_zero(backend):
    volume, scales = textured((4, 5, 9), seed=2), [7, 0, 7, *range(45, 0, -1)]
    np.testing.assert_array_equal(sieved(backend, volume, scales), brute_sieve(volume, scales))


def test_strided_input_is_read_rightly_and_left_unchanged():
    volume = textured((6, 7, 18), seed=3)
    view, before = volume.transpose(2, 0, 1)[::2, ::-1], volume.copy()
    first, again = uxpr_gpu.sieve(view, [9, 9])
    np.testing.assert_array_equal(first, brute_sieve(view, [9])[0])
    np.testing.assert_array_equal(volume, before)
    assert not np.shares_memory(first, again)


def test_cupy_in_gives_cupy_out(cupy):
    volume = textured((4, 6, 9), seed=4)
    (output,) = uxpr_gpu.sieve(cupy.asarray(volume).T, [5])
    assert isinstance(output, cupy.ndarray)
    np.testing.assert_array_equal(output.get(), brute_sieve(volume.T, [5])[0])


def test_nothing_in_gives_nothing_out():
    assert uxpr_gpu.sieve(np.zeros((3, 0), np.uint8), [1])[0].shape == (3, 0)
    assert uxpr_gpu.sieve(np.zeros(3, np.uint8), []) == []


@pytest.mark.parametrize(
    ("volume", "scales", "options", "message"),
    [
        (np.zeros(3, np.int16), [1], {}, "uint8"),
        (np.zeros((2,) * 4, np.uint8), [1], {}, "axes"),
        (np.broadcast_to(np.uint8(0), (2048, 1024, 1025)), [1], {}, "at most"),
        (np.zeros(3, np.uint8), [1.5], {}, "whole numbers"),
        (np.zeros(3, np.uint8), [-1], {}, "negative"),
        (np.zeros(3, np.uint8), [1], {"kind": "X"}, "kind"),
        (np.zeros(3, np.uint8), [1], {"threads": 0}, "threads"),
    ],
)
def test_bad_arguments_are_named(volume, scales, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        uxpr_gpu.sieve(volume, scales, **options)


def test_backpack(backend, sample_data, request):
    if "Host harness" in backend.hardware and not request.config.getoption("--slow"):
        pytest.skip("takes minutes on the host harness: use --slow")
    expected = json.loads((sample_data / "backpack_expected.json").read_text())
    paper = Unpacking()
    levels = to_levels(uxpr_gpu.read_scan(sample_data / "backpack.nii.gz").hu, paper)
    assert hashlib.sha256(levels).hexdigest() == expected["levels_sha256"]
    digests = [hashlib.sha256(o).hexdigest() for o in sieved(backend, levels, paper.scales)]
    assert digests == [expected["sieved_sha256"][str(scale)] for scale in paper.scales]
    scan = WorkingScan(levels, levels.shape, np.diag([1, 1, paper.reference_voxel_mm3, 1]))
    channels = unpack(backend, scan, paper).labels.by_mask(backend)
    sizes = [channel["segment_voxels"] for channel in expected["channels"]]
    assert [channel.voxels.tolist() for channel in channels] == sizes
