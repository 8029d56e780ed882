"""What a training may use."""

from pathlib import Path
from typing import Literal, NamedTuple


class Resources(NamedTuple):
    backend: Literal["cpu", "gpu"]
    workers: int  # the cores to keep busy
    cache: Path  # for sieved bags

    @property
    def gpu(self) -> bool:
        return self.backend == "gpu"
