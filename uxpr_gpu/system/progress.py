"""Show progress: a bar on a terminal, and plain lines anywhere else."""

import io
import math
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_LOG_EVERY_S, _MOST_SILENT_S = 20, 25


class _Bar(tqdm):
    last_shown = -math.inf  # any bar, by `time.monotonic`

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        _Bar.last_shown = time.monotonic()
        super().display(msg, pos)


class _Lines(_Bar):
    """For logs, which would fill with a bar's redrawings."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg != "":
            _Bar.last_shown = time.monotonic()
            print(self, file=sys.stderr, flush=True)


def progress_bar(title: str, unit: str, total: int, show: bool = True) -> tqdm:
    on_terminal = sys.stderr.isatty()
    count = "{percentage:3.0f}%|{bar}| {n}/{total}" if on_terminal else "{n} of {total}"
    return (_Bar if on_terminal else _Lines)(
        desc=title,
        total=total,
        disable=not show,
        file=sys.stderr if on_terminal else io.StringIO(),
        bar_format=f"{{desc}}: {count} {unit}s [{{elapsed}}, {{remaining}} left{{postfix}}]",
        mininterval=0.2 if on_terminal else _LOG_EVERY_S,
        maxinterval=2 * _LOG_EVERY_S,
        miniters=0,
        smoothing=0,
    )


def tracked[T](items: Iterable[T], title: str, unit: str, total: int, show: bool) -> Iterator[T]:
    with progress_bar(title, unit, total, show) as bar:
        for item in items:
            bar.update()
            yield item


@contextmanager
def heartbeat(title: str) -> Iterator[None]:
    """Say that some work goes on, whenever no bar has shown progress for a while."""
    started, done = time.monotonic(), threading.Event()

    def beat() -> None:
        last = started
        while not done.wait(last + _MOST_SILENT_S - time.monotonic()):
            if _Bar.last_shown > last:
                last = _Bar.last_shown
            else:
                elapsed = tqdm.format_interval((last := time.monotonic()) - started)
                tqdm.write(f"{title} goes on [{elapsed}]", sys.stderr)

    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
