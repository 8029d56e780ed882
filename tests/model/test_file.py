"""A model's file: what it holds, what it refuses, and how it outlives library versions."""

import hashlib
import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest
import xgboost

import uxpr_gpu
from tests.toys import ROOT, toy_bag
from uxpr_gpu.extract.features import segment_features
from uxpr_gpu.model import model as model_module
from uxpr_gpu.model.archive import load_arrays, unzipped, zipped
from uxpr_gpu.model.pickles import pickling_versions
from uxpr_gpu.network.layers import initial_weights
from uxpr_gpu.predict.boosting import Boosted
from uxpr_gpu.repack.linked.groups import Groups


def edited(model_path, path, change):
    with zipfile.ZipFile(model_path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    description = json.loads(contents["model.json"])
    change(description, contents)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (contents | {"model.json": json.dumps(description)}).items():
            archive.writestr(name, data)
    return path


def plant(description, contents, data):
    description["members"]["rise"] |= {"type": "pickle", "file": "rise.pickle"}
    contents["rise.pickle"] = data


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda description, _: description.update(uxpr_model=99), "Upgrade"),
        (lambda _, contents: contents.pop("table.npz"), "not a usable model"),
        (
            lambda description, contents: plant(description, contents, b"cos\ngetcwd\n)R."),
            "os.getcwd",
        ),
    ],
)
def test_a_bad_model_is_refused_by_name(model_path, tmp_path, change, message):
    with pytest.raises(uxpr_gpu.SetupError, match=f"bad.uxpr.*{message}"):
        uxpr_gpu.load_model(edited(model_path, tmp_path / "bad.uxpr", change))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
@pytest.mark.parametrize("nested", [False, True])
def test_a_member_that_inflates_past_its_size_takes_no_more(model, tmp_path, method, nested):
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", method) as archive:
        archive.writestr("features.npy" if nested else "model.json", bytes(2**26))
        archive.infolist()[0].file_size = 1000
    file = (
        zipped(unzipped(model.file) | {"table.npz": bomb.getvalue()}) if nested else bomb.getvalue()
    )
    (tmp_path / "bad.uxpr").write_bytes(file)
    tracemalloc.start()
    try:
        with pytest.raises(uxpr_gpu.SetupError, match="not a usable model"):
            len(uxpr_gpu.load_model(tmp_path / "bad.uxpr").table)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_a_model_keeps_no_voxels(model):
    """Each of its files is accounted for, and no array has room for a volume."""
    contents = unzipped(model.file)
    boosters = {"xgboost.ubj", "linker.ubj", "ranker.ubj", "box_regressor.ubj"}
    own = {"model.json", "table.npz", "network.npz", "gated_rows.npy"}
    assert contents.keys() - {"rise.pickle", "time_series_forest.pickle"} == boosters | own
    table = load_arrays(contents["table.npz"])
    widths = {name: column.size // len(model.table) for name, column in table.items()}
    assert {name: n for name, n in widths.items() if n != 1} == {
        "features": len(model.ensemble.names),
        "seen": 7,
    }
    untrained = initial_weights(8 + len(model.repacker.network.classes), np.random.default_rng())
    stored = load_arrays(contents["network.npz"]).values()
    assert [matrix.shape for matrix in stored] == [matrix.shape for matrix in untrained]
    assert len(contents["model.json"]) < 50_000 + 1000 * len(model.bags)


def test_a_booster_opens_in_xgboost_with_its_features_names(model):
    contents, booster = unzipped(model.file), xgboost.Booster()
    booster.load_model(bytearray(contents["xgboost.ubj"]))
    assert set() < booster.get_score().keys() <= set(model.ensemble.names)
    booster.load_model(bytearray(contents["ranker.ubj"]))
    assert tuple(booster.feature_names) == model.repacker.ranker.names


def test_a_new_feature_changes_no_older_models_answer(model, monkeypatch):
    scan, features = toy_bag(60, 2)[0], Groups.features.fget
    before = uxpr_gpu.screen_scan(scan, model, device="cpu").devices
    monkeypatch.setattr(
        model_module, "segment_features", lambda s, t: {"new": s.voxels} | segment_features(s, t)
    )
    widened = property(lambda groups: {"new": groups.core[:, 0]} | features(groups))
    monkeypatch.setattr(Groups, "features", widened)
    assert uxpr_gpu.screen_scan(scan, model, device="cpu").devices == before


def test_what_other_libraries_pickled_is_never_read(gated_model_path, tmp_path):
    def age(description, contents):
        description["libraries"]["aeon"] = "0.1"
        contents["rise.pickle"] = b"unreadable now"

    refitted = uxpr_gpu.load_model(edited(gated_model_path, tmp_path / "old.uxpr", age))
    assert unzipped(refitted.refitted_file) == unzipped(gated_model_path)


def upgrade_scipy(monkeypatch):
    monkeypatch.setitem(pickling_versions(), "scipy", "99.0")


@pytest.mark.parametrize("name", ["format2/paper", "format2/learned", None])
def test_after_an_upgrade_only_pickled_members_are_refitted(
    name, gated_model_path, monkeypatch, caplog
):
    path = ROOT / f"tests/fixtures/{name}/model.uxpr" if name else gated_model_path
    scan = toy_bag(60, 2)[0]
    before = uxpr_gpu.load_model(path)
    upgrade_scipy(monkeypatch)
    if not name:  # Earlier formats do not record which rows passed the gate.
        monkeypatch.setattr(Boosted, "fit", None)
    after = uxpr_gpu.load_model(path)
    assert "fitted again" in caplog.text
    assert (bool(before.refitted_file), bool(after.refitted_file)) == (False, True)
    assert after.digest == before.digest == hashlib.sha256(path.read_bytes()).hexdigest()
    assert after.ensemble.weights == before.ensemble.weights
    then, now = (uxpr_gpu.screen_scan(scan, model, device="cpu") for model in (before, after))
    for member in then.opinions.keys() & {"xgboost", "time_series_forest", "random_forest"}:
        np.testing.assert_array_equal(now.opinions[member], then.opinions[member])
    assert [d.box_voxels for d in now.devices] == [d.box_voxels for d in then.devices] != []


@pytest.mark.parametrize("name", ["format2/paper", "format2/learned", None])
def test_another_threshold_gives_one_file_whatever_the_libraries(
    name, gated_model_path, monkeypatch, tmp_path
):
    path = ROOT / f"tests/fixtures/{name}/model.uxpr" if name else gated_model_path
    before = uxpr_gpu.load_model(path).with_threshold(np.float32(0.75))
    upgrade_scipy(monkeypatch)
    after = uxpr_gpu.load_model(path).with_threshold(0.75)
    assert after.digest == before.digest
    for file in (after.file, after.refitted_file):
        (tmp_path / "m").write_bytes(file)
        assert uxpr_gpu.load_model(tmp_path / "m").threshold == 0.75


def test_a_booster_that_xgboost_cannot_read_is_named(model_path, tmp_path):
    path = edited(model_path, tmp_path / "m", lambda _, files: files.update({"ranker.ubj": b"{?"}))
    with pytest.raises(uxpr_gpu.SetupError, match="cannot read a booster"):
        uxpr_gpu.screen_scan(toy_bag(60, 2)[0], uxpr_gpu.load_model(path))
