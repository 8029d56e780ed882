"""The settings that a model is trained with and keeps. docs/config.md describes each.

The defaults here are the paper's method; the files in `configs/` change them.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Literal

from uxpr_gpu.backends.plan import MAX_SCALES, Changes, Kind

OfHiveCote = Literal["elastic_ensemble", "boss", "rise", "time_series_forest", "shapelet_transform"]
Classifier = Literal[
    "nearest_neighbour", "random_forest", "rotation_forest", "xgboost", "hesca", "hive_cote"
]
Block = Literal["histogram", "levels", "surroundings", "shape", "family"]


def _within(settings: object, low: float, high: float, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        if not low <= value <= high or value == inf:
            bounds = f"at least {low}" if high == inf else f"from {low} to {high}"
            raise ValueError(f"{name} must be {bounds}, not {value}")


def _distinct(settings: object, name: str) -> None:
    values = getattr(settings, name)
    if not values or len(set(values)) < len(values):
        raise ValueError(f"{name} must list at least one, and none twice")


@dataclass(frozen=True)
class Unpacking:
    """How a scan becomes segments."""

    offset_hu: int = 1024
    level_hu: int = 16
    scales: tuple[int, ...] = (4000, 20575, 105830, 544357, 2800000)
    reference_voxel_mm3: float = 1.2
    kind: Kind = "M"
    changes: Changes = "absolute"
    lowest_level: int = 0
    working_voxel_mm: float | None = None
    logarithmic_from_level: int | None = None

    def __post_init__(self) -> None:
        if self.working_voxel_mm is not None:
            _within(self, 0.25, 16, "working_voxel_mm")
        if self.logarithmic_from_level is not None:
            _within(self, 64, 255, "logarithmic_from_level")
        _within(self, -30000, 30000, "offset_hu")
        _within(self, 1, 256, "level_hu")
        _within(self, 0, 254, "lowest_level")
        _within(self, 0.001, 1000, "reference_voxel_mm3")
        ascending = all(a < b for a, b in pairwise((0, *self.scales, 2**40)))
        if not (ascending and 2 <= len(self.scales) <= MAX_SCALES):
            raise ValueError(f"scales must be 2 to {MAX_SCALES} positive numbers that ascend")


@dataclass(frozen=True)
class Extracting:
    """What is measured of each segment, beside its histogram."""

    reaches_mm: tuple[float, float, float] = (2.5, 6, 14)

    def __post_init__(self) -> None:
        if not all(a < b for a, b in pairwise((0, *self.reaches_mm, 1000))):
            raise ValueError("reaches_mm must be three lengths below 1000 that ascend")


@dataclass(frozen=True)
class Labelling:
    """What a training segment is taken to be."""

    classes: Literal["two", "five"] = "two"
    rule: Literal["overlap", "within"] = "overlap"
    coarse_copy_mm: float | None = None

    def __post_init__(self) -> None:
        if self.coarse_copy_mm is not None:
            _within(self, 0.25, 16, "coarse_copy_mm")

    @property
    def names(self) -> tuple[str, ...]:
        if self.classes == "two":
            return ("none", "electrical")
        return ("none", "phone", "hard drive", "laptop", "other device")

    def number(self, device_class: str) -> int:
        """The class of a device, counted as in `names`."""
        named = self.names[1:-1]
        return 1 + (named.index(device_class) if device_class in named else len(named))


@dataclass(frozen=True)
class Boosting:
    rounds: int = 500
    depth: int = 6
    learning_rate: float = 0.1
    column_share: float = 1
    row_share: float = 1
    bins: int = 256

    def __post_init__(self) -> None:
        _within(self, 1, inf, "rounds", "depth")
        _within(self, 0.0001, 1, "learning_rate", "column_share", "row_share")
        _within(self, 2, 1024, "bins")


@dataclass(frozen=True)
class Forests:
    random_trees: int = 500
    rotation_trees: int = 200

    def __post_init__(self) -> None:
        _within(self, 1, inf, "random_trees", "rotation_trees")


@dataclass(frozen=True)
class HiveCote:
    members: tuple[OfHiveCote, ...] = (
        "elastic_ensemble",
        "boss",
        "rise",
        "time_series_forest",
        "shapelet_transform",
    )
    trees: int = 200
    boss_candidates: int = 30
    boss_members: int = 15
    shapelet_candidates: int = 1000
    shapelets: int = 200
    elastic_options: int = 3
    elastic_references: int = 600
    elastic_bins: int = 16

    def __post_init__(self) -> None:
        _distinct(self, "members")
        _within(self, 1, inf, "trees", "boss_candidates", "boss_members")
        _within(self, 5, inf, "shapelet_candidates", "shapelets", "elastic_references")
        _within(self, 1, 100, "elastic_options")
        if self.elastic_bins not in (16, 32, 64, 128, 256):
            raise ValueError("elastic_bins must be 16, 32, 64, 128 or 256")


@dataclass(frozen=True)
class Predicting:
    """The classifiers that vote on each segment."""

    classifiers: tuple[Classifier, ...] = ("hive_cote",)
    features: tuple[Block, ...] = ("histogram",)
    weights: Literal["accuracy", "likelihood"] = "accuracy"
    gate: bool = False
    threshold: float | None = None
    specificity: float = 0.973
    folds: int = 3
    held_out_segments: int = 3000
    others_per_electrical: float | None = 8
    correct_odds: bool = False
    most_segments: int | None = None
    seed: int = 0
    xgboost: Boosting = Boosting()
    forests: Forests = Forests()
    hive_cote: HiveCote = HiveCote()

    def __post_init__(self) -> None:
        _distinct(self, "classifiers")
        _distinct(self, "features")
        if not {"histogram", "levels"} & set(self.features):
            raise ValueError("features must include histogram or levels")
        _within(self, 0.001, 0.999, "specificity", *["threshold"] * (self.threshold is not None))
        _within(self, 2, inf, "folds", "held_out_segments")
        _within(self, 0, 2**31 - 1, "seed")
        if self.others_per_electrical is not None:
            _within(self, 1, inf, "others_per_electrical")
        if self.most_segments is not None:
            _within(self, 10, inf, "most_segments")


@dataclass(frozen=True)
class Repacking:
    """How predicted segments become devices."""

    method: Literal["votes", "learned", "linked"] = "votes"
    join_parts: bool = True
    threshold: float = 0.4
    sensitivity: float | None = None
    most_false_per_bag: float = 0.35
    network_steps: int = 3500
    network_batch: int = 48
    network_width: float = 1

    def __post_init__(self) -> None:
        _within(self, 0.01, 1, "threshold", *["sensitivity"] * (self.sensitivity is not None))
        _within(self, 0, inf, "most_false_per_bag")
        _within(self, 1, inf, "network_steps")
        _within(self, 8, 1024, "network_batch")
        _within(self, 0.25, 4, "network_width")


@dataclass(frozen=True)
class Settings:
    unpack: Unpacking = Unpacking()
    extract: Extracting = Extracting()
    labels: Labelling = Labelling()
    predict: Predicting = Predicting()
    repack: Repacking = Repacking()

    def differ(self, other: "Settings", *sections: str) -> list[str]:
        return [name for name in sections if getattr(self, name) != getattr(other, name)]
