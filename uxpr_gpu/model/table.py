"""The table of segments that a model is trained on, and keeps."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.predict.table import Table

#: Stands for a column that a table lacks.
_absent = partial(np.array, np.nan)


@dataclass(frozen=True, eq=False)
class SegmentTable(Table):
    """Labelled segments, with the further columns that their repack method learns from."""

    #: The IoU of its box with that of a device that it is part of.
    box_iou: NDArray[np.float64] = field(default_factory=_absent)
    tree: SegmentTree = field(default_factory=_absent)
    #: The labelled object that holds the most of it, from 1 with devices first, or 0.
    owner: NDArray[np.int64] = field(default_factory=_absent)
    #: The share of its voxels in that object, times the share of its box.
    owned: NDArray[np.float64] = field(default_factory=_absent)
    #: The share of its voxels that lie in devices.
    in_devices: NDArray[np.float64] = field(default_factory=_absent)
    #: The output of a network that never saw its bag.
    network_output: NDArray[np.float32] = field(default_factory=_absent)
    #: Whether it is of its scan's coarse copy.
    coarse: NDArray[np.bool_] = field(default_factory=_absent)

    @property
    def object_id(self) -> NDArray[np.int64]:
        """The object that each segment lies within, or 0."""
        return self.owner * (self.owned > 0.5)

    @property
    def is_original(self) -> NDArray[np.bool_]:
        return ~self.coarse if self.coarse.ndim else np.ones(len(self), bool)

    @property
    def originals(self) -> Self:
        """The rows of the scans themselves. Those of a coarse copy follow its scan's."""
        return self[~self.coarse] if self.coarse.ndim else self

    @property
    def plain(self) -> Table:
        """The columns that a classifier learns from."""
        return Table(self.features, self.target, self.bag, self.weight, self.names)
