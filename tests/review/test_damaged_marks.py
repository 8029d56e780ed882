"""Marks outlast damage to their files, and the faults of disks and network mounts are named."""

import errno
import fcntl
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import uxpr_gpu
from tests.batch.inline import Inline
from tests.review.test_server import PHONE, ask, mark, reviewed
from tests.toys import ROOT, here, rows_of
from uxpr_gpu.results.marks.store import Mark, Marks, Review
from uxpr_gpu.review.live import LiveRun
from uxpr_gpu.review.page import result_id

NAMES = [f"lane{i % 2}/bag{i}.nii" for i in range(8)]
BOX = Mark(name='=a "box", {"verdict"}', electrical=False, box=[[1, 2, 3], [4, 5, 6]])
REVIEWS = [
    PHONE,
    Review(verdict="complete", marks=[BOX]),
    Review(verdict="yes"),
    Review(verdict="unsure", marks=[BOX, *PHONE.marks]),
    Review(marks=PHONE.marks),
]


@pytest.fixture
def marked(run):
    """Eight bags are marked, and the first is marked again at the end."""
    saved = [mark(run, name, REVIEWS[i % 5]) for i, name in enumerate(NAMES)]
    mark(run, NAMES[0], Review(verdict="complete", time=saved[0].time))
    return run


def said_in_journal(run):
    marks = Marks(run)
    reviews = {name: marks.of(o) for name, o in uxpr_gpu.open_run(run).outcomes.items()}
    return {name: review.as_tabled for name, review in reviews.items() if review}


DAMAGES = {
    "cut": lambda data: data[: len(data) // 3],
    "cut between lines": lambda data: b"".join(data.splitlines(True)[:3]),
    "emptied": lambda data: b"",
    "zeroed": lambda data: data[:300] + bytes(700) + data[1000:],
    "a digit changed": lambda data: data.replace(b"[9,9,9]", b"[9,8,9]"),
    "line breaks lost": lambda data: data.replace(b"\n", b" "),
    "deleted": None,
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
@pytest.mark.parametrize("has_snapshot", [True, False])
def test_a_damaged_journal_is_noticed_and_mended(marked, damage, has_snapshot, caplog):
    journal, table = marked / "marks.jsonl", marked / "review.csv"
    said, rows = said_in_journal(marked), table.read_bytes()
    journal.write_bytes(damage(journal.read_bytes())) if damage else journal.unlink()
    if not has_snapshot:
        (marked / ".review.snapshot").unlink()
    assert here("report", marked) == 0
    assert "marks.jsonl was damaged" in caplog.text
    assert "marks.jsonl was damaged" in (marked / "report/index.html").read_text()
    assert (table.read_bytes(), said_in_journal(marked)) == (rows, said)
    caplog.clear()
    assert (here("report", marked), caplog.text) == (0, "")


def test_whichever_of_the_files_are_cut_the_others_give_their_marks(marked):
    rng, said = random.Random(0), said_in_journal(marked)
    files = {
        n: (marked / n).read_bytes() for n in ("marks.jsonl", "review.csv", ".review.snapshot")
    }
    outcomes = uxpr_gpu.open_run(marked).outcomes.values()
    for _ in range(40):
        whole = rng.choice(list(files))
        for name, data in files.items():
            (marked / name).write_bytes(data[: None if name == whole else rng.randrange(len(data))])
        found = (marked / "review.csv").read_bytes()
        Marks(marked).write_table(outcomes)
        assert found in [b"", *(path.read_bytes() for path in marked.glob("review*.csv"))]
        assert said_in_journal(marked) == said, whole


def test_a_cleared_bag_stays_cleared_when_the_journal_is_cut(run):
    first = mark(run, "tilted")
    before = (run / "marks.jsonl").read_bytes()
    mark(run, "tilted", Review(time=first.time))
    (run / "marks.jsonl").write_bytes(before)
    assert (here("report", run), reviewed(run)) == (0, [])


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("phone", "tablet"),
        lambda text: text + "mine.nii,,no,,,,,,,yes,,\r\n",
        lambda text: "".join(text.splitlines(True)[:-1]),
        lambda text: text.replace("\r\n", ",comment\r\n"),
    ],
)
def test_an_edited_table_is_kept(marked, edit, caplog):
    table, said = marked / "review.csv", said_in_journal(marked)
    table.write_bytes(edited := edit(table.read_bytes().decode()).encode("utf-8-sig"))
    mark(marked, "tilted")
    assert (marked / "review.kept-1.csv").read_bytes() == edited
    assert "kept as review.kept-1.csv" in caplog.text
    assert said_in_journal(marked) == said | {"tilted": PHONE.as_tabled}
    mark(marked, "flipped.nii")
    assert len(list(marked.glob("review.*-*"))) == 1


