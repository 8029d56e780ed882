"""Measure how well a box lies around one thing in a scan."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from uxpr_gpu.labels.boxes import Box

#: From just above clothing to metal. A thing comes apart from its neighbours at one of these.
_THRESHOLDS_HU = (-600, -200, 300, 800, 1600, 2600)
_INNER, _MARGIN = 18, 4  # samples along each side of a box, and beyond each face
_INSIDE = (slice(_MARGIN, -_MARGIN),) * 3
_AIR_HU = -1000


class Matter(NamedTuple):
    """A scan's densities, on its own grid or on a smaller one."""

    hu: NDArray[np.int16]
    spacing_mm: NDArray[np.float64]
    corner_mm: NDArray[np.float64]  # of its first voxel, from the scan's corner
    scan_spacing_mm: NDArray[np.float64]

    def own_box(self, box: Box) -> Box:
        """Return a box of the scan's voxels in those of this volume."""
        scale = self.scan_spacing_mm / self.spacing_mm
        return box.scaled(scale, -self.corner_mm / self.spacing_mm)

    def densest_hu(self, box: Box) -> int:
        window = tuple(map(slice, *self.own_box(box).bounds(self.hu.shape)))
        return int(self.hu[window].max(initial=_AIR_HU))


def measure_outline(matter: Matter, box: Box) -> NDArray[np.float64]:
    """Return the features of a box in the scan's voxels: its densest voxel, and six a threshold."""
    densest_hu, features = matter.densest_hu(box), np.zeros((len(_THRESHOLDS_HU), 6))
    if densest_hu > _THRESHOLDS_HU[0]:
        samples = _sample(matter, matter.own_box(box))
        features[:] = [_at_threshold(samples > threshold) for threshold in _THRESHOLDS_HU]
    return np.append(np.log(np.clip(densest_hu, -600, 3000) / 1000 + 1), features)


def _sample(matter: Matter, box: Box) -> NDArray[np.int16]:
    """Read the nearest voxels on a lattice that follows the box's edges and overhangs its faces."""
    edges, inner = np.array(box.half_edges), (np.arange(_INNER) + 0.5) * 2 / _INNER - 1
    least_step_mm, steps = max(2.5, 0.6 * matter.scan_spacing_mm.max()), []
    for half_side_mm in np.linalg.norm(edges * matter.spacing_mm[:, None], axis=0):
        beyond = 1 + (np.arange(_MARGIN) + 0.5) * max(2 / _INNER, least_step_mm / half_side_mm)
        steps.append(np.concatenate((-beyond[::-1], inner, beyond)))
    lattice, indices, is_within = np.ix_(*steps), [], np.True_
    for middle, row, size in zip(box.centre, edges, matter.hu.shape, strict=True):
        along = (length * step for length, step in zip(row, lattice, strict=True) if length)
        index = np.floor(sum(along, start=middle)).astype(int)
        indices.append(index.clip(0, size - 1))
        is_within = is_within & (index == indices[-1])
    return np.where(is_within, matter.hu[tuple(indices)], _AIR_HU)


def _at_threshold(is_dense: NDArray[np.bool_]) -> list[float]:
    """Describe the connected pieces of matter: how they fill the box, and how they cross it."""
    inside = is_dense[_INSIDE]
    if not inside.any():
        return [0.0] * 6
    pieces, count = ndimage.label(is_dense)
    total, within = (np.bincount(p.ravel(), minlength=count + 1) for p in (pieces, pieces[_INSIDE]))
    total[0] = within[0] = 0
    enclosed = within * (within >= 0.85 * total)
    around = (total.sum() - within.sum()) / (is_dense.size - inside.size)
    largest = pieces[_INSIDE] == (enclosed.argmax() or -1)
    return [
        np.log((inside.mean() + 0.002) / (around + 0.002)) / 3,
        inside.mean() ** 0.5,
        enclosed.sum() / within.sum(),
        (enclosed.max() / inside.size) ** 0.5,
        _span(largest),
        _span(inside),
    ]


def _span(matter: NDArray[np.bool_]) -> float:
    """Return the root of the share of the box that the box around some matter fills."""
    windows = ndimage.find_objects(matter.view(np.uint8))
    return (matter[windows[0]].size / matter.size) ** 0.5 if windows else 0.0
