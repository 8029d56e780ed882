"""The settings of the simulated scanner."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scanner:
    """How a bag is scanned. None of it changes what the bag holds, or where."""

    slice_mm: float | None = None  # the voxel's size along z, where it is not a cube
    noise: float = 1.0  # a multiple of the usual noise
    drift: float = 0.0  # 0.03 makes everything read 3% denser
    streaks: float = 1.0  # a multiple of the usual beam hardening and metal streaks
    blur: float = 1.0  # a multiple of the usual blur
