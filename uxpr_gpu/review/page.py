"""Write a run's triage page. It needs no server, no network and no file outside its folder."""

import hashlib
import json
import os
import random
import re
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.hdf5 import open_file
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.results.summary import totals
from uxpr_gpu.system.files import writing
from uxpr_gpu.system.progress import tracked

_SPOT_CHECKS = 25
_PICTURE = re.compile(r"[0-9a-f]{20}\.jpg")


def write_report(run: Run) -> Path:
    folder = run.folder / "report"
    screened = [outcome for outcome in run.outcomes.values() if outcome.has_result]
    _copy_pictures(run, screened, folder / "pictures")
    unflagged = [i for i, outcome in enumerate(screened) if outcome.status == "not_flagged"]
    data = {
        "run": run.folder.resolve().name,
        "model": run.manifest.model,
        "notice": run.manifest.notice,
        "trainedOn": run.manifest.trained_on,
        "threshold": run.manifest.threshold,
        "totals": totals(run.outcomes.values()),
        "failed": [[o.scan, o.error] for o in run.outcomes.values() if o.error],
        "bags": [
            [o.scan, o.score, _picture_id(o), list(map(_row, o.devices)), o.caution]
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
        with open_file(run.result(wanted[name].scan)) as file:
            jpeg = file["picture"][()].tobytes()
        with writing(folder / name, sync=False) as aside:
            aside.write_bytes(jpeg)
