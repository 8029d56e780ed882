"""An evaluation's plots."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.system.files import writing

Rows = Sequence[Mapping[str, Any]]


def plot_roc(path: Path, title: str, curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    from sklearn.metrics import auc, roc_curve

    with _plot(path, title, "1 - specificity", "Sensitivity", legend="AUROC") as axes:
        axes.plot([0, 1], [0, 1], ":", color="grey")
        for name, (electrical, score) in curves.items():
            if electrical.any() and not electrical.all():
                false, true, _ = roc_curve(electrical, score)
                axes.plot(false, true, linewidth=1.2, label=f" {name} ({auc(false, true):.3f})")


def plot_curve(
    path: Path, title: str, curves: Mapping[str, Rows], points: Mapping[str, tuple[float, float]]
) -> None:
    """Plot the share of devices found against false detections a bag.

    `points` are the false detections a bag and the share found at each one's own threshold.
    """
    with _plot(
        path, title, "False detections a bag", "Share of devices found", "Dots: as reported"
    ) as axes:
        for name, rows in curves.items():
            false, found = (
                [0, *(row[key] for row in rows)] for key in ("false_per_bag", "devices_found")
            )
            (line,) = axes.plot(false, found, linewidth=1.4, label=f" {name}")
            axes.plot(*points[name], "o", color=line.get_color(), clip_on=False)
        axes.set_xscale("symlog", linthresh=0.1, linscale=0.6)
        ticks = [
            tick
            for tick in (0, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20)
            if tick <= max(1, axes.get_xlim()[1])
        ]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set(xlim=(0, None), ylim=(0, 1.02))


def plot_calibration(path: Path, title: str, tables: Mapping[str, Rows]) -> None:
    with _plot(path, title, "Probability given", "Share that is true (95% intervals)") as axes:
        axes.plot([0, 1], [0, 1], ":", color="grey")
        for name, rows in tables.items():
            said, true, low, high = (
                np.array([row[key] for row in rows])
                for key in ("probability", "true_share", "low", "high")
            )
            axes.errorbar(
                said,
                true,
                np.abs([low - true, high - true]),
                fmt="o-",
                elinewidth=0.6,
                label=f" {name}",
            )


def plot_confusion(path: Path, title: str, rows: Rows) -> None:
    true, reported = (
        sorted({row[key] for row in rows}, key=lambda name: (not name, name))
        for key in ("true_class", "reported_class")
    )
    counts = np.zeros((len(true), len(reported)), int)
    for row in rows:
        counts[true.index(row["true_class"]), reported.index(row["reported_class"])] = row["count"]
    with _plot(path, title, "Reported as", "True class") as axes:
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1.6, aspect="auto")
        for y, x in np.argwhere(counts):
            axes.text(x, y, counts[y, x], ha="center", va="center", fontsize=8)
        text: dict[str, Any] = {"fontsize": 8, "parse_math": False}
        axes.set_xticks(
            range(len(reported)),
            [n or "(missed)" for n in reported],
            rotation=45,
            ha="right",
            **text,
        )
        axes.set_yticks(range(len(true)), [name or "(false detection)" for name in true], **text)
        axes.grid(False)


@contextmanager
def _plot(path: Path, title: str, x: str, y: str, legend: str | None = None) -> Iterator[Any]:
    """Labels start with a space, since Matplotlib hides one that starts with an underscore."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.5, 6), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.25)
    yield axes
    axes.set_title(title, fontsize=10, wrap=True, parse_math=False)
    if axes.get_legend_handles_labels()[0]:
        for text in axes.legend(title=legend, loc="lower right", fontsize=8).get_texts():
            text.set_parse_math(False)
    with writing(path) as aside:
        figure.savefig(aside, format="png", dpi=110)
