"""Look a scan's geometry and values over for reasons why a device in it might not be seen.

Nothing here depends on a model; `clearance` adds what does. docs/formats.md gives the rules.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.checks.cuts import Face, is_cut
from uxpr_gpu.scans.checks.hiding import HidingPlace, find_hiding_places
from uxpr_gpu.scans.checks.sampling import MATTER_HU, Sampling, highest_values, weights
from uxpr_gpu.scans.messages import by
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.scans.units import AIR_HU

#: The edges of the histogram's bins, which widen so that a change of gain is a shift.
BIN_EDGES_HU = np.geomspace(300, 3800, 65) + AIR_HU

_SATURATED_HU = 3040  # just below the top of a 12-bit scanner
_LEAST_CORRELATION = 0.12  # Noise gives 0, and bags from 0.28 up.
_LEAST_GAP_MM = 10
_RESCAN = "Scan or export the whole bag again."


@dataclass(frozen=True)
class Inspection:
    """What a result keeps of its scan, and a model of each that it was trained on."""

    voxel_mm: float  # the edge of a cube of a voxel's volume
    cautions: list[str] = field(default_factory=list)  # each a cause and the next step
    highest_hu: int | None = None
    clipped: bool = False  # at `highest_hu`
    histogram_ml: list[int] = field(default_factory=list)
    #: None if its voxels were not inspected, or by the rules of format 3.
    hiding_places: list[HidingPlace] | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        places = values.get("hiding_places")
        return replace(cls(**values), hiding_places=places and [HidingPlace(**p) for p in places])


def inspect_geometry(shape: Sequence[int], spacing_mm: Sequence[float]) -> Inspection:
    """Inspect a scan's shape and voxel size, which is all that a header can show."""
    sides_mm, cautions = np.multiply(shape, spacing_mm), []
    size = f"It measures {by(tuple(sides_mm))} mm (z, y, x)"
    correct = "Correct it with --spacing-mm Z Y X --override-spacing."
    if sides_mm.max() < (150 if min(spacing_mm) < 0.35 else 75):
        cautions.append(f"{size}, too small for a bag. Is its voxel size in cm? {correct}")
    elif np.median(sides_mm) > 2500:
        cautions.append(f"{size}, too large for a bag, so its voxel size is wrong. {correct}")
    elif min(shape) < 5 or sides_mm.min() < 30:
        cautions.append(f"{size}, in {by(tuple(shape))} voxels: only a few slices. {_RESCAN}")
    return Inspection(math.prod(spacing_mm) ** (1 / 3), cautions)


def inspect_scan(scan: Scan) -> Inspection:
    """Inspect a scan's voxels. One that is blank or provably incomplete raises `ScanError`."""
    spacing_mm, (row_tops, x_tops) = np.array(scan.spacing_mm), highest_values(scan.hu)
    blank = _blank_slices(scan.hu, row_tops)
    _refuse_unwritten(scan, row_tops.max(axis=1), blank)

    grid = Sampling.of(scan.hu, row_tops, x_tops, spacing_mm)
    sample, (highest, clipped) = grid.points(), _ceiling(grid)
    matter = sample[sample > BIN_EDGES_HU[0]]
    geometry = inspect_geometry(scan.hu.shape, scan.spacing_mm)
    cautions, places = geometry.cautions, []
    if _is_noise(sample):
        cautions.append(
            "It is noise, with no objects in it. If it is a raw file, check the order of "
            "--raw-shape. Otherwise scan the bag again."
        )
    elif len(matter) > 0.98 * sample.size:
        cautions.append("It holds no air, so its units or its values are wrong. Check --units.")
    else:
        cautions = cautions or [*_slab(sample, spacing_mm * grid.hu.shape)] or _cuts(scan, grid)
        # Below the usual ceiling, only a large piece of exactly the highest value is saturated.
        saturated_hu = min(highest if highest >= 1000 else _SATURATED_HU, _SATURATED_HU)
        places = find_hiding_places(scan.hu, row_tops, saturated_hu, spacing_mm)
    if places:
        cautions.append(
            f"{places[0].volume_ml:,} ml of it are saturated in one piece, in which a device could "
            "hide. Search the bag by hand or, if it holds nothing so dense, check --units and "
            "--rescale."
        )
    counts = np.histogram(matter[matter < highest], BIN_EDGES_HU)[0]
    histogram_ml = np.rint(counts * (grid.steps * spacing_mm).prod() / 1000).astype(int).tolist()
    return Inspection(geometry.voxel_mm, cautions, highest, clipped, histogram_ml, places)


def _blank_slices(hu: NDArray[np.int16], row_tops: NDArray[np.int16]) -> NDArray[np.bool_]:
    """Return whether each slice has one value throughout."""
    blank = row_tops.min(axis=1) == row_tops.max(axis=1)
    blank[blank] = [hu[z].min() == row_tops[z, 0] for z in np.flatnonzero(blank)]
    return blank


def _refuse_unwritten(scan: Scan, tops: NDArray[np.int16], blank: NDArray[np.bool_]) -> None:
    slabs = (scan.hu[z : z + 2] for z in np.flatnonzero(tops[: len(tops) - 1 or 1] > MATTER_HU))
    if (blank.all() and tops.min() == tops.max()) or not any(map(_holds_matter, slabs)):
        cause = "every voxel has the same value" if blank.all() else "it holds nothing but air"
        raise ScanError(f"{scan.source}: the scan is blank: {cause}. Check its units, or rescan.")
    if len(zeros := np.flatnonzero(blank & (tops == 0))):  # In HU, zero is water.
        raise ScanError(
            f"{scan.source}: {len(zeros)} slices, from slice {zeros[0]} on, hold only zeros, so "
            "the file was not written in full. Copy it again and rerun."
        )


