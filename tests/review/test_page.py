"""Headless Chromium drives the page, both as the report and as `uxpr review` serves it."""

import shutil
import unicodedata
from dataclasses import replace

import h5py
import pytest
from playwright.sync_api import expect

from tests.review.driving import by_name, column, downloaded, go_to, items, press, settle
from tests.toys import HOSTILE, here, rows_of, write_scan
from uxpr_gpu.results.hdf5 import _seal, read_inspection, write_inspection
from uxpr_gpu.review.device_views import WIDTH
from uxpr_gpu.scans.checks.hiding import HidingPlace

TWO_DEVICES = "lane0/bag2.nii"


def reseal(path):
    path.write_bytes(path.read_bytes() + _seal(path.read_bytes()))


def test_it_opens_with_totals_failures_and_the_flagged_bags_by_score(page, morning):
    assert page.text_content("#totals") == "14 scans = 10 flagged + 3 not flagged + 1 not screened"
    assert "24 simulated bags" in page.text_content("#notice")
    assert f"from {morning / 'archive'}." in page.text_content("#origin")
    name, cause = page.locator("#failures td").all_text_contents()
    assert (name, "NIfTI header" in cause) == ("<b>cut.nii", True)
    rows = [row for row in rows_of(morning / "run/summary.csv") if row["status"] == "flagged"]
    scores = sorted((float(row["score"]) for row in rows), reverse=True)
    assert column(page, 2) == [f"{score:.2f}" for score in scores]
    page.wait_for_function(f"() => $('closeup').naturalWidth == {WIDTH}")
    assert page.locator("#closeup").bounding_box()["width"] > 400
    assert sum("reported" in item for item in items(page)) == int(column(page, 3)[0])


def test_a_bag_that_cannot_be_cleared_is_shown_with_its_caution(browser, run):
    for name in "lane0/bag0.nii", "lane1/bag1.nii":
        with h5py.File(run / f"scans/{name}.h5", "r+") as file:
            file.attrs["caution"] = "It is <b>noise."
        reseal(run / f"scans/{name}.h5")
    assert here("report", run) == 0
    with browser.new_page() as page:
        page.goto((run / "report/index.html").as_uri())
        settle(page)
        assert "cannot be cleared" in page.text_content("#failures")
        for name, state in ("lane0/bag0.nii", "Not cleared"), ("lane1/bag1.nii", "Flagged"):
            page.locator("#bags tr", has_text=name).click()
            assert page.text_content("#state").startswith(state)
            assert "It is <b>noise." in page.inner_text("#caution")
        page.select_option("#view", "spot")
        assert "lane0/bag0.nii" not in column(page, 1)
        assert page.is_hidden("#caution")


RED_PIXELS = """() => canvases.map((canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xff2828c6).length;
})"""


def test_a_hiding_place_is_shown_as_a_box(run, request):
    with h5py.File(run / "scans/lane0/bag0.nii.h5", "r+") as file:
        places = [HidingPlace(300, [[2, 3, 3], [10, 11, 12]])]
        write_inspection(file, replace(read_inspection(file), hiding_places=places))
    reseal(run / "scans/lane0/bag0.nii.h5")
    shutil.rmtree(run / "report")
    assert here("report", run) == 0
    for address in "stored", "served":
        page = request.getfixturevalue("visit")(request.getfixturevalue(address))
        assert not any(page.evaluate(RED_PIXELS))
        go_to(page, "lane0/bag0.nii")
        page.evaluate("drawViews()")
        # The report's view in 3D is a stored picture.
        assert sum(count > 20 for count in page.evaluate(RED_PIXELS)) == 3 + (address == "served")
        if address == "served":
            assert page.evaluate("bag.cursor") == [24, 28, 30]
        press(page, "h")
        assert not any(page.evaluate(RED_PIXELS))


def test_search_sorting_slider_and_spot_check(page):
    page.select_option("#view", "spot")
    assert sorted(column(page, 1)) == ["lane0/bag0.nii", "lane0/bag6.nii", "lane1/bag3.nii"]
    page.select_option("#view", "all")
    page.select_option("#sort", "doubt")
    assert len(column(page, 1)) == 13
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


