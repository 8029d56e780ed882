"""Training also learns from each scan as a coarser scanner would have shown it."""

from dataclasses import replace

import numpy as np
import pytest

import uxpr_gpu
from tests.toys import here, rows_of, toy_bag, write_labelled
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.network.network import SMALLEST_MM3
from uxpr_gpu.training.data.examples import make_example
from uxpr_gpu.training.data.loading import read_example, write_example
from uxpr_gpu.training.data.samples import make_sample
from uxpr_gpu.training.network.sampler import PatchSampler

THINGS = [Labelled(k, "phone", k < 3) for k in range(1, 5)]


def example_and_sample(copy_mm):
    settings = load_config("ci").settings
    settings = replace(settings, labels=replace(settings.labels, coarse_copy_mm=copy_mm))
    example = make_example(make_backend("cpu"), *toy_bag(0, 2), THINGS, settings)
    return example, make_sample("a", True, example, "", settings)


@pytest.mark.parametrize("copy_mm", [None, 2, 4, 4.5])
def test_no_copy_is_made_unless_it_is_coarser(copy_mm):
    example, sample = example_and_sample(copy_mm)
    assert example.coarse is None
    assert sample.rows.is_original.all()


def test_a_copy_adds_blurred_segments_of_the_same_objects(tmp_path):
    example, (bag, rows, inputs) = example_and_sample(8)
    _, plain = example_and_sample(None)
    assert bag == plain.bag
    np.testing.assert_array_equal(rows.originals.features, plain.rows.features)
    copied = rows[rows.coarse]
    assert set(copied.object_id[copied.target > 0]) == {1, 2}
    assert set(copied.object_id[copied.target == 0]) >= {3, 4}
    own, coarse = (each.segments.miniature.levels.astype(int) for each in (example, example.coarse))
    assert abs(np.diff(coarse)).max() < 0.7 * abs(np.diff(own)).max()
    sampled = PatchSampler(make_backend("cpu"), [(inputs, rows)] * 2, ["phone"]).miniature
    is_copy = rows.coarse[rows.tree["volume"] >= SMALLEST_MM3]
    np.testing.assert_array_equal(sampled, np.append(is_copy, 2 + is_copy))

    write_example(tmp_path / "kept.h5", example)
    assert read_example(tmp_path / "kept.h5").coarse.segments == example.coarse.segments


def test_copies_are_learnt_from_and_kept_but_never_scored(tmp_path, capsys):
    table, config = write_labelled(tmp_path, range(9)), tmp_path / "config.yaml"
    config.write_text("base: ci\nlabels: {coarse_copy_mm: 8}")
    assert here("train", table, "-c", config, "-o", tmp_path / "a") == 0
    model = uxpr_gpu.load_model(tmp_path / "a")
    n_own = len(model.table.originals)
    assert (len(model.bags), n_own < len(model.table)) == (9, True)
    assert f"9 devices, {n_own} segments" in capsys.readouterr().out
    assert len(uxpr_gpu.screen_scan(toy_bag(50, 2)[0], model).devices) == 2

    assert here("train", "--extend", tmp_path / "a", "-o", tmp_path / "b") == 0
    np.testing.assert_array_equal(
        uxpr_gpu.load_model(tmp_path / "b").table.coarse, model.table.coarse
    )

    how = "--experiments", "segments", "--folds", 3
    assert here("evaluate", table, "-c", config, "-o", tmp_path / "scores", *how) == 0
    assert {int(row["cases"]) for row in rows_of(tmp_path / "scores/classifiers.csv")} == {n_own}
