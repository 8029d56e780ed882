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
from uxpr_gpu.batch.planning.plan import Planner
from uxpr_gpu.model.file import as_model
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


def write_series(folder, count, **tags):
    hu = toy_bag(540, 2)[0].hu.clip(-1024)[:count]
    w.dicom_series(folder, w.mhu(hu), range(0, 4 * count, 4), PixelSpacing=[4, 4], **tags)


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
    assert here("verify", site.run, "--inputs", site.archive) == 0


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
    site.archive = site.archive.rename(site.archive.with_name("moved"))
    site.put("new.nii", 560)
    assert (site.screen(), len(site.rows)) == (["new.nii"], 3)
    assert here("status", site.run, "--rebuild") == 0


def test_a_pending_scan_of_format_2_keeps_its_name_when_the_inputs_widen(site):
    shutil.copytree(ROOT / "tests/fixtures/format2/run", site.run)
    shutil.rmtree(site.run / "scans")
    (site.run / "journal.jsonl").unlink(missing_ok=True)
    manifest = json.loads((path := site.run / "uxpr-run.json").read_text())
    path.write_text(json.dumps(manifest | {"inputs": [f"{site.archive}/mon"], "scans": ["a.nii"]}))
    site.model = site.run / "model.uxpr"
    site.put("mon/a.nii", 561)
    site.put("tue/b.nii", 562)
    site.screen(*site.archive.iterdir())
    assert list(site.rows) == ["a.nii", "tue/b.nii"] and all(site.counts.values())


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


def test_a_neighbour_that_has_moved_does_not_hand_over_a_row(site):
    for seed, (name, devices) in enumerate({"l1/1.nii": 0, "l1/2.nii": 2, "l2/2.nii": 0}.items()):
        site.put(name, 600 + seed, devices)
    site.screen()
    (site.archive / "l1/2.nii").unlink()
    (site.archive / "l2/2.nii").rename(site.archive / "l1/2.nii")
    (site.archive / "l1").rename(site.archive / "done")
    assert (site.screen(), site.counts) == ([], {"l1/1.nii": "0", "l1/2.nii": "2", "l2/2.nii": "0"})


def test_days_that_share_a_calibration_scan_keep_their_own_rows(site):
    for seed, name in enumerate(
        ("mon/cal.nii", "mon/1.nii", "mon/2.nii", "tue/1.nii", "tue/2.nii")
    ):
        site.put(name, 610 + seed, int(name == "mon/1.nii"))
    os.truncate(site.archive / "mon/2.nii", 20_000)
    shutil.copy(site.archive / "mon/cal.nii", site.archive / "tue")
    site.screen(site.archive / "mon")
    assert len(site.screen(site.archive / "tue")) == 2
    assert (site.counts["1.nii"], site.counts["2.nii"], len(site.rows)) == ("1", "", 5)


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree, "copy and delete"])
def test_a_failed_scan_moves_with_its_archive(screened, tmp_path, move):
    screened.put("lane/d.nii", 620)
    os.truncate(screened.archive / "lane/d.nii", 20_000)
    screened.screen()
    (move if callable(move) else shutil.copytree)(screened.archive, tmp_path / "new/2027")
    if not callable(move):
        shutil.rmtree(screened.archive)
    assert screened.screen(tmp_path / "new") == []
    assert {row["note"] for row in screened.rows.values()} == {""}
    assert screened.counts == COUNTS | {"lane/d.nii": ""}


def test_a_mistaken_option_loses_no_alarm(screened, tmp_path):
    screened.screen(units="levels")
    (screened.archive / "b.nii").unlink()
    screened.put("c.nii", 630, 0)
    screened.screen()
    uxpr_gpu.rescore(screened.run, tmp_path / "rescored", threshold=0.4, device="cpu")
    for run in screened.run, tmp_path / "rescored":
        kept = {row["scan"]: row["devices"] for row in rows_of(run / "replaced.csv")}
        assert kept == {"b.nii": "1", "c.nii": "2"}


def test_series_that_pass_through_one_folder_get_a_row_each(site):
    for prefix in "ABC":
        write_series(site.archive, 24, prefix=prefix, SeriesInstanceUID=f"1.{ord(prefix)}")
        if prefix == "B":
            (site.archive / "B0").write_bytes(b"x")
        site.screen()
        for path in site.archive.iterdir():
            path.unlink()
    assert sorted(site.counts.values()) == ["", "2", "2"]


def test_a_touched_series_keeps_its_row_beside_a_new_one(site):
    write_series(site.archive / "bag", 24)
    site.screen()
    site.touch("bag/I0")
    write_series(site.archive / "bag", 24, prefix="J", SeriesInstanceUID="1.9")
    assert (site.screen(), list(site.rows)) == (["bag#1.9"], ["bag", "bag#1.9"])


def test_a_failed_scan_stays_when_the_options_no_longer_recognise_it(screened):
    (hu := toy_bag(640, 1)[0].hu).tofile(screened.archive / "d.ct")
    screened.screen(raw_shape=hu.shape, raw_dtype="int16")
    screened.screen()
    assert screened.counts == COUNTS | {"d.ct": ""}


@pytest.mark.parametrize("name", ["I0", "I7"])
def test_a_series_that_is_listed_by_a_slice_keeps_its_row_while_it_is_away(site, name):
    write_series(site.archive / "bag", 24)
    (listed := site.archive.with_name("list.txt")).write_text(f"archive/bag/{name}\narchive/a.nii")
    site.put("a.nii", 650)
    site.screen(listed)
    shutil.rmtree(site.archive / "bag")
    assert (site.screen(listed), site.counts) == ([], {"a.nii": "1", "bag": "2"})


def test_a_slice_that_was_busy_when_its_series_arrived_leaves_no_row(site):
    write_series(site.archive / "bag", 1)
    site.put("a.nii", 660)
    site.screen()
    write_series(site.archive / "bag", 24)
    planner = Planner(run := uxpr_gpu.open_run(site.run), as_model(site.model), Reading())
    for busy in ["bag/I0"], ["bag"]:
        planner.update(find_scans([site.archive], Reading()), busy)
    assert sorted(run.outcomes) == ["a.nii", "bag"]


def test_an_older_result_of_the_same_run_is_not_accepted(screened):
    older = (screened.run / "scans/a.nii.h5").read_bytes()
    os.truncate(screened.archive / "a.nii", 20_000)
    screened.screen()
    (screened.run / "scans/a.nii.h5").write_bytes(older)
    assert (here("status", screened.run, "--rebuild"), screened.counts["a.nii"]) == (3, "")


def test_an_alarm_is_remembered_when_its_scan_and_its_result_are_lost(screened):
    (screened.archive / "c.nii").unlink()
    os.truncate(screened.run / "scans/c.nii.h5", 3000)
    for _ in range(2):
        screened.screen()
        assert "It was flagged, with 2 device(s)" in screened.rows["c.nii"]["error"]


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
