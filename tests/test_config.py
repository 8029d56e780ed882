import re
from dataclasses import replace

import pytest

from tests.toys import ROOT
from uxpr_gpu import SetupError
from uxpr_gpu.config import SHIPPED, Config, _keys, load_config
from uxpr_gpu.settings import Settings


def loaded(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text, "utf-8")
    return load_config(tmp_path / "c.yaml")


def test_paper_is_the_papers_method():
    paper = load_config("paper")
    assert paper.settings == Settings()
    assert paper.unpack.scales == (4000, 20575, 105830, 544357, 2800000)
    assert (paper.predict.classifiers, len(paper.predict.hive_cote.members)) == (("hive_cote",), 5)


def test_shipped_configs_are_those_in_the_folder():
    assert sorted(SHIPPED) == sorted(path.stem for path in (ROOT / "configs").iterdir())
    assert load_config("default").predict.classifiers == ("xgboost", "hive_cote")


def test_every_key_is_documented():
    documented = set(re.findall(r"`([\w.]+)`", (ROOT / "docs/config.md").read_text()))
    keys = {key for key in _keys(Config) if not key.startswith("read.")}
    assert not {key for key in keys if not any(k.startswith(f"{key}.") for k in keys)} - documented


@pytest.mark.parametrize(
    "text",
    [
        "base: paper\npredict:\n  classifiers: [xgboost, hive_cote]\n  threshold: 0.3\n",
        "\ufeffBase: Paper\r\n\r\nPredict:\r\n\tClassifiers: XGBoost, HIVE-COTE\r\n"
        "\tthreshold: '.3'",
        "---\n# mine\nbase: paper\nread:\n"
        "predict: {classifiers: [xgboost, hive cote], threshold: 3e-1}",
    ],
)
def test_a_file_changes_only_what_it_names(tmp_path, text):
    paper = load_config("paper")
    predict = replace(paper.predict, classifiers=("xgboost", "hive_cote"), threshold=0.3)
    assert loaded(tmp_path, text) == replace(paper, predict=predict)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("predict: {treshold: 0.4}", "unknown key 'predict.treshold'. Did you mean 'threshold'"),
        ("threshold: 0.4", "Did you mean 'predict.threshold'"),
        ("predict: {classifiers: [xgbost]}", "Did you mean 'xgboost'"),
        ("predict: {threshold: 50}", "threshold must be from"),
        ("predict: {threshold: .nan}", "threshold must be from"),
        ("predict:\n  threshold: 0,4", "predict.threshold.*number"),
        ("predict: {folds: yes}", "cannot be yes or no"),
        ("unpack: {scales: [4,000, 20,575]}", "ascend"),
        ("unpack: 3", "is a section"),
        ("predict: {seed: 1}\nPredict: {folds: 2}", "line 2: 'predict' appears twice"),
        ("predict: [", "line 1"),
        ("predict: !!python/object/apply:os.getcwd []", "line 1"),
        ("just words", "key: value"),
        ("base: papr", "Did you mean 'paper'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(SetupError, match=f"c.yaml.*{message}"):
        loaded(tmp_path, text)
