"""An evaluation's findings: gathered, written as CSV files and plots, and shown as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from uxpr_gpu.evaluation.detection import BagScore, summarise
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.system.files import writing
from uxpr_gpu.system.tables import write_table
from uxpr_gpu.training.metrics import scores

if TYPE_CHECKING:
    import pandas as pd

_TABLES = ("classifiers", "detection", "bags", "splits")
_MARK = ".uxpr-evaluation"


@dataclass
class EvaluationReport:
    data: str  # what the bags are. Every table and plot repeats it.
    unscreened: int = 0  # of a scored run's scans
    tables: dict[str, list[dict[str, Any]]] = field(
        default_factory=lambda: {name: [] for name in _TABLES}
    )
    #: By experiment and classifier: whether each case is electrical, and its score.
    curves: dict[str, dict[str, tuple[np.ndarray, np.ndarray]]] = field(default_factory=dict)

    def __repr__(self) -> str:
        names = ", ".join(name for name, rows in self.tables.items() if rows)
        return f"<Evaluation, {self.data}. Tables: {names}>"

    def __getattr__(self, name: str) -> "pd.DataFrame":
        """Each table is an attribute, named as its file is."""
        import pandas as pd

        if name not in _TABLES:
            raise AttributeError(name)
        return pd.DataFrame(self.tables[name]).assign(data=self.data)

    def add_cases(self, experiment: str, target: np.ndarray, opinions: Opinions) -> None:
        about = {"cases": len(target), "electrical": int((target > 0).sum())}
        for name, opinion in opinions.items():
            row = {"experiment": experiment, "classifier": name, **about, **scores(target, opinion)}
            self.tables["classifiers"].append(row)
            self.curves.setdefault(experiment, {})[name] = target > 0, 1 - opinion[:, 0]

    def add_bags(self, experiment: str, classifier: str, bag_scores: Sequence[BagScore]) -> None:
        about = {"experiment": experiment, "classifier": classifier}
        for measure, estimate in summarise(bag_scores).items():
            row = about | {"bags": len(bag_scores), "measure": measure} | estimate._asdict()
            self.tables["detection"].append(row)
        for bag_score in bag_scores:
            cells = bag_score._asdict() | {"missed": "; ".join(bag_score.missed or ())}
            self.tables["bags"].append(about | cells)
        curve = (
            np.array([bag.electrical for bag in bag_scores]),
            np.array([bag.score for bag in bag_scores]),
        )
        self.curves.setdefault(f"{experiment}-bags", {})[classifier] = curve

    def write(self, folder: Path) -> None:
        for earlier in _outputs(folder):
            earlier.unlink()
        for name, rows in self.tables.items():
            if rows:
                cells = (
                    {k: _cell(v) for k, v in row.items()} | {"data": self.data} for row in rows
                )
                write_table(folder / f"{name}.csv", [*rows[0], "data"], cells)
        for experiment, curves in self.curves.items():
            _plot(folder / f"roc-{experiment}.png", f"{experiment}: {self.data}", curves)

    def lines(self) -> Iterator[str]:
        measures = ("accuracy", "auroc", "nll", "sensitivity", "specificity")
        heading = None
        for row in self.tables["classifiers"]:
            if row["experiment"] != heading:
                heading = row["experiment"]
                yield f"\n{heading:20}" + "".join(f"{measure:>12}" for measure in measures)
            yield f"  {row['classifier']:18}" + "".join(f"{row[m]:12.3f}" for m in measures)
        for row in self.tables["detection"]:
            if (title := "{experiment}, {classifier}: {bags} bags".format(**row)) != heading:
                yield f"\n{(heading := title)} (95% intervals)"
            yield "  {measure:18}{value:7.3f} ({low:.3f} to {high:.3f})".format(**row)


def claim(folder: Path) -> bool:
    """Mark a folder as an evaluation's, unless that would put someone's files at risk."""
    if _outputs(folder) and not (folder / _MARK).exists():
        return False
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    return True


def _outputs(folder: Path) -> list[Path]:
    tables = (folder / f"{name}.csv" for name in _TABLES)
    return [*filter(Path.exists, tables), *folder.glob("roc-*.png")]


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if np.isnan(value) else round(float(value), 4)
    return value


def _plot(path: Path, title: str, curves: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from sklearn.metrics import auc, roc_curve

    figure = Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, (electrical, score) in curves.items():
        if electrical.any() and not electrical.all():
            false, true, _ = roc_curve(electrical, score)
            axes.plot(false, true, linewidth=1.2, label=f"{name} ({auc(false, true):.3f})")
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    axes.set_title(title, fontsize=10, wrap=True, parse_math=False)
    if len(axes.lines) > 1:
        axes.legend(title="AUROC", loc="lower right", fontsize=8)
    with writing(path) as aside:
        figure.savefig(aside, format="png", dpi=110)
