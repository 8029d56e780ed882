"""A run's totals, and its two CSV files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.outcome import Outcome, result_path
from uxpr_gpu.system.tables import write_table

_SCAN_COLUMNS = ("scan", "status", "devices", "score", "result", "error", "trained_on", "caution")
_BOX_COLUMNS = (
    *(f"{axis}_{end}" for end in ("start", "stop") for axis in "zyx"),
    *(f"{axis}_{end}_mm" for end in ("min", "max") for axis in "xyz"),
)
_DEVICE_COLUMNS = (
    "scan",
    "number",
    "class",
    "probability",
    *_BOX_COLUMNS,
    "volume_mm3",
    "trained_on",
)


def totals(outcomes: Iterable[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return (
        f"{counts.total()} scans = {counts['flagged']} flagged + "
        f"{counts['not_flagged']} not flagged + {counts['failed']} not screened"
    )


def write_summaries(folder: Path, outcomes: Sequence[Outcome], trained_on: str) -> None:
    origin = {"trained_on": trained_on}
    write_table(folder / "summary.csv", _SCAN_COLUMNS, (_scan_row(o) | origin for o in outcomes))
    rows = (_device_row(o.scan, device) | origin for o in outcomes for device in o.devices)
    write_table(folder / "devices.csv", _DEVICE_COLUMNS, rows)


def _scan_row(outcome: Outcome) -> dict[str, object]:
    row: dict[str, object] = {"scan": outcome.scan, "status": outcome.status}
    row |= {"result": result_path(outcome.scan) * outcome.has_result, "caution": outcome.caution}
    if outcome.error or outcome.score is None:  # A count of 0 would read as a bag without devices.
        return row | {"error": outcome.error}
    return row | {"devices": len(outcome.devices), "score": round(outcome.score, 6)}


def _device_row(scan: str, device: Device) -> dict[str, object]:
    box = [round(value, 2) for value in chain[float](*device.box_voxels, *device.box_mm)]
    return {
        "scan": scan,
        "number": device.number,
        "class": device.kind,
        "probability": round(device.probability, 6),
        **dict(zip(_BOX_COLUMNS, box, strict=True)),
        "volume_mm3": round(device.volume_mm3, 1),
    }
