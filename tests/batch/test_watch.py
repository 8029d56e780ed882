"""`screen --watch`, with real workers."""

import json
import re
import signal

from tests.toys import write_scan


def report_of(night):
    page = (night.run / "report/index.html").read_text()
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_scans_are_screened_as_they_settle_until_a_signal(night, tmp_path):
    def counts():
        is_there = (night.run / "summary.csv").exists()
        return {name: row["devices"] for name, row in night.rows.items()} if is_there else None

    night.archive.mkdir()
    write_scan(tmp_path / "whole.nii", 600, 2)
    whole = (tmp_path / "whole.nii").read_bytes()
    with night.start("--watch", "--workers", 1, "--settle-s", 1) as process:
        try:
            night.wait_for(lambda: counts() == {})
            night.add("first")
            (night.archive / "stalled.nii").write_bytes(whole[:9000])
            night.wait_for(lambda: counts() == {"first": "1", "stalled": ""})
            (night.archive / "stalled.nii").write_bytes(whole)
            (night.archive / "first.nii").unlink()
            night.add("hang")
            night.wait_for(lambda: "hang" in night.rows and night.rows["first"]["note"])
            night.wait_for(lambda: "hang" in dict(map(reversed, night.events("read"))))
        finally:
            process.send_signal(signal.SIGTERM)
        output, _ = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in output) == (143, False), output
    assert (counts()["first"], counts()["hang"]) == ("1", "")
    report = report_of(night)
    assert report["totals"] in output and report["waiting"] >= 1
    assert report["inputs"] == [str(night.archive)]

    (night.archive / "hang.nii").unlink()
    assert night.screen()[0] == 3
    assert counts() == {"first": "1", "hang": "", "stalled": "2"}
