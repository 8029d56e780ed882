"""Runs and models that releases wrote. The fixtures are never rewritten."""

import shutil

import pytest

import uxpr_gpu
from tests.toys import ROOT, here, rows_of, toy_bag
from uxpr_gpu.model.archive import model_file, unzipped
from uxpr_gpu.model.migration import upgraded
from uxpr_gpu.results.run import Run

STORED = ROOT / "tests/fixtures"
RUNS = ["format1/run", "format2/run", "format2/paper", "format2/learned", "format3/run"]


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_and_model_still_open_and_verify(tmp_path, name):
    run = shutil.copytree(STORED / name, tmp_path / "run")
    assert here("verify", run, "--inputs", STORED / "format1/scans") == 0
    assert [len(outcome.devices) for outcome in Run.open(run).outcomes.values()] == [0, 2]
    model = uxpr_gpu.load_model(run / "model.uxpr")
    assert model.table.features.shape[1] == len(model.ensemble.names)
    assert here("report", run) == 0


@pytest.mark.parametrize("name", ["format1/run", "format2/run", "format3/run"])
def test_a_stored_model_can_be_extended(tmp_path, name):
    assert here("train", "--extend", STORED / name / "model.uxpr", "-o", tmp_path / "again") == 0


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_model_says_the_same_in_the_current_format(tmp_path, name):
    old, scan = uxpr_gpu.load_model(STORED / name / "model.uxpr"), toy_bag(7, 2)[0]
    (tmp_path / "m").write_bytes(model_file(*upgraded(unzipped(old.file))))
    new = uxpr_gpu.load_model(tmp_path / "m")
    then, now = (uxpr_gpu.screen_scan(scan, model, device="cpu") for model in (old, new))
    assert now.devices == then.devices != []


def test_stored_marks_still_hold(tmp_path):
    run = shutil.copytree(STORED / "format3/run", tmp_path / "run")
    assert here("report", run) == 0
    assert [(r["name"], r["electrical"], r["complete"]) for r in rows_of(run / "review.csv")] == [
        ("clear.nii.gz", "no", "yes"),
        ("two devices.nii.gz", "yes", "no"),
        ("two devices.nii.gz", "no", "no"),
    ]
