"""`uxpr simulate`, as a user runs it."""

import csv

import nibabel
import numpy as np
import pytest

from uxpr_gpu.cli import main
from uxpr_gpu.labels.table import read_objects
from uxpr_gpu.simulate import Scanner, simulate_bag
from uxpr_gpu.simulate.archive import write_bags


def simulate(folder, *options):
    usual = ["--bags", "2", "--seed", "5", "--voxel-mm", "16", "--workers", "1"]
    return main(["simulate", str(folder), *usual, *map(str, options)])


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def test_the_files_hold_the_bags(tmp_path):
    assert simulate(tmp_path, "--slice-mm", 12, "--drift", 0.03) == 0
    expected = simulate_bag(5, 1, 16, Scanner(slice_mm=12, drift=0.03))
    bag = read_objects(tmp_path / "objects.csv")[1]
    assert (bag.name, bag.simulated) == ("scans/bag_0001.nii.gz", True)
    assert bag.objects == expected.objects
    assert nibabel.load(bag.scan).header.get_zooms() == (16, 16, 12)
    assert np.array_equal(nibabel.load(bag.scan).get_fdata().T, expected.scan.hu)
    assert np.array_equal(nibabel.load(*bag.masks).get_fdata().T, expected.labels)


def test_the_number_of_workers_changes_no_byte(tmp_path):
    simulate(tmp_path / "one")
    simulate(tmp_path / "two", "--workers", 2)
    assert contents(tmp_path / "one") == contents(tmp_path / "two") != {}


def test_an_earlier_simulation_is_replaced_and_other_files_stay(tmp_path):
    simulate(tmp_path)
    (tmp_path / "scans/bag_0007.nii.gz").write_text("mine")
    assert simulate(tmp_path, "--bags", 1) == 0
    scans = sorted(path.name for path in (tmp_path / "scans").iterdir())
    assert scans == ["bag_0000.nii.gz", "bag_0007.nii.gz"]


@pytest.mark.parametrize("name", ["objects.csv", "scans/bag_0001.nii.gz", "simulation.json"])
def test_a_file_in_the_way_is_left_alone(tmp_path, capsys, name):
    (tmp_path / "scans").mkdir()
    (tmp_path / name).write_text("mine")
    assert simulate(tmp_path) == 2
    assert "not from an earlier simulation" in capsys.readouterr().err
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("name", ["objects.csv", "labels/bag_0000.nii.gz"])
def test_a_file_changed_since_the_simulation_is_left_alone(tmp_path, name):
    simulate(tmp_path, "--bags", 1)
    with (tmp_path / name).open("a") as file:
        file.write("real.nii,real_labels.nii,1,phone,yes\n")
    before = contents(tmp_path)
    assert simulate(tmp_path) == 2
    assert contents(tmp_path) == before


def test_an_interrupted_simulation_can_be_run_again(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_bags(tmp_path, 2, 5, 16, workers=1, progress=interrupt)
    assert not (tmp_path / "objects.csv").exists()
    assert simulate(tmp_path, "--bags", 1) == 0


def test_packing_from_a_table_names_each_objects_source(tmp_path):
    table = tmp_path / "objects.csv"
    simulate(tmp_path)
    assert simulate(tmp_path / "packed", "--from", table) == 0
    classes = {(b.name, str(o.value)): o.name for b in read_objects(table) for o in b.objects}
    rows = list(csv.DictReader((tmp_path / "packed/objects.csv").read_text().splitlines()))
    assert len(rows) > 20
    assert all(classes[row["source"], row["source_object"]] == row["class"] for row in rows)

    before = contents(tmp_path)
    assert simulate(tmp_path, "--from", table) == 2
    assert simulate(tmp_path / "packed", "--from", table, "--noise", 2) == 2
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "option", ["--bags=0", "--seed=-1", "--voxel-mm=0", "--workers=0", "--blur=-1", "--units=hu"]
)
def test_bad_options_write_nothing(tmp_path, option):
    assert simulate(tmp_path / "bags", option) == 2
    assert not (tmp_path / "bags").exists()
