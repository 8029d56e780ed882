"""One simulated bag, from a seed to a labelled scan."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.packing import Placed, pack_bag
from uxpr_gpu.simulate.scanner import random_scanner, scan_canvas
from uxpr_gpu.simulate.settings import Contents, Grid, Scanner, require
from uxpr_gpu.simulate.things.parts import Dice


class Bag(NamedTuple):
    scan: Scan
    labels: NDArray[np.uint8]  # of the scan's shape: each object's value, and 0 elsewhere
    objects: Sequence[Labelled]


def simulate_bag(
    seed: int,
    index: int,
    voxel_mm: float,
    scanner: Scanner | Literal["random"] | None = None,
    contents: Contents = "named",
) -> Bag:
    """Pack and scan bag number `index` of the series `seed`.

    Those two and `contents` alone settle what the bag holds and where. Every object has at least
    one voxel. The bag itself, its loose clothing and the table are background. With a "random"
    scanner, `voxel_mm` is the coarsest that it may have.
    """
    packing_rng, scanning_rng = np.random.default_rng([seed, index]).spawn(2)
    if scanner == "random":
        require("For random scanners, the coarsest voxel size in mm", voxel_mm, 1.3, 16)
        voxel_mm, scanner = random_scanner(Dice(scanning_rng), voxel_mm)
    scanner = scanner or Scanner()
    grid = Grid.of_field(voxel_mm, scanner.slice_mm)
    scene = pack_bag(packing_rng, contents)
    canvas = Canvas.blank(grid)
    objects = [Labelled(i, t.name, t.electrical) for i, t in enumerate(scene.things, 1)]
    for labelled, thing in zip(objects, scene.things, strict=True):
        canvas.draw(thing.solids, scene.field, labelled.value)
    for solids in scene.surroundings:
        canvas.draw(solids, scene.field)
    _mark_vanished(canvas, scene.things)
    hu = scan_canvas(canvas, scanner, scanning_rng)
    return Bag(Scan.from_array(hu, grid.spacing_mm), canvas.labels, objects)


def _mark_vanished(canvas: Canvas, things: list[Placed]) -> None:
    """Give each thing that is too small for a coarse grid the free voxel nearest to it."""
    labels = canvas.labels
    for value in np.setdiff1d(np.arange(1, len(things) + 1), labels[labels > 0]):
        centre = things[value - 1].solids["centre"].mean(0) / canvas.spacing_mm
        free = np.argwhere(labels == 0)
        away = free - (np.array(labels.shape) - 1) / 2 - centre
        labels[tuple(free[(away**2).sum(1).argmin()])] = value
