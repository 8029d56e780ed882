"""Compare one bag's boxes with its scan, as they are written and under other conventions."""

import json
import math
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import intersections, iou, volumes
from uxpr_gpu.labels.boxes import Box, BoxSource, Grid
from uxpr_gpu.labels.conventions import other_readings
from uxpr_gpu.labels.objects import LabelledBag
from uxpr_gpu.labels.outline import Matter, measure_outline
from uxpr_gpu.labels.references import Instances, other_scan, section_start
from uxpr_gpu.labels.repeats import refuse_repeats
from uxpr_gpu.scans import Scan
from uxpr_gpu.scans.geometry import spacing_of
from uxpr_gpu.scans.messages import by

#: Two logistic regressions on `measure_outline`, from scripts/measure_boxes.py.
WEIGHTS = Path(__file__).with_name("outline_weights.json")

_LIGHTEST_HU = -600  # Clothing is lighter, and every device holds something denser.
#: The shares of right boxes that look like a device's, like any thing's, and like nothing.
_OF_DEVICES, _OF_OTHERS = (0.9, 0.09, 0.01), (0.1, 0.5, 0.4)
_MOST_LOG_ODDS = 5.0
_SAME_PLACE_IOU = 0.3
_LOG_ODDS_OF_A_REPORT = 3.0
_DOUBTFUL_GAIN = 1.5
_CLEAR_FIT = 4.0  # No other place is measured for a box that fits this well.
_TRUST_IN_SEGMENTS = 0.5  # The weights were fitted to whole scans.


class ScanView(NamedTuple):
    """What the check needs of a scan, all of which a run's result holds too."""

    grid: Grid
    matter: Matter
    tags: Mapping[str, str]
    instances: Instances
    reported: NDArray[np.int64] = np.zeros((0, 2, 3), int)  # the boxes of a run's devices
    is_whole: bool = True  # If not, `matter` lacks the smallest things.

    @classmethod
    def of(cls, scan: Scan) -> Self:
        spacing_mm = np.array(scan.spacing_mm)
        matter = Matter(scan.hu, spacing_mm, np.zeros(3), spacing_mm)
        grid = Grid(scan.hu.shape, scan.affine, scan.itk_affine)
        return cls(grid, matter, scan.tags, scan.instances)


class Alternative(NamedTuple):
    """A box under another convention."""

    rarity: float  # as in `Convention`
    fit: float
    place: str


class BoxFit(NamedTuple):
    """How a box fits its scan. A fit is the log of how much likelier it is right than random."""

    source: BoxSource
    bag: str
    is_device: bool
    fit: float
    fault: str  # what shows that it is wrong, whichever convention is right
    others: dict[str, Alternative]  # by the convention's description


def fit_boxes(bag: LabelledBag, view: ScanView) -> list[BoxFit]:
    """Return the fit of each of a bag's boxes. Raise for the faults that need no other bag."""
    for path, references in bag.reports.items():
        if cause := other_scan(references, bag.scan, view.tags, view.instances):
            raise SetupError(
                f"{path}: is not a report of {bag.name}: {cause}. List it with its own scan."
            )
    placed = {value: box.in_voxels(view.grid) for value, box in bag.boxes.items()}
    refuse_repeats(bag, placed)
    # A report that some box finds already is no sign that another box belongs there.
    every = np.array([box.ends for box in placed.values()]).reshape(-1, 2, 3)
    unclaimed = view.reported[(iou(view.reported, every) < _SAME_PLACE_IOU).all(axis=1)]
    fits = []
    for thing in (thing for thing in bag.objects if thing.value in placed):
        box, source, is_device = placed[thing.value], bag.box_sources[thing.value], thing.electrical
        _refuse_disagreement(box, source, view.grid)
        fit, others = _fit(view, box, is_device, view.reported), {}
        start = _section_start(bag, source, view.instances)
        for convention, other in other_readings(bag.boxes[thing.value], view.grid, start).items():
            if iou(other.ends[None], box.ends[None])[0, 0] >= _SAME_PLACE_IOU:
                its_fit = fit
            elif fit >= _CLEAR_FIT:
                its_fit = 0
            elif _share_within(other, view.grid) > 0.6:
                its_fit = _fit(view, other, is_device, unclaimed if is_device else unclaimed[:0])
            else:
                its_fit = math.log(_OF_DEVICES[-1])
            place = _in_words(other, view.grid)
            others[convention.description] = Alternative(convention.rarity, its_fit, place)
        fault = _fault(view, box, is_device and not source.is_reviewed)
        fits.append(BoxFit(source, bag.name, is_device, fit, fault, others))
    return fits