def test_verdicts_are_given_by_key_kept_and_downloaded(page, run, tmp_path):
    names = by_name(page)
    press(page, "d", "ArrowDown", "n", "u", "d", "k", "c")
    assert column(page, 4)[:5] == ["device", "", "no device", "unsure", ""]
    assert "3 with a verdict" in page.text_content("#count")
    page.reload()
    settle(page)
    table = downloaded(page, tmp_path / "verdicts.csv")
    assert names[0] == HOSTILE
    assert [(row["scan"], row["electrical"]) for row in rows_of(table)] == [
        (f"'{HOSTILE}", "yes"),
        (names[2], "no"),
        (names[3], "unsure"),
    ]
    assert here("evaluate", table, "--run", run, "-o", tmp_path / "scored") == 0
    assert len(rows_of(tmp_path / "scored/bags.csv")) == 2


def test_devices_are_accepted_rejected_renamed_and_moved_and_that_is_undone(page, tmp_path):
    go_to(page, TWO_DEVICES)
    press(page, "r", "e")
    page.keyboard.type("Hair_dryer <b>\n")
    assert items(page)[:2] == ["other thing: rejected", "hair dryer <b>: accepted"]
    press(page, "b")
    page.keyboard.type("0\n")
    press(page, "f")
    rows = rows_of(downloaded(page, tmp_path / "marks.csv"))
    assert [(r["class"], r["electrical"], r["complete"]) for r in rows] == [
        ("other thing", "no", "yes"),
        ("hair dryer <b>", "yes", "yes"),
    ]
    assert rows[1]["z_start"] == "0"
    page.fill("#search", "DRYER")
    assert column(page, 1) == [TWO_DEVICES]
    press(page, "Escape", "z", "z", "z")
    assert page.text_content("#name") == TWO_DEVICES
    assert [item.partition(": ")[2] for item in items(page)[:2]] == ["rejected", "reported"]


def test_an_edge_is_dragged(page):
    go_to(page, TWO_DEVICES)
    corner = page.locator("canvas").first.bounding_box()
    x, y, width, height = page.evaluate("rectangleOf(inMm(bag.items[0].box), frameOf(canvases[0]))")
    before = int(page.get_by_label("x stop").input_value())
    page.mouse.move(corner["x"] + x + width, corner["y"] + y + height / 2)
    page.mouse.down()
    page.mouse.move(corner["x"] + x + width / 2, corner["y"] + y + height / 2, steps=3)
    page.mouse.up()
    assert items(page)[0].endswith("accepted")
    assert before - int(page.get_by_label("x stop").input_value()) in (4, 5)


def test_one_key_hides_all_colour(page):
    def colours():
        return page.evaluate("""canvases.some((canvas) => {
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          return data.some((red, i) => i % 4 === 0 && Math.abs(red - data[i + 2]) > 12);
        })""")

    settle(page)
    assert colours()
    press(page, "h")
    assert not colours()


def test_another_tab_sees_the_marks_and_downloads_the_current_ones(visit, address, tmp_path):
    one, other = visit(address), visit(address)
    press(one, "d", "d")
    expect(other.locator("#download")).to_have_text("Download 2 verdicts")
    press(one, "k", "u")
    rows = rows_of(downloaded(other, tmp_path / "verdicts.csv"))
    assert sorted(row["electrical"] for row in rows) == ["unsure", "yes"]


def test_undo_spares_what_another_tab_did(visit, address):
    one, other = visit(address), visit(address)
    press(one, "a")
    expect(other.locator("#download")).to_have_text("Download 1 verdict")
    press(other, "f")
    expect(one.locator("#count")).to_contain_text("1 with a verdict")
    press(one, "z")
    assert "nothing was undone" in one.inner_text("#alert") and column(one, 4)[0][0] == "✓"


def test_a_bag_is_complete_only_when_that_was_meant(page):
    go_to(page, TWO_DEVICES)
    for keys, verdict in ("nka", "begun"), ("fk", "✓ 2"), ("dk", "device"):
        press(page, *keys)
        assert page.text_content("#bags [aria-selected=true] td:last-child") == verdict
    go_to(page, "lane0/bag0.nii")
    press(page, *"dkf")
    assert page.is_visible("#alert") and "no device" not in column(page, 4)


