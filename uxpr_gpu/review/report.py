"""Write a run's report. It needs no server, no network and no file outside its folder."""

import json
import os
import re
from pathlib import Path

from uxpr_gpu.results.disk import blaming_disk
from uxpr_gpu.results.hdf5 import DamagedResult, damage_to, open_file
from uxpr_gpu.results.marks.store import Marks
from uxpr_gpu.results.run import Run
from uxpr_gpu.review.details import bag_details
from uxpr_gpu.review.page import render, result_id
from uxpr_gpu.system.files import writing
from uxpr_gpu.system.progress import tracked

_BAG_FILE = re.compile(r"[0-9a-f]{20}\.\w+")


def publish(run: Run) -> None:
    """Write the CSV files and the report together, so that they agree."""
    write_report(run)
    run.summarise()


def write_report(run: Run) -> Path:
    folder, marks = run.folder / "report", Marks(run.folder)
    marks.write_table(run.with_replaced)
    with blaming_disk(folder):
        _write_bags(run, folder / "pictures")
        with writing(folder / "index.html") as aside:
            aside.write_text(render(run, marks, "stored", marks.notices), "utf-8")
    return folder / "index.html"


def _write_bags(run: Run, folder: Path) -> None:
    """Each is a script, as a page that is opened from a file may load no other data."""
    folder.mkdir(parents=True, exist_ok=True)
    wanted = {f"{result_id(o)}.js": o for o in list(run.outcomes.values()) if o.has_result}
    present = {entry.name for entry in os.scandir(folder) if entry.stat().st_size}
    for name in filter(_BAG_FILE.fullmatch, present - wanted.keys()):
        (folder / name).unlink(missing_ok=True)
    missing = wanted.keys() - present
    for name in tracked(missing, "Reporting", "bag", len(missing), show=len(missing) > 300):
        try:
            with damage_to(path := run.result_file(wanted[name].scan)), open_file(path) as file:
                details = json.dumps(bag_details(file))
        except DamagedResult:  # It has just been set aside.
            continue
        with writing(folder / name, sync=False) as aside:
            aside.write_text(f"document.currentScript.details = {details};")
