"""What travels between the command and its workers. No volume or segment does."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from uxpr_gpu.batch.handoff import Handle
from uxpr_gpu.pipeline import Timings
from uxpr_gpu.scans import Reading, Source


class Cause(Enum):
    SCAN = auto()  # It would fail again.
    MEMORY = auto()  # An allocation was refused.
    DEATH = auto()  # The worker's process ended, perhaps for lack of memory.
    WORKER = auto()  # The worker hangs, or is unfit in another way.
    HANDOFF = auto()  # An earlier stage's output went with its worker.
    CARD = auto()  # CuPy cannot use the worker's card.
    BACKEND = auto()  # The CUDA backend is at fault, on a card that works.
    RUN = auto()  # No other scan would fare better.


class TaskFailure(NamedTuple):
    """Why a task gave no answer. It is returned, not raised, which keeps Dask from retrying."""

    cause: Cause
    message: str
    traceback: str = ""  # if the fault is ours


class TooBig(NamedTuple):
    """The scan needs more memory than its task was granted."""

    need_bytes: int


class WorkerInfo(NamedTuple):
    version: str
    allocation: str  # see `machine.allocation`
    sharing_group: str  # see `handoff`
    cores: int
    free_bytes: int
    cards: list[str]  # an identifier of each that it can see


class ScanTask(NamedTuple):
    """A scan to be screened."""

    source: Source | Path  # the scan, or an earlier result whose segments are predicted anew
    result: Path
    about: dict[str, Any]  # for its result's attributes

    @property
    def name(self) -> str:
        return self.about["scan"]


@dataclass
class ScanState:
    """A scan on its way through the workers."""

    task: ScanTask
    reading: Reading
    voxels: int = 0
    stages_done: int = 0  # of its route
    timings: Timings = field(default_factory=Timings)
    about: dict[str, Any] = field(default_factory=dict)  # what the stages add to the task's
    #: What the stages have given and later ones will take. Between tasks, each is a `Handle`
    #: unless it is small enough to travel.
    values: dict[str, Any] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)  # the versions that predicted it

    @property
    def handles(self) -> list[Handle]:
        return [value for value in self.values.values() if isinstance(value, Handle)]
