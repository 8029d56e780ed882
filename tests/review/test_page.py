"""Headless Chromium drives the triage page."""

import io
import re
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image

from tests.toys import HOSTILE, here, rows_of
from uxpr_gpu.results.hdf5 import _seal
from uxpr_gpu.review.picture import PANEL


@pytest.fixture
def page(browser, morning, tmp_path):
    """Opened from a copy of the report's folder alone. It must need nothing else."""
    folder = shutil.copytree(morning / "run/report", tmp_path / "copy")
    page, mishaps = browser.new_context(offline=True).new_page(), []
    for event in ("pageerror", "dialog", "requestfailed"):
        page.on(event, mishaps.append)
    page.on("request", lambda r: r.url.startswith(folder.as_uri()) or mishaps.append(r))
    page.goto((folder / "index.html").as_uri())
    yield page
    page.context.close()
    assert not [m for m in mishaps if "ABORTED" not in str(getattr(m, "failure", ""))]


def reseal(path):
    path.write_bytes(path.read_bytes() + _seal(path.read_bytes()))


def column(page, number):
    return page.locator(f"#bags td:nth-child({number})").all_text_contents()


def test_it_opens_with_totals_failures_and_the_flagged_bags_by_score(page, morning):
    assert page.text_content("#totals") == "14 scans = 10 flagged + 3 not flagged + 1 not screened"
    assert "24 simulated bags" in page.text_content("#notice")
    assert f"from {morning / 'archive'}." in page.text_content("#origin")
    name, cause = page.locator("#failures td").all_text_contents()
    assert (name, "NIfTI header" in cause) == ("<b>cut.nii", True)
    rows = [row for row in rows_of(morning / "run/summary.csv") if row["status"] == "flagged"]
    scores = sorted((float(row["score"]) for row in rows), reverse=True)
    assert column(page, 2) == [f"{score:.2f}" for score in scores]
    page.wait_for_function(f"document.getElementById('picture').naturalWidth == {2 * PANEL}")
    assert page.locator("#devices li").count() == int(column(page, 3)[0])


def test_a_bag_that_cannot_be_cleared_is_shown_with_its_caution(browser, run):
    for name in "lane0/bag0.nii", "lane1/bag1.nii":
        with h5py.File(run / f"scans/{name}.h5", "r+") as file:
            file.attrs["caution"] = "It is <b>noise."
        reseal(run / f"scans/{name}.h5")
    assert here("report", run) == 0
    with browser.new_page() as page:
        page.goto((run / "report/index.html").as_uri())
        assert "cannot be cleared" in page.text_content("#failures")
        for name, state in ("lane0/bag0.nii", "Not cleared"), ("lane1/bag1.nii", "Flagged"):
            page.locator("#bags tr", has_text=name).click()
            assert page.text_content("#state").startswith(state)
            assert "It is <b>noise." in page.inner_text("#caution")
        page.select_option("#view", "spot")
        assert "lane0/bag0.nii" not in column(page, 1)
        assert page.is_hidden("#caution")


def test_search_sorting_slider_and_spot_check(page):
    page.select_option("#view", "spot")
    assert sorted(column(page, 1)) == ["lane0/bag0.nii", "lane0/bag6.nii", "lane1/bag3.nii"]
    page.fill("#threshold", "0")
    assert len(column(page, 1)) == 13
    page.fill("#threshold", "1")
    assert (column(page, 1), page.is_visible("#bag")) == ([], False)
    page.click("#reset")
    page.select_option("#sort", "devices")
    assert column(page, 3) == sorted(column(page, 3), reverse=True) != []
    page.select_option("#sort", "name")
    page.fill("#search", "LANE1")
    assert column(page, 1) == [f"lane1/bag{i}.nii" for i in (1, 3, 5, 7)]


def test_verdicts_are_given_by_key_kept_and_downloaded(page, morning, tmp_path):
    page.select_option("#view", "all")
    page.select_option("#sort", "name")
    names = column(page, 1)
    for key in ("d", "ArrowDown", "n", "u", "d", "k", "c"):
        page.keyboard.press(key)
    assert column(page, 4)[:5] == ["device", "", "no device", "unsure", ""]
    page.reload()
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(table := tmp_path / "verdicts.csv")
    assert names[0] == HOSTILE
    assert [(row["scan"], row["electrical"]) for row in rows_of(table)] == [
        (f"'{HOSTILE}", "yes"),
        (names[2], "no"),
        (names[3], "unsure"),
    ]
    assert here("evaluate", table, "--run", morning / "run", "-o", tmp_path / "scored") == 0
    assert len(rows_of(tmp_path / "scored/bags.csv")) == 2


def test_a_hostile_name_stays_text(page):
    page.keyboard.press("/")
    page.keyboard.type("onerror")
    assert column(page, 1) == [HOSTILE] == [page.text_content("#name")]
    assert (page.locator("img").count(), column(page, 4)) == (1, [""])


def test_a_projection_has_true_proportions_and_orange_on_the_device(morning):
    with h5py.File(morning / "run/scans/lane1/bag1.nii.h5") as file:
        picture = np.array(Image.open(io.BytesIO(file["picture"][()].tobytes()))).astype(int)
    along_z = picture[PANEL:, :PANEL]
    where = np.argwhere(along_z[..., 0] - along_z[..., 2] > 80)
    per_voxel = (PANEL - 40) / 40  # The bag is 40 voxels wide and 28 high.
    expected = (np.array([[3, 3], [11, 12]]) - [14, 20]) * per_voxel + PANEL / 2
    np.testing.assert_allclose([where.min(axis=0), where.max(axis=0)], expected, atol=4)


def test_the_report_is_rebuilt_from_the_results_alone(run):
    def undated():
        files = (run / "report").rglob("*.*")
        return {
            path.name: re.sub(rb'"written": ?"[^"]*"', b"", path.read_bytes()) for path in files
        }

    before = undated()
    shutil.rmtree(run / "report")
    assert here("report", run) == 0
    assert undated() == before
