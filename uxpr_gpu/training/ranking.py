"""The steps that both learned repacks end with: rank, calibrate, and set the threshold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from uxpr_gpu.assembly.assembler import OTHER, calibrated, log_odds
from uxpr_gpu.assembly.candidates import Candidates
from uxpr_gpu.assembly.groups import Groups
from uxpr_gpu.boxes import LEAST_OVERLAP, overlap
from uxpr_gpu.classifiers.boosting import Boosted
from uxpr_gpu.classifiers.members import Member
from uxpr_gpu.classifiers.table import Table
from uxpr_gpu.errors import SetupError
from uxpr_gpu.model import TrainingBag
from uxpr_gpu.progress import tracked
from uxpr_gpu.settings import Boosting, Repacking, Settings

_NAMED_FROM = 5  # A class with fewer training devices is reported as OTHER.
_POOR_FIT = 0.15  # From this overlap with a device, a candidate's target rises from 0.


@dataclass(frozen=True)
class Ranking:
    settings: Settings
    gpu: bool
    threads: int
    show: bool

    def boosters(
        self, title: str, data: Table, folds: np.ndarray, how: Boosting, wanted: np.ndarray
    ) -> dict[int, Member]:
        """One fitted without each of the `wanted` folds, and under -1 one fitted to all rows."""

        def fit(fold: int) -> Member:
            part, seed = data[folds != fold], self.settings.predict.seed
            if not len(part):
                return Member(None, np.zeros(1, int), np.ones(2))
            boosted = Boosted.fit(part.features, part.target, how, seed, self.gpu, part.weight)
            return Member(boosted, np.arange(2), np.ones(2))

        turns, threads = [-1, *np.unique(wanted).tolist()], 1 if self.gpu else self.threads
        fitted = Parallel(threads, prefer="threads", return_as="generator")(
            map(delayed(fit), turns)
        )
        return dict(zip(turns, tracked(fitted, title, "fit", len(turns), self.show), strict=True))

    def scorer(
        self, title: str, data: Table, folds: np.ndarray, how: Boosting
    ) -> tuple[Member, np.ndarray]:
        """Return a booster fitted to all rows, and each row's score with its bag held out."""
        boosters, scores = self.boosters(title, data, folds, how, folds), np.empty(len(data))
        for fold in np.unique(folds).tolist():
            scores[folds == fold] = boosters[fold].probabilities(data.features[folds == fold])[:, 1]
        return boosters[-1], scores

    def operating(
        self, picks: list[tuple[np.ndarray, np.ndarray]], bags: Sequence[TrainingBag]
    ) -> tuple[list[float], float, list[list[float]]]:
        """An `Assembler`'s last three fields, from each held-out bag's picks: their scores, and
        how they overlap its devices."""
        scores = np.concatenate([own for own, _ in picks])
        true = np.concatenate([_hits(overlaps) for _, overlaps in picks])
        calibration, n_devices = _calibrate(scores, true), sum(len(bag.classes) for bag in bags)
        curve = _curve(calibrated(scores, calibration), true, n_devices, len(bags))
        if not curve:
            raise SetupError(
                "The model would find none of the devices in bags that it has not seen. Add bags "
                "with devices, and check that the labels lie on them."
            )
        return calibration, operating_point(curve, self.settings.repack), curve


def candidate_table(found: Candidates | Groups, devices: np.ndarray, good_fit: float) -> Table:
    """What a ranker learns from one bag. Near copies of one candidate share their weight."""
    fit = overlap(found.boxes, devices).max(axis=1, initial=0)
    target = ((fit - _POOR_FIT) / (good_fit - _POOR_FIT)).clip(0, 1)
    copies = (overlap(found.boxes, found.boxes) > 0.3).sum(axis=1)
    return Table(found.features, target, np.zeros(len(target), int), copies**-0.5)


def reported_names(bags: Sequence[TrainingBag]) -> dict[str, str]:
    """What each class of device is called in the output."""
    counts = Counter(name for bag in bags for name in bag.classes)
    return {name: name if count >= _NAMED_FROM else OTHER for name, count in counts.items()}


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
    """The thresholds worth having: each lies midway between a false pick and the one before."""
    order = np.lexsort((true, -probabilities))
    ranked, true = np.append(probabilities[order], 0), np.append(true[order], False)
    ends = np.flatnonzero((true.cumsum()[:-1] > 0) & ~true[1:])
    columns = (ranked[ends] + ranked[ends + 1]) / 2, true.cumsum()[ends], (~true).cumsum()[ends]
    return (np.column_stack(columns) / [1, n_devices, n_bags]).tolist()


def operating_point(curve: list[list[float]], settings: Repacking) -> float:
    """Lower the threshold until enough devices are found, or too many false ones would be."""
    threshold = curve[0][0]  # A model that reports nothing would clear every bag.
    for lower, found, false_per_bag in curve:
        if false_per_bag > settings.most_false_per_bag:
            break
        threshold = lower
        if found >= min(settings.sensitivity, curve[-1][1]):  # Any lower would find no more.
            break
    return threshold
