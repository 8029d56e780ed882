"""What classifiers learn from."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float64]  # [segment, feature]
Probabilities = NDArray[np.float64]  # [segment, class]; class 0 is "not electrical"


@dataclass(frozen=True, eq=False)
class Table:
    """Labelled segments, a row each."""

    features: Features
    target: NDArray[np.int64]  # the class
    bag: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, bags: list[Self]) -> Self:
        """Put one bag's rows after another's, and number the bags in that order."""
        columns = {f.name: np.concatenate([getattr(b, f.name) for b in bags]) for f in fields(cls)}
        return cls(**columns | {"bag": np.repeat(np.arange(len(bags)), [len(b) for b in bags])})


def pooled(histograms: Features, bins: int) -> Features:
    """Add up neighbouring levels."""
    return histograms.reshape(len(histograms), bins, histograms.shape[1] // bins).sum(axis=2)


def bag_folds(table: Table, n_folds: int, seed: int) -> NDArray[np.int64]:
    """Return each row's fold. A bag lies in one fold, and bags with devices are spread evenly."""
    bags, of_row = np.unique(table.bag, return_inverse=True)
    has_device = np.bincount(of_row, table.target > 0) > 0
    return deal(has_device, n_folds, seed)[of_row] if len(bags) else of_row


def deal(has_device: NDArray[np.bool_], n_folds: int, seed: int) -> NDArray[np.int64]:
    """Deal bags to folds in random order, those with devices first."""
    order = np.lexsort((np.random.default_rng(seed).random(len(has_device)), ~has_device))
    return order.argsort() % n_folds
