"""A run's totals, and its tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from uxpr_gpu.geometry.boxes import MM_COLUMNS, VOXEL_COLUMNS
from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.outcome import Outcome, result_path
from uxpr_gpu.system.tables import Rows

GONE = "no longer in the inputs"

_SCAN_COLUMNS = {
    **{"scan": "str", "status": "str", "devices": "Int64", "score": "float"},
    **dict.fromkeys(("result", "error", "trained_on", "caution", "note"), "str"),
}
_BOX_COLUMNS = dict.fromkeys(VOXEL_COLUMNS, "int") | dict.fromkeys(MM_COLUMNS, "float")
_DEVICE_COLUMNS = {
    **{"scan": "str", "number": "int", "class": "str", "probability": "float"},
    **_BOX_COLUMNS,
    **{"volume_mm3": "float", "trained_on": "str", "note": "str"},
}


def totals(outcomes: Iterable[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in list(outcomes))
    return (
        f"{counts.total()} scans = {counts['flagged']} flagged + "
        f"{counts['not_flagged']} not flagged + {counts['failed']} not screened"
    )


def remarks(outcomes: Iterable[Outcome], replaced: Mapping[str, Outcome]) -> list[str]:
    """What the totals leave unsaid."""
    gone = sum(outcome.gone for outcome in list(outcomes))
    return [
        *[f"{gone} of the scans are {GONE}."] * bool(gone),
        *[f"{len(replaced)} flagged scans have since been overwritten: see replaced.csv."]
        * bool(replaced),
    ]


def cause_of(outcome: Outcome) -> str:
    """Why a scan counts as failed, and what to do about it."""
    if outcome.gone and outcome.error:
        return f"It is {GONE}: put it back, or use `uxpr forget`. Before that: {outcome.error}"
    return outcome.error


def scan_table(folder: Path, outcomes: Iterable[Outcome], trained_on: str) -> Rows:
    files = ((o, result_path(folder, o.scan) if o.has_result else "") for o in outcomes)
    return Rows(_SCAN_COLUMNS, (_scan_row(*pair, trained_on) for pair in files))


def device_table(outcomes: Iterable[Outcome], trained_on: str) -> Rows:
    rows = (_device_row(o, device, trained_on) for o in outcomes for device in o.devices)
    return Rows(_DEVICE_COLUMNS, rows)


def write_summaries(
    folder: Path, outcomes: Sequence[Outcome], replaced: Mapping[str, Outcome], trained_on: str
) -> None:
    scan_table(folder, outcomes, trained_on).write(folder / "summary.csv")
    device_table(outcomes, trained_on).write(folder / "devices.csv")
    if replaced:
        note = {"note": "the files that were read have changed or gone"}
        rows = (_scan_row(o, file, trained_on) | note for file, o in replaced.items())
        Rows(_SCAN_COLUMNS, rows).write(folder / "replaced.csv")
    else:
        (folder / "replaced.csv").unlink(missing_ok=True)


def _scan_row(outcome: Outcome, file: str, trained_on: str) -> dict[str, object]:
    row: dict[str, object] = {"scan": outcome.scan, "status": outcome.status, "result": file}
    row |= {"error": cause_of(outcome), "trained_on": trained_on, "caution": outcome.caution}
    row["note"] = GONE * outcome.gone
    if outcome.error or outcome.score is None:  # A count of 0 would read as a bag without devices.
        return row
    return row | {"devices": len(outcome.devices), "score": round(outcome.score, 6)}


def _device_row(outcome: Outcome, device: Device, trained_on: str) -> dict[str, object]:
    box = [round(value, 2) for value in chain[float](*device.box_voxels, *device.box_mm)]
    return {
        "scan": outcome.scan,
        "number": device.number,
        "class": device.kind,
        "probability": round(device.probability, 6),
        **dict(zip(_BOX_COLUMNS, box, strict=True)),
        "volume_mm3": round(device.volume_mm3, 1),
        "trained_on": trained_on,
        "note": GONE * outcome.gone,
    }
