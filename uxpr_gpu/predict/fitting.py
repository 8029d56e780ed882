"""Fit every classifier that a config asks for, and weigh them with whole bags held out."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from uxpr_gpu.predict.ensemble import Ensemble, Opinions
from uxpr_gpu.predict.members import QUICK, Member, fit_member
from uxpr_gpu.predict.table import Probabilities, Table, bag_folds
from uxpr_gpu.predict.vote import (
    SUSPECT,
    VOTE,
    XGBOOST,
    combine,
    member_names,
    scatter_rows,
    weigh,
)
from uxpr_gpu.settings import Predicting
from uxpr_gpu.system.progress import tracked

#: With fewer segments than this, starting processes costs more than they save.
_WORTH_PROCESSES = 2000
#: Behind a gate, members learn only from the segments that XGBoost gave at least this.
LOWEST_GATE = 0.02

# joblib replaces a process that has grown by 300 MB, as aeon's compiled code makes it do.
warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="joblib")


class OutOfFold(NamedTuple):
    """What each member and ensemble said of some rows when their bags were left out of training."""

    rows: np.ndarray
    opinions: dict[str, Probabilities]


@dataclass(frozen=True)
class EnsembleTrainer:
    n_classes: int
    settings: Predicting
    gpu: bool = False
    threads: int = 1
    show: bool = False

    def ensemble(self, table: Table, every_row: bool = False) -> tuple[Ensemble, OutOfFold]:
        """Fit the ensemble, and return it with its out-of-fold opinions.

        Without `every_row` or a gate, only a sample of the rows gets held-out opinions.
        """
        settings, names = self.settings, member_names(self.settings)
        folds = bag_folds(table, settings.folds, settings.seed)
        if settings.gate and XGBOOST in names and len(names) > 1:
            return self._gated(table, folds)
        rows = np.random.default_rng(settings.seed).permutation(len(table))
        rows = np.sort(rows[: None if every_row else settings.held_out_segments])
        members, opinions = self._cross_fit(names, table, folds, rows)
        weights = weigh(opinions, table.target[rows], settings)
        return Ensemble(members, weights, names=table.names), OutOfFold(
            rows, combine(opinions, weights)
        )

    def fit_gate(self, table: Table) -> tuple[dict[str, Member], Opinions, NDArray[np.bool_]]:
        """XGBoost, its out-of-fold opinion, and the rows that the other members may learn from."""
        folds = bag_folds(table, self.settings.folds, self.settings.seed)
        xgboost, first = self._cross_fit([XGBOOST], table, folds, np.arange(len(table)))
        return xgboost, first, 1 - first[XGBOOST][:, 0] >= LOWEST_GATE

    def _gated(self, table: Table, folds: np.ndarray) -> tuple[Ensemble, OutOfFold]:
        """The gate lies at half the least that XGBoost gave any segment of a device that the full
        vote took up, so on held-out bags it settles none of those."""
        rows, settings = np.arange(len(table)), self.settings
        xgboost, first, asked = self.fit_gate(table)
        suspicion = 1 - first[XGBOOST][:, 0]
        names = [name for name in member_names(settings) if name != XGBOOST]
        members, rest = self._cross_fit(names, table[asked], folds[asked], np.arange(asked.sum()))
        on_asked = rest | {XGBOOST: first[XGBOOST][asked]}
        weights = weigh(on_asked, table.target[asked], settings)

        least = min(SUSPECT, settings.threshold or SUSPECT)
        taken_up = (1 - combine(on_asked, weights)[VOTE][:, 0] > least) & (table.target[asked] > 0)
        gate = max(LOWEST_GATE, float(suspicion[asked][taken_up].min(initial=least)) / 2)
        passed = suspicion >= gate
        opinions = first | {
            name: scatter_rows(p[passed[asked]], passed) for name, p in rest.items()
        }
        ensemble = Ensemble(xgboost | members, weights, gate, table.names, np.flatnonzero(asked))
        return ensemble, OutOfFold(rows, combine(opinions, weights))

    def _cross_fit(
        self, names: list[str], table: Table, folds: np.ndarray, rows: np.ndarray
    ) -> tuple[dict[str, Member], dict[str, Probabilities]]:
        """Return members fitted to all of the table, and their held-out opinions of `rows`."""
        # Fold -1 leaves nothing out, and gives the members that are kept.
        jobs = [(name, fold) for fold in (-1, *np.unique(folds[rows]).tolist()) for name in names]
        jobs.sort(key=lambda job: job[0] not in QUICK)

        def work(name: str, fold: int) -> tuple:
            held_out = table.features[rows[folds[rows] == fold]] if fold >= 0 else None
            fit = partial(
                fit_member, name, table[folds != fold], self.n_classes, self.settings, self.gpu
            )
            return delayed(_fit_and_predict)(fit, held_out)

        def results() -> Iterator[Any]:
            threads = 1 if self.gpu else self.threads
            yield from Parallel(threads, prefer="threads", return_as="generator")(
                work(*job) for job in jobs if job[0] in QUICK
            )
            processes = self.threads if len(table) >= _WORTH_PROCESSES else 1
            yield from Parallel(processes, return_as="generator", max_nbytes=None)(
                work(*job) for job in jobs if job[0] not in QUICK
            )

        title = f"Fitting {names[0] if len(names) == 1 else 'classifiers'}"
        members, opinions = {}, {name: np.empty((len(rows), self.n_classes)) for name in names}
        shown = tracked(results(), title, "fit", len(jobs), self.show)
        for (name, fold), done in zip(jobs, shown, strict=True):
            if fold < 0:
                members[name] = done
            else:
                opinions[name][folds[rows] == fold] = done
        return members, opinions


def _fit_and_predict(
    fit: Callable[[], Member], held_out: np.ndarray | None
) -> Member | Probabilities:
    member = fit()
    return member if held_out is None else member.probabilities(held_out)
