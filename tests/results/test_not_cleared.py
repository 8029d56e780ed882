"""A scan that is in no state to be cleared, from `check` to the morning after."""

import numpy as np
import pytest

import uxpr_gpu
from tests.toys import SPACING_MM, here, rows_of, toy_bag
from uxpr_gpu.repack import findings
from uxpr_gpu.scans.nifti import write_nifti


def slab(devices):
    """The seven slices that hold the first box, which is a device if there are any."""
    return uxpr_gpu.Scan.from_array(toy_bag(400, devices)[0].hu[2:9], SPACING_MM)


def test_the_api_never_returns_it_as_clear(model):
    with pytest.raises(uxpr_gpu.ScanError, match=r"cannot be cleared.*few slices"):
        uxpr_gpu.screen_scan(slab(0), model)
    result = uxpr_gpu.screen_scan(slab(1), model)
    assert result.flagged and "few slices" in result.caution


def test_a_run(model_path, tmp_path, capsys):
    archive, run = tmp_path / "archive", tmp_path / "run"
    scans = {"empty": slab(0), "holding": slab(1), "whole": toy_bag(401, 0)[0]}
    for name, scan in scans.items():
        write_nifti(archive / f"{name}.nii", scan.hu, scan.affine)
    write_nifti(archive / "clipped.nii", toy_bag(402, 1)[0].hu.clip(None, 1205), scan.affine)
    assert here("check", archive, "-m", model_path) == 3
    assert "Problems in 3 of 4" in capsys.readouterr().out

    assert here("screen", archive, "-m", model_path, "-o", run) == 3
    clipped, empty, holding, whole = rows_of(run / "summary.csv")
    assert "cut off at 1205 HU" in clipped["caution"]
    assert (empty["status"], empty["devices"], empty["score"]) == ("failed", "", "")
    assert "few slices" in empty["error"] and (run / empty["result"]).exists()
    assert (holding["status"], "few slices" in holding["caution"]) == ("flagged", True)
    assert (whole["status"], whole["caution"]) == ("not_flagged", "")
    assert len(list(run.glob("report/pictures/*"))) == 4
    assert here("export", run, "empty.nii", "--format", "dicos", "-o", tmp_path / "a.dcs") == 2

    assert here("screen", archive, "-m", model_path, "-o", run) == 3
    assert "0 to screen" in capsys.readouterr().err
    assert here("verify", run) == 0
    assert here("rescore", run, "--threshold", 0.999, "-o", tmp_path / "2") == 3
    statuses = [row["status"] for row in rows_of(tmp_path / "2/summary.csv")]
    assert statuses == ["failed"] * 3 + ["not_flagged"]


def test_a_crowded_scan_loses_no_device_or_fails_by_name(model, monkeypatch):
    scan = uxpr_gpu.Scan.from_array(np.tile(toy_bag(403, 2)[0].hu, (7, 6, 4)), SPACING_MM)
    assert len(uxpr_gpu.screen_scan(scan, model).devices) == 2 * 7 * 6 * 4
    monkeypatch.setattr(findings, "MAX_PARTS", 100)
    with pytest.raises(uxpr_gpu.ScanError, match="the limit is 100"):
        uxpr_gpu.screen_scan(scan, model)
