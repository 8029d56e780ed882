import runpy
import sys

from tests.toys import ROOT, write_labelled
from uxpr_gpu.evaluation import folds


def test_a_small_version_makes_every_table(tmp_path, monkeypatch, capsys):
    """Toy bags stand in for all but one set, which the script has to simulate."""
    write_labelled(tmp_path / "train", range(12))
    for name in ("test", "test-drift", "test-noise"):
        write_labelled(tmp_path / name, range(100, 106))
    options = "--small", "--test-bags", "3", "--voxel-mm", "12"
    monkeypatch.setattr(sys, "argv", ["accuracy.py", str(tmp_path), *options])
    monkeypatch.setattr(folds, "usable_cores", lambda: 1)
    runpy.run_path(str(ROOT / "scripts/accuracy.py"), run_name="__main__")

    tables = [table.splitlines() for table in capsys.readouterr().out.strip().split("\n\n")]
    assert [len(table) - 2 for table in tables] == [12, 12, 7, 10, 6]
    assert "| flattened |" in tables[1][0]
    assert tables[3][-1].startswith("| The network and links")
