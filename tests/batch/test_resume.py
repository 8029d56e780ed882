"""What a run folder holds, and what the same command does the next time."""

import json
from pathlib import Path

import h5py
import pytest
import scipy

from tests.toys import here, rows_of, uxpr, write_scan
from uxpr_gpu.results.outcome import result_path

UPGRADE = """
from importlib import metadata
installed = metadata.version
metadata.version = lambda name: "99.0" if name == "scipy" else installed(name)
"""


def read_since(night):
    names = sorted(name for _, name in night.events("read"))
    night.log.write_text("")
    return names


def test_only_what_has_changed_is_screened_again(inline_night, capsys):
    night = inline_night
    night.run = night.archive / "results"
    night.add("same", "altered", "broken later", "result lost", "result cut", "lane 2/=é")
    (night.archive / "mended.nii").write_bytes(b"not yet")
    inputs = {path: path.read_bytes() for path in night.archive.rglob("*.nii")}
    assert night.screen()[0] == 3
    assert {path: path.read_bytes() for path in night.archive.rglob("*.nii")} == inputs
    read_since(night)

    night.add("altered", "mended", "new", devices=0)
    (night.archive / "broken later.nii").write_bytes(b"no more")
    (night.run / "scans/result lost.nii.h5").unlink()
    (night.run / "scans/result cut.nii.h5").write_bytes(b"\x89HDF")
    assert night.screen()[0] == 3
    assert set(read_since(night)) - {"broken later"} == {
        *("altered", "mended", "new", "result cut", "result lost")
    }
    assert (night.rows["altered"]["status"], list(night.errors)) == (
        "not_flagged",
        ["broken later"],
    )
    assert not (night.run / "scans/broken later.nii.h5").exists()

    (night.archive / "broken later.nii").unlink()
    assert here(*night.command()) == 3
    assert here("forget", night.run, "broken later.nii") == 0
    assert here(*night.command()) == 0
    assert "7 scans = 4 flagged + 3 not flagged + 0 not screened" in capsys.readouterr().out
    tables = {path: path.read_bytes() for path in night.run.glob("*.csv")}
    for path in (*tables, night.run / "journal.jsonl"):
        path.unlink()
    assert here("status", night.run, "--rebuild") == 0
    assert {path: path.read_bytes() for path in tables} == tables

    # A mistaken option costs no result, and a stopped run shows none that it has outdated.
    assert here(*night.command("--units", "hu", "--scheduler", "nonsense://")) == 2
    assert len(night.errors) == 7
    assert here(*night.command()) == 0
    assert {path: path.read_bytes() for path in tables} == tables

    assert night.screen("--units", "hu")[0] == 0
    assert len(read_since(night)) == 7
    assert [path.name for path in night.run.rglob("*outdated")] == ["broken later.nii.h5-outdated"]


def test_a_sample_is_kept_and_other_models_stay_out(
    inline_night, gated_model_path, tmp_path, capsys
):
    night = inline_night
    night.add(*"abcdefg")
    code, output = night.screen("--sample", 3)
    assert (code, "Forecast for the other 4 scans" in output) == (0, True), output
    assert (len(read_since(night)), len(night.errors)) == (3, 4)
    assert night.screen()[0] == 0
    assert len(read_since(night)) == 4
    before = {path: path.read_bytes() for path in night.run.rglob("*") if path.is_file()}

    (tmp_path / "c.yaml").write_text("base: ci\npredict: {seed: 1}")
    assert here("screen", night.archive, "-m", gated_model_path, "-o", night.run) == 2
    assert "another model" in capsys.readouterr().err
    assert here(*night.command("-c", tmp_path / "c.yaml")) == 2
    assert "its settings differ" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in before} == before


def test_a_run_resumes_after_an_upgrade_and_says_who_judged_what(night, gated_model_path, tmp_path):
    night.model = gated_model_path
    night.add("before")
    assert night.screen()[0] == 0
    (tmp_path / "sitecustomize.py").write_text(UPGRADE)
    night.add("after", "again")
    code, output = night.screen("--workers", 2, paths=[tmp_path])
    assert (code, output.count("fitted again")) == (0, 1), output
    assert read_since(night) == ["after", "again", "before"]
    assert (night.run / "model.uxpr").read_bytes() == gated_model_path.read_bytes()
    for name, version in (("before", scipy.__version__), ("after", "99.0")):
        with h5py.File(night.run / f"scans/{name}.nii.h5") as file:
            assert json.loads(file.attrs["libraries"])["scipy"] == version
    assert uxpr("verify", night.run, env=night.environment(tmp_path))[0] == 0


@pytest.mark.parametrize("folder", ["archive", "archive/lane", ".", "taken"])
def test_a_run_never_takes_over_someones_folder(night, tmp_path, folder):
    night.add("a", "lane/b")
    write_scan(tmp_path / "taken/scans/c.nii", 0, 0)
    night.run = tmp_path / folder
    assert here(*night.command()) == 2
    assert not list(tmp_path.rglob("uxpr-run.json"))


def test_gpu_without_one_is_an_error_and_no_run(night):
    night.add("a")
    code, output = night.screen("--device", "gpu", CUDA_VISIBLE_DEVICES="")
    assert (code, "--device cpu" in output, night.run.exists()) == (2, True, False)


def test_every_name_has_a_result_path_of_its_own_inside_the_run():
    names = [
        "a",
        "a.h5/b",
        "a.h5",
        "../a",
        "é" * 127,
        "é" * 126 + "e",
        "x/" + "y" * 255,
        "z/" * 2030 + "a",
    ]
    paths = [result_path(Path("/run"), name).split("/") for name in names]
    for path in paths:
        assert path[0] == "scans"
        assert all(len(part.encode()) < 255 and part != ".." for part in path)
        assert sum(other[: len(path)] == path for other in paths) == 1


def test_the_backpack_is_screened(sample_data, model_path, tmp_path):
    code, output = uxpr("screen", sample_data / "backpack.nii.gz", "-m", model_path, "-o", tmp_path)
    assert (code, "simulated bags" in output, "Using the" in output) == (0, True, True), output
    (row,) = rows_of(tmp_path / "summary.csv")
    assert (row["scan"], row["trained_on"]) == ("backpack.nii.gz", "24 simulated bags")
    with h5py.File(tmp_path / row["result"]) as file:
        assert file["rating"][()].shape == file["device_labels"].shape == (187, 256, 256)
        assert len(file["devices"]) == int(row["devices"]) == len(rows_of(tmp_path / "devices.csv"))
        assert (file["segments/histogram"][()].sum(axis=1) == file["segments/voxels"]).all()
        assert len(file["segments/voxels"]) > 100
        assert "simulated" in file.attrs["model_notice"]
