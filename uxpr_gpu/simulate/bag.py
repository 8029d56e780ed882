"""One simulated bag, from a seed to a labelled scan."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.simulate.objects import draw_things
from uxpr_gpu.simulate.packing import FIELD_MM, pack
from uxpr_gpu.simulate.scanner import scan_density
from uxpr_gpu.simulate.settings import Scanner


class Labelled(NamedTuple):
    value: int
    name: str
    electrical: bool


class Bag(NamedTuple):
    scan: Scan
    labels: NDArray[np.uint8]
    objects: list[Labelled]


def simulate_bag(seed: int, index: int, voxel_mm: float, scanner: Scanner | None = None) -> Bag:
    rng = np.random.default_rng([seed, index])
    side = round(FIELD_MM / voxel_mm)
    packed = pack(draw_things(rng), side, rng)
    scan = Scan.from_array(scan_density(packed.density, rng), (FIELD_MM / side,) * 3)
    objects = [Labelled(i + 1, t.name, t.electrical) for i, t in enumerate(packed.things)]
    return Bag(scan, packed.labels, objects)
