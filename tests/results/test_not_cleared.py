"""A scan that is in no state to be cleared, from `check` to the morning after."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import uxpr_gpu
from tests.toys import SPACING_MM, here, rows_of, toy_bag
from uxpr_gpu.pipeline import examine
from uxpr_gpu.repack import findings
from uxpr_gpu.results.hdf5 import read_inspection, write_inspection, write_result
from uxpr_gpu.results.verify import differences
from uxpr_gpu.scans.checks.hiding import HidingPlace
from uxpr_gpu.scans.write import write_nifti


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


def test_a_bag_that_is_cut_off_before_its_device(model):
    hu = toy_bag(404, 1)[0].hu[::-1]
    hu = np.concatenate([toy_bag(405, 0)[0].hu, hu])
    assert uxpr_gpu.screen_scan(uxpr_gpu.Scan.from_array(hu, SPACING_MM), model).flagged
    with pytest.raises(uxpr_gpu.ScanError, match=r"cannot be cleared.*cut off at z = 32 "):
        uxpr_gpu.screen_scan(uxpr_gpu.Scan.from_array(hu[:33], SPACING_MM), model)


def test_a_result_keeps_its_hiding_places_and_verify_compares_them(model, tmp_path, caplog):
    hu = np.pad(toy_bag(406, 0)[0].hu, ((0, 24), (0, 0), (0, 0)), constant_values=-1000)
    hu[26:44, 4:22, 10:30] = np.random.default_rng(0).integers(3050, 3072, (18, 18, 20))
    result = examine(uxpr_gpu.Scan.from_array(hu, SPACING_MM), model, "cpu")
    write_result(tmp_path / "a.h5", result, [b"jpeg"], {"scan": "a"})
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        stored = read_inspection(file)
        assert stored.hiding_places == [HidingPlace(415, [[26, 4, 10], [44, 22, 30]])]
        assert not list(differences(file, result, 1e-4))
        write_inspection(file, replace(stored, hiding_places=[]))
        assert "hiding places" in next(differences(file, result, 1e-4))

        # As in format 3, whose rules may have cleared it.
        file.attrs["inspection"], file.attrs["caution"] = '{"voxel_mm": 4}', ""
        assert not list(differences(file, result, 1e-4))
        list(differences(file, replace(result, devices=[]), 1e-4))
        assert "a: an earlier release cleared it" in caplog.text


def test_a_crowded_scan_loses_no_device_or_fails_by_name(model, monkeypatch):
    scan = uxpr_gpu.Scan.from_array(np.tile(toy_bag(403, 2)[0].hu, (7, 6, 4)), SPACING_MM)
    assert len(uxpr_gpu.screen_scan(scan, model).devices) == 2 * 7 * 6 * 4
    monkeypatch.setattr(findings, "MAX_PARTS", 100)
    with pytest.raises(uxpr_gpu.ScanError, match="the limit is 100"):
        uxpr_gpu.screen_scan(scan, model)
