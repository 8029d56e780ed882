"""Show progress: a bar on a terminal, and plain lines anywhere else."""

import io
import sys
from collections.abc import Iterable, Iterator

from tqdm import tqdm

_LOG_EVERY_S = 30


class _Lines(tqdm):
    """For logs, which would fill with a bar's redrawings."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg != "":
            print(self, file=sys.stderr, flush=True)


def progress_bar(title: str, unit: str, total: int, show: bool = True) -> tqdm:
    on_terminal = sys.stderr.isatty()
    count = "{percentage:3.0f}%|{bar}| {n}/{total}" if on_terminal else "{n} of {total}"
    return (tqdm if on_terminal else _Lines)(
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
