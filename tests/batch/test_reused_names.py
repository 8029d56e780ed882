"""A scanner that writes every bag under one name loses none of them from the record."""

import gzip
import os
import random
import shutil
from collections import Counter
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

import uxpr_gpu
from tests.batch.inline import Inline
from tests.batch.test_record import write_series
from tests.scans import scan_writers as w
from tests.toys import ROOT, here, rows_of, toy_bag, write_scan
from uxpr_gpu.batch.planning import arrivals, plan
from uxpr_gpu.model.file import as_model
from uxpr_gpu.results import trace
from uxpr_gpu.results.hdf5 import check_result
from uxpr_gpu.results.marks.store import Mark, Marks, Review
from uxpr_gpu.review.report import publish
from uxpr_gpu.scans import Reading
from uxpr_gpu.scans.finding.find import Finder
from uxpr_gpu.scans.write import write_nifti

NAME, BAD_COPY = "latest.nii", "an incomplete or damaged copy"


@pytest.fixture
def site(tmp_path, model, monkeypatch):
    return Inline(tmp_path, model, monkeypatch)


def replaced(site):
    return rows_of(path) if (path := site.run / "replaced.csv").exists() else []


def bag_bytes(site, seed, devices=1):
    write_scan(path := site.archive.with_name("bag.nii"), seed, devices)
    return path.read_bytes()


def write(site, data, name=NAME):
    (site.archive / name).write_bytes(data)
    site.touch(name)


def put_unclearable(site, seed, slices=None):
    """Its voxels are too coarse to show a phone."""
    scan = toy_bag(seed, 0)[0]
    affine = scan.affine @ np.diag([5, 5, 5, 1])
    write_nifti(site.archive / NAME, scan.hu[:slices], affine)
    site.touch(NAME)


def test_eight_bags_under_one_name(site, tmp_path, capsys):
    for seed, devices in enumerate([0, 2, "unclearable", 0, 1, "cut", 0, 1], 700):
        if devices == "unclearable":
            put_unclearable(site, seed)
        elif devices == "cut":
            write(site, bag_bytes(site, seed)[:20_000])
        else:
            site.put(NAME, seed, devices)
        site.screen()
    rows = replaced(site)
    assert [row["devices"] for row in rows] == ["0", "2", "", "0", "1", "", "0"]
    assert [row["status"] == "failed" for row in rows] == [not row["devices"] for row in rows]
    assert [bool(row["result"]) for row in rows] == [True] * 5 + [False, True]
    for row in filter(lambda row: row["result"], rows):
        check_result(site.run / row["result"])
    assert site.counts == {NAME: "1"}

    for command in ["screen", site.archive, "--device", "cpu", "-o"], ["status", "--rebuild"]:
        assert here(*command, site.run) == 3
        said = capsys.readouterr().out
        assert "3 scans = 1 flagged + 0 not flagged + 2 not screened" in said
        assert "7 earlier scans were replaced under their names (2 flagged, 3 not flagged" in said
    assert replaced(site) == rows
    assert (
        here("rescore", site.run, "--threshold", 0.4, "-o", tmp_path / "2", "--device", "cpu") == 3
    )
    assert rows_of(tmp_path / "2/replaced.csv") == rows

    assert here("forget", site.run, "--replaced") == here("status", site.run) == 0
    assert (len(replaced(site)), site.counts) == (7, {NAME: "1"})
    (site.run / "replaced.jsonl").unlink()  # The results are a record by themselves.
    assert here("status", site.run, "--rebuild") == 3
    assert {row["result"] for row in replaced(site)} == {row["result"] for row in rows} - {""}


def flipped(data):
    return data[:30_000] + bytes(255 - byte for byte in data[30_000:30_900]) + data[30_900:]


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data[:20_000], lambda data: b"", lambda data: b"<html>" * 900, flipped],
)
def test_a_bad_copy_that_a_good_one_replaced_keeps_a_row_and_fails_nothing(site, spoil):
    whole = gzip.compress(bag_bytes(site, 710), 0)
    write(site, spoil(whole), "a.nii.gz")
    site.screen()
    assert here("status", site.run) == 3
    write(site, whole, "a.nii.gz")
    site.screen()
    assert [(row["status"], row["note"]) for row in replaced(site)] == [("failed", BAD_COPY)]
    assert here("status", site.run) == 0


