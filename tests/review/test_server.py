"""`uxpr review`: its guards, its marks on disk, and the loop through `train` and `rescore`."""

import json
import re
import shutil
import signal
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from playwright.sync_api import expect

import uxpr_gpu
from tests.batch.inline import Inline
from tests.review.conftest import serving
from tests.review.driving import column, go_to, items, press, settle
from tests.toys import OUTER, ROOT, SLOTS, here, rows_of, start_uxpr
from uxpr_gpu.results.marks.store import Conflict, Mark, Marks, Review
from uxpr_gpu.review.page import result_id

PHONE = Review(
    verdict="complete", marks=[Mark(name="phone", electrical=True, box=[[2] * 3, [9] * 3])]
)


def ask(address, body=None, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(address, body, headers)) as response:
            return response.status, response.read()
    except HTTPError as error:
        with error:
            return error.code, error.read()


def mark(folder, name, review=PHONE):
    outcomes = uxpr_gpu.open_run(folder).outcomes
    saved = Marks(folder).save(outcomes[name], review)
    Marks(folder).write_table(outcomes.values())
    return saved


def reviewed(folder):
    return [row["name"] for row in rows_of(folder / "review.csv")]


def test_it_needs_the_token_and_refuses_other_hosts_and_origins(served, run):
    root, bag = served.rsplit("/", 2)[0], result_id(uxpr_gpu.open_run(run).outcomes["tilted"])
    saving, body = f"{served}review/{bag}", PHONE.model_dump_json().encode()
    assert root.startswith("http://127.0.0.1:")
    assert ask(served)[0] == ask(served, Host="localhost:9000")[0] == 200
    for address in f"{root}/", f"{root}/wrong/", f"{root}/wrong/details/{bag}":
        assert ask(address)[0] == 403
    assert ask(served, Host="example.org")[0] == 403
    assert ask(saving, body, Origin="http://example.org")[0] == 403
    assert ask(saving, body, Origin="http://127.0.0.1:9")[0] == 403
    assert ask(saving, b'{"verdict": "maybe"}')[0] == ask(f"{served}closeup/{bag}?box=1")[0] == 400
    assert ask(f"{served}details/0123")[0] == 404
    assert not (run / "review.csv").exists()
    assert [ask(saving, body, Origin=root)[0] for _ in range(2)] == [200, 409]
    assert reviewed(run) == ["tilted"]


def test_a_click_adds_a_missed_device_and_the_loop_closes(visit, served, run, tmp_path):
    page = visit(served)
    go_to(page, "lane0/bag0.nii")
    press(page, "p")
    middle = [4 * (corner + 3.5) for corner in SLOTS[1]]
    x, y = page.evaluate(f"frameOf(canvases[0]).toPixels({middle})")
    page.locator("canvas").first.click(position={"x": x, "y": y})
    expect(page.locator("#devices li").last).to_contain_text("proposed")
    press(page, *"----")
    core = int(page.get_by_label("x stop").input_value())
    press(page, *"++++")
    assert int(page.get_by_label("x stop").input_value()) > core
    press(page, "a")
    assert items(page)[-1] == "other device: added"
    (row,) = rows_of(run / "review.csv")
    box = [int(row[f"{axis}_{end}"]) for end in ("start", "stop") for axis in "zyx"]
    assert box == pytest.approx([*SLOTS[1], *map(sum, zip(SLOTS[1], OUTER, strict=True))], abs=1)
    assert row["complete"] == "no"
    for name in "lane0/bag2.nii", "lane1/bag1.nii":
        go_to(page, name)
        press(page, "f")

    table, ours = run / "review.csv", tmp_path / "ours.uxpr"
    assert here("evaluate", table, "--run", run, "-o", tmp_path / "scored") == 0
    measured = {
        (r["experiment"], r["measure"]): r for r in rows_of(tmp_path / "scored/detection.csv")
    }
    assert measured["run", "devices_found"]["bags"] == "2"
    assert float(measured["verdicts", "bag_sensitivity"]["value"]) == pytest.approx(2 / 3)
    assert here("train", table, "--extend", run / "model.uxpr", "-o", ours) == 0
    changes = uxpr_gpu.load_model(ours).changes
    assert [change[:4] for change in changes][:1] == [("new", 2, 3, [3, 3])]
    assert changes[1][:3] == ("earlier", 24, 24)
    assert here("rescore", run, "-m", ours, "-o", tmp_path / "next") == 3
    assert rows_of(tmp_path / "next/review.csv") == rows_of(table)
    with serving(tmp_path / "next") as address:
        go_to(page := visit(address), "lane0/bag2.nii")
        assert [item.partition(": ")[2] for item in items(page)[:2]] == ["accepted"] * 2


