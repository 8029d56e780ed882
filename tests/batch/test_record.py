"""Once a run has seen a scan it accounts for it for good, and a result belongs to its bytes."""

import errno
import fcntl
import json
import os
import random
import shutil

import h5py
import pytest

import uxpr_gpu
from tests.batch.inline import Inline
from tests.scans import scan_writers as w
from tests.toys import ROOT, here, rows_of, toy_bag
from uxpr_gpu.scans import Reading, find_scans

GONE = "no longer in the inputs"


@pytest.fixture
def site(tmp_path, model, monkeypatch):
    return Inline(tmp_path, model, monkeypatch)


@pytest.fixture
def screened(site):
    for devices, name in enumerate(("a.nii", "b.nii", "c.nii")):
        site.put(name, 500 + devices, devices)
    site.screen()
    return site


COUNTS = {"a.nii": "0", "b.nii": "1", "c.nii": "2"}


def test_an_alarm_outlives_its_scan(screened):
    (screened.archive / "b.nii").rename(screened.archive.with_name("b.nii"))
    screened.put("c.nii", 510, 0)
    assert screened.screen() == ["c.nii"]
    assert (screened.rows["b.nii"]["status"], screened.rows["b.nii"]["note"]) == ("flagged", GONE)
    assert [(r["scan"], r["note"]) for r in rows_of(screened.run / "devices.csv")] == [
        ("b.nii", GONE)
    ]
    (overwritten,) = rows_of(screened.run / "replaced.csv")
    assert (overwritten["scan"], overwritten["devices"]) == ("c.nii", "2")
    assert (screened.run / overwritten["result"]).exists()

    screened.archive.with_name("b.nii").rename(screened.archive / "b.nii")
    assert (screened.screen(), screened.rows["b.nii"]["note"]) == ([], "")


@pytest.mark.parametrize("leaves_folder", [True, False])
def test_scans_of_a_dropped_mount_stay_not_screened(site, leaves_folder, capsys):
    for k in range(5):
        site.put(f"{k}.nii", 520 + k)
    away = site.archive.with_name("away")
    site.once(lambda: (site.archive.rename(away), leaves_folder and site.archive.mkdir()), 3)
    site.screen()
    site.screen()
    assert sorted(site.counts.values()) == ["", "", "", "", "1"]
    assert here("status", site.run) == 3
    assert "uxpr forget" in capsys.readouterr().out
    assert here("forget", site.run, "4.nii") == 0
    (away / "4.nii").unlink()
    away.replace(site.archive)
    assert site.screen() == ["1.nii", "2.nii", "3.nii"]
    assert (here("status", site.run), len(site.rows)) == (0, 4)


def test_a_listed_scan_that_is_away_keeps_its_result(screened):
    (listed := screened.archive.with_name("list.txt")).write_text("archive/b.nii\narchive/c.nii")
    screened.screen(listed)
    shutil.rmtree(screened.archive)
    assert (screened.screen(listed), screened.counts) == ([], COUNTS)
    assert {row["note"] for row in screened.rows.values()} == {GONE}


def test_an_archive_that_is_swapped_while_it_is_read(site):
    own, other = (site.archive.with_name(name) for name in ("own", "other"))
    site.put("a.nii", 530, 0)
    site.archive.rename(other)
    site.put("a.nii", 531, 2)
    site.once(lambda: (site.archive.rename(own), other.rename(site.archive)))
    site.screen()
    site.archive.rename(other)
    own.rename(site.archive)
    assert (site.screen(), site.counts) == (["a.nii"], {"a.nii": "2"})


def write_series(folder, count):
    hu = toy_bag(540, 2)[0].hu.clip(-1024)[:count]
    w.dicom_series(folder, w.mhu(hu), range(0, 4 * count, 4), PixelSpacing=[4, 4])


@pytest.mark.parametrize("first", [1, 12])
def test_slices_that_arrive_late_are_waited_for(site, first):
    write_series(site.archive / "bag", first)
    site.once(lambda: write_series(site.archive / "bag", 24))
    site.screen()
    assert site.counts == {"bag": "2"}
    assert "not_flagged" not in (site.run / "journal.jsonl").read_text()
    assert not (site.run / "replaced").exists()