def fit_boxes_with_reports(
    bag: LabelledBag, view: ScanView, screen: Callable[[], NDArray[np.int64]]
) -> list[BoxFit]:
    """Return the fits, helped by the devices that `screen` reports if a box is in doubt."""
    fits = fit_boxes(bag, view)
    is_in_doubt = any(
        fit.is_device and other.fit - other.rarity > fit.fit + _DOUBTFUL_GAIN
        for fit in fits
        for other in fit.others.values()
    )
    return fit_boxes(bag, view._replace(reported=screen())) if is_in_doubt else fits


def _fit(view: ScanView, box: Box, is_device: bool, reported: np.ndarray) -> float:
    shares, bounds = _OF_DEVICES if is_device else _OF_OTHERS, box.bounds(view.grid.shape)
    if not volumes(bounds):
        return math.log(_OF_DEVICES[-1])
    if np.count_nonzero(box.half_edges) == 3 and _share_within(box, view.grid) < 1:
        box = Box.between(*bounds)
    log_odds = _weights() @ np.append(measure_outline(view.matter, box), 1)
    odds = np.exp(log_odds.clip(max=_MOST_LOG_ODDS))
    is_reported = (iou(bounds[None], reported) >= _SAME_PLACE_IOU).any()
    trust = 1 if view.is_whole else _TRUST_IN_SEGMENTS
    return trust * math.log(np.dot(shares, [*odds, 1])) + _LOG_ODDS_OF_A_REPORT * bool(is_reported)


@cache
def _weights() -> NDArray[np.float64]:
    stored = json.loads(WEIGHTS.read_bytes())
    return np.array([stored["device"], stored["thing"]])


def _share_within(box: Box, grid: Grid) -> float:
    whole = np.array([[(0, 0, 0), grid.shape]])
    return float(intersections(box.ends[None], whole)[0, 0] / volumes(box.ends))


def _fault(view: ScanView, box: Box, must_hold_matter: bool) -> str:
    if not volumes(box.bounds(view.grid.shape)):
        return f"lies outside the scan, which has {by(view.grid.shape)} voxels (z, y, x)"
    if must_hold_matter and view.is_whole and view.matter.densest_hu(box) < _LIGHTEST_HU:
        return f"holds only air or clothing, at {_in_words(box, view.grid)}"
    return ""


def _in_words(box: Box, grid: Grid) -> str:
    ends = zip("zyx", *box.bounds(grid.shape), strict=True)
    return ", ".join(f"{axis} {start}-{stop}" for axis, start, stop in ends)


def _refuse_disagreement(box: Box, source: BoxSource, grid: Grid) -> None:
    """Raise if a row's mm are not those of its voxels, to within a voxel."""
    if source.in_mm is None:
        return
    steps, origin = grid.affine[:3, :3], grid.affine[:3, 3]
    own = Box.of(steps @ np.subtract(box.centre, 0.5) + origin, steps @ box.half_edges, "mm")
    if abs(own.ends - source.in_mm.ends).max() > max(spacing_of(grid.affine)) + 0.5:
        raise SetupError(
            f"{source.where}: its voxels and its mm disagree. The voxels are "
            f"{_in_words(box, grid)}, but the mm lie at "
            f"{_in_words(source.in_mm.in_voxels(grid), grid)}. Empty the six cells that are wrong."
        )


def _section_start(bag: LabelledBag, source: BoxSource, instances: Instances) -> float:
    """Return where a threat's section starts. Raise if it lies before the section that it names."""
    if source.threat is None or (report := bag.reports[source.threat[0]]).is_ours:
        return 0
    regions = [region for region in report.regions if region.threat == source.threat[1]]
    starts = [section_start(region, instances) for region in regions]
    for region, start in zip(regions, starts, strict=True):
        if region.first_slice < start - 1:
            raise SetupError(
                f"{source.where}: it starts at z {region.first_slice:g}, but the section of "
                f"{bag.name} that it refers to starts at {start:g}. So it seems to count that "
                "section's own frames. Give its box in the table, in voxels of the whole scan."
            )
    return min(starts)
