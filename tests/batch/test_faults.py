"""One bad scan costs one scan; a fault of the whole run stops it resumably. Real Dask processes."""

import os
import signal
from collections import Counter

import psutil
import pytest

from tests.host_gpu import STAND_IN
from tests.toys import toy_bag, uxpr
from uxpr_gpu.scans.write import write_nifti

GOOD = [f"{letter}_good" for letter in "aeimsz"]


def assert_failures(night, code, output, causes):
    assert code == 3, output
    assert night.errors.keys() == causes.keys(), output
    for name, cause in causes.items():
        assert cause in night.errors[name]
        assert f"{name}.nii" in night.errors[name]
        assert night.rows[name]["devices"] == night.rows[name]["score"] == ""
    assert all(night.rows[name]["devices"] == "1" for name in GOOD)
    n, failed = len(night.rows), len(causes)
    assert f"{n} scans = {n - failed} flagged + 0 not flagged + {failed} not screened" in output


def test_each_bad_scan_costs_only_itself(night):
    night.add(*GOOD, "kill", "hog", "refused", "bug", "unlucky", "cut", "fatal")
    os.truncate(night.archive / "cut.nii", 5000)
    scan, _ = toy_bag(0, 1)
    write_nifti(night.archive / "blank.nii", 0 * scan.hu - 1000, scan.affine)
    scan.hu[4:7, 5:8, 5:8] = 249 * 16 - 1024
    write_nifti(night.archive / "poison.nii", scan.hu, scan.affine)
    causes = {
        "kill": "its worker died",
        "fatal": "its worker died",  # while writing, with other scans' segments in its memory
        "hog": "memory",
        "refused": "ran out of memory",
        "bug": "ZeroDivisionError",
        "cut": "Copy it again",
        "blank": "blank",
        "poison": "its worker died",  # in HIVE-COTE, in a batch with good scans
    }
    assert_failures(night, *night.screen("--workers", 2, "--memory-gb", 1.5), causes)
    assert "in misbehave" in (night.run / "run.log").read_text()


def test_a_scan_that_hangs_or_spoils_the_card_does_not_take_its_neighbours(night):
    night.add(*GOOD, "stuck", "spoil", "slow", "t_hang")
    code, output = night.screen(
        *("--device", "gpu", "--workers", 1, "--timeout-s", 10),
        paths=[STAND_IN],
        CUDA_VISIBLE_DEVICES="0",
    )
    causes = {"stuck": "over 10 s", "t_hang": "over 10 s", "spoil": "left the GPU unusable"}
    assert_failures(night, code, output, causes)
    assert "Trying it alone" in output


def test_a_fault_in_the_backend_stops_the_run_with_its_traceback(night):
    night.add("a")
    code, output = night.screen(
        "--device", "auto", paths=[STAND_IN], CUDA_VISIBLE_DEVICES="0", FAULT="backend"
    )
    assert (code, "in extract" in output, "ZeroDivisionError" in output) == (2, True, True), output
    assert "Not screened yet" in night.errors["a"]


def test_a_backend_that_fails_scan_after_scan_stops_the_run(night):
    night.add(*(f"large{i}" for i in range(20)))
    code, output = night.screen("--device", "auto", paths=[STAND_IN], CUDA_VISIBLE_DEVICES="0")
    assert (code, "in a row" in output, "IndexError" in output) == (2, True, True), output
    assert sum("Not screened yet" in error for error in night.errors.values()) >= 17


def test_a_full_disk_stops_the_run_and_blames_no_scan(inline_night):
    night = inline_night
    night.add(*(f"{i:02}" for i in range(60)))
    code, output = night.screen("--workers", 1, FAULT="full 03.nii.h5")
    assert (code, "No space left" in output, "resumes" in output) == (2, True, True), output
    assert len(night.events("read")) < 30
    assert all("Not screened yet" in error for error in night.errors.values())
    assert night.screen()[0] == 0


def test_an_unwritable_run_folder_is_refused_at_once(inline_night):
    night = inline_night
    night.add("a")
    night.run = night.log / "run"
    code, output = night.screen()
    assert (code, str(night.run) in output, night.events("read")) == (2, True, [])


def test_a_run_with_no_worker_left_stops(night):
    night.add(*GOOD, "kill")
    with night.start("--workers", 1) as process:
        night.wait_for(lambda: night.events("read"))
        night.log.with_suffix(".broken").touch()  # From now on no worker can start.
        output, _ = process.communicate(timeout=300)
    assert (process.returncode, "No worker is left" in output) == (2, True), output
    assert all("Not screened yet" in error for error in night.errors.values())


@pytest.mark.parametrize(
    ("number", "to_all"), [(signal.SIGINT, True), (signal.SIGTERM, False), (signal.SIGTERM, True)]
)
def test_a_signal_stops_the_run_cleanly(night, number, to_all):
    night.add(*GOOD, "t_hang")
    with night.start("--workers", 1) as process:
        night.wait_for(lambda: "t_hang" in dict(map(reversed, night.events("read"))))
        (os.killpg if to_all else os.kill)(process.pid, number)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == 128 + number, output
    assert "The same command resumes" in output
    assert "Traceback" not in output
    assert all("Not screened yet" in error for error in night.errors.values())


def test_a_run_that_is_killed_while_writing_resumes(night):
    night.add(*GOOD)
    with night.start("--workers", 1, FAULT="pause m_good.nii.h5") as process:
        night.wait_for(lambda: night.events("writing"))
        listening = [
            connection.laddr.ip
            for member in night.processes()
            for connection in member.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        second, status = night.screen(), uxpr("status", night.run)
        process.kill()  # Its workers must notice by themselves.
    night.wait_for(lambda: not night.processes())

    assert set(listening) == {"127.0.0.1"}
    assert (second[0], "another command is writing" in second[1]) == (2, True)
    assert (status[0], "Running: " in status[1], "3 waiting" in status[1]) == (0, True, True)
    assert list(night.run.rglob("*.partial"))
    assert not (night.run / "scans/m_good.nii.h5").exists()
    assert "Stopped" in uxpr("status", night.run)[1]

    (night.run / "journal.jsonl").write_bytes((night.run / "journal.jsonl").read_bytes()[:-40])
    assert night.screen()[0] == 0
    reads = Counter(name for _, name in night.events("read"))
    assert reads == dict.fromkeys(GOOD, 1) | {"m_good": 2}
