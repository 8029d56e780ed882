"""The interface through which each repack method is fitted, and what its trainers share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.predict.members import Member, fit_booster
from uxpr_gpu.predict.table import Table
from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.votes import Votes
from uxpr_gpu.settings import Boosting, Settings
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.training.data.examples import Example
from uxpr_gpu.training.network.sampler import NetworkInputs
from uxpr_gpu.training.repack.boosting import RepackBoosting, repack_boosting
from uxpr_gpu.training.repack.threshold import calibrate_and_threshold


class TrainingSample(NamedTuple):
    bag: TrainingBag
    rows: SegmentTable
    inputs: NetworkInputs | None = None  # if the network is to learn from it


@dataclass
class RepackTrainer(ABC):
    settings: Settings
    gpu: bool
    threads: int
    show: bool
    #: By bag, once it is fitted: the devices found out of fold, and the false detections.
    tallies: dict[int, list[int]] = field(default_factory=dict)

    @staticmethod
    def table_columns(example: Example) -> dict[str, Any]:
        """The further columns of a bag's `Table` that it learns from."""
        return {}

    def prepare(self, samples: list[TrainingSample], earlier: Any) -> list[TrainingSample]:
        """Do what needs the bags' voxels. `earlier` is the repacker being extended, or None."""
        return samples

    @abstractmethod
    def fit(
        self, table: SegmentTable, bags: Sequence[TrainingBag], electrical: np.ndarray
    ) -> Repacker:
        """Fit the repack method to a training table.

        `electrical` is the out-of-fold vote on each row, if the method `is_fitted`.

        The table has rows only of bags whose labels are complete.
        """

    def calibrate(
        self, table: SegmentTable, detections: list[tuple], bags: Sequence[TrainingBag]
    ) -> dict[str, Any]:
        """See `calibrate_and_threshold`. There are detections for each bag of the table."""
        complete = [bag for bag in bags if bag.complete]
        fields, tallies = calibrate_and_threshold(detections, complete, self.settings.repack)
        self.tallies = dict(zip(np.unique(table.bag).tolist(), tallies, strict=True))
        return fields

    @property
    def fits_at_once(self) -> int:
        return 1 if self.gpu else self.threads

    @property
    def boosting(self) -> RepackBoosting:
        return repack_boosting(self.settings.predict.xgboost.rounds)

    def fit_by_fold(
        self, title: str, data: Table, folds: np.ndarray, how: Boosting, wanted: np.ndarray
    ) -> dict[int, Member]:
        """One booster without each of the `wanted` folds, and under -1 one fitted to all rows."""

        def fit(fold: int) -> Member:
            return fit_booster(data[folds != fold], 2, how, self.settings.predict.seed, self.gpu)

        turns = [-1, *np.unique(wanted).tolist()]
        fitted = Parallel(self.fits_at_once, prefer="threads", return_as="generator")(
            map(delayed(fit), turns)
        )
        return dict(zip(turns, tracked(fitted, title, "fit", len(turns), self.show), strict=True))

    def cross_fit(
        self, title: str, data: Table, folds: np.ndarray, how: Boosting
    ) -> tuple[Member, np.ndarray]:
        """Return a booster fitted to all rows, and each row's out-of-fold score."""
        boosters, scores = self.fit_by_fold(title, data, folds, how, folds), np.empty(len(data))
        for fold in np.unique(folds).tolist():
            scores[folds == fold] = boosters[fold].probabilities(data.features[folds == fold])[:, 1]
        return boosters[-1], scores


class VotesTrainer(RepackTrainer):
    def fit(
        self, table: SegmentTable, bags: Sequence[TrainingBag], electrical: np.ndarray
    ) -> Votes:
        return Votes(self.settings.predict.threshold or 0.5)