def _holds_matter(slab: NDArray[np.int16]) -> bool:
    """Whether a block of 2 x 2 x 2 voxels is denser than air, which stray noise is not."""
    dense = slab > MATTER_HU
    for _axis in range(3):
        dense = np.moveaxis(dense[1:] & dense[:-1] if len(dense) > 1 else dense, 0, -1)
    return bool(dense.any())


def _ceiling(grid: Sampling) -> tuple[int, bool]:
    """The highest value but for stray voxels, and whether voxels pile up there as if clipped."""
    tops = grid.row_tops.max(axis=1)
    values, counts = np.unique(tops[tops > int(tops.max()) - 200], return_counts=True)
    ceiling = int(values[np.flatnonzero(counts == counts.max())[-1]])
    reaching = np.flatnonzero(tops == ceiling)
    by_weight = reaching[np.argsort(weights(grid.row_tops[reaching], 0))][::-1]
    planes = (grid.hu[z] for z in by_weight[:: math.ceil(len(reaching) / 8)])
    near = np.concatenate([plane[plane > ceiling - 200] for plane in planes])
    counts = np.unique(near, return_counts=True)[1]
    is_clipped = len(counts) > 1 and counts[-1] >= max(8 * np.median(counts[:-1]), counts.max())
    return (ceiling, True) if is_clipped else (int(tops.max()), False)


def _slab(sample: NDArray[np.int16], sides_mm: NDArray[np.float64]) -> Iterator[str]:
    """A tightly cropped flat bag thins out towards its faces. A slab cut from one does not."""
    axis = int(sides_mm.argmin())
    if sides_mm[axis] < min(100, np.median(sides_mm) / 3):
        areas = np.count_nonzero(np.moveaxis(sample, axis, 0) > MATTER_HU, axis=(1, 2))
        if min(areas[0], areas[-1]) > areas.max() / 2:
            yield f"It is a slab of {sides_mm[axis]:.0f} mm from the middle of a bag. {_RESCAN}"


def _cuts(scan: Scan, grid: Sampling) -> list[str]:
    """Say where the bag is cut off, with what the file hints at as the cause."""
    cautions, places = [], []
    for face in _faces(grid, scan.has_zero_slices):
        if not is_cut(grid, face):
            continue
        plane, end = face.plane + grid.corner[face.axis], min(face.inwards, 0)
        is_end = plane == end % scan.hu.shape[face.axis]
        if face.axis == 0 and is_end and end in scan.doubtful_ends:
            cautions.append(
                f"{scan.doubtful_ends[end]}, and the bag is cut off at that end. "
                "Copy the whole series again."
            )
        elif face.axis == 0 and not is_end and scan.has_zero_slices:
            cautions.append(
                f"The bag stops short at slice {plane}, beside slices of zeros, as in a file that "
                "was not written in full. Copy it again."
            )
        else:
            places.append(f"{'zyx'[face.axis]} = {plane}")
    if places:
        cautions.append(
            f"The bag is cut off at {' and '.join(places)} (in voxels), so a part of it is not in "
            f"the scan. {_RESCAN}"
        )
    return cautions


def _faces(grid: Sampling, has_zero_slices: bool) -> Iterator[Face]:
    """List the scan's six faces, and those on either side of any blank slices within it."""
    blank = _blank_slices(grid.hu, grid.row_tops)
    if grid.is_drawn or blank.sum() * grid.spacing_mm[0] < _LEAST_GAP_MM:
        blank[:] = False
    for start, stop in np.flatnonzero(np.diff(blank, prepend=True, append=True)).reshape(-1, 2):
        for z, inwards in (start, 1), (stop - 1, -1):
            is_partial = has_zero_slices and stop - start > 1 and _is_partial(grid, z, inwards)
            yield Face(0, z + inwards * is_partial, inwards)
    for axis in (1, 2):
        yield from (Face(axis, 0, 1), Face(axis, grid.hu.shape[axis] - 1, -1))


def _is_partial(grid: Sampling, z: int, inwards: int) -> bool:
    """Return whether a slice is like the next one inwards up to some row, and blank from there."""
    rows = [np.flatnonzero(grid.row_tops[at] > AIR_HU)[::-inwards] for at in (z, z + inwards)]
    own, other = rows
    return all(map(len, rows)) and abs(own[0] - other[0]) <= 1 < (own[-1] - other[-1]) * inwards


def _is_noise(sample: NDArray[np.int16]) -> bool:
    """As a whole, or inside a margin of air."""
    matter = sample > MATTER_HU
    spans = [np.flatnonzero(matter.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    if not all(len(span) and span[-1] - span[0] >= 4 for span in spans):
        return False
    inside = sample[tuple(slice(span[0], span[-1] + 1) for span in spans)]
    is_rough = (abs(np.diff(inside[::2, ::2].astype(np.int32))) > 150).mean() > 0.5
    return _least_correlation(inside if is_rough else sample) < _LEAST_CORRELATION


def _least_correlation(sample: NDArray[np.int16]) -> float:
    """Of neighbours, along the worst axis. Lines of one value are outside the field of view."""
    least = 1.0
    for axis in range(3):
        stride = max(1, min(sample.shape) // 24)
        lines = np.moveaxis(sample, axis, 0)[:, ::stride, ::stride].clip(-1100, 300)
        lines = lines[:, lines.min(axis=0) < lines.max(axis=0)].astype(np.float32)
        if np.count_nonzero(abs(np.diff(lines, axis=0)) > 50) > 0.02 * sample.size / stride**2:
            lines -= lines.mean()
            least = min(least, float((lines[1:] * lines[:-1]).mean() / np.square(lines).mean()))
    return least