def test_a_scan_keeps_its_name_when_the_inputs_widen(site):
    site.put("mon/a.nii", 550, 0)
    write_series(site.archive / "mon/bag", 24)
    site.screen(site.archive / "mon")
    site.put("tue/a.nii", 551, 1)
    w.dicom_series(site.archive / "mon/bag", w.make_bag(), prefix="J", SeriesInstanceUID="1.9")
    assert site.screen(*site.archive.iterdir()) == ["mon/bag#1.9", "tue/a.nii"]
    assert site.counts == {"a.nii": "0", "bag": "2", "mon/bag#1.9": "", "tue/a.nii": "1"}
    site.put("wed/a.nii", 552, 2)
    site.screen(site.archive / "wed")
    assert [site.counts[name] for name in ("a.nii", "wed/a.nii")] == ["0", "2"]
    assert here("verify", site.run, "--inputs", site.archive) == 3


def test_equal_content_keeps_its_result(screened, tmp_path, monkeypatch):
    (screened.archive / "a.nii").chmod(0o600)
    screened.touch("b.nii")
    os.link(screened.archive / "c.nii", tmp_path / "backup")
    assert screened.screen() == []
    copy = shutil.copytree(screened.archive, tmp_path / "deep/copy")
    assert (screened.screen(copy.parent), screened.counts) == ([], COUNTS)
    assert {row["note"] for row in screened.rows.values()} == {""}
    monkeypatch.setattr("uxpr_gpu.scans.contents.digest_files", None)  # Untouched, none is read.
    assert screened.screen(copy.parent) == []


def test_only_options_that_decide_a_result_outdate_it(screened):
    unused = dict(raw_shape=(1, 2, 3), dataset="ct", labels_dataset="l", spacing_mm=(3, 3, 3))
    assert screened.screen(**unused) == []
    assert len(screened.screen(**unused, override_spacing=True)) == 3


@pytest.mark.parametrize("name", ["format1/run", "format2/run", "format2/paper"])
def test_a_released_run_resumes_without_redoing_anything(site, name):
    """The fixture's scans have new file times, so it is told those first."""
    shutil.copytree(ROOT / "tests/fixtures" / name, site.run)
    shutil.copytree(ROOT / "tests/fixtures/format1/scans", site.archive, dirs_exist_ok=True)
    for source in find_scans([site.archive], Reading()).sources:
        with h5py.File(site.run / f"scans/{source.name}.h5", "r+") as file:
            file.attrs["source_fingerprint"] = source.fingerprint()
    site.model = site.run / "model.uxpr"
    assert (site.screen(), list(site.counts.values())) == ([], ["0", "2"])
    site.put("new.nii", 560)
    assert site.screen() == ["new.nii"]
    assert here("status", site.run, "--rebuild") == 0


def test_files_that_are_still_being_copied(site):
    write_series(site.archive / "bag", 24)
    site.put("a.nii", 570)
    for name in "b.nii.gz.part", ".b.nii.gz.Xa31b", ".c.nii.0aZ9xy", "d.nii.crdownload":
        shutil.copy(site.archive / "a.nii", site.archive / name)
    (site.archive / "bag/I161").rename(site.archive / "bag/.I161.Xa31bq")
    assert find_scans([site.archive], Reading()).ignored_counts == {"unfinished copy": 5}
    site.screen()
    assert site.counts == {"a.nii": "1", "bag": ""}


