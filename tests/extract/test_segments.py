from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from tests.volumes import SHAPES_3D, regions_of, scale_lists, textured, volumes
from uxpr_gpu.backends.base import Masks
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.backends.plan import KINDS, make_plan
from uxpr_gpu.extract.measure import probe_steps
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.settings import Extracting, Unpacking
from uxpr_gpu.unpack.channels import scale_voxels
from uxpr_gpu.unpack.levels import to_levels
from uxpr_gpu.unpack.sieve import sieve_on

cpu = make_backend("cpu")


def channels(backend, volume, scales, kind="M"):
    plan = make_plan(scales, kind, volume.size)
    return backend.channels(backend.upload(volume), plan).unpack(backend)


def test_a_run_that_flips_twice_between_scales_is_in_no_channel(backend):
    row = np.array([[[1, 1, 0, 0, 1, 1, 0, 1, 1]]], np.uint8)
    lower, upper = channels(backend, row, [1, 6, 11])
    assert lower.ravel().tolist() == [0, 0, 1, 1, 0, 0, 0, 0, 0]
    assert not upper.any()


@settings(max_examples=100)
@given(volume=volumes(SHAPES_3D), scales=scale_lists(300, 2), kind=st.sampled_from(KINDS))
def test_channels_are_the_differences_of_the_sieve(backend, volume, scales, kind):
    expected = [a != b for a, b in pairwise(sieve_on(cpu, volume, scales, kind))]
    np.testing.assert_array_equal(channels(backend, volume, scales, kind), expected)


@settings(max_examples=50)
@given(volume=volumes(SHAPES_3D), scales=scale_lists(300, 2), lowest=st.integers(0, 254))
def test_bright_channels_are_where_the_floored_sieve_falls(backend, volume, scales, lowest):
    outputs = sieve_on(cpu, np.maximum(volume, lowest), scales, "M")
    plan = make_plan(scales, "M", volume.size, "bright", lowest)
    found = backend.channels(backend.upload(volume), plan).unpack(backend)
    np.testing.assert_array_equal(found, [a > b for a, b in pairwise(outputs)])


