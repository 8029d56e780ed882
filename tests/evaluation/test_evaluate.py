import shutil
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest

from tests.toys import ROOT, here, rows_of, write_labelled
from uxpr_gpu.config import load_config
from uxpr_gpu.evaluation import cache, folds
from uxpr_gpu.evaluation.dataset import Dataset
from uxpr_gpu.evaluation.names import EXPERIMENTS
from uxpr_gpu.evaluation.splits import SplitDesign

QUICK = "base: paper\npredict: {classifiers: [xgboost, nearest_neighbour], xgboost: {rounds: 20}}"


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setattr(folds, "usable_cores", lambda: 1)


def evaluate(table, folder, *options, config=QUICK):
    folder.with_suffix(".yaml").write_text(config)
    arguments = table, "-o", folder, "-c", folder.with_suffix(".yaml"), "--device", "cpu", *options
    return here("evaluate", *arguments)


def measured(folder, measure, classifier="vote"):
    rows = rows_of(folder / "classifiers.csv")
    return {r["experiment"]: float(r[measure]) for r in rows if r["classifier"] == classifier}


def test_every_experiment_keeps_bags_apart_and_resumes(toy_table, tmp_path, monkeypatch):
    out, options = (
        tmp_path / "out",
        ("--folds", 3, "--packed-bags", 6, "--experiments", *EXPERIMENTS),
    )
    assert evaluate(toy_table, out, *options) == 0
    assert min(measured(out, "auroc").values()) > 0.9
    assert list(measured(out, "auroc")) == list(EXPERIMENTS)
    assert {row["data"] for row in rows_of(out / "detection.csv")} == {"24 simulated bags"}
    assert all((out / f"roc-{name}.png").stat().st_size for name in EXPERIMENTS)

    sides = defaultdict(set)
    for row in rows_of(out / "splits.csv"):
        sides[row["experiment"], row["fold"], row["scan"]].add(row["side"])
    assert {len(both) for both in sides.values()} == {1}
    tested = [key[2] for key, side in sides.items() if key[0] == "segments" and side == {"test"}]
    assert len(tested) == len(set(tested)) == 24

    before, fits, fit = (out / "classifiers.csv").read_bytes(), [], folds.fit_model
    lost = sorted((out / ".uxpr-cache").glob("*.uxpr"))[0]
    for path in (lost, *(out / ".uxpr-cache").glob("*.npz")):
        path.unlink()
    monkeypatch.setattr(folds, "fit_model", lambda *arguments: fits.append(1) or fit(*arguments))
    assert evaluate(toy_table, out, *options) == 0
    assert (fits, (out / "classifiers.csv").read_bytes()) == ([1], before)

    monkeypatch.setattr(cache, "code_digest", lambda: "other code")
    assert evaluate(toy_table, out, "--folds", 3, "--experiments", "segments") == 0
    assert len(fits) == 1 + 3


