"""Hiding places are measured on every voxel, and no caution depends on where a grid falls."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from uxpr_gpu import Scan, read_scan
from uxpr_gpu.scans.checks.hiding import HidingPlace, find_hiding_places
from uxpr_gpu.scans.checks.inspection import inspect_scan
from uxpr_gpu.simulate import Scanner, simulate_bag


def inspected(hu, spacing_mm=(2, 2, 2)):
    return inspect_scan(Scan.from_array(hu.astype(np.int16), spacing_mm))


def air(shape):
    return np.random.default_rng(0).normal(-1000, 10, shape)


@pytest.mark.parametrize("seed", range(6))
def test_pieces_and_interiors_equal_scipys(seed):
    rng, spacing_mm = np.random.default_rng(seed), np.array([7.0, 3.0, 2.0])
    field = ndimage.gaussian_filter(rng.normal(size=(31, 58, 77)), 0.7 * seed + 0.3, mode="wrap")
    saturated = field > 0.7 * field.std()
    labels, expected = ndimage.label(saturated)[0], []
    volumes_ml = np.bincount(labels.ravel()) * 0.042
    eroded = ndimage.binary_erosion(saturated, np.ones((2, 3, 4)))
    interiors_ml = np.bincount(labels[eroded], minlength=len(volumes_ml)) * 0.042
    for i, box in enumerate(ndimage.find_objects(labels), 1):
        if volumes_ml[i] >= 250 or interiors_ml[i] >= 50:
            corners = [[side.start for side in box], [side.stop for side in box]]
            expected.append(HidingPlace(round(volumes_ml[i]), corners))
    hu = np.where(saturated, 3071, 0).astype(np.int16)
    found = find_hiding_places(hu, hu.max(axis=2), 3040, spacing_mm)
    assert found == sorted(expected, key=lambda place: -place.volume_ml)
    assert found or seed == 0


@pytest.mark.parametrize("shift", [(0, 0, 0), (1, 0, 0), (0, 1, 2), (2, 2, 1), (7, 5, 4)])
def test_a_toolbox_and_a_dumbbell_have_one_measure_and_a_box(shift):
    hu = air((130, 70, 90))
    hu[5:85, 5:45, 5:65], hu[6:84, 6:44, 6:64] = 3071, -900
    hu[5:85, 5:45, 5:7] = hu[5:85, 5:7, 5:65] = hu[5:85, 43:45, 5:65] = hu[5:85, 5:45, 63:65] = 3071
    hu[95:115, 10:32, 10:32] = 3071  # 77 ml, of which 49 are interior
    hu[95:118, 10:32, 50:72] = 3071
    places = inspected(np.roll(hu, shift, (0, 1, 2))).hiding_places
    assert [place.volume_ml for place in places] == [
        round((80 * 40 * 60 - 78 * 36 * 56) * 0.008),
        round(23 * 22 * 22 * 0.008),
    ]
    assert np.subtract(places[0].box_voxels, shift).tolist() == [[5, 5, 5], [85, 45, 65]]


def moved(hu):
    """Yield a scan shifted, padded and mirrored in several ways."""
    for k, flips in enumerate(product((1, -1), repeat=3)):
        padding = [(k % 3, k), (k // 2, 1), (k, 2)]
        yield np.pad(hu, padding, constant_values=-1024)[:: flips[0], :: flips[1], :: flips[2]]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda hu: hu,
        lambda hu: hu[:60],
        lambda hu: hu[55:70],
        lambda hu: hu.clip(None, 900),
        lambda hu: hu + 1024,
        lambda hu: np.random.default_rng(0).normal(0, 400, hu.shape),
    ],
)
def test_all_that_is_measured_stays_the_same_when_a_scan_is_moved(bag, spoil):
    def measures(hu):
        found = inspected(hu, bag.spacing_mm)
        causes = [caution[:18] for caution in found.cautions]
        volumes_ml = [place.volume_ml for place in found.hiding_places]
        return causes, volumes_ml, found.highest_hu, found.clipped, found.histogram_ml

    expected = measures(hu := spoil(bag.hu))
    for each in moved(hu):
        assert measures(each) == expected


@pytest.fixture(scope="module")
def bag():
    return simulate_bag(5, 1, 3.2, Scanner(4, streaks=0.5, views=0.3)).scan


def test_a_phone_in_a_pan_is_never_clear(sample_data):
    scan = read_scan(sample_data / "hard_bags/phone_in_pan.nii.gz")
    cropped = (scan.hu[z:, y:, x:] for z, y, x in product(range(3), repeat=3))
    for hu in (*cropped, *moved(scan.hu)):
        found = inspected(hu, scan.spacing_mm)
        assert [place.volume_ml for place in found.hiding_places] == [449]
        assert "449 ml" in found.cautions[-1]
