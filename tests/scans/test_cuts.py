"""A scan that ends inside its bag is never cleared, and one that ends at its wall is."""

from itertools import permutations

import numpy as np
import pytest
from scipy import ndimage

from tests.scans import scan_writers as w
from tests.toys import SPACING_MM, toy_bag
from uxpr_gpu import Scan, read_scan
from uxpr_gpu.scans.checks.inspection import inspect_scan
from uxpr_gpu.simulate import simulate_bag

CASE = np.s_[15:85, 10:55, 15:85]


def caution(hu, spacing_mm=SPACING_MM):
    return " ".join(inspect_scan(Scan.from_array(hu.astype(np.int16), spacing_mm)).cautions)


def scene(filling="folds", case=True, tunnel=False):
    """A case with a book at slices 20 to 35, in a tray on a hollow table, in voxels of 4 mm."""
    rng, density = np.random.default_rng(0), np.zeros((100, 80, 100))
    density[:, 58:70, 3:97], density[:, 59:68, 4:96] = 900, 60
    density[8:92, 35:57, 8:92], density[9:91, 35:56, 9:91] = 1000, 0
    if case:
        folds = ndimage.gaussian_filter(rng.normal(size=(68, 43, 68)), 1.5)
        density[CASE] = 600
        density[16:84, 11:54, 16:84] = {"folds": 200 * (folds > 0), "even": 130, "": 0}[filling]
    density[20:35, 44:54, 30:70] = 900
    if tunnel:
        density[:, [1, -2], 1:-1] = density[:, 1:-1, [1, -2]] = 700
    return rng.normal(density - 1000, 10)


@pytest.mark.parametrize("tunnel", [False, True])
@pytest.mark.parametrize("filling", ["folds", "even", ""])
def test_a_cut_through_a_thing_clothing_or_an_empty_case(filling, tunnel):
    hu = scene(filling, tunnel=tunnel)
    assert not caution(hu)
    for z in 30, 50, 75:
        assert f"cut off at z = {z - 1} " in caution(hu[:z])
    assert "cut off at z = 0 " in caution(hu[28:])
    assert "cut off at z = 0 " in caution(hu[28:75])


@pytest.mark.parametrize("filling", ["folds", "even", ""])
def test_the_wall_of_a_tightly_cropped_case_is_no_cut(filling):
    tight = scene(filling)[CASE]
    for axes in permutations(range(3)):
        assert not caution(tight.transpose(axes))
    assert "z = 44 " in caution(tight[:45])


@pytest.mark.parametrize("crop", [np.s_[:88], np.s_[8:92], np.s_[:, 35:], np.s_[:, :64, 20:80]])
def test_a_tray_or_a_table_is_no_cut(crop):
    assert not caution(scene(case=False)[crop])


@pytest.mark.parametrize("stop", range(16, 22))
def test_a_scan_that_stops_at_the_front_wall_of_its_bag(stop):
    hu = scene()
    approach = np.concatenate([hu[:8]] * 5 + [hu[:stop]])
    assert "cut off" in caution(approach) and "cut off at z = 0 " in caution(approach[::-1])


def test_a_cut_along_any_axis():
    for axes in permutations(range(3)):
        assert f"cut off at {'zyx'[axes.index(0)]} = 49 " in caution(scene()[:50].transpose(axes))


def test_a_loose_thing_that_is_cut():
    assert "cut off" in caution(scene(case=False)[:30])
    assert "cut off" in caution(toy_bag(0, 0)[0].hu[:18])


@pytest.mark.parametrize("air_hu", [-1024, -1000, -990])
def test_padding_neither_hides_a_cut_nor_makes_one(air_hu):
    def padded(hu):
        return np.pad(hu, ((2, 9), (1, 0), (5, 3)), constant_values=air_hu)

    assert "cut off at z = 51 " in caution(padded(scene()[:50]))
    assert not caution(padded(scene()[CASE]))


def test_a_drawn_block_in_empty_air_is_whole():
    assert not caution(np.pad(np.full((30, 30, 30), 0), 4, constant_values=-1000))


@pytest.mark.parametrize("rows", [0, 5, 20, 50])
def test_zeros_from_any_row_on_where_air_is_zero_too(tmp_path, rows):
    stored = w.mhu(np.where((hu := scene()) > -900, hu, -1024).astype(np.int16))
    whole = read_scan(w.npy_file(tmp_path / "a.npy", stored), spacing_mm=SPACING_MM)
    assert not inspect_scan(whole).cautions
    stored[50, rows:] = stored[51:] = 0
    cut = read_scan(w.npy_file(tmp_path / "a.npy", stored), spacing_mm=SPACING_MM)
    assert "not written in full" in inspect_scan(cut).cautions[0]


@pytest.mark.parametrize("index", range(4))
def test_a_series_that_pauses_anywhere_in_a_simulated_bag(index):
    scan, labels, _ = simulate_bag(21, index, 6)
    assert not caution(scan.hu, scan.spacing_mm)
    held = np.flatnonzero(labels.any(axis=(1, 2)))
    for z in range(held[0], held[-1] - 3, 3):
        assert caution(scan.hu[: z + 1], scan.spacing_mm)
        assert caution(scan.hu[z + 4 :], scan.spacing_mm)


def test_the_real_backpack(sample_data):
    """Its scan begins amid clothing, and ends past the straps. Joined to its mirror it is whole."""
    scan = read_scan(sample_data / "backpack.nii.gz")
    assert "cut off at z = 0 (" in caution(scan.hu, scan.spacing_mm)
    assert "cut off at z = 0 and z = 94 " in caution(scan.hu[:95], scan.spacing_mm)
    whole = np.concatenate([scan.hu[::-1], scan.hu])
    for axes in permutations(range(3)):
        assert not caution(whole.transpose(axes)[::-1], np.take(scan.spacing_mm, axes))
    for stop in range(40, 340, 13):
        assert caution(whole[:stop], scan.spacing_mm)
