"""Whole simulated bags."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

from uxpr_gpu.errors import SetupError
from uxpr_gpu.simulate import Scanner, simulate_bag
from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.packing import pack_bag
from uxpr_gpu.simulate.scanner import random_scanner
from uxpr_gpu.simulate.settings import Grid
from uxpr_gpu.simulate.things import CATALOGUES, draw_things
from uxpr_gpu.simulate.things import materials as m
from uxpr_gpu.simulate.things.parts import Dice


@pytest.fixture(scope="module")
def bag():
    return simulate_bag(1, 1, 4)


def centres_mm(bag, values):
    centres = ndimage.center_of_mass(bag.labels > 0, bag.labels, values)
    return (np.array(centres) - (np.array(bag.labels.shape) - 1) / 2) * bag.scan.spacing_mm


def test_seed_and_index_settle_the_bag():
    first, again, next_one, other = (
        simulate_bag(*key, 8) for key in [(1, 0), (1, 0), (1, 1), (2, 0)]
    )
    assert np.array_equal(first.scan.hu, again.scan.hu)
    assert next_one.objects != first.objects != other.objects


def test_things_stay_put_at_other_voxel_sizes(bag):
    other = simulate_bag(1, 1, 3.2, Scanner(slice_mm=5))
    assert (bag.scan.hu.shape, other.scan.hu.shape) == ((128, 128, 128), (102, 160, 160))
    assert other.scan.spacing_mm == pytest.approx((5, 3.2, 3.2))
    assert other.objects == bag.objects
    values = [thing.value for thing in bag.objects]
    assert np.abs(centres_mm(bag, values) - centres_mm(other, values)).mean() < 1


def test_scanner_settings_change_only_the_scan(bag):
    other = simulate_bag(1, 1, 4, Scanner(noise=2, drift=0.03, streaks=0.5, blur=2))
    assert np.array_equal(other.labels, bag.labels)
    assert not np.array_equal(other.scan.hu, bag.scan.hu)


def test_every_object_has_voxels_even_on_a_coarse_grid():
    for index in range(3):
        _, labels, objects = simulate_bag(3, index, 16)
        assert np.unique(labels).tolist() == [0, *(thing.value for thing in objects)]


def test_things_touch_but_do_not_overlap():
    scene = pack_bag(np.random.default_rng(1))
    claims, labels = np.zeros((2, 171, 171, 171), int)
    for value, thing in enumerate(scene.things, 1):
        canvas = Canvas.blank(Grid.of_field(3))
        canvas.draw(thing.solids, scene.field, 1)
        there = np.nonzero(canvas.labels)
        claims[there] += 1
        labels[there] = value
    assert (claims > 1).sum() < 0.005 * (claims > 0).sum()
    above, below = labels[:, :-1], labels[:, 1:]
    contact = (above != below) & (above > 0) & (below > 0)
    assert len({*above[contact], *below[contact]}) > len(scene.things) / 2


def test_about_a_third_of_bags_hold_no_device():
    contents = (
        draw_things(Dice(np.random.default_rng([0, index])), "named") for index in range(60)
    )
    assert 10 <= sum(not any(thing.electrical for thing in things) for things in contents) <= 30


@pytest.mark.parametrize(
    "make",
    [
        lambda: simulate_bag(0, 0, 0.5),
        lambda: simulate_bag(0, 0, float("nan")),
        lambda: simulate_bag(0, 0, 4, Scanner(slice_mm=0)),
        lambda: Scanner(noise=-1),
        lambda: Scanner(drift=3),
    ],
)
def test_bad_values_are_refused(make):
    with pytest.raises(SetupError, match="Choose a value"):
        make()


def test_simulating_needs_only_numpy_scipy_and_numba():
    absent = ["nibabel", "psutil", "tqdm", "pydantic", "sklearn", "h5py", "dask", "pydicom"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import uxpr_gpu.simulate"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("contents", ["irregular", "generated"])
def test_only_devices_hold_electrical_materials(contents):
    r, telling = Dice(np.random.default_rng(0)), {m.LITHIUM, m.ALKALINE, m.HYDRIDE, m.BOARD}
    devices, harmless = ([b(r) for b in table for _ in range(15)] for table in CATALOGUES[contents])
    assert not any(part.material in telling for parts in harmless for part in parts)
    assert all(min(part.size) > 0 for parts in devices + harmless for part in parts)
    telling |= {m.WINDING, m.COPPER}  # A motor or a heater may be all that there is.
    assert all(any(part.material in telling for part in parts) for parts in devices)


def test_random_scanners_span_their_ranges_and_leave_the_contents_alone():
    r = Dice(np.random.default_rng(0))
    voxel_mm, scanners = zip(*(random_scanner(r, 4) for _ in range(400)), strict=True)
    ratios = np.array([each.slice_mm for each in scanners]) / voxel_mm
    assert (min(voxel_mm), max(voxel_mm), ratios.min(), ratios.max()) == pytest.approx(
        (0.7, 4, 1, 3), 0.05
    )
    assert {3071, 2**15 - 1} < {each.ceiling_hu for each in scanners}
    usual, drawn = (simulate_bag(3, 0, 16, each, "varied") for each in (None, "random"))
    assert usual.objects == drawn.objects and usual.scan.spacing_mm != drawn.scan.spacing_mm


def test_dense_drift_leaves_light_matter_and_a_ceiling_cuts_only_above_it():
    clean = {"noise": 0, "streaks": 0, "blur": 0, "ceiling_hu": 2**15 - 1}
    usual, denser, cut = (
        simulate_bag(3, 1, 6, Scanner(**clean | more)).scan.hu.astype(int)
        for more in ({}, {"dense_drift": 0.3}, {"ceiling_hu": 2000})
    )
    np.testing.assert_array_equal(cut, usual.clip(max=2000))
    assert np.mean((denser != usual)[usual < -500]) < 0.01
    assert 1.2 < denser.max() / usual.max() < 1.35