def test_nothing_is_marked_by_accident(page):
    names = by_name(page)
    settle(page)
    page.dblclick("[data-key=d]", delay=150)
    press(page, "Space", "Enter")
    page.focus("#sort")
    page.keyboard.type("dun", delay=30)
    page.keyboard.press("Escape")
    assert sorted(column(page, 4))[-2:] == ["", "device"]
    go_to(page, by_name(page)[-1])
    press(page, "u", "d", "n")
    assert "end of the list. 11 bags still" in page.inner_text("#ending")
    assert column(page, 4) == ["device", *[""] * (len(names) - 2), "unsure"]


def test_while_pictures_load_none_are_shown_and_nothing_can_be_marked(page):
    by_name(page)
    settle(page)
    page.evaluate("() => { loaded.clear(); backend.details = () => new Promise(() => {}); }")
    for key in "jdfa":
        page.keyboard.press(key)
    assert page.is_hidden("#closeup") and not items(page) and not any(column(page, 4))
    assert page.evaluate("""canvases.every((canvas) => !canvas.getContext("2d")
      .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))""")


def test_a_narrow_window_stays_where_it_was(page):
    page.set_viewport_size({"width": 800, "height": 600})
    page.evaluate("scrollTo(0, $('bag').offsetTop)")
    place, name = page.evaluate("scrollY"), page.text_content("#name")
    press(page, "d")
    assert page.evaluate("scrollY") == place > 300 and page.text_content("#name") != name


def test_the_place_outlasts_a_reload_and_a_search(page):
    names = by_name(page)
    press(page, "j", "j")
    page.reload()
    settle(page)
    assert (column(page, 1), page.text_content("#name")) == (names, names[2])
    press(page, "/")
    page.keyboard.type("bag7")
    press(page, "Escape", "j")
    assert (column(page, 1), page.text_content("#name")) == (names, names[3])


def test_a_hostile_name_stays_text(page):
    page.keyboard.press("/")
    page.keyboard.type("onerror")
    assert column(page, 1) == [HOSTILE] == [page.text_content("#name")]
    assert (page.locator("img").count(), column(page, 4)) == (1, [""])


def test_names_with_accents_and_spaces_are_found_and_scored(visit, model_path, tmp_path):
    names = "Zoë.nii", unicodedata.normalize("NFD", "Müller.nii"), " a.nii", "a.nii"
    for seed, name in enumerate(names):
        write_scan(tmp_path / "archive" / name, 400 + seed, 1)
    assert here("screen", tmp_path / "archive", "-m", model_path, "-o", tmp_path / "own") == 0
    page = visit((tmp_path / "own/report/index.html").as_uri())
    press(page, *"dddd")
    for typed, name in ("zoe", names[0]), ("Müller", names[1]), ("muller", names[1]):
        page.fill("#search", typed)
        assert column(page, 1) == [name]
    table = downloaded(page, tmp_path / "verdicts.csv")
    assert here("evaluate", table, "--run", tmp_path / "own", "-o", tmp_path / "scored") == 0
    assert {row["scan"] for row in rows_of(tmp_path / "scored/bags.csv")} == set(names)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_of_verdicts_is_loaded(page, tmp_path, encoding):
    lines = ["Night 3", "", "Scan;Electrical;Class;z_start;y_start;x_start;z_stop;y_stop;x_stop"]
    lines += ["lane0/bag0.nii;No", f'"{TWO_DEVICES}";YES;Torch;2;3;3;10;11;12', "gone.nii;yes"]
    (tmp_path / "old.csv").write_text("\r\n".join(lines), encoding)
    page.set_input_files("#file", tmp_path / "old.csv")
    expect(page.locator("#alert")).to_contain_text("of which 0 had some. Z takes that back. 1 row")
    press(page, "Escape")
    go_to(page, TWO_DEVICES)
    (tmp_path / "bare.csv").write_text(f"scan,electrical\n{TWO_DEVICES},yes")
    page.set_input_files("#file", tmp_path / "bare.csv")
    expect(page.locator("#alert")).to_contain_text("of which 1 had some")
    assert "torch: accepted" in items(page)
    assert sorted(column(page, 4))[-2:] == ["no device", "✓ 1"]
    (tmp_path / "bad.csv").write_text(f"scan,electrical\n{TWO_DEVICES},")
    page.set_input_files("#file", tmp_path / "bad.csv")
    expect(page.locator("#alert")).to_contain_text("bad.csv: A row of")
    assert "torch: accepted" in items(page)
