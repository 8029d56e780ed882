"""A run's totals, and its tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path

from uxpr_gpu.geometry.boxes import MM_COLUMNS, VOXEL_COLUMNS
from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.outcome import Outcome, result_path
from uxpr_gpu.results.replaced import Replaced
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


def remarks(outcomes: Sequence[Outcome], replaced: Sequence[Replaced]) -> list[str]:
    """What the totals leave unsaid."""
    said = []
    if gone := sum(outcome.gone for outcome in outcomes):
        said.append(f"{gone} of the scans are {GONE}.")
    if replaced:
        counts = Counter(row.status for row in replaced)
        missed = sum(row.is_missed for row in replaced)
        parts = {
            "flagged": counts["flagged"],
            "not flagged": counts["not_flagged"],
            "not screened": missed,
            "bad copies or forgotten": counts["failed"] - missed,
        }
        kinds = ", ".join(f"{count} {kind}" for kind, count in parts.items() if count)
        said.append(
            f"{len(replaced)} earlier scans were replaced under their names ({kinds}): see "
            "replaced.csv." + " The totals include those that were not screened." * bool(missed)
        )
    return said


def cause_of(outcome: Outcome) -> str:
    """Why a scan counts as failed, and what to do about it."""
    if isinstance(outcome, Replaced) and outcome.is_missed:
        when = f", written {_modified(outcome)}" * bool(outcome.trace)
        return (
            f"An earlier scan of this name{when}: {outcome.error} Its file is gone, so see to "
            "that bag, and then use `uxpr forget --replaced`."
        )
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
    folder: Path, outcomes: Sequence[Outcome], replaced: Sequence[Replaced], trained_on: str
) -> None:
    scan_table(folder, outcomes, trained_on).write(folder / "summary.csv")
    device_table(outcomes, trained_on).write(folder / "devices.csv")
    if replaced:
        rows = (_replaced_row(row, trained_on) for row in replaced)
        Rows(_SCAN_COLUMNS | {"modified": "str"}, rows).write(folder / "replaced.csv")
    else:
        (folder / "replaced.csv").unlink(missing_ok=True)


def _replaced_row(row: Replaced, trained_on: str) -> dict[str, object]:
    note = row.excuse or "its files have changed or gone"
    return _scan_row(row, row.file, trained_on) | {"note": note, "modified": _modified(row)}


def _modified(outcome: Outcome) -> str:
    """Return when a scan's files were last written, in local time, if that is known."""
    with suppress(ValueError, OverflowError):
        if outcome.trace:
            when = datetime.fromtimestamp(outcome.trace.modified_ns // 10**9).astimezone()
            return when.isoformat(" ")
    return ""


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
