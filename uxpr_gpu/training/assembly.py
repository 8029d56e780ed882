"""Fit the learned repack. Each step learns from what the last said of bags it had not seen."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed

from uxpr_gpu.assembly.assembler import Assembler, calibrated, choose, log_odds
from uxpr_gpu.assembly.candidates import Candidates, propose
from uxpr_gpu.boxes import LEAST_OVERLAP, overlap
from uxpr_gpu.classifiers.boosting import Boosted
from uxpr_gpu.classifiers.members import Member
from uxpr_gpu.classifiers.table import Table, bag_folds
from uxpr_gpu.errors import SetupError
from uxpr_gpu.model import TrainingBag
from uxpr_gpu.progress import tracked
from uxpr_gpu.settings import Boosting, Repacking, Settings

OTHER = "other device"
_NAMED_FROM = 5  # A class with fewer training devices is reported as OTHER.
_POOR_FIT, _GOOD_FIT = 0.15, 0.7  # Between these overlaps a candidate's target rises from 0 to 1.


def fit_assembler(
    table: Table,
    bags: Sequence[TrainingBag],
    electrical: np.ndarray,
    settings: Settings,
    gpu: bool,
    threads: int,
    show: bool,
) -> Assembler:
    """`electrical` is the held-out vote on every row of the table."""
    repack, seed = settings.repack, settings.predict.seed
    folds = bag_folds(table, settings.predict.folds, seed)

    def cross_fit(title: str, data: Table, its_folds: np.ndarray, how: Boosting) -> tuple:
        """Return the member fitted to all rows, and each row's score with its bag held out."""

        def fit(fold: int) -> Member:
            part = data[its_folds != fold]
            return _scorer(Boosted.fit(part.features, part.target, how, seed, gpu, part.weight))

        turns = [-1, *np.unique(its_folds).tolist()]
        in_threads = Parallel(1 if gpu else threads, prefer="threads", return_as="generator")
        fitted = in_threads(delayed(fit)(fold) for fold in turns)
        whole, *others = tracked(fitted, title, "fit", len(turns), show)
        scores = np.empty(len(data))
        for fold, member in zip(turns[1:], others, strict=True):
            scores[its_folds == fold] = member.probabilities(data.features[its_folds == fold])[:, 1]
        return whole, scores

    rounds = settings.predict.xgboost.rounds
    how = Boosting(max(1, rounds // 2), 5, min(1, 36 / rounds), 0.15, 0.3, 48)
    fits = Table(table.features, table.fit, table.bag)
    wholeness, whole = cross_fit("Fitting outlines", fits, folds, how)

    present = np.unique(table.bag).tolist()
    rows = [np.flatnonzero(table.bag == bag) for bag in present]
    found = [propose(table.layout[r], electrical[r], whole[r], repack.join_parts) for r in rows]
    overlaps = [overlap(c.boxes, bags[b].device_boxes) for b, c in zip(present, found, strict=True)]
    candidates = Table.join([_as_table(*pair) for pair in zip(found, overlaps, strict=True)])
    their_folds = np.array([folds[r[0]] for r in rows])[candidates.bag]
    how = Boosting(rounds, 4, min(1, 12 / rounds), 0.25, 0.7, 48)
    ranker, scores = cross_fit("Fitting devices", candidates, their_folds, how)

    picked, true = [], []
    for number, (r, proposed, overlapping) in enumerate(zip(rows, found, overlaps, strict=True)):
        own = scores[candidates.bag == number]
        chosen = choose(table.layout[r], proposed, own)
        picked += own[chosen].tolist()
        true += _hits(overlapping[chosen])
    calibration = _calibrate(np.array(picked), np.array(true))
    probabilities = calibrated(np.array(picked), calibration)
    curve = _curve(probabilities, np.array(true), sum(len(bag.classes) for bag in bags), len(bags))
    if not curve:
        raise SetupError(
            "The model would find none of the devices in bags that it has not seen. Add bags with "
            "devices, and check that the labels lie on them."
        )

    names = [
        bags[bag].classes[row.argmax()] if row.max(initial=0) >= LEAST_OVERLAP else ""
        for bag, overlapping in zip(present, overlaps, strict=True)
        for row in overlapping
    ]
    namer, classes = _fit_namer(candidates, np.array(names), bags, seed)
    threshold = operating_point(curve, repack)
    return Assembler(
        wholeness, ranker, namer, classes, repack.join_parts, calibration, threshold, curve
    )


def _scorer(boosted: Boosted) -> Member:
    return Member(boosted, np.arange(2), np.ones(2))


def _as_table(candidates: Candidates, overlaps: np.ndarray) -> Table:
    """Near copies of one candidate share their weight."""
    target = ((overlaps.max(axis=1, initial=0) - _POOR_FIT) / (_GOOD_FIT - _POOR_FIT)).clip(0, 1)
    copies = (overlap(candidates.boxes, candidates.boxes) > 0.3).sum(axis=1)
    return Table(candidates.features, target, np.zeros(len(target), int), copies**-0.5)


def _hits(overlaps: np.ndarray) -> list[bool]:
    """Whether each pick, best first, finds a device that no better one has."""
    free, hits = np.ones(overlaps.shape[1], bool), []
    for row in overlaps:
        hits.append(bool((row * free).max(initial=0) >= LEAST_OVERLAP))
        if hits[-1]:
            free[(row * free).argmax()] = False
    return hits


def _calibrate(scores: np.ndarray, true: np.ndarray) -> list[float]:
    """Platt's scaling. Picks that cannot support it keep their scores."""
    from sklearn.linear_model import LogisticRegression

    if true.any() and not true.all():
        fitted = LogisticRegression().fit(log_odds(scores)[:, None], true)
        if fitted.coef_.item() > 0:
            return [fitted.coef_.item(), fitted.intercept_.item()]
    return [1.0, 0.0]


def _curve(
    probabilities: np.ndarray, true: np.ndarray, n_devices: int, n_bags: int
) -> list[list[float]]:
    """The thresholds worth having: each lies midway between a true pick and the next false one."""
    order = np.lexsort((true, -probabilities))
    ranked, true = np.append(probabilities[order], 0), np.append(true[order], False)
    ends = np.flatnonzero(true[:-1] & ~true[1:])
    columns = (ranked[ends] + ranked[ends + 1]) / 2, true.cumsum()[ends], (~true).cumsum()[ends]
    return (np.column_stack(columns) / [1, n_devices, n_bags]).tolist()


def operating_point(curve: list[list[float]], settings: Repacking) -> float:
    """Lower the threshold until enough devices are found, or too many false ones would be."""
    threshold = curve[0][0]  # A model that reports nothing would clear every bag.
    for lower, found, false_per_bag in curve:
        if false_per_bag > settings.most_false_per_bag:
            break
        threshold = lower
        if found >= settings.sensitivity:
            break
    return threshold


def _fit_namer(
    candidates: Table, names: np.ndarray, bags: Sequence[TrainingBag], seed: int
) -> tuple[Member, list[str]]:
    counts = Counter(name for bag in bags for name in bag.classes)
    matched = candidates[names != ""]
    kept = [name if counts[name] >= _NAMED_FROM else OTHER for name in names[names != ""]]
    classes, target = np.unique(kept or [OTHER], return_inverse=True)
    boosted = None
    if len(classes) > 1:
        how = Boosting(40, 3, 0.2, 0.5)
        boosted = Boosted.fit(matched.features, target, how, seed, False, matched.weight)
    return Member(boosted, np.arange(len(classes)), np.ones(len(classes))), classes.tolist()
