"""The page that the report and `uxpr review` share, and the list of bags that it starts from."""

import hashlib
import json
import random
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from uxpr_gpu.results.marks.store import Marks, Review
from uxpr_gpu.results.outcome import PENDING, Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.results.summary import cause_of, totals
from uxpr_gpu.review.picture import COLOURS, MARGIN, PANEL
from uxpr_gpu.review.volume import METAL_LEVELS
from uxpr_gpu.system.files import printable

_SPOT_CHECKS, _SHOWN_INPUTS = 25, 5
_SCRIPTS = ("common", "reviews", "table", "views", "bag", "queue", "keys")


def render(run: Run, marks: Marks, backend: str, notices: list[str], **more: object) -> str:
    """Return the review page as HTML.

    `backend` is the script through which the page loads bags and keeps marks.
    """
    outcomes = sorted(run.outcomes.values(), key=lambda outcome: outcome.scan)
    unflagged = [outcome.scan for outcome in outcomes if outcome.status == "not_flagged"]
    data = overview(run, notices) | listing(outcomes, marks) | more
    data |= {
        "run": printable(run.folder.resolve().name),
        "notice": run.manifest.notice,
        "trainedOn": run.manifest.trained_on,
        "threshold": run.manifest.threshold,
        "spotChecks": random.Random(0).sample(unflagged, min(_SPOT_CHECKS, len(unflagged))),
        "drawing": {"panel": PANEL, "margin": MARGIN, "colours": COLOURS, "metal": METAL_LEVELS},
    }
    scripts = (*_SCRIPTS[:1], backend, *_SCRIPTS[1:])
    parts = {"css": _asset("page.css"), "js": "".join(_asset(f"{name}.js") for name in scripts)}
    parts["data"] = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return re.sub(r"\{\{(\w+)\}\}", lambda name: parts[name[1]], _asset("page.html"))


def overview(run: Run, notices: list[str]) -> dict[str, Any]:
    outcomes, inputs = run.counted, run.manifest.inputs
    failed = sorted((o for o in outcomes if o.error), key=lambda o: (o.error == PENDING, o.scan))
    return {
        "totals": totals(outcomes),
        "written": datetime.now().astimezone().strftime("%Y-%m-%d %H:%M:%S %Z"),
        "inputs": list(map(printable, inputs[:_SHOWN_INPUTS])),
        "otherInputs": max(0, len(inputs) - _SHOWN_INPUTS),
        "waiting": sum(cause_of(outcome) == PENDING for outcome in failed),
        "remarks": [*run.remarks, *notices],
        "failed": [[outcome.scan, cause_of(outcome)] for outcome in failed],
    }


def listing(outcomes: Iterable[Outcome], marks: Marks) -> dict[str, Any]:
    screened = [outcome for outcome in outcomes if outcome.has_result]
    return {
        "bags": [
            [
                *(o.scan, o.score, result_id(o), o.content, o.caution, o.gone),
                [[device.kind, round(device.probability, 4)] for device in o.devices],
            ]
            for o in screened
        ],
        "reviews": {o.content: as_json(review) for o in screened if (review := marks.of(o))},
    }


def as_json(review: Review) -> dict[str, Any]:
    return review.model_dump(include=set(Review.model_fields))


def result_id(outcome: Outcome) -> str:
    """Return an identifier that changes with the result, for whatever is cached under it."""
    return hashlib.sha256(ascii((outcome.scan, outcome.recipe)).encode()).hexdigest()[:20]


def _asset(name: str) -> str:
    return (Path(__file__).with_name("web") / name).read_text("utf-8")
