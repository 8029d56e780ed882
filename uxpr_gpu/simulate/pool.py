"""The paper's packing: new bags from a pool of objects cut out of labelled scans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.simulate.bag import Bag
from uxpr_gpu.simulate.settings import AIR_HU, Grid, require

_OUTSIDE = np.iinfo(np.int16).min


@dataclass(frozen=True)
class Copy(Labelled):
    """An object of a packed bag, and the one in the pool that it is a copy of."""

    source: str
    source_value: int


@dataclass(frozen=True, eq=False)
class Cutout:
    """The voxels of one labelled object."""

    source: str  # names the bag that it was cut from
    original: Labelled
    spacing_mm: tuple[float, float, float]
    shape: tuple[int, ...]  # of its box
    mask: NDArray[np.uint8]  # a bit for each voxel of the box
    hu: NDArray[np.int16]  # a value for each bit that is set

    def volume(self) -> NDArray[np.int16]:
        """The voxels of the object's box, with the lowest int16 wherever the object is not."""
        volume = np.full(self.shape, _OUTSIDE, np.int16)
        volume.reshape(-1)[np.unpackbits(self.mask, count=volume.size).view(bool)] = self.hu
        return volume


def cut_objects(
    scan: Scan, labels: np.ndarray, objects: Sequence[Labelled], source: str | None = None
) -> list[Cutout]:
    """Cut out each object that has any voxels. `source` names the bag; `scan.source` by default."""
    cutouts = []
    for thing in objects:
        present = labels == thing.value
        for box in ndimage.find_objects(present.view(np.uint8)):
            mask = present[box]
            hu = np.maximum(scan.hu[box][mask], _OUTSIDE + 1)
            name = scan.source if source is None else source
            cutouts.append(Cutout(name, thing, scan.spacing_mm, mask.shape, np.packbits(mask), hu))
    return cutouts


def require_objects(cutouts: Sequence[Cutout]) -> None:
    if not cutouts:
        raise SetupError("The pool is empty. Give bags whose label volumes hold their objects.")


def pack_pool(
    cutouts: Sequence[Cutout],
    rng: np.random.Generator,
    voxel_mm: float | None = None,
    *,
    slice_mm: float | None = None,
    count: int = 20,
    tries: int = 5,
) -> Bag:
    """Draw `count` objects, and turn and place each at random in a 512 mm cube of air.

    They may touch but not overlap; one that finds no room in `tries` is dropped. They are drawn
    with replacement and resampled by nearest neighbour, which keeps their histograms; the paper
    does not say. The voxels are the first cutout's unless given. The bag's objects are `Copy`s.
    """
    require_objects(cutouts)
    require("The number of objects", count, 1, 255)
    if voxel_mm is None:
        own_slice_mm, _, voxel_mm = np.clip(cutouts[0].spacing_mm, 1, 16).tolist()
        slice_mm = slice_mm or own_slice_mm
    grid = Grid.of_field(voxel_mm, slice_mm)
    hu, labels = np.full(grid.shape, AIR_HU, np.int16), np.zeros(grid.shape, np.uint8)
    objects: list[Copy] = []
    for drawn in rng.integers(len(cutouts), size=count):
        cutout = cutouts[drawn]
        for _ in range(tries):
            volume = _turned(cutout, Rotation.from_quat(rng.normal(size=4)).as_matrix(), grid)
            mask, slack = volume != _OUTSIDE, np.subtract(grid.shape, volume.shape)
            if slack.min() < 0 or not mask.any():
                continue
            corner = rng.integers(slack + 1)
            box = tuple(slice(at, at + n) for at, n in zip(corner, mask.shape, strict=True))
            if not labels[box][mask].any():
                old, value = cutout.original, len(objects) + 1
                hu[box][mask], labels[box][mask] = volume[mask], value
                objects.append(Copy(value, old.name, old.electrical, cutout.source, old.value))
                break
    return Bag(Scan.from_array(hu, grid.spacing_mm), labels, objects)


def _turned(cutout: Cutout, turn: NDArray[np.float64], grid: Grid) -> NDArray[np.int16]:
    """The cutout's volume, turned and resampled to the grid's voxels, in a tight box."""
    forward = turn * cutout.spacing_mm / np.array(grid.spacing_mm)[:, None]
    volume = cutout.volume()
    reached = np.argwhere(volume != _OUTSIDE) @ forward.T
    margin = np.abs(forward).sum(1) / 2
    low, high = reached.min(0) - margin, reached.max(0) + margin
    backward, shape = np.linalg.inv(forward), tuple(np.ceil(high - low).astype(int))
    return ndimage.affine_transform(
        volume,
        backward,
        backward @ (low + 0.5),
        shape,
        order=0,
        mode="grid-constant",
        cval=_OUTSIDE,
    )
