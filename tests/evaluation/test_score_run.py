"""`evaluate --run`, of one run and of two."""

import shutil

import h5py
import pytest

import uxpr_gpu
from tests.batch.inline import Inline
from tests.toys import HOSTILE, ROOT, here, rows_of, write_labelled
from uxpr_gpu.evaluation.score_run import _ScoredRun
from uxpr_gpu.results.hdf5 import read_candidates


@pytest.fixture
def scored(tmp_path, model, monkeypatch):
    """One box is labelled a device and one device a box, so the run has two mistakes."""
    site = Inline(tmp_path, model, monkeypatch)
    table = write_labelled(site.archive, range(60, 69))
    text = table.read_text().replace("60.nii,1,box,no", "60.nii,1,<b>radio,yes")
    text = text.replace("61.nii,1,laptop,yes", "61.nii,1,box,no")
    (site.archive / "scans/60.nii").rename(site.archive / "scans" / HOSTILE)
    quoted = '"scans/{}"'.format(HOSTILE.replace('"', '""'))
    table.write_text(text.replace("scans/60.nii", quoted), "utf-8")
    (site.archive / "scans/68.nii").write_bytes(b"damaged")
    site.put("scans/unlabelled.nii", 70)
    site.screen(site.archive / "scans")
    return table, site.run


def test_a_run_gives_curves_causes_and_a_page(scored, tmp_path, browser, capsys):
    (table, run), out = scored, tmp_path / "out"
    assert here("evaluate", table, "--run", run, "-o", out) == 3
    assert "Left out: 1 not screened, 1 not in the table." in capsys.readouterr().out
    assert {row["scan"]: row["cause"] for row in rows_of(out / "mistakes.csv")} == {
        f"'{HOSTILE}": "low score",
        "61.nii": "no device there",
    }
    found = {row["measure"]: float(row["value"]) for row in rows_of(out / "detection.csv")}
    assert (found["devices_found"], found["false_per_bag"]) == (pytest.approx(6 / 7), 1 / 8)
    assert float(rows_of(out / "curve.csv")[-1]["devices_found"]) >= found["devices_found"]
    assert all((out / f"{n}-run.png").exists() for n in ("curve", "calibration", "confusion"))

    page, mishaps = browser.new_page(), []
    for event in ("pageerror", "dialog", "requestfailed"):
        page.on(event, mishaps.append)
    page.goto((out / "mistakes.html").as_uri())
    page.wait_for_function("[...document.images].every(image => image.naturalWidth == 600)")
    captions = page.locator("figcaption").all_text_contents()
    assert (len(captions), page.locator("img").count(), mishaps) == (2, 2, [])
    assert captions[0].startswith("<b>radio") and captions[0].endswith(HOSTILE)
    page.close()


def test_two_runs_are_compared_on_the_same_bags(scored, tmp_path):
    table, run = scored
    blind = uxpr_gpu.rescore(run, tmp_path / "blind", threshold=0.999, device="cpu")
    blind.forget(["67.nii"])
    report = uxpr_gpu.evaluate(table, run=[run, blind])
    change = report.comparison.set_index("measure")
    assert change.difference["devices_found"] == pytest.approx(-5 / 6)
    assert change.high["devices_found"] < 0 == change.difference["average_precision_0.25"]
    assert dict(report.changes[["scan", "change"]].values) == {
        "61.nii": "better",
        **dict.fromkeys(("62.nii", "64.nii", "65.nii"), "worse"),
    }
    assert dict(report.left_out[["scan", "reason"]].values)["67.nii"] == "in only one run"
    with pytest.raises(uxpr_gpu.SetupError, match="two different"):
        uxpr_gpu.evaluate(table, run=[run, run])


def test_candidates_that_are_worked_out_again_equal_the_stored_ones(scored):
    _, run = scored
    with h5py.File(path := run / "scans/62.nii.h5") as file:
        stored = [each[:3] for each in read_candidates(file)]
    again = _ScoredRun(uxpr_gpu.open_run(run))._repack(path)
    assert len(stored) >= 2 and [each[:3] for each in again] == stored


@pytest.mark.parametrize("name", ["format1/run", "format2/run", "format2/paper"])
def test_a_released_run_gets_a_curve(tmp_path, name):
    run = uxpr_gpu.open_run(shutil.copytree(ROOT / "tests/fixtures" / name, tmp_path / "run"))
    table = write_labelled(tmp_path, (30, 32))  # Toy bags hold their devices in the same places.
    for seed, scan in zip((30, 32), run.outcomes, strict=True):
        (tmp_path / f"scans/{seed}.nii").rename(tmp_path / scan)
        table.write_text(table.read_text().replace(f"scans/{seed}.nii", scan))
    found = uxpr_gpu.evaluate(table, run=run).detection.set_index("measure").value
    assert found["devices_found"] == found["average_precision_0.25"] == 1
