import runpy
import sys

import pytest

from tests.toys import ROOT, write_labelled
from uxpr_gpu.evaluation import folds


@pytest.mark.parametrize("parts", ["usual", "trials"])
def test_a_small_version_makes_every_table_and_resumes(
    tmp_path, monkeypatch, capsys, request, parts
):
    """Toy bags stand in for all but one set, which the script has to simulate."""
    expected = {"default": [1, 4, 1, 0], "paper": [1, 7, 3], "real": [2], "ingredients": [9]}
    expected |= {"experiments": [13, 13, 8]}
    if parts == "trials":
        if not request.config.getoption("--slow"):
            pytest.skip("it compiles many of aeon's classifiers")
        expected = {"sizes": [16], "trials": [11]}
    table = write_labelled(tmp_path / "train", range(12))
    table.write_text(table.read_text().replace("4.nii,1,phone,yes", "4.nii,1,box,no"))
    for name in ("test", "tune", "test-coarse", "strange"):
        write_labelled(tmp_path / name, range(100, 106))
    options = "--small", "--test-bags", "3", "--voxel-mm", "6", "--parts", *expected
    real = "--real", str(tmp_path / "test/scans/101.nii")
    monkeypatch.setattr(sys, "argv", ["accuracy.py", str(tmp_path), *real, *options])
    monkeypatch.setattr(folds, "usable_cores", lambda: 1)
    monkeypatch.syspath_prepend(ROOT / "scripts")
    runpy.run_path(str(ROOT / "scripts/accuracy.py"), run_name="__main__")

    printed = capsys.readouterr().out
    sections = [section.strip().split("\n\n") for section in printed.split("## ")[1:]]
    assert {name: [t.count("\n") - 1 for t in tables] for name, *tables in sections} == expected
    runpy.run_path(str(ROOT / "scripts/accuracy.py"), run_name="__main__")
    assert capsys.readouterr() == (printed, "")