@settings(max_examples=30)
@given(volume=volumes(SHAPES_3D), level=st.integers(1, 255))
def test_probes_of_small_regions_equal_a_walk_over_their_voxels(backend, volume, level):
    steps, (labels, _) = probe_steps(Extracting(), (3, 2, 2.5)), ndimage.label(volume >= level)
    regions, uploaded = regions_of(volume >= level), backend.upload(volume)
    moments, around = backend.download(*backend.probe(uploaded, regions, steps))
    wide, wide_labels = np.pad(volume, 9).astype(int), np.pad(labels, 9)
    for i in np.flatnonzero(regions.voxels <= 256)[:10]:
        where, own = np.argwhere(labels == i + 1), volume[labels == i + 1].astype(int)
        z, y, x = where.T
        terms = np.array([z**0, z, y, x, z * z, y * y, x * x, z * y, z * x, y * x])
        assert moments[i].tolist() == [
            terms.sum(1).tolist(),
            (terms @ (1 + own**4 // 2**24)).tolist(),
        ]
        for counts, reach in zip(around[i], steps, strict=True):
            there = tuple((where + reach[:, None] + 9).T)
            seen, inside = wide[there], wide_labels[there] == i + 1
            assert counts[:-1].tolist() == np.bincount(seen[~inside] // 8, minlength=32).tolist()
            assert counts[-1] == abs(seen - own[:, None])[inside].sum()
    for axis, sums in enumerate(backend.download(*backend.project(uploaded))):
        np.testing.assert_array_equal(sums, volume.sum(axis))


def test_samples_of_a_large_region_spread_over_it(backend):
    """Its size is 256 rows, so even steps would all land on one x."""
    volume = np.pad(np.full((16, 16, 40), 9, np.uint8), 1)
    steps = probe_steps(Extracting(), (2, 2, 2))
    moments, _ = backend.download(*backend.probe(backend.upload(volume), regions_of(volume), steps))
    sums = moments[0, 0]
    np.testing.assert_allclose(sums[1:4] / sums[0], [8.5, 8.5, 20.5], atol=0.2)


@given(shape=SHAPES_3D, seed=st.integers(0, 1000), level=st.integers(1, 255))
def test_shadows_samples_and_lookups_agree_with_the_painted_regions(shape, seed, level):
    regions = regions_of(textured(shape, seed) >= level)
    painted = regions.paint(np.arange(1, len(regions) + 1), int)
    for axis in range(3):
        np.testing.assert_array_equal(regions.shadow(axis), painted.any(axis))
    assert sorted(regions.sample(np.ones(3, int)).T.tolist()) == np.argwhere(painted).tolist()
    if len(regions):
        np.testing.assert_array_equal(regions.holding(np.arange(painted.size)), painted.ravel() - 1)


@settings(max_examples=20)
@given(volume=volumes(SHAPES_3D), scales=scale_lists(300, 2))
def test_signed_channels_sum_back_to_the_scan(backend, volume, scales):
    outputs = [o.astype(int) for o in backend.download(*sieve_on(backend, volume, scales, "M"))]
    # Each change counts only where the screening path has a channel, so a voxel it missed shows.
    masks = channels(backend, volume, scales)
    signed = [(a - b) * mask for (a, b), mask in zip(pairwise(outputs), masks, strict=True)]
    np.testing.assert_array_equal(volume - outputs[0] + sum(signed) + outputs[-1], volume)


@settings(max_examples=100)
@given(volume=volumes(SHAPES_3D), levels=st.lists(st.integers(0, 256), min_size=1, max_size=3))
def test_segments_and_histograms_equal_scipy_and_bincount(backend, volume, levels):
    masks, expected = [volume.astype(int) >= level for level in levels], []
    found = backend.label(Masks.pack(backend, masks))
    for regions, mask in zip(found.by_mask(backend), masks, strict=True):
        labels, count = ndimage.label(mask)
        np.testing.assert_array_equal(regions.paint(np.arange(1, len(regions) + 1), int), labels)
        own = [np.bincount(volume[labels == i + 1], minlength=256).tolist() for i in range(count)]
        boxes = [
            [[s.start for s in box], [s.stop for s in box]] for box in ndimage.find_objects(labels)
        ]
        assert (regions.boxes.tolist(), regions.voxels.tolist()) == (boxes, list(map(sum, own)))
        expected += own
    (histograms,) = backend.download(backend.histograms(backend.upload(volume), found))
    assert histograms.tolist() == expected


@pytest.mark.parametrize("nx", [63, 64, 65, 128])
def test_runs_reach_across_words_to_the_end_of_a_row(backend, nx):
    mask = np.zeros((2, 3, nx), bool)
    mask[0, 0], mask[0, 2, -1], mask[1, 1, 60:] = True, True, True
    (regions,) = backend.label(Masks.pack(backend, [mask])).by_mask(backend)
    assert regions.voxels.tolist() == [nx, 1, nx - 60]
    once, twice = backend.rate(regions).unpack(backend)
    assert (np.array_equal(once, mask), twice.any()) == (True, False)


@given(shape=SHAPES_3D, seed=st.integers(0, 10**6))
def test_cropping_equals_slicing_the_painted_regions(shape, seed):
    rng = np.random.default_rng(seed)
    regions = regions_of(rng.integers(0, 2, shape, np.uint8))
    box = np.sort(rng.integers(0, np.add(shape, 1), (2, 3)), axis=0)
    expected, inside = np.zeros(shape, int), tuple(map(slice, *box))
    expected[inside] = regions.paint(1 + np.arange(len(regions)), int)[inside]
    cropped, left = regions.cropped(box), np.unique(expected[expected > 0])
    np.testing.assert_array_equal(cropped.paint(left, int), expected)


def test_votes_count_the_channels_up_to_two(backend):
    masks = [textured((4, 9, 70), seed) for seed in range(4)]
    masks = [field > np.median(field) for field in masks] + [np.zeros((4, 9, 70), bool)]
    rating = backend.rate(Regions.join(list(map(regions_of, masks)))).unpack(backend).sum(axis=0)
    np.testing.assert_array_equal(rating, np.minimum(np.sum(masks, axis=0), 2))
    assert set(rating.ravel()) == {0, 1, 2}


@given(shape=SHAPES_3D, seed=st.integers(0, 1000), levels=st.tuples(*[st.integers(1, 255)] * 2))
def test_overlaps_equal_those_of_the_painted_regions(shape, seed, levels):
    one, other = (regions_of(textured(shape, seed + i) >= levels[i]) for i in (0, 1))
    a, b = (r.paint(np.arange(1, len(r) + 1), int).ravel() for r in (one, other))
    expected = sorted({(i - 1, j - 1) for i, j in zip(a, b, strict=True) if i and j})
    assert list(map(tuple, one.overlaps(other))) == expected


@given(offset=st.integers(-30000, 30000), step=st.integers(1, 256))
def test_levels_follow_the_formula_for_every_value(offset, step):
    hu = np.arange(-(2**15), 2**15)
    levels = to_levels(hu.astype(np.int16), Unpacking(offset_hu=offset, level_hu=step))
    np.testing.assert_array_equal(levels, np.clip((hu + offset) // step, 0, 255))


def test_scales_stand_for_the_same_volume_in_any_scan():
    assert scale_voxels(Unpacking(scales=(4000, 8000)), voxel_mm3=9.6) == [500, 1000]
