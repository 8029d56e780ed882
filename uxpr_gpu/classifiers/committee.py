"""Fit every classifier that a config asks for, and weigh them with whole bags held out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from uxpr_gpu.classifiers.members import QUICK, Member, fit_member
from uxpr_gpu.classifiers.table import Probabilities, Table, bag_folds
from uxpr_gpu.classifiers.vote import combine, member_names, weigh
from uxpr_gpu.progress import tracked
from uxpr_gpu.settings import Predicting

#: With fewer segments than this, starting processes costs more than they save.
_WORTH_PROCESSES = 2000


@dataclass(frozen=True)
class Committee:
    members: dict[str, Member]
    weights: dict[str, float]


class HeldOut(NamedTuple):
    """What each member and ensemble said of some rows when their bags were left out of training."""

    rows: np.ndarray
    opinions: dict[str, Probabilities]


def fit_committee(
    table: Table, n_classes: int, settings: Predicting, gpu: bool, threads: int, show: bool = False
) -> tuple[Committee, HeldOut]:
    folds = bag_folds(table, settings.folds, settings.seed)
    rows = np.random.default_rng(settings.seed).permutation(len(table))
    rows = rows[: settings.held_out_segments]
    rows = rows[np.lexsort((rows, folds[rows]))]
    names = member_names(settings)
    # Fold -1 leaves nothing out, and gives the members that are kept.
    jobs = [(name, fold) for fold in (-1, *np.unique(folds[rows]).tolist()) for name in names]
    jobs.sort(key=lambda job: job[0] not in QUICK)

    def work(name: str, fold: int) -> tuple:
        trial = table.features[rows[folds[rows] == fold]] if fold >= 0 else None
        arguments = name, table[folds != fold], n_classes, settings, gpu
        return delayed(_fit_and_try)(trial, *arguments)

    def results() -> Iterator[Any]:
        yield from Parallel(1 if gpu else threads, prefer="threads", return_as="generator")(
            work(*job) for job in jobs if job[0] in QUICK
        )
        processes = threads if len(table) >= _WORTH_PROCESSES else 1
        yield from Parallel(processes, return_as="generator", max_nbytes=None)(
            work(*job) for job in jobs if job[0] not in QUICK
        )

    done = dict(zip(jobs, tracked(results(), "Fitting", "fit", len(jobs), show), strict=True))
    opinions = {
        name: np.concatenate([done[job] for job in jobs if job[0] == name and job[1] >= 0])
        for name in names
    }
    weights = weigh(opinions, table.target[rows], settings)
    committee = Committee({name: done[name, -1] for name in names}, weights)
    return committee, HeldOut(rows, combine(opinions, weights, settings))


def _fit_and_try(trial: np.ndarray | None, *arguments: Any) -> Member | Probabilities:
    member = fit_member(*arguments)
    return member if trial is None else member.probabilities(trial)
