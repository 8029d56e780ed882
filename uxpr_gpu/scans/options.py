"""What a user can say about files that do not describe themselves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self, get_args

from uxpr_gpu.errors import suggest

Units = Literal["auto", "hu", "mhu", "levels"]
RawType = Literal["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
ByteOrder = Literal["little", "big"]

#: A voxel's edge outside this range was given in some other unit.
MIN_SPACING_MM, MAX_SPACING_MM = 0.01, 100.0


@dataclass(frozen=True)
class Reading:
    """The `read` section of a config, and the matching command-line options."""

    units: Units = "auto"
    #: (slope, intercept) for the values of files that do not state their units.
    rescale: tuple[float, float] | None = None
    #: (z, y, x) for files that do not state theirs, or with `override_spacing` for all.
    spacing_mm: tuple[float, float, float] | None = None
    override_spacing: bool = False
    raw_shape: tuple[int, int, int] | None = None  # (z, y, x)
    raw_dtype: RawType | None = None
    raw_byte_order: ByteOrder = "little"
    raw_offset_bytes: int = 0
    #: Which dataset to take from HDF5 files that hold several volumes.
    dataset: str | None = None
    labels_dataset: str | None = None

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        given: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in values.items()
        }
        return cls(**given)

    @cached_property
    def changes(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON gives them."""
        given = {f.name: getattr(self, f.name) for f in fields(self)}
        given = {f.name: given[f.name] for f in fields(self) if given[f.name] != f.default}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in given.items()}

    @staticmethod
    def unused(format: str, placed: bool, *changes: Mapping[str, Any]) -> set[str]:
        """The options that cannot affect a scan of this format, under any of these `changes`."""
        names = {"labels_dataset"} | (set() if format == "hdf5" else {"dataset"})
        if format not in ("raw", "vgi"):
            names |= {"raw_shape", "raw_dtype", "raw_byte_order", "raw_offset_bytes"}
        if placed and not any("override_spacing" in each for each in changes):
            names.add("spacing_mm")
        return names

    def __post_init__(self) -> None:
        _check_choice("units", self.units, get_args(Units))
        _check_choice("raw_byte_order", self.raw_byte_order, get_args(ByteOrder))
        if self.raw_dtype is not None:
            _check_choice("raw_dtype", self.raw_dtype, get_args(RawType))
        if self.rescale is not None and not (
            len(self.rescale) == 2 and self.rescale[0] > 0 and math.isfinite(sum(self.rescale))
        ):
            raise ValueError("rescale must be a positive slope and an intercept")
        if self.spacing_mm is not None and not plausible_spacing(self.spacing_mm):
            raise ValueError(
                f"spacing_mm must be three sizes (z, y, x) from {MIN_SPACING_MM:g} to "
                f"{MAX_SPACING_MM:g} mm"
            )
        if self.raw_shape is not None and not (
            len(self.raw_shape) == 3 and all(n >= 1 and n % 1 == 0 for n in self.raw_shape)
        ):
            raise ValueError("raw_shape must be three positive whole numbers (z, y, x)")
        if self.raw_offset_bytes < 0:
            raise ValueError("raw_offset_bytes must not be negative")


def plausible_spacing(spacing_mm: tuple[float, ...]) -> bool:
    return len(spacing_mm) == 3 and all(MIN_SPACING_MM <= s <= MAX_SPACING_MM for s in spacing_mm)


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} cannot be '{value}'. {suggest(str(value), choices)}")