@pytest.mark.parametrize("lost", [[], ["journal.jsonl"]])
def test_a_result_of_another_run_is_not_accepted(screened, tmp_path, lost):
    own, screened.run = screened.run, tmp_path / "other"
    (screened.archive / "c.nii").rename(tmp_path / "c.nii")
    screened.put("c.nii", 580, 0)
    screened.screen()
    (tmp_path / "c.nii").replace(screened.archive / "c.nii")
    shutil.copy(screened.run / "scans/c.nii.h5", own / "scans")
    screened.run = own
    for name in lost:
        (own / name).unlink()
    for _ in range(2):
        assert (here("status", own, "--rebuild"), screened.counts["c.nii"]) == (3, "")
    assert (screened.screen(), screened.counts) == (["c.nii"], COUNTS)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace('"devices": [{', '"devices": [], "x": [{'),
        lambda text: text.replace('"probability": 0.9', '"probability": 0.1'),
        lambda text: '[]\n7\n{"scan": 1, "devices": []}\n\0\0\n{"scan": "b.nii"}\n' + text[:300],
    ],
)
@pytest.mark.parametrize("manifest", [None, "", "{}", "kept"])
def test_a_run_is_rebuilt_from_its_results(screened, damage, manifest):
    tables = {path: path.read_bytes() for path in screened.run.glob("*.csv")}
    journal, path = screened.run / "journal.jsonl", screened.run / "uxpr-run.json"
    journal.write_text(damage(journal.read_text()))
    if manifest != "kept":
        path.unlink() if manifest is None else path.write_text(manifest)
    assert uxpr_gpu.open_run(screened.run).summary.devices.tolist() == [0, 1, 2]
    assert screened.screen() == []
    assert {path: path.read_bytes() for path in tables} == tables


def test_a_damaged_result_is_named_and_redone(screened, caplog):
    path = screened.run / "scans/c.nii.h5"
    data, times = bytearray(path.read_bytes()), path.stat()
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert uxpr_gpu.open_run(screened.run).summary.status.tolist()[2] == "failed"
    assert (screened.screen(), screened.counts) == (["c.nii"], COUNTS)
    assert "c.nii.h5: is damaged" in caplog.text


def test_a_path_too_long_for_its_result_gets_a_shorter_one(site):
    name = "/".join(["d" * 190] * 20) + ".nii"
    site.put(name, 590)
    site.run = site.run / ("r" * 200) / ("r" * 200)
    site.screen()
    assert site.counts == {name: "1"} and (site.run / site.rows[name]["result"]).exists()
    assert site.screen() == []


def test_a_mount_without_locks_is_named(site, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    site.put("a.nii", 1)
    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(uxpr_gpu.SetupError, match=r"cannot lock.*another disk"):
        site.screen()


class Archive:
    """A state machine's model: the devices that each file holds, and those of all its versions."""

    def __init__(self, site, rng):
        self.site, self.rng, self.holds, self.has_held = site, rng, {}, {}

    def change(self):
        rng, site = self.rng, self.site
        name = f"lane{rng.randrange(2)}/{rng.randrange(3)}.nii"
        action = rng.choice(["replace", "remove", "touch", "half"]) if name in self.holds else "add"
        if action == "remove":
            (site.archive / name).unlink()
            del self.holds[name]
        elif action == "touch":
            site.touch(name)
        else:
            self.holds[name] = str(rng.randrange(3))
            site.put(name, rng.randrange(10**6), int(self.holds[name]))
            if action == "half":
                os.truncate(site.archive / name, 20_000)
                self.holds[name] = ""
            self.has_held.setdefault(name, {""}).add(self.holds[name])


@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_to_the_archive_and_the_run(site, seed):
    rng, killed = random.Random(seed), site.run.with_name("killed")
    archive, seen, last = Archive(site, rng), set(), {}
    archive.change()
    for _ in range(14):
        seen |= archive.holds.keys()
        event = rng.choice(["none", "none", "change", "kill"])
        during = {"change": archive.change, "kill": lambda: shutil.copytree(site.run, killed)}
        site.once(during.get(event, list), rng.randrange(7))
        site.screen()
        if killed.exists():  # What was on disk at that moment is all that a kill leaves.
            shutil.rmtree(site.run)
            killed.rename(site.run)
            assert here("status", site.run, "--rebuild") in (0, 3)
        counts = site.counts
        assert seen <= counts.keys() <= archive.has_held.keys()
        assert all(counts[name] in archive.has_held[name] for name in counts)
        if event == "none":
            assert counts == last | archive.holds
            assert {n for n, row in site.rows.items() if not row["note"]} == archive.holds.keys()
            assert all(not archive.holds[name] for name in site.screen())
        assert len(json.loads((site.run / "uxpr-run.json").read_text())["scans"]) == len(counts)
        last = counts
        for _ in range(rng.randrange(4)):
            archive.change()
