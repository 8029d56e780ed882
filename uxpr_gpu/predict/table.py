"""What classifiers learn from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.columns import Columns, stack

Features = NDArray[np.floating]  # [segment, feature]
Probabilities = NDArray[np.float64]  # [segment, class]; class 0 is "not electrical"


@dataclass(frozen=True, eq=False)
class Table:
    """What a classifier learns from: a row for each segment, pair or candidate."""

    features: Features
    target: np.ndarray  # the class, or a share from 0 to 1
    bag: NDArray[np.int64]
    weight: np.ndarray | None = None
    names: tuple[str, ...] = ()  # of the features

    @classmethod
    def of(cls, features: Columns, target: np.ndarray, weight: np.ndarray | None = None) -> Self:
        """Return the rows of one bag."""
        bag = np.zeros(len(target), int)
        return cls(stack(features), target, bag, weight, names=tuple(features))

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray) and v.ndim}

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: column[rows] for name, column in self.columns.items()})

    @classmethod
    def join(cls, bags: list[Self]) -> Self:
        """Put one bag's rows after another's, and number the bags in that order."""
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(bag, name) for bag in bags]) for name in bags[0].columns
        }
        columns["bag"] = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
        return replace(bags[0], **columns)


def pooled(histograms: Features, bins: int) -> Features:
    """Add up neighbouring values, where there are more than `bins`."""
    length = histograms.shape[1]
    return np.add.reduceat(histograms, np.unique(np.arange(bins) * length // bins), axis=1)


def bag_folds(table: Table, n_folds: int, seed: int) -> NDArray[np.int64]:
    """Return each row's fold. A bag lies in one fold, and bags with devices are spread evenly."""
    bags, of_row = np.unique(table.bag, return_inverse=True)
    has_device = np.bincount(of_row, table.target > 0) > 0
    return stratified_folds(has_device, n_folds, seed)[of_row] if len(bags) else of_row


def stratified_folds(has_device: NDArray[np.bool_], n_folds: int, seed: int) -> NDArray[np.int64]:
    """Assign bags to folds at random, spreading those with devices evenly."""
    order = np.lexsort((np.random.default_rng(seed).random(len(has_device)), ~has_device))
    return order.argsort() % n_folds
