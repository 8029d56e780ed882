"""Notice labels that do not lie on the things in their scan, whatever their headers say."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.scans.scan import Scan

#: Every device holds something denser than the first, which coarse voxels dilute to the second.
_DENSE_HU, _DILUTED_HU, _FEWEST_VOXELS = -100, -400, 8
_MOST_SAMPLES = 4000  # of voxels, and of edges along each axis
_LONGEST_SHIFT_MM = 60
_EDGE_HU = 150  # A step of this size counts in full.


def misalignment(scan: Scan, labels: NDArray, devices: Sequence[int]) -> str:
    """What shows that the labels are misplaced, or nothing. `devices` are values of `labels`."""
    hu, filled = scan.hu, labels != 0
    dense_hu = _DENSE_HU if scan.voxel_mm3 < 100 else _DILUTED_HU
    values, owners, (inside, outside) = hu[filled], labels[filled], _outline(filled)
    if len(inside) >= 50:
        voxels = np.flatnonzero(filled)[:: len(values) // _MOST_SAMPLES + 1]
        sample = np.transpose(np.unravel_index(voxels, hu.shape))
        fit, own = _edge_fit(hu, inside, outside), _densities(_at(hu, sample))
        # Chance gives a small outline a good fit now and then, and a rough box has none. So
        # another placing must also cover denser matter.
        enough = max(2 * fit, fit + 0.3, 4 / len(inside) ** 0.5)
        others = [(view, np.zeros(3, int), how) for view, how in _turns(hu)]
        others += [(hu, shift, how) for shift, how in _shifts(scan.spacing_mm)]
        fits = (
            (_edge_fit(view, inside + shift, outside + shift), how)
            for view, shift, how in (others if enough < 1 else ())
            if (_densities(_at(view, sample + shift)) >= own).all()
        )
        best, how = max(fits, default=(0, ""))
        if best > enough:
            return f"they lie on air or other things, and would fit the scan if {how}"
    for device in devices:
        held = values[owners == device]
        if len(held) >= _FEWEST_VOXELS and held.max() < dense_hu:
            return f"device {device} lies on air or light matter (at most {held.max()} HU)"
    return ""


def _at(hu: NDArray[np.int16], voxels: NDArray) -> NDArray[np.int16]:
    return hu[tuple(voxels.clip(0, np.subtract(hu.shape, 1)).T)]


def _densities(hu: NDArray[np.int16]) -> NDArray[np.float64]:
    """Of all matter, and of what is denser than plastic."""
    return np.array([hu.clip(-1000, 2000).mean(), hu.clip(500, 3000).mean()])


def _outline(filled: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Pairs of neighbouring voxels, one labelled and the other not, as rows of (z, y, x)."""
    insides, outsides = [], []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        changes = np.diff(filled, axis=axis)
        edges = np.flatnonzero(changes)
        edges = edges[:: len(edges) // _MOST_SAMPLES + 1]
        before = np.transpose(np.unravel_index(edges, changes.shape))
        leaves = filled[tuple(before.T)][:, None]
        insides.append(before + step * ~leaves)
        outsides.append(before + step * leaves)
    return np.concatenate(insides), np.concatenate(outsides)


def _edge_fit(hu: NDArray[np.int16], inside: NDArray, outside: NDArray) -> float:
    """1 if the scan is denser all along the inside of the outline, and about 0 by chance."""
    steps = _at(hu, inside).astype(np.float32) - _at(hu, outside)
    return float((steps / _EDGE_HU).clip(-1, 1).mean())


def _shifts(spacing_mm: Sequence[float]) -> Iterator[tuple[NDArray[np.int64], str]]:
    for axis, step in enumerate(np.eye(3, dtype=int)):
        most = int(_LONGEST_SHIFT_MM / spacing_mm[axis])
        for count in range(-most, most + 1):
            if abs(count) > 1:
                yield count * step, f"moved by {count} voxels along {'zyx'[axis]}"


def _turns(hu: NDArray[np.int16]) -> Iterator[tuple[NDArray[np.int16], str]]:
    """The scan in every orientation that has its shape."""
    for axes, flips in product(permutations(range(3)), product((False, True), repeat=3)):
        if (turned := hu.transpose(axes)).shape == hu.shape:
            flipped = np.flatnonzero(flips).tolist()
            how = [f"their axes were ({', '.join('zyx'[a] for a in axes)})"] * (axes != (0, 1, 2))
            how += [f"mirrored along {'zyx'[axes[axis]]}" for axis in flipped]
            yield np.flip(turned, tuple(flipped)), " and ".join(how)