def test_a_change_to_any_source_file_changes_the_codes_digest(tmp_path):
    for folder in ("uxpr_gpu", "kernels"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pyc*"))
    script, digests = "from uxpr_gpu.system.files import *; print(code_digest())", set()
    for name in ("uxpr_gpu/errors.py", "uxpr_gpu/repack/linked/parts.py", "kernels/runs.cuh"):
        with (tmp_path / name).open("a") as file:
            file.write("\n")
        digests.add(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert len(digests) == 3


def test_packed_copies_and_unseen_classes_stay_on_their_side(toy_table, tmp_path):
    design = SplitDesign(Dataset(toy_table, load_config("paper"), "cpu", tmp_path), None, 3, 6)
    for split in design.splits("packed"):
        own = {bag.name: rows for bag, rows, _ in design.bags.objects(split.settings.labels)}
        for bag, copies, _ in split.train + split.test:
            assert set(copies.target) <= set(own[bag.name].target)
        assert not {bag.name for bag, *_ in split.train} & {bag.name for bag, *_ in split.test}
    for split in design.splits("unseen-objects"):
        assert not split.classes & {name for bag, *_ in split.train for name in bag.classes}
        assert 0.1 < np.concatenate([rows.target for _, rows, _ in split.test]).mean() < 0.45


def test_shuffled_labels_score_at_chance(tmp_path):
    """A bag's objects share one random label, so only a leak between folds could predict it."""
    table, rng = write_labelled(tmp_path, range(80)), np.random.default_rng(0)
    rows = rows_of(table)
    answers = {row["scan"]: rng.choice(["yes", "no"]) for row in rows}
    lines = [",".join((row | {"electrical": answers[row["scan"]]}).values()) for row in rows]
    table.write_text("\n".join([",".join(rows[0]), *lines]))
    options = "--folds", 5, "--experiments", "objects", "segments"
    assert evaluate(table, tmp_path / "out", *options) == 0
    for classifier in ("xgboost", "nearest_neighbour"):
        assert all(
            0.38 < x < 0.62 for x in measured(tmp_path / "out", "auroc", classifier).values()
        )


def test_the_default_method_is_tested_on_other_bags(toy_table, tmp_path, capsys):
    other = write_labelled(tmp_path / "other", range(100, 109), origin="")
    options = "--experiments", "segments", "--test"
    assert evaluate(toy_table, tmp_path / "out", *options, other, config="base: ci") == 0
    rows = {row["measure"]: row for row in rows_of(tmp_path / "out/detection.csv")}
    assert float(rows["devices_found"]["value"]) == 1 > float(rows["devices_found"]["low"])
    assert rows["count_exact"]["data"] == "trained on 24 simulated bags, tested on 9 labelled bags"

    shutil.copytree(toy_table.parent / "scans", tmp_path / "other/scans", dirs_exist_ok=True)
    shutil.copy(toy_table.parent / "scans/3.nii", tmp_path / "other/scans/102.nii")
    assert evaluate(toy_table, tmp_path / "out", *options, other) == 2
    assert "is the same scan as scans/3.nii" in capsys.readouterr().err


def test_quick_classifiers_leave_one_bag_out(tmp_path):
    table = write_labelled(tmp_path, range(6))
    assert evaluate(table, tmp_path / "out", "--experiments", "objects") == 0
    tests = [row["fold"] for row in rows_of(tmp_path / "out/splits.csv") if row["side"] == "test"]
    assert tests == list("123456")


def test_packed_bags_are_not_split_and_one_class_spoils_only_its_experiment(tmp_path, capsys):
    table = write_labelled(tmp_path, range(9))
    table.write_text(table.read_text().replace("laptop", "phone"))
    options = "--folds", 3, "--experiments", "objects", "unseen-objects", "--packed-bags", 1
    assert evaluate(table, tmp_path / "out", *options) == 0
    assert "`unseen-objects` is left out: without phone" in capsys.readouterr().err
    assert list(measured(tmp_path / "out", "auroc")) == ["objects"]

    assert (
        here(
            "simulate",
            tmp_path / "p",
            "--bags",
            2,
            "--voxel-mm",
            8,
            "--from",
            table,
            "--workers",
            1,
        )
        == 0
    )
    assert evaluate(tmp_path / "p/objects.csv", tmp_path / "out") == 2
    assert "both sides of a split" in capsys.readouterr().err


def test_ready_tables_are_accepted(tmp_path, capsys):
    from aeon.datasets import save_to_ts_file

    rng = np.random.default_rng(0)
    for name in ("a", "b"):
        labels = np.array(["phone", "x", "x"] * 20)
        counts = rng.poisson(5 + 20 * (labels == "phone")[:, None, None], (60, 1, 256))
        save_to_ts_file(
            counts.astype(float),
            labels,
            label_type="classification",
            path=str(tmp_path),
            problem_name=name,
        )
    for options in ((), ("--test", tmp_path / "b.ts")):
        assert evaluate(tmp_path / "a.ts", tmp_path / "out", *options) == 0
        assert measured(tmp_path / "out", "sensitivity") == {"table": 1}
        assert measured(tmp_path / "out", "electrical") == {"table": 20}
    (tmp_path / "a.ts").write_text("1,2,3")
    assert evaluate(tmp_path / "a.ts", tmp_path / "out") == 2
    assert "a.ts" in capsys.readouterr().err.splitlines()[-1]


def test_someone_elses_files_are_not_overwritten(toy_table, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/bags.csv").write_text("mine")
    assert evaluate(toy_table, tmp_path / "out") == 2
    assert (tmp_path / "out/bags.csv").read_text() == "mine"
