"""How fast a run goes, and how long the rest will take."""

import json
import shutil
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Self

from uxpr_gpu.pipeline import ON_THE_CARD
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.system.progress import progress_bar

_PACE = "pace.json"


class RunProgress:
    """Shows progress, and leaves it in the run folder for `uxpr status`."""

    def __init__(self, folder: Path, total: int, watching: bool) -> None:
        self._path, self._total, self._watching = folder / _PACE, total, watching
        self._started, self._noted, self._done = time.time(), 0.0, 0
        self._bar = progress_bar("Screening", "scan", total)

    def __enter__(self) -> Self:
        self._path.unlink(missing_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        with suppress(OSError):
            self._path.unlink(missing_ok=True)

    def expect(self, count: int) -> None:
        if count and self._watching and self._done == self._total:  # Waiting is not working.
            self._started, self._done, self._total = time.time(), 0, 0
        self._total += count
        self._bar.total = (self._bar.total or 0) + count

    def advance(self) -> None:
        self._done += 1
        now = time.time()
        per_hour = 3600 * self._done / max(now - self._started, 1e-3)
        self._bar.set_postfix_str(f"{per_hour:,.0f} bags an hour", refresh=False)
        self._bar.update()
        if now - self._noted > 1 or self._done == self._total:
            self._noted = now
            self._path.write_text(json.dumps([per_hour, self._total - self._done]))


def current_pace(folder: Path) -> str:
    """Describe the pace of a run that is going on."""
    try:
        per_hour, left = json.loads((folder / _PACE).read_text())
    except (OSError, ValueError):  # It is not there yet, or is being written.
        return "no pace measured yet"
    if not left:
        return "no scan is waiting"
    return f"{per_hour:,.0f} bags an hour, {_duration(3600 * left / per_hour)} left"


def forecast(sample: list[Outcome], left: int, slots: int, cards: int, folder: Path) -> str:
    """Scale up a sample's busy time. Its wall time would include starting and idling."""
    screened = [outcome for outcome in sample if outcome.has_result]
    if not screened:
        return "No forecast: none of the sample could be screened."
    seconds = fmean(sum(outcome.timings_s.values()) for outcome in screened) / max(slots, 1)
    if cards:
        on_card = fmean(sum(o.timings_s.get(stage, 0) for stage in ON_THE_CARD) for o in screened)
        seconds = max(seconds, on_card / cards)
    need, free = left * fmean(o.stamp[0] for o in screened), shutil.disk_usage(folder).free
    return (
        f"Forecast for the other {left} scans: {_duration(left * seconds)} at "
        f"{3600 / seconds:,.0f} bags an hour, and {need / 1e6:,.1f} MB of disk "
        f"({'but only ' if need > free else ''}{free / 1e6:,.0f} MB are free)."
    )


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
