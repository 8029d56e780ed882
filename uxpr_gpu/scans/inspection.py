"""Look a scan's geometry and values over for reasons why a device in it might not be seen.

Nothing here depends on a model; `clearance` adds what does. docs/formats.md gives the rules.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.messages import by
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.scans.units import AIR_HU

#: The edges of the histogram's bins, which widen so that a change of gain is a shift.
BIN_EDGES_HU = np.geomspace(300, 3800, 65) + AIR_HU

_SAMPLE_MM = 6
_MATTER_HU = -850  # Noise in air stays below this.
_SATURATED_HU = 3040  # just below the top of a 12-bit scanner
#: One piece of saturated matter could hide a device if it has this volume, or its interior has.
_PIECE_ML, _INTERIOR_ML = 250, 50
_LEAST_CORRELATION = 0.12  # Noise gives 0, and bags from 0.28 up.
_RESCAN = "Scan or export the whole bag again."


@dataclass(frozen=True)
class Inspection:
    """What a result keeps of its scan, and a model of each that it was trained on."""

    voxel_mm: float  # the edge of a cube of a voxel's volume
    cautions: list[str] = field(default_factory=list)  # each a cause and the next step
    highest_hu: int | None = None
    clipped: bool = False  # at `highest_hu`
    histogram_ml: list[int] = field(default_factory=list)


def inspect_geometry(shape: Sequence[int], spacing_mm: Sequence[float]) -> Inspection:
    """All that a header can show."""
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
    """A scan that is blank or provably incomplete raises `ScanError`."""
    hu, spacing_mm = scan.hu, np.array(scan.spacing_mm)
    tops = hu.max(axis=(1, 2))
    flat_rows = np.flatnonzero(hu[:, hu.shape[1] // 2].min(axis=1) == tops)
    blank = np.isin(np.arange(len(hu)), [z for z in flat_rows if hu[z].min() == tops[z]])
    _refuse_unwritten(scan, tops, blank)

    steps = np.rint(_SAMPLE_MM / spacing_mm).astype(int).clip(1, np.maximum(hu.shape, 8) // 8)
    sample = hu[:: steps[0], :: steps[1], :: steps[2]].copy()
    sample_ml, (highest, clipped) = float((steps * spacing_mm).prod() / 1000), _ceiling(hu, tops)
    matter = sample[sample > BIN_EDGES_HU[0]]

    geometry = inspect_geometry(hu.shape, scan.spacing_mm)
    cautions = geometry.cautions or [
        *_slab(sample, spacing_mm * hu.shape),
        *_missing_slices(scan, blank, steps),
    ]
    # Below the usual ceiling, only a large piece of exactly the highest value is saturated.
    saturated = sample >= min(highest if highest >= 1000 else _SATURATED_HU, _SATURATED_HU)
    if _is_noise(sample):
        cautions.append(
            "It is noise, with no objects in it. If it is a raw file, check the order of "
            "--raw-shape. Otherwise scan the bag again."
        )
    elif len(matter) > 0.98 * sample.size:
        cautions.append("It holds no air, so its units or its values are wrong. Check --units.")
    elif piece_ml := _hiding_piece_ml(saturated, sample_ml):
        cautions.append(
            f"{piece_ml:,.0f} ml of it are saturated in one piece, in which a device could hide. "
            "Search the bag by hand or, if it holds nothing so dense, check --units and --rescale."
        )
    counts = np.histogram(matter[matter < highest], BIN_EDGES_HU)[0]
    histogram_ml = np.rint(counts * sample_ml).astype(int).tolist()
    return Inspection(geometry.voxel_mm, cautions, highest, clipped, histogram_ml)


def _refuse_unwritten(scan: Scan, tops: NDArray[np.int16], blank: NDArray[np.bool_]) -> None:
    slabs = (scan.hu[z : z + 2] for z in np.flatnonzero(tops[: len(tops) - 1 or 1] > _MATTER_HU))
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
    dense = slab > _MATTER_HU
    for _axis in range(3):
        dense = np.moveaxis(dense[1:] & dense[:-1] if len(dense) > 1 else dense, 0, -1)
    return bool(dense.any())


def _ceiling(hu: NDArray[np.int16], tops: NDArray[np.int16]) -> tuple[int, bool]:
    """The highest value but for stray voxels, and whether voxels pile up there as if clipped."""
    values, counts = np.unique(tops[tops > int(tops.max()) - 200], return_counts=True)
    ceiling = int(values[np.flatnonzero(counts == counts.max())[-1]])
    reaching = np.flatnonzero(tops == ceiling)
    planes = (hu[z] for z in reaching[:: math.ceil(len(reaching) / 8)])
    near = np.concatenate([plane[plane > ceiling - 200] for plane in planes])
    counts = np.unique(near, return_counts=True)[1]
    is_clipped = len(counts) > 1 and counts[-1] >= max(8 * np.median(counts[:-1]), counts.max())
    return (ceiling, True) if is_clipped else (int(tops.max()), False)


def _slab(sample: NDArray[np.int16], sides_mm: NDArray[np.float64]) -> Iterator[str]:
    """A tightly cropped flat bag thins out towards its faces. A slab cut from one does not."""
    axis = int(sides_mm.argmin())
    if sides_mm[axis] < min(100, np.median(sides_mm) / 3):
        areas = np.count_nonzero(np.moveaxis(sample, axis, 0) > _MATTER_HU, axis=(1, 2))
        if min(areas[0], areas[-1]) > areas.max() / 2:
            yield f"It is a slab of {sides_mm[axis]:.0f} mm from the middle of a bag. {_RESCAN}"


def _missing_slices(scan: Scan, blank: NDArray[np.bool_], steps: NDArray) -> Iterator[str]:
    """Slices of zeros, or a hint in the header, count only where they cut through the bag."""
    may_be_unwritten = scan.has_zero_slices and blank.sum() * scan.spacing_mm[0] >= 10
    if not (scan.doubtful_ends or may_be_unwritten) or blank.all():
        return
    live = scan.hu[~blank, :: steps[1], :: steps[2]].clip(-1000, 1000)
    belt = np.quantile(live[:: steps[0]], 0.1, axis=0, method="lower")
    areas = np.count_nonzero(live > belt + 400, axis=(1, 2)) + 1
    shares = np.zeros(len(blank))  # of the bag's largest cross-section
    shares[~blank] = areas / areas.max()
    for end, hint in scan.doubtful_ends.items():
        if shares[end] > 0.2:
            yield f"{hint}, and the bag is cut off at that end. Copy the whole series again."
    if not may_be_unwritten:
        return

    edges = np.flatnonzero(np.diff(blank)).tolist()
    cuts = [_cut_share(shares[z + 1 :] if blank[z] else shares[z::-1]) for z in edges]
    if blank[0] and blank[-1]:  # It is padded, or its scanner sets air to zero.
        head, tail = sorted((edges[0] + 1, len(blank) - edges[-1] - 1))
        is_cut = max(cuts) > 0.2 and (
            min(cuts[0], cuts[-1]) < 0.05 or tail > 4 * head + len(blank) / 5
        )
    else:
        is_cut = max(cuts) > 0.08
    if is_cut:
        yield (
            f"The bag stops short at slice {edges[np.argmax(cuts)]}, beside slices of zeros, as in "
            "a file that was not written in full. Copy it again."
        )


def _cut_share(inwards: NDArray[np.float64]) -> float:
    """About 0 where it tapers off or ends in a wall. The last slice may be written only in part."""
    share = float(inwards[:2].max())
    deeper = float(inwards[2:5].max(initial=0)) if len(inwards) > 4 else share
    return min(share, 2 * deeper) * (share > 0.6 * inwards[:4].max())


def _is_noise(sample: NDArray[np.int16]) -> bool:
    """As a whole, or inside a margin of air."""
    matter = sample > _MATTER_HU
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


def _hiding_piece_ml(saturated: NDArray[np.bool_], sample_ml: float) -> float:
    """The volume of the largest saturated piece if a device could hide in it, and otherwise 0."""
    if np.count_nonzero(saturated) * sample_ml < _INTERIOR_ML:
        return 0
    from scipy import ndimage

    def largest_ml(mask: NDArray[np.bool_]) -> float:
        return float(np.bincount(ndimage.label(mask)[0][mask], minlength=1).max()) * sample_ml

    for axis, others in enumerate(((1, 2), (0, 2), (0, 1))):
        held = saturated.any(axis=others)
        saturated = saturated.compress(held | np.roll(held, 1), axis)  # One empty plane parts them.
    interior = saturated
    for _axis in range(3):
        interior = np.moveaxis(interior[1:] & interior[:-1], 0, -1)
    piece_ml = largest_ml(saturated)
    has_room = np.count_nonzero(interior) * sample_ml >= _INTERIOR_ML
    return piece_ml * (piece_ml >= _PIECE_ML or (has_room and largest_ml(interior) >= _INTERIOR_ML))
