"""What a user can say about files that do not describe themselves."""

from dataclasses import dataclass
from typing import Literal

Units = Literal["auto", "hu", "mhu", "levels"]


@dataclass(frozen=True)
class Reading:
    """The `read` section of a config, and the matching command-line options."""

    units: Units = "auto"
    spacing_mm: tuple[float, float, float] | None = None  # (z, y, x)