def test_the_first_part_of_a_bag_is_no_lost_bag(site):
    put_unclearable(site, 715, slices=12)
    site.screen()
    put_unclearable(site, 715)
    site.screen()
    ((note, result),) = [(row["note"], row["result"]) for row in replaced(site)]
    assert note == BAD_COPY and (site.run / result).exists()


def test_scans_that_are_only_touched_or_come_back_get_no_second_row(site):
    write(site, bag_bytes(site, 720)[:20_000], "cut.nii")
    for seed in 721, 722, 721, 722, 721:
        site.put(NAME, seed, seed % 2)
        site.touch("cut.nii")
        site.screen()
    assert [(row["scan"], row["devices"]) for row in replaced(site)] == [(NAME, "0")]


@pytest.mark.parametrize("sampled", [0, 100])
def test_a_scan_that_is_overwritten_in_the_queue_is_not_screened(site, sampled, monkeypatch):
    monkeypatch.setattr(arrivals, "_MOST_SAMPLED", sampled)
    site.put(NAME, 730, 2)
    site.put("other.nii", 731)
    site.once(lambda: (site.put(NAME, 732, 0), (site.archive / "other.nii").chmod(0o600)))
    site.screen()
    ((scan, status, devices),) = [(r["scan"], r["status"], r["devices"]) for r in replaced(site)]
    assert (scan, status, devices, site.counts[NAME]) == (NAME, "failed", "", "0")
    assert here("status", site.run) == 3


def test_a_redone_result_of_format_2_is_no_other_bag(site):
    shutil.copytree(ROOT / "tests/fixtures/format2/run", site.run)
    shutil.copytree(ROOT / "tests/fixtures/format1/scans", site.archive, dirs_exist_ok=True)
    with h5py.File(site.run / "scans/two devices.nii.gz.h5", "r+") as file:
        devices = file["devices"][()]
        devices["probability"] -= 1e-7  # as another processor would have it
        file["devices"][...] = devices
    site.model = site.run / "model.uxpr"
    for _ in range(2):
        site.screen()
        for name in os.listdir(site.archive):
            site.touch(name)
    assert not replaced(site)


def test_marks_on_replaced_scans_stay_and_teach(site, tmp_path, caplog):
    box = Mark(name="phone", electrical=True, box=[[2, 3, 3], [10, 11, 12]])
    for seed, devices in enumerate((1, 0, 1), 740):
        site.put(NAME, seed, devices)
        site.screen()
        outcome = uxpr_gpu.open_run(site.run).outcomes[NAME]
        Marks(site.run).save(outcome, Review(verdict="complete", marks=[box] * devices))
    site.put(NAME, 749)
    site.screen()
    rows = rows_of(table := site.run / "review.csv")
    assert [row["electrical"] for row in rows] == ["yes", "no", "yes"]
    assert len({row["scan_digest"] for row in rows}) == 3

    def learnt():
        model = uxpr_gpu.train(table, extend=site.model)
        return len(model.bags) - len(as_model(site.model).bags)

    assert learnt() == 3
    os.truncate(site.run / replaced(site)[1]["result"], 3000)
    assert learnt() == 2 and "is damaged or missing" in caplog.text
    assert here("train", table, "-c", "paper", "-o", tmp_path / "m") == 2


class Watch:
    """The planner of `--watch`, on a clock that moves a second with each look."""

    def __init__(self, site, monkeypatch):
        self.site, self.now, self.busy = site, 0, set()
        site.put(NAME, 750, 0)
        site.screen()
        self.run = uxpr_gpu.open_run(site.run)
        self.planner = plan.Planner(self.run, as_model(site.model), Reading(), settle_s=3)
        self.finder = Finder([site.archive], Reading(), ())
        monkeypatch.setattr(plan, "time", SimpleNamespace(monotonic=lambda: self.now))

    def look(self, times=1):
        for _ in range(times):
            self.now += 1
            tasks = self.planner.update(self.finder.find(), self.busy)
            self.busy |= {task.name for task in tasks}

    def missed(self):
        """Stop, screen the rest, and count the bags that were not screened, by name."""
        self.planner.note_unsettled(self.finder.find())
        publish(self.run)
        self.site.screen()
        rows = (*replaced(self.site), *self.site.rows.values())
        missed = Counter(row["scan"] for row in rows if row["status"] == "failed")
        assert here("status", self.site.run) == (3 if missed else 0)
        return missed


