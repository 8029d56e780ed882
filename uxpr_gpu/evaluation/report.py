"""An evaluation's findings: gathered, written as CSV files, plots and a page, and shown as text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from uxpr_gpu.evaluation import plots
from uxpr_gpu.evaluation.cases import Case
from uxpr_gpu.evaluation.measures import breakdown
from uxpr_gpu.evaluation.measures.curve import Curve
from uxpr_gpu.evaluation.measures.detection import measures
from uxpr_gpu.evaluation.measures.intervals import difference
from uxpr_gpu.evaluation.mistakes import PAGE, PICTURES, Mistake, find_mistakes, write_page
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.system.tables import write_table
from uxpr_gpu.training.metrics import scores

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_TABLES = (
    *("classifiers", "detection", "curve", "classes", "confusion", "calibration", "mistakes"),
    *("comparison", "changes", "bags", "left_out", "splits"),
)
_PLOTS = ("roc", "curve", "calibration", "confusion")
_MARK = ".uxpr-evaluation"


@dataclass
class EvaluationReport:
    data: str  # what the bags are. Every table and plot repeats it.
    unscreened: int = 0  # of a scored run's scans
    tables: dict[str, list[Row]] = field(default_factory=lambda: {name: [] for name in _TABLES})
    #: By experiment and classifier: whether each case is electrical, and its score.
    roc: dict[str, dict[str, tuple[np.ndarray, np.ndarray]]] = field(default_factory=dict)
    shown: dict[str, Sequence[Mistake]] = field(default_factory=dict)  # by heading

    def __repr__(self) -> str:
        names = ", ".join(name for name, rows in self.tables.items() if rows)
        return f"<Evaluation, {self.data}. Tables: {names}>"

    def __getattr__(self, name: str) -> "pd.DataFrame":
        """Each table is an attribute, named as its file is."""
        import pandas as pd

        if name not in _TABLES:
            raise AttributeError(name)
        return pd.DataFrame(self.tables[name]).assign(data=self.data)

    def add_cases(
        self,
        experiment: str,
        target: np.ndarray,
        opinions: Opinions,
        thresholds: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """A classifier without `thresholds`, one for each case, gives its likeliest class."""
        about = {"cases": len(target), "electrical": int((target > 0).sum())}
        for name, opinion in opinions.items():
            measured = scores(target, opinion, (thresholds or {}).get(name))
            self._add("classifiers", experiment, name, [about | measured])
            self.roc.setdefault(experiment, {})[name] = target > 0, 1 - opinion[:, 0]

    def add_bags(
        self, experiment: str, classifier: str, cases: Sequence[Case], in_detail: bool = True
    ) -> None:
        def add(table: str, rows: Iterable[Mapping[str, Any]]) -> None:
            self._add(table, experiment, classifier, rows)

        about = {"bags": len(cases)}
        estimates = {name: measure.estimate() for name, measure in measures(cases).items()}
        add("detection", (about | {"measure": k} | each._asdict() for k, each in estimates.items()))
        add("bags", (case.row() for case in cases))
        ranking = np.array([c.electrical for c in cases]), np.array([c.score for c in cases])
        self.roc.setdefault(f"{experiment}-bags", {})[classifier] = ranking
        if cases[0].truth:
            add("curve", Curve(cases).rows())
        if in_detail:
            add("calibration", breakdown.calibration(cases))
        if in_detail and cases[0].truth:
            add("classes", breakdown.by_class_and_size(cases))
            add("confusion", breakdown.confusion(cases))
            mistakes = [mistake for case in cases for mistake in find_mistakes(case)]
            add("mistakes", (mistake.row() for mistake in mistakes))
            self.shown[f"{experiment}, {classifier}"] = mistakes

    def add_comparison(
        self, names: Sequence[str], first: Sequence[Case], second: Sequence[Case]
    ) -> None:
        """Add the differences between two runs on the same bags, in the same order."""
        about, others = {"first_run": names[0], "second_run": names[1]}, measures(second)
        for name, measure in measures(first).items():
            change, low, high = difference(measure, others[name])
            values = {"measure": name, "first": measure.value, "second": others[name].value}
            self.tables["comparison"].append(
                about | values | {"difference": change, "low": low, "high": high}
            )
        for one, other in zip(first, second, strict=True):
            if one.errors != other.errors:
                change_of = {
                    "scan": one.scan,
                    "change": "better" if other.errors < one.errors else "worse",
                }
                errors = {"first_mistakes": one.errors, "second_mistakes": other.errors}
                self.tables["changes"].append(about | change_of | errors)

    def _add(
        self, table: str, experiment: str, classifier: str, rows: Iterable[Mapping[str, Any]]
    ) -> None:
        self.tables[table] += [
            {"experiment": experiment, "classifier": classifier, **r} for r in rows
        ]

    def _grouped(self, table: str) -> dict[str, dict[str, list[Row]]]:
        """By experiment and classifier."""
        groups: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in self.tables[table]:
            groups[row["experiment"]][row["classifier"]].append(row)
        return groups

    def write(self, folder: Path) -> None:
        for earlier in _outputs(folder):
            earlier.unlink()
        pictures = write_page(folder, self.data, self.shown) if self.shown else []
        for row, picture in zip(self.tables["mistakes"], pictures, strict=True):
            row["picture"] = picture
        for name, rows in self.tables.items():
            if rows:
                cells = (
                    {k: _cell(v) for k, v in row.items()} | {"data": self.data} for row in rows
                )
                write_table(folder / f"{name}.csv", [*rows[0], "data"], cells)
        self._plot(folder)

    def _plot(self, folder: Path) -> None:
        def where(plot: str, experiment: str, suffix: str = "") -> tuple[Path, str]:
            return folder / f"{plot}-{experiment}{suffix}.png", f"{experiment}: {self.data}"

        for experiment, rankings in self.roc.items():
            plots.plot_roc(*where("roc", experiment), rankings)
        for experiment, curves in self._grouped("curve").items():
            points = {
                name: (rows[1]["value"], rows[0]["value"])
                for name, rows in self._grouped("detection")[experiment].items()
            }
            plots.plot_curve(*where("curve", experiment), curves, points)
        for experiment, tables in self._grouped("calibration").items():
            plots.plot_calibration(*where("calibration", experiment), tables)
        for experiment, tables in self._grouped("confusion").items():
            for number, (name, rows) in enumerate(tables.items(), 1):
                path, title = where("confusion", experiment, f"-{number}" * (len(tables) > 1))
                plots.plot_confusion(path, f"{name}, {title}", rows)

    def lines(self) -> Iterator[str]:
        columns = ("accuracy", "auroc", "nll", "sensitivity", "specificity")
        for experiment, classifiers in self._grouped("classifiers").items():
            yield f"\n{experiment:20}" + "".join(f"{column:>12}" for column in columns)
            for name, (row,) in classifiers.items():
                yield f"  {name:18}" + "".join(f"{row[column]:12.3f}" for column in columns)
        for experiment, classifiers in self._grouped("detection").items():
            for name, rows in classifiers.items():
                yield f"\n{experiment}, {name}: {rows[0]['bags']} bags (95% intervals)"
                yield from (
                    "  {measure:24}{value:7.3f} ({low:.3f} to {high:.3f})".format(**r) for r in rows
                )
                if bins := self._grouped("calibration")[experiment][name]:
                    yield f"  {'calibration_error':24}{breakdown.calibration_error(bins):7.3f}"
                misses = [
                    m.cause for m in self.shown.get(f"{experiment}, {name}", ()) if m.kind == "miss"
                ]
                yield from _tally("  Misses", misses)
        if rows := self.tables["comparison"]:
            yield "\n{second_run} less {first_run}, on the same bags (95% intervals)".format(
                **rows[0]
            )
            yield from (
                "  {measure:24}{difference:+7.3f} ({low:+.3f} to {high:+.3f})".format(**r)
                for r in rows
            )
            yield from _tally("  Bags", [row["change"] for row in self.tables["changes"]])
        yield from _tally("\nLeft out", [row["reason"] for row in self.tables["left_out"]])


def _tally(title: str, words: list[str]) -> Iterator[str]:
    if words:
        yield f"{title}: {', '.join(f'{n} {word}' for word, n in Counter(words).most_common())}."


def claim(folder: Path) -> bool:
    """Mark a folder as an evaluation's, unless that would put someone's files at risk."""
    if _outputs(folder) and not (folder / _MARK).exists():
        return False
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    return True


def _outputs(folder: Path) -> list[Path]:
    patterns = [PAGE, f"{PICTURES}/{'[0-9]' * 5}*.jpg", *(f"{name}.csv" for name in _TABLES)]
    patterns += [f"{name}-*.png" for name in _PLOTS]
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if np.isnan(value) else round(float(value), 6)
    return value
