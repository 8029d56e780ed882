"""Rescoring, verifying and scoring a finished run."""

import shutil

import h5py
import pytest

import uxpr_gpu
from tests.toys import ROOT, here, rows_of, write_labelled, write_scan
from uxpr_gpu.results.run import Run

STORED = ROOT / "tests/fixtures"


def trained(toy_table, tmp_path, text):
    (tmp_path / "c.yaml").write_text(f"base: ci\n{text}")
    options = "-c", tmp_path / "c.yaml", "--cache", toy_table.with_name(".uxpr-cache")
    assert here("train", toy_table, "-o", tmp_path / "m", *options) == 0
    return tmp_path / "m"


def test_rescoring_reads_no_scan_and_equals_a_fresh_screening(
    model_path, toy_table, tmp_path, capsys
):
    table, first, second = (
        write_labelled(tmp_path / "a", range(50, 56)),
        tmp_path / "1",
        tmp_path / "2",
    )
    (tmp_path / "a/scans/55.nii").write_bytes(b"damaged")
    assert here("screen", tmp_path / "a/scans", "-m", model_path, "-o", first) == 3
    other = trained(
        toy_table, tmp_path, "predict: {seed: 5, classifiers: [xgboost, nearest_neighbour]}"
    )
    (tmp_path / "a").rename(tmp_path / "away")
    capsys.readouterr()
    assert here("rescore", first, "-m", other, "-o", second) == 3
    assert "6 scans = 3 flagged + 2 not flagged + 1 not screened" in capsys.readouterr().out
    (tmp_path / "away").rename(tmp_path / "a")
    assert here("verify", second, "--tolerance", 1e-300) == 3
    before, after = (rows_of(run / "summary.csv") for run in (first, second))
    assert before[0]["score"] != after[0]["score"]
    assert before[5]["error"] == after[5]["error"] != ""

    assert here("evaluate", table, "--run", second, "-o", tmp_path / "scored") == 3
    scored = {row["measure"]: row for row in rows_of(tmp_path / "scored/detection.csv")}
    assert [scored["devices_found"][key] for key in ("value", "bags")] == ["1.0", "5"]
    assert "1 not screened" in scored["devices_found"]["data"]


def test_training_bags_are_not_scored(toy_table, model_path, tmp_path, capsys):
    scans = [toy_table.parent / f"scans/{i}.nii" for i in (1, 2)]
    assert here("screen", *scans, "-m", model_path, "-o", tmp_path / "run") == 0
    (tmp_path / "truth.csv").write_text("scan,electrical\n1.nii,yes\n2.nii,yes")
    assert (
        here("evaluate", tmp_path / "truth.csv", "--run", tmp_path / "run", "-o", tmp_path / "e")
        == 2
    )
    assert "are the model's training bags" in capsys.readouterr().err


def test_only_our_own_half_written_files_are_swept(run):
    (run / ".thesis.partial").touch()
    Run.open(run).sweep()
    assert (run / ".thesis.partial").exists()


def test_a_threshold_is_applied_and_other_segments_are_refused(run, toy_table, tmp_path, capsys):
    assert here("rescore", run, "--threshold", 0.999, "-o", tmp_path / "2") == 3
    before, after = (Run.open(folder).outcomes.values() for folder in (run, tmp_path / "2"))
    assert [outcome.score for outcome in before] == [outcome.score for outcome in after]
    assert not any(outcome.devices for outcome in after)
    (run / "scans/tilted.h5").unlink()
    assert here("rescore", run, "--threshold", 0.999, "-o", tmp_path / "2") == 3
    assert "Finish that run" in Run.open(tmp_path / "2").outcomes["tilted"].error
    with pytest.raises(ValueError, match="threshold"):
        uxpr_gpu.load_model(run / "model.uxpr").with_threshold(50)
    other = trained(
        toy_table, tmp_path, "extract: {reaches_mm: [1, 2, 3]}\npredict: {classifiers: xgboost}"
    )
    assert here("rescore", run, "-m", other, "-o", tmp_path / "3") == 2
    assert "`extract` settings differ" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("dataset", "where", "message"),
    [
        ("segments/histogram", (2, 9), "the histogram of segment 2 differs"),
        ("segments/mask/length", 0, "the mask of segment 0 differs"),
        ("segments/probability/vote", 1, "vote differs on 1 segments, first on segment 1"),
        ("miniature", (3, 3, 3), "its miniature differs"),
        ("rating", (1, 2, 3), "rating differs in 1 voxels, first at (z, y, x) = (1, 2, 3)"),
    ],
)
def test_verify_says_where_a_result_differs(run, capsys, dataset, where, message):
    with h5py.File(run / "scans/flipped.nii.h5", "r+") as file:
        file[dataset][where] += 1
    assert here("verify", run) == 1
    output = capsys.readouterr().out
    assert f"flipped.nii: {message}" in output
    assert "12 scans agree with the CPU and 1 differ" in output


def test_verify_notices_another_or_a_missing_scan(run, morning, tmp_path, capsys):
    moved = shutil.copytree(morning / "archive", tmp_path / "moved")
    write_scan(moved / "lane0/bag0.nii", 1, 2)
    (moved / "flipped.nii").unlink()
    assert here("verify", run, "--inputs", moved) == 1
    output = capsys.readouterr().out
    assert "lane0/bag0.nii: its file has been changed" in output
    assert "flipped.nii: it is not among the inputs" in output
    assert "and 2 differ" in output


def test_a_run_without_miniatures_is_rescored_only_by_a_model_that_needs_none(
    toy_table, tmp_path, capsys
):
    run = shutil.copytree(STORED / "format1/run", tmp_path / "run")
    as_then = "unpack: {working_voxel_mm: null}\n"
    assert (
        here("rescore", run, "-m", trained(toy_table, tmp_path, as_then), "-o", tmp_path / "2") == 2
    )
    assert "`repack.method: learned`" in capsys.readouterr().err
    other = trained(toy_table, tmp_path, as_then + "repack: {method: learned}")
    assert here("rescore", run, "-m", other, "-o", tmp_path / "2") == 0
    assert [len(outcome.devices) for outcome in Run.open(tmp_path / "2").outcomes.values()] == [
        0,
        2,
    ]
