"""The second generator of bags: contents, physics and files."""

import csv
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from tests.second_generator import HALVES, SCANNERS, Scanner, make_bag, materials
from tests.second_generator.__main__ import main
from tests.second_generator.parts import Thing, build, moved, rotation
from tests.second_generator.scanner import scan
from tests.second_generator.voxelize import voxelize

COARSE = Scanner(voxel_mm=(4, 4, 4))


def scan_cube(material, side_mm, scanner):
    fields = np.zeros((2, 30, 34, 38), np.float32)
    fields[:, *[slice(8, 8 + side_mm // 4)] * 3] = np.reshape(material, (2, 1, 1, 1))
    return scan(*fields, scanner, np.random.default_rng(0))


def test_seed_and_index_settle_the_bag():
    first, again, other = (make_bag(1, index, "tuning", COARSE) for index in (0, 0, 1))
    assert np.array_equal(first[0], again[0]) and np.array_equal(first[1], again[1])
    assert first[3] == again[3] != other[3]


def test_objects_keep_their_places_on_another_scanner():
    found = []
    for scanner in (COARSE, Scanner(voxel_mm=(3, 2, 2.5), noise=5, gain=1.1)):
        _, labels, spacing_mm, objects = make_bag(2, 0, "tuning", scanner)
        voxels, values = np.argwhere(labels), labels[labels > 0]
        assert set(values) == {value for value, _, _ in objects}
        centres = np.array([voxels[values == value].mean(0) for value, _, _ in objects])
        found.append((objects, (centres + 0.5) * spacing_mm))
    assert found[0][0] == found[1][0]
    assert np.abs(found[0][1] - found[1][1]).max() < 8


def test_water_and_air_are_calibrated():
    hu = scan_cube(materials.WATER, 60, replace(COARSE, noise=10, energy_kev=70))
    assert hu[11:20, 11:20, 11:20].mean() == pytest.approx(0, abs=5)
    assert hu[:5].mean() == pytest.approx(-1000, abs=2)
    assert hu[:5].std() == pytest.approx(10, abs=2)


def test_steel_reads_high_and_thick_steel_hardens_the_beam():
    thin, thick = (scan_cube(materials.STEEL, side_mm, COARSE) for side_mm in (4, 20))
    assert thin[8, 8, 8] > thick[10, 10, 10] > 8000
    assert scan_cube(materials.STEEL, 20, replace(COARSE, ceiling_hu=3071)).max() == 3071


def test_dense_gain_leaves_water_alone():
    for material, changed in ((materials.WATER, False), (materials.ALUMINIUM, True)):
        plain, gained = (scan_cube(material, 20, replace(COARSE, dense_gain=g)) for g in (1, 1.3))
        assert (gained > plain).any() == changed


@pytest.mark.parametrize("spacing_mm", [(1, 1, 1), (3, 2, 2), (4, 4, 4)])
def test_a_thin_can_keeps_its_mass(spacing_mm):
    can = Thing(np.random.default_rng(0))
    can.cylinder(materials.STEEL, 30, 50, wall=0.1)
    patch = voxelize(moved(can.parts(), rotation(0, 25), 45), spacing_mm, (90, 90, 90))
    volume_mm3 = patch.compton.sum() * np.prod(spacing_mm) / materials.STEEL.compton_per_mm
    assert volume_mm3 == pytest.approx(np.pi * (15**2 * 50 - 14.9**2 * 49.8), rel=0.05)


def test_halves_are_disjoint_and_every_class_builds():
    designs = [design for half in HALVES.values() for design in half.DEVICES + half.LOOK_ALIKES]
    assert len({design.__name__ for design in designs}) == len(designs)
    for half in HALVES.values():
        assert len(half.DEVICES) >= 10 and len(half.LOOK_ALIKES) >= 14
    for design in designs:
        assert (build(design, np.random.default_rng(0))["half"] > 0).all()


def test_command_writes_what_make_bag_returns(tmp_path):
    options = "--half tuning --bags 1 --seed 3 --scanner hold --voxel-mm 5 4 3 --noise 0"
    main([str(tmp_path), *options.split()])
    scanner = replace(SCANNERS["hold"], voxel_mm=(5, 4, 3), noise=0)
    hu, labels, _, objects = make_bag(3, 0, "tuning", scanner)
    rows = list(csv.DictReader((tmp_path / "objects.csv").read_text().splitlines()))
    assert [(int(r["object"]), r["class"], r["electrical"] == "yes") for r in rows] == objects
    for column, volume in (("scan", hu), ("labels", labels)):
        image = nib.load(tmp_path / rows[0][column])
        assert image.header.get_zooms() == (3, 4, 5)
        assert image.get_data_dtype() == volume.dtype
        assert np.array_equal(image.dataobj, volume.T)