def test_marks_follow_content_and_the_page_follows_the_run(visit, tmp_path, model, monkeypatch):
    site = Inline(tmp_path, model, monkeypatch)
    site.put("a.nii", 1)
    site.put("b.nii", 2)
    site.screen()
    for name in "a.nii", "b.nii":
        mark(site.run, name)
    with serving(site.run) as address:
        page = visit(address)
        go_to(page, "b.nii")
        (site.archive / "a.nii").chmod(0o600)
        before = (site.archive / "b.nii").read_bytes()
        site.put("b.nii", 4)
        site.put("c.nii", 5)
        site.screen()
        expect(page.locator("#bags tr")).to_have_count(3)
        assert "b.nii has just been replaced" in page.inner_text("#alert")
        press(page, "n", "Escape")
        go_to(page, "a.nii")
        verdicts = dict(zip(column(page, 1), column(page, 4), strict=True))
        assert verdicts == {"a.nii": "✓ 1", "b.nii": "", "c.nii": ""}
        assert reviewed(site.run) == ["a.nii", "b.nii"]  # the latter as it was
        (site.archive / "b.nii").write_bytes(before)
        site.screen()
        assert reviewed(site.run) == ["a.nii", "b.nii"]
        expect(page.locator("#download")).to_have_text("Download 2 verdicts")
        shutil.rmtree(site.archive)
        go_to(page, "c.nii")
        assert page.evaluate("bag.voxels.levels.some(Boolean)")
    page.keyboard.press("n")
    expect(page.locator("#alert")).to_contain_text("c.nii was not saved")
    assert column(page, 4).count("") == 1


def test_a_proposal_is_no_mark_until_it_is_accepted(visit, served, run):
    go_to(page := visit(served), "lane1/bag1.nii")
    for key in "rf":
        press(page, "m")
        expect(page.locator("#devices li").last).to_contain_text("proposed")
        press(page, key)
    assert [row["electrical"] for row in rows_of(run / "review.csv")] == ["yes"]


def test_rows_fit_only_the_scan_that_was_marked(tmp_path, model, monkeypatch, capsys):
    site, odd = Inline(tmp_path, model, monkeypatch), "M\udcfcller.nii"
    for seed, name in enumerate(("a.nii", odd), 500):
        site.put(name, seed)
    site.screen()
    for name in site.rows:
        mark(site.run, name)
    table = shutil.copy(site.run / "review.csv", tmp_path / "copy.csv")
    site.put("a.nii", 507, 2)
    site.screen()
    left_out = uxpr_gpu.evaluate(table, run=site.run).left_out
    assert sorted(left_out.reason) == ["not in the table", "not the scan that was labelled"]
    table.write_text(
        "\n".join(line for line in table.read_text().split("\n") if "ller" not in line)
    )
    assert here("train", table, "--extend", site.run / "model.uxpr", "-o", tmp_path / "m") == 2
    assert "a.nii: has changed since it was labelled" in capsys.readouterr().err


def test_training_needs_only_the_results(tmp_path, model, monkeypatch, capsys):
    site = Inline(tmp_path, model, monkeypatch)
    site.put("a.nii", 1)
    site.screen()
    mark(site.run, "a.nii")
    shutil.rmtree(site.archive)
    table, ours = site.run / "review.csv", tmp_path / "ours"
    assert here("train", table, "--extend", site.run / "model.uxpr", "-o", ours) == 0
    assert "Before and after" in capsys.readouterr().out
    assert here("train", table, "-c", "paper", "-o", ours) == 2


def test_a_crash_loses_no_mark_and_an_outdated_tab_overwrites_none(run):
    first = mark(run, "tilted")
    with (run / "marks.jsonl").open("ab") as file:
        file.write(b'{"verdict": "ye')
    mark(run, "flipped.nii", Review(verdict="unsure"))
    with pytest.raises(Conflict):
        mark(run, "tilted", Review())
    assert reviewed(run) == ["flipped.nii", "tilted"]
    mark(run, "tilted", Review(time=first.time))
    assert reviewed(run) == ["flipped.nii"]


@pytest.mark.parametrize("version", ["format1", "format2"])
def test_earlier_runs_are_reviewed(visit, tmp_path, version):
    run = shutil.copytree(ROOT / "tests/fixtures" / version / "run", tmp_path / "run")
    with serving(run) as address:
        settle(page := visit(address))
        page.wait_for_function("() => $('closeup').naturalWidth && bag.voxels.levels.some(Boolean)")
        press(page, "m")
        expect(page.locator("#devices li").last).to_contain_text("proposed")
        press(page, "Escape", "f")
    assert {row["electrical"] for row in rows_of(run / "review.csv")} == {"yes"}


def test_the_command_copies_marks_and_stops_cleanly(run, tmp_path):
    other = shutil.copytree(run, tmp_path / "other")
    mark(other, "tilted")
    (run / "review.csv").write_text("mine")
    assert here("review", run) == 2 and (run / "review.csv").read_text() == "mine"
    (run / "review.csv").unlink()
    restored = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start_uxpr("review", run, "--marks-from", other, **restored) as process:
        try:
            address = re.search(r"http\S+", process.stdout.readline())[0]
            assert "version" in json.loads(ask(f"{address}changes?since=0")[1])
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0 and reviewed(run) == ["tilted"]
