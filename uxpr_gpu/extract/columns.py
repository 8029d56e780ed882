"""Feature matrices whose columns have names.

A model records the names that it was trained with, and is given just those columns, in that order.
So a feature can be added anywhere. To change what one means, give it a new name.
"""

from collections.abc import Iterable, Sequence

import numpy as np

#: Features by name, each with a value for every row.
Columns = dict[str, np.ndarray]

#: A thing's own axes, as `radii` orders them.
AXES = ("thin", "middle", "long")


def named(prefix: str, labels: Iterable[object], values: np.ndarray) -> Columns:
    """Name the columns of a matrix `prefix_label`."""
    return {f"{prefix}_{label}": column for label, column in zip(labels, values.T, strict=True)}


def prefixed(prefix: str, columns: Columns) -> Columns:
    return {f"{prefix}_{name}": column for name, column in columns.items()}


def single_precision(columns: Columns) -> Columns:
    return {name: np.asarray(column, np.float32) for name, column in columns.items()}


def stack(columns: Columns, names: Sequence[str] = ()) -> np.ndarray:
    """The matrix of the columns with these names, or else of all."""
    return np.column_stack([columns[name] for name in names or columns])