@pytest.fixture
def watch(site, monkeypatch):
    return Watch(site, monkeypatch)


@pytest.mark.parametrize("name", [NAME, "new.nii"])
@pytest.mark.parametrize("is_busy", [False, True])
def test_bags_that_never_settle_keep_a_row_each(watch, site, name, is_busy):
    for seed in range(5):
        site.put(name, 760 + seed)
        watch.look(4 if is_busy and not seed else 1)
    assert watch.missed() == {name: 4}


def growing(data, part):
    return data[: int(part * len(data))]


def preallocated(data, part):
    return growing(data, part).ljust(len(data), b"\0")


def header_last(data, part):
    return data if part == 1 else data[:40] + bytes(8) + growing(data, part)[48:]


@pytest.mark.parametrize("copier", [growing, preallocated, header_last])
@pytest.mark.parametrize("block_bytes", [8192, 64])  # The latter leaves gaps, as in a large file.
def test_a_slow_copy_is_one_bag(watch, site, copier, block_bytes, monkeypatch):
    monkeypatch.setattr(trace, "_BLOCK_BYTES", block_bytes)
    rng = random.Random(0)
    for seed in range(3):
        data = bag_bytes(site, 770 + seed)
        for part in 0, *sorted(rng.random() for _ in range(6)), 1, 1:
            write(site, copier(data, part))
            watch.look()
    assert watch.missed() == {NAME: 2}


def test_a_file_that_is_removed_unread_keeps_a_row_and_one_that_is_renamed_does_not(watch, site):
    whole = bag_bytes(site, 780)
    write(site, whole[:30_000], "tmp1.nii")
    site.put("tmp2.nii", 781)
    site.put("removed.nii", 782)
    site.touch(NAME)
    watch.look()
    write(site, whole, "tmp1.nii")
    (site.archive / "tmp1.nii").rename(site.archive / "a.nii")
    (site.archive / "tmp2.nii").rename(site.archive / NAME)
    (site.archive / "removed.nii").unlink()
    watch.look()
    assert watch.missed() == {"removed.nii": 1}


def test_a_scan_that_was_away_for_one_look_is_not_lost(watch, site):
    site.put(NAME, 785)
    watch.look()
    site.archive.rename(away := site.archive.with_name("away"))
    site.archive.mkdir()
    watch.look()
    away.replace(site.archive)
    watch.look()
    assert not watch.missed()
    site.touch(NAME)
    site.screen()
    assert [row["status"] for row in replaced(site)] == ["not_flagged"]


@pytest.mark.parametrize("has_own_uid", [False, True])
@pytest.mark.parametrize("is_cleared_first", [False, True])
def test_a_series_that_is_overwritten_slice_by_slice(watch, site, has_own_uid, is_cleared_first):
    write_series(site.archive / "bag", 24)
    assert not watch.missed()
    watch.run.outcomes = uxpr_gpu.open_run(site.run).outcomes
    for seed in 790, 791:
        hu, folder = toy_bag(seed, 1)[0].hu.clip(-1024), site.archive.with_name(str(seed))
        tags = {"SeriesInstanceUID": f"1.{seed}"} if has_own_uid else {}
        w.dicom_series(folder, w.mhu(hu), range(0, 96, 4), PixelSpacing=[4, 4], **tags)
        for path in sorted((site.archive / "bag").iterdir(), reverse=True) * is_cleared_first:
            path.unlink()
            watch.look(path.name.endswith("7"))
        for i, path in enumerate(sorted(folder.iterdir())):
            write(site, path.read_bytes(), f"bag/{path.name}")
            watch.look(i % 5 == 0 or i == 23)
    assert watch.missed().total() == 1
