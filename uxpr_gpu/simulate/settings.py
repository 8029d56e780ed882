"""The settings of the simulated scanner, and its grid of voxels."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from uxpr_gpu.errors import SetupError

FIELD_MM = 512.0
AIR_HU = -1000

#: The named classes alone, or with further products and generated things. The last three, for
#: training, have far more devices.
Contents = Literal["named", "varied", "crowded", "generated", "irregular"]


def require(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise SetupError(f"{name} is {value}. Choose a value from {low} to {high}.")


@dataclass(frozen=True)
class Scanner:
    """How a bag is scanned. None of it changes what the bag holds, or where."""

    slice_mm: float | None = None  # the voxel's size along z, where it is not a cube
    noise: float = 1.0  # a multiple of the usual noise
    drift: float = 0.0  # 0.03 makes everything read 3% denser
    streaks: float = 1.0  # a multiple of the usual beam hardening and metal streaks
    blur: float = 1.0  # a multiple of the usual blur
    sharpening: float = 0.0  # above 0, edges overshoot as with a sharp reconstruction kernel
    dense_drift: float = 0.0  # as `drift`, but of what is denser than plastic, by that excess
    ceiling_hu: float = 3071  # where it saturates
    views: float = 0.75  # for each pixel across the field. Fewer are quicker, and leave streaks.

    def __post_init__(self) -> None:
        require("noise", self.noise, 0, 20)
        require("drift", self.drift, -0.5, 0.5)
        require("streaks", self.streaks, 0, 2)
        require("blur", self.blur, 0, 5)
        require("sharpening", self.sharpening, 0, 2)
        require("dense_drift", self.dense_drift, -0.5, 0.5)
        require("ceiling_hu", self.ceiling_hu, 1000, 2**15 - 1)
        require("views", self.views, 0.2, 2)


class Grid(NamedTuple):
    """Voxels about the origin, along (z, y, x)."""

    shape: tuple[int, int, int]
    spacing_mm: tuple[float, float, float]

    @classmethod
    def of_field(cls, voxel_mm: float, slice_mm: float | None = None) -> "Grid":
        """The grid that covers the scanner's field, to the nearest voxel."""
        slice_mm = voxel_mm if slice_mm is None else slice_mm
        require("The voxel size in mm", voxel_mm, 0.7, 16)
        require("The slice thickness in mm", slice_mm, 0.7, 16)
        side, step = round(FIELD_MM / voxel_mm), float(voxel_mm)
        return cls((round(FIELD_MM / slice_mm), side, side), (float(slice_mm), step, step))
