"""The settings of the four stages. They are stored in a model; docs/config.md describes each."""

from dataclasses import dataclass

from uxpr_gpu.backends.plan import Kind


@dataclass(frozen=True)
class Unpacking:
    """How a scan becomes segments. The defaults are the paper's."""

    offset_hu: int = 1024
    level_hu: int = 16
    scales: tuple[int, ...] = (4000, 20575, 105830, 544357, 2800000)
    reference_voxel_mm3: float = 1.2
    kind: Kind = "M"
