"""What a trained model holds."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from uxpr_gpu.extract.columns import stack
from uxpr_gpu.extract.features import segment_features
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.model.archive import (
    DESCRIPTION,
    TABLE,
    blaming_model,
    load_table,
    model_file,
    unzipped,
)
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.predict.ensemble import Ensemble
from uxpr_gpu.predict.table import Features
from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.scans.checks.clearance import TrainingRange
from uxpr_gpu.scans.checks.inspection import Inspection
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.files import AnyPath, writing
from uxpr_gpu.unpack.levels import level_edges_hu


@dataclass(frozen=True)
class TrainingBag:
    name: str
    table: str  # the objects.csv that listed it
    digest: str  # see `scan_digest`
    simulated: bool
    classes: list[str]  # of its devices
    boxes: list = field(default_factory=list)  # of its devices, as in `SegmentTree`
    other_boxes: list = field(default_factory=list)  # of its other labelled objects
    inspection: Inspection | None = None  # Formats 1 and 2 have none.
    complete: bool = True  # If not, the table holds only its labelled objects.
    out_of_fold: list[int] = field(default_factory=list)  # devices found, and false detections

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        stored = values.get("inspection")
        return replace(cls(**values), inspection=Inspection.from_json(stored) if stored else None)

    @property
    def device_boxes(self) -> np.ndarray:
        return np.array(self.boxes).reshape(-1, 2, 3)


class Change(NamedTuple):
    """What extending a model did on some held-out bags."""

    kind: str  # of those bags: "new", "earlier" or "simulated"
    bags: int
    devices: int
    found: list[int]  # before and after
    false_detections: list[int]

    @property
    def is_worse(self) -> bool:
        """Whether it lost more than a stray case, and over 2 points or 0.1 false a bag."""
        lost = self.found[0] - self.found[1]
        gained = self.false_detections[1] - self.false_detections[0]
        return lost > max(1, 0.02 * self.devices) or gained > max(2, 0.1 * self.bags)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    settings: Settings
    ensemble: Ensemble
    repacker: Repacker
    bags: list[TrainingBag]  # numbered as in the table
    held_out: dict[str, dict[str, float]]  # each classifier's out-of-fold scores on segments
    file: bytes = field(repr=False)  # It holds no time or other trace of when it was fitted.
    #: If other libraries wrote `file`: the same model, with the members that were fitted again.
    refitted_file: bytes = field(default=b"", repr=False)
    #: If not, as in `general`, its table holds only the rows that HIVE-COTE learnt from.
    has_whole_table: bool = True
    changes: Sequence[Change] = ()  # if it was extended from another

    @cached_property
    def digest(self) -> str:
        """A model's identity is its file's, whichever libraries have opened it."""
        return hashlib.sha256(self.file).hexdigest()

    @cached_property
    def table(self) -> SegmentTable:
        """What it can be refitted and extended from. Screening never opens it."""
        with blaming_model(f"The model's {TABLE}"):
            return load_table(unzipped(self.file, only=TABLE)[TABLE], self.ensemble.names)

    def __repr__(self) -> str:
        return f"<Model {self.digest[:12]}: threshold {self.threshold:.2f}. {self.notice}>"

    def save(self, path: AnyPath) -> None:
        with writing(Path(path)) as aside:
            aside.write_bytes(self.file)

    def features(self, segments: Segments) -> Features:
        return stack(segment_features(segments, self.settings), self.ensemble.names)

    @property
    def threshold(self) -> float:
        """The probability from which something is reported as a device."""
        return self.repacker.threshold

    def with_threshold(self, threshold: float) -> "Model":
        """Return the model with another threshold. Only its file's description differs."""
        threshold = float(threshold)
        predict = replace(self.settings.predict, threshold=threshold)  # It checks the range.
        is_fitted = self.repacker.is_fitted

        def edit(description: dict[str, Any]) -> None:
            if description["assembler"]:
                description["assembler"]["threshold"] = threshold
            if not is_fitted:
                description["settings"]["predict"]["threshold"] = threshold

        settings = self.settings if is_fitted else replace(self.settings, predict=predict)
        repacker = replace(self.repacker, threshold=threshold)
        return replace(self._edited(edit), settings=settings, repacker=repacker)

    def with_changes(self, changes: Sequence[Change]) -> "Model":
        stored = [change._asdict() for change in changes]
        return replace(self._edited(lambda about: about.update(changes=stored)), changes=changes)

    def _edited(self, edit: Callable[[dict[str, Any]], None]) -> "Model":
        def edited(file: bytes) -> bytes:
            contents = unzipped(file)
            edit(description := json.loads(contents.pop(DESCRIPTION)))
            return model_file(description, contents)

        refitted_file = self.refitted_file and edited(self.refitted_file)
        return replace(self, file=edited(self.file), refitted_file=refitted_file)

    @cached_property
    def training_range(self) -> TrainingRange:
        return training_range(self.bags, self.settings)

    @property
    def origin(self) -> str:
        """What it was trained on. Every output repeats this."""
        return describe_bags([bag.simulated for bag in self.bags])

    @property
    def notice(self) -> str:
        return notice_for(self.bags)


def inspections(bags: list[TrainingBag]) -> list[Inspection]:
    return [bag.inspection for bag in bags if bag.inspection]


def training_range(bags: list[TrainingBag], settings: Settings) -> TrainingRange:
    return TrainingRange.of(inspections(bags), int(level_edges_hu(settings.unpack)[-1]))


def scan_digest(histograms: np.ndarray) -> str:
    """A scan is known by its segments, under any name and in any format."""
    return hashlib.sha256(histograms.data).hexdigest()[:32]


def describe_bags(simulated: list[bool]) -> str:
    counts = {"labelled": simulated.count(False), "simulated": simulated.count(True)}
    return " and ".join(f"{count} {kind} bags" for kind, count in counts.items() if count)


def notice_for(bags: list[TrainingBag]) -> str:
    simulated = [bag.simulated for bag in bags]
    caution = " Its findings on real scans have not been validated." if any(simulated) else ""
    return f"The model was trained on {describe_bags(simulated)}.{caution}"
