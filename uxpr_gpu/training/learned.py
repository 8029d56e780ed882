"""Fit the repack `learned`. Each step learns from what the last said of bags it had not seen."""

from collections.abc import Sequence

import numpy as np

from uxpr_gpu.assembly.assembler import OTHER
from uxpr_gpu.assembly.candidates import propose
from uxpr_gpu.assembly.learned import Learned, choose
from uxpr_gpu.boxes import LEAST_OVERLAP, overlap
from uxpr_gpu.classifiers.boosting import Boosted
from uxpr_gpu.classifiers.members import Member
from uxpr_gpu.classifiers.table import Table, bag_folds
from uxpr_gpu.model import TrainingBag
from uxpr_gpu.settings import Boosting
from uxpr_gpu.training.ranking import Ranking, candidate_table, reported_names

_GOOD_FIT = 0.7


def fit_learned(
    table: Table, bags: Sequence[TrainingBag], electrical: np.ndarray, ranking: Ranking
) -> Learned:
    """`electrical` is the held-out vote on every row of the table."""
    predict, join_parts = ranking.settings.predict, ranking.settings.repack.join_parts
    folds, rounds = bag_folds(table, predict.folds, predict.seed), predict.xgboost.rounds
    how = Boosting(max(1, rounds // 2), 5, min(1, 36 / rounds), 0.15, 0.3, 48)
    fits = Table(table.features, table.fit, table.bag)
    wholeness, whole = ranking.scorer("Fitting outlines", fits, folds, how)

    present = np.unique(table.bag).tolist()
    rows = [np.flatnonzero(table.bag == bag) for bag in present]
    found = [propose(table.layout[r], electrical[r], whole[r], join_parts) for r in rows]
    overlaps = [overlap(c.boxes, bags[b].device_boxes) for b, c in zip(present, found, strict=True)]
    how = Boosting(rounds, 4, min(1, 12 / rounds), 0.25, 0.7, 48)
    each = zip(found, present, strict=True)
    candidates = Table.join([candidate_table(c, bags[b].device_boxes, _GOOD_FIT) for c, b in each])
    their_folds = np.array([folds[r[0]] for r in rows])[candidates.bag]
    ranker, held_out = ranking.scorer("Fitting devices", candidates, their_folds, how)
    scores = [held_out[candidates.bag == number] for number in range(len(found))]
    chosen = map(choose, (table.layout[r] for r in rows), found, scores)
    picks = [(own[i], o[i]) for own, o, i in zip(scores, overlaps, chosen, strict=True)]
    operating = ranking.operating(picks, bags)

    reported = reported_names(bags)
    names = [
        reported[bags[bag].classes[row.argmax()]] if row.max(initial=0) >= LEAST_OVERLAP else ""
        for bag, overlapping in zip(present, overlaps, strict=True)
        for row in overlapping
    ]
    namer, classes = _fit_namer(candidates, np.array(names), predict.seed)
    return Learned(ranker, classes, join_parts, *operating, wholeness, namer)


def _fit_namer(candidates: Table, names: np.ndarray, seed: int) -> tuple[Member, list[str]]:
    matched = candidates[names != ""]
    classes, target = np.unique(names[names != ""].tolist() or [OTHER], return_inverse=True)
    boosted = None
    if len(classes) > 1:
        how = Boosting(40, 3, 0.2, 0.5)
        boosted = Boosted.fit(matched.features, target, how, seed, False, matched.weight)
    return Member(boosted, np.arange(len(classes)), np.ones(len(classes))), classes.tolist()
