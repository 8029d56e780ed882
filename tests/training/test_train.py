import re
import shutil

import numpy as np
import pytest

import uxpr_gpu
from tests.toys import ROOT, toy_bag, write_labelled
from uxpr_gpu.cli import main
from uxpr_gpu.labels import objects
from uxpr_gpu.scans.write import write_nifti


def train(*arguments):
    return main(["train", *map(str, arguments), "--device", "cpu"])


def test_a_model_says_where_it_came_from(model, toy_table):
    assert "24 simulated bags" in model.notice
    assert {bag.table for bag in model.bags} == {str(toy_table)}
    assert sum(len(bag.classes) for bag in model.bags) == 24
    assert model.table.target.sum() >= 48  # A device is a segment in each of two channels.


def test_training_again_reads_no_scan_and_gives_the_same_file(model_path, toy_table, monkeypatch):
    monkeypatch.setattr(objects, "read_source", None)
    assert train(toy_table, "-o", toy_table.with_name("again.uxpr"), "-c", "ci") == 0
    assert toy_table.with_name("again.uxpr").read_bytes() == model_path.read_bytes()


def test_the_cache_notices_changed_labels(tmp_path):
    table = write_labelled(tmp_path, range(6))
    assert train(table, "-o", tmp_path / "a", "-c", "ci") == 0
    labels = toy_bag(1, 1)[1]
    swapped = np.array([0, 2, 1, 3, 4], np.uint8)[labels]
    write_nifti(tmp_path / "labels/1.nii", swapped, toy_bag(1, 1)[0].affine)
    assert train(table, "-o", tmp_path / "b", "-c", "ci") == 0
    a, b = (uxpr_gpu.load_model(tmp_path / name).table for name in "ab")
    assert set(a.bag[a.target != b.target]) == {1}


def test_a_model_is_extended_without_its_scans(tmp_path, capsys):
    assert train(write_labelled(tmp_path / "old", range(6)), "-o", tmp_path / "a", "-c", "ci") == 0
    shutil.rmtree(tmp_path / "old")
    new = write_labelled(tmp_path / "new", range(5, 9), origin="")
    assert train(new, "-o", tmp_path / "b", "--extend", tmp_path / "a") == 0
    assert "scans/5.nii is the same scan as scans/5.nii" in capsys.readouterr().err
    a, b = (uxpr_gpu.load_model(tmp_path / name) for name in "ab")
    assert (b.origin, b.settings) == ("4 labelled bags and 5 simulated bags", a.settings)
    np.testing.assert_array_equal(b.table.features[: len(a.table)], a.table.features)
    assert uxpr_gpu.screen_scan(toy_bag(50, 1)[0], b).flagged

    (tmp_path / "other.yaml").write_text("unpack: {level_hu: 8}")
    assert (
        train("-o", tmp_path / "c", "--extend", tmp_path / "a", "-c", tmp_path / "other.yaml") == 2
    )


def test_extending_trains_the_network_only_as_far_as_new_devices_warrant(
    model, model_path, tmp_path
):
    def change(name, *table):
        assert train(*table, "-o", tmp_path / f"{name}.uxpr", "--extend", model_path) == 0
        extended = uxpr_gpu.load_model(tmp_path / f"{name}.uxpr")
        np.testing.assert_array_equal(
            extended.table.network_output[: len(model.table)], model.table.network_output
        )
        assert len(uxpr_gpu.screen_scan(toy_bag(50, 2)[0], extended).devices) == 2
        return abs(extended.repacker.network.weights[1] - model.repacker.network.weights[1]).sum()

    assert change("same") == change("clear", write_labelled(tmp_path / "clear", (30, 33))) == 0
    assert change("more", write_labelled(tmp_path / "more", range(30, 36))) > 0


def test_labels_for_the_devices_alone_are_enough(tmp_path):
    table = write_labelled(tmp_path, range(9))
    for seed in range(9):
        scan, labels = toy_bag(seed, seed % 3)
        write_nifti(tmp_path / f"labels/{seed}.nii", labels * (labels <= seed % 3), scan.affine)
    table.write_text(re.sub(r",\d,box,no,", ",,,,", table.read_text()))
    assert train(table, "-o", tmp_path / "m", "-c", "ci") == 0
    model = uxpr_gpu.load_model(tmp_path / "m")
    counts = [len(uxpr_gpu.screen_scan(toy_bag(50, n)[0], model).devices) for n in range(3)]
    assert counts == [0, 1, 2]


def test_five_classes_name_the_device_by_the_papers_method(tmp_path):
    """Phones and laptops differ here in how dense they are."""

    def bag(seed, kind):
        scan, labels = toy_bag(seed, 1)
        scan.hu[labels == 1] -= 600 * (kind == "laptop")
        return scan

    table = write_labelled(tmp_path, range(1, 36, 3))
    for seed in range(1, 36, 3):
        scan = bag(seed, ("phone", "laptop")[seed % 2])
        write_nifti(tmp_path / f"scans/{seed}.nii", scan.hu, scan.affine)
    text = "base: paper\nlabels: {classes: five}\npredict: {classifiers: nearest_neighbour}"
    (tmp_path / "five.yaml").write_text(text)
    assert train(table, "-o", tmp_path / "m", "-c", tmp_path / "five.yaml") == 0
    five = uxpr_gpu.load_model(tmp_path / "m")
    assert set(five.table.target) == {0, 1, 3}
    for kind in ("phone", "laptop"):
        assert [device.kind for device in uxpr_gpu.screen_scan(bag(50, kind), five).devices] == [
            kind
        ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",yes,", ",no,", "no object is electrical"),
        ("laptop,yes", "laptop,no", "Only one bag has a device"),
        ("labels/1.nii,1,", "labels/1.nii,9,", "no voxel has the value 9"),
        ("scans/1.nii,labels/1.nii,1,laptop,yes,simulated", "", "the value 1 has no row"),
        ("scans/2.nii", "scans/7.nii", "does not exist"),
    ],
)
def test_unusable_labels_are_named(tmp_path, capsys, old, new, message):
    table = write_labelled(tmp_path, range(3))
    table.write_text(table.read_text().replace(old, new))
    assert train(table, "-o", tmp_path / "m", "-c", "ci") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "m").exists()


def test_only_a_model_is_overwritten(toy_table):
    before = toy_table.read_bytes()
    assert train(toy_table, "-o", toy_table, "-c", "ci") == 2
    assert toy_table.read_bytes() == before


@pytest.mark.parametrize("output", ["run/model.uxpr", "run/scans/../model.uxpr", "link"])
def test_a_runs_own_model_is_not_overwritten(tmp_path, capsys, output):
    run = shutil.copytree(ROOT / "tests/fixtures/format3/run", tmp_path / "run")
    (tmp_path / "link").symlink_to(model := run / "model.uxpr")
    before = model.read_bytes()
    assert main(["train", "--extend", str(model), "-o", str(tmp_path / output)]) == 2
    assert "Choose another name" in capsys.readouterr().err
    assert model.read_bytes() == before