def test_a_journal_of_format_3_is_recovered_from_its_table(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/format3/run", tmp_path / "run")
    here("report", run)
    rows = rows_of(run / "review.csv")
    (run / ".review.snapshot").unlink()
    os.truncate(run / "marks.jsonl", 200)
    other = shutil.copytree(ROOT / "tests/fixtures/format3/run", tmp_path / "other")
    (other / "marks.jsonl").unlink()
    assert Marks(other).copy_from(run)
    for folder in run, other:
        assert (here("report", folder), rows_of(folder / "review.csv")) == (0, rows)


@pytest.mark.parametrize("is_in_place", [True, False])
@pytest.mark.parametrize("is_longer", [True, False])
def test_a_journal_is_restored_under_a_live_server(marked, tmp_path, is_in_place, is_longer):
    journal, backup = marked / "marks.jsonl", tmp_path / "backup"
    lines = journal.read_bytes().splitlines(True)
    backup.write_bytes(b"".join(lines if is_longer else lines[:2]))
    if is_longer:
        (marked / "review.csv").unlink()
        journal.write_bytes(b"".join(lines[:2]))
    live = LiveRun(marked)
    live.save(live.run.outcomes["tilted"], PHONE)
    (shutil.copyfile if is_in_place else os.replace)(backup, journal)
    assert "was damaged" in live.save(live.run.outcomes["flipped.nii"], PHONE)["warning"]
    assert (
        set(reviewed(marked)) == set(said_in_journal(marked)) == {*NAMES, "tilted", "flipped.nii"}
    )


def test_the_page_says_that_marks_were_recovered(visit, served, marked):
    page = visit(served)
    os.truncate(marked / "marks.jsonl", 300)
    expect(page.locator("#origin")).to_contain_text("have been recovered")
    expect(page.locator("#download")).to_have_text("Download 8 verdicts")
    assert len(said_in_journal(marked)) == 8
    assert ask(f"{served}changes?since=0")[1].count(b"have been recovered") == 1


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


def test_smb_refuses_a_second_descriptor_of_a_locked_file(run, monkeypatch):
    flock, open_path, held = fcntl.flock, Path.open, []

    def locking(file, how):
        held.append(file)
        flock(file, how)

    def opening(path, *arguments, **options):
        if any(not file.closed and Path(file.name) == path for file in held):
            failing(errno.EACCES)()
        return open_path(path, *arguments, **options)

    monkeypatch.setattr(fcntl, "flock", locking)
    monkeypatch.setattr(Path, "open", opening)
    mark(run, "tilted")
    assert held and (here("report", run), reviewed(run)) == (0, ["tilted"])


def test_new_bags_appear_on_nfs(tmp_path, model, monkeypatch):
    site, fstat = Inline(tmp_path, model, monkeypatch), os.fstat
    site.put("a.nii", 1)
    site.screen()
    live = LiveRun(site.run)

    def stale_once_replaced(descriptor):
        return fstat(descriptor) if fstat(descriptor).st_nlink else failing(errno.ESTALE)()

    site.put("b.nii", 2)
    site.screen()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fstat", failing(errno.ESTALE))
        assert "Stale file handle" in live.changes(0)["remarks"][-1]
        patch.setattr(os, "fstat", stale_once_replaced)
        news = live.changes(0)
    assert ([bag[0] for bag in news["bags"]], news["remarks"]) == (["b.nii"], [])


def test_a_bag_can_be_marked_just_after_it_was_replaced(tmp_path, model, monkeypatch):
    site = Inline(tmp_path, model, monkeypatch)
    site.put("a.nii", 1)
    site.screen()
    shown = (live := LiveRun(site.run)).run.outcomes["a.nii"]
    site.put("a.nii", 2)
    site.screen()
    live.save(live.outcome(result_id(shown)), PHONE)
    assert [row["scan_digest"] for row in rows_of(site.run / "review.csv")] == [shown.digest]


@pytest.mark.parametrize("command", ["review", "report"])
@pytest.mark.parametrize(
    ("target", "number", "advice"),
    [
        ("os.fsync", errno.ENOSPC, "Free some space"),
        ("os.fsync", errno.EDQUOT, "Free some space"),
        ("pathlib.Path.mkdir", errno.EROFS, "a disk that you can write to"),
        ("fcntl.flock", errno.ENOLCK, "mount this one with locks"),
        ("fcntl.flock", errno.ENOSYS, "mount this one with locks"),
    ],
)
def test_a_disk_that_fails_is_named(run, command, target, number, advice, monkeypatch, capsys):
    mark(run, "tilted")
    Marks(run).save(uxpr_gpu.open_run(run).outcomes["flipped.nii"], PHONE)
    files = {name: (run / name).read_bytes() for name in ("marks.jsonl", "review.csv")}
    monkeypatch.setattr(target, failing(number))
    assert here(command, run) == 2
    error = capsys.readouterr().err
    assert all(part in error for part in (str(run), os.strerror(number), advice))
    assert "Errno" not in error and {name: (run / name).read_bytes() for name in files} == files


def test_a_mark_that_did_not_reach_the_disk_is_refused_whole(served, run, monkeypatch):
    bag = result_id(uxpr_gpu.open_run(run).outcomes["tilted"])
    request = f"{served}review/{bag}", PHONE.model_dump_json().encode()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", failing(errno.ENOSPC))
        status, said = ask(*request)
    assert status == 500 and b"marks.jsonl: cannot be written" in said
    status, said = ask(*request)
    assert (status, "warning" in json.loads(said), reviewed(run)) == (200, False, ["tilted"])


def test_a_malformed_host_is_refused_quietly(served, caplog):
    for host in "[", "]", "[::1", "[localhost]", "[v1.x]:80", "localhost:x", "":
        assert ask(served, Host=host)[0] in (400, 403)
    assert ask(served, Host="[::1]:9000")[0] == 200
    assert "Traceback" not in caplog.text
