"""Write a run's triage page. It needs no server, no network and no file outside its folder."""

import hashlib
import json
import os
import random
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.hdf5 import DamagedResult, damage_to, open_file
from uxpr_gpu.results.outcome import PENDING, Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.results.summary import cause_of, remarks, totals
from uxpr_gpu.system.files import printable, writing
from uxpr_gpu.system.progress import tracked

_SPOT_CHECKS, _SHOWN_INPUTS = 25, 5
_PICTURE = re.compile(r"[0-9a-f]{20}\.jpg")


def publish(run: Run) -> None:
    """Write the CSV files and the report together, so that they agree."""
    write_report(run)
    run.summarise()


def write_report(run: Run) -> Path:
    folder, outcomes = run.folder / "report", sorted(run.outcomes.values(), key=lambda o: o.scan)
    screened = [outcome for outcome in outcomes if outcome.has_result]
    _copy_pictures(run, screened, folder / "pictures")
    unflagged = [i for i, outcome in enumerate(screened) if outcome.status == "not_flagged"]
    data = {
        "run": run.folder.resolve().name,
        "model": run.manifest.model,
        "notice": run.manifest.notice,
        "trainedOn": run.manifest.trained_on,
        "threshold": run.manifest.threshold,
        "totals": totals(outcomes),
        "written": datetime.now().astimezone().strftime("%Y-%m-%d %H:%M:%S %Z"),
        "inputs": list(map(printable, run.manifest.inputs[:_SHOWN_INPUTS])),
        "otherInputs": max(0, len(run.manifest.inputs) - _SHOWN_INPUTS),
        "waiting": sum(cause_of(outcome) == PENDING for outcome in outcomes),
        "remarks": remarks(outcomes, run.replaced),
        "failed": [
            [o.scan, cause_of(o)]
            for o in sorted(outcomes, key=lambda o: o.error == PENDING)
            if o.error
        ],
        "bags": [
            [o.scan, o.score, _picture_id(o), list(map(_row, o.devices)), o.caution, o.gone]
            for o in screened
        ],
        "spotChecks": random.Random(0).sample(unflagged, min(_SPOT_CHECKS, len(unflagged))),
    }
    parts = {name: _asset(f"page.{name}") for name in ("css", "js")}
    parts["data"] = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    page = re.sub(r"\{\{(\w+)\}\}", lambda name: parts[name[1]], _asset("page.html"))
    with writing(folder / "index.html") as aside:
        aside.write_text(page, "utf-8")
    return folder / "index.html"


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _row(device: Device) -> list[Any]:
    low, high = np.array(device.box_mm)
    sides, centre = (np.rint(mm).astype(int).tolist() for mm in (high - low, (low + high) / 2))
    return [device.kind, round(device.probability, 4), sides, centre, round(device.volume_mm3)]


def _picture_id(outcome: Outcome) -> str:
    return hashlib.sha256(ascii((outcome.scan, outcome.recipe)).encode()).hexdigest()[:20]


def _copy_pictures(run: Run, screened: list[Outcome], folder: Path) -> None:
    """A picture's name changes with its result, so those that are there already still hold."""
    folder.mkdir(parents=True, exist_ok=True)
    wanted = {f"{_picture_id(outcome)}.jpg": outcome for outcome in screened}
    present = {entry.name for entry in os.scandir(folder) if entry.stat().st_size}
    for name in filter(_PICTURE.fullmatch, present - wanted.keys()):
        (folder / name).unlink(missing_ok=True)
    missing = wanted.keys() - present
    for name in tracked(missing, "Reporting", "bag", len(missing), show=len(missing) > 1000):
        try:
            with damage_to(path := run.result_file(wanted[name].scan)), open_file(path) as file:
                jpeg = file["picture"][()].tobytes()
        except DamagedResult:  # It has just been set aside.
            continue
        with writing(folder / name, sync=False) as aside:
            aside.write_bytes(jpeg)
