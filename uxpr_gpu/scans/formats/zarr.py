"""Zarr and OME-Zarr, versions 2 and 3. A scan is an array, or the finest level of an OME image."""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.checks.holes import Holes
from uxpr_gpu.scans.formats.hdf5 import SLAB_VOXELS, described_by
from uxpr_gpu.scans.geometry import upright_affine
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import LABELS, Destination, Plane, Stored, mm_per, volume_shape
from uxpr_gpu.scans.streams import linked_path

#: A folder with one of these is an array or a group.
METADATA = ("zarr.json", ".zarray", ".zgroup", ".zattrs")

_MOST_CHUNKS, _MOST_METADATA_BYTES = 2**18, 2**24


class Node(NamedTuple):
    """An array or a group, as its metadata describes it."""

    folder: Path
    files: list[Path]  # of that metadata
    rank: int | None  # None for a group
    attributes: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Node":
        files = [folder / name for name in METADATA if (folder / name).is_file()]
        if any(file.stat().st_size > _MOST_METADATA_BYTES for file in files):
            raise ScanError("its Zarr metadata takes over 16 MiB. Export the scan again.")
        parsed = {file.name: json.loads(file.read_bytes()) for file in files}
        own = parsed.get("zarr.json") or parsed.get(".zarray", {})
        attributes = own.get("attributes") or parsed.get(".zattrs", {})
        rank = len(own["shape"]) if "shape" in own else None
        return cls(folder, files, rank, attributes | attributes.get("ome", {}))

    @property
    def image(self) -> dict[str, Any]:
        """Return its OME metadata, which is empty unless it is an OME image."""
        return next(iter(self.attributes.get("multiscales", ())), {})

    @property
    def levels(self) -> list[Path]:
        """Return the folders of an image's arrays, finest first, or an array's own."""
        if self.rank is not None:
            return [self.folder]
        paths = [level["path"] for level in self.image.get("datasets", ())]
        return [linked_path(self.files[0], path) for path in paths]

    def scan_files(self) -> tuple[Path, ...]:
        """List the files that its scan is read from, its own metadata first."""
        found = []
        for folder, below, names in os.walk(self.levels[0], onerror=_raise):
            found += [Path(folder, name) for name in names]
            found += [path for name in below if (path := Path(folder, name)).is_symlink()]
        if odd := next((path for path in found if not path.is_file()), None):
            raise ScanError(f"{odd} is a link to a folder, or no regular file. {COPY_AGAIN}")
        return tuple(dict.fromkeys((*self.files, *sorted(found))))


def _raise(error: OSError) -> None:
    raise error


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    import zarr

    node = Node.read(files[0].parent)
    array = zarr.open_array(zarr.storage.LocalStore(node.levels[0], read_only=True), mode="r")
    axes = _spatial_axes(array.shape, node.image)
    shape, pieces = volume_shape([array.shape[axis] for axis in axes]), array.shards or array.chunks
    grid = [-(-size // piece) for size, piece in zip(array.shape, pieces, strict=True)]
    if math.prod(pieces) > max(8 * array.size, 2**24):
        raise ScanError("has chunks far larger than itself. Export the scan again.")
    if array.size / math.prod(array.chunks) > _MOST_CHUNKS or math.prod(grid) > _MOST_CHUNKS:
        raise ScanError(f"has over {_MOST_CHUNKS} chunks. Export it with larger ones.")
    present, key = set(files), array.metadata.encode_chunk_key
    absent = [node.levels[0] / key(place) not in present for place in np.ndindex(*grid)]
    holes = Holes(np.reshape(absent, [grid[a] for a in axes]), [pieces[a] for a in axes])

    def planes(_destination: Destination | None) -> Iterator[Plane]:
        depth = array.chunks[axes[0]]  # Whole chunks at a time, so that none is inflated twice.
        depth *= max(1, SLAB_VOXELS // (depth * shape[1] * shape[2]))
        for z in range(0, shape[0], depth):
            slab = array[(slice(None),) * axes[0] + (slice(z, z + depth),)]
            yield from map(Plane, np.reshape(slab, (-1, *shape[1:])))

    affine, units = described_by(node.attributes | dict(array.attrs))
    if spacing_mm := _spacing_mm(node.image, axes):
        affine = upright_affine(spacing_mm)
    return Stored(
        shape,
        array.dtype,
        planes,
        affine,
        units=units,
        not_a_scan=LABELS if "image-label" in node.attributes else "",
        description=node.folder.name,
        holes=holes if any(absent) else None,
    )


def _axes(image: dict[str, Any]) -> list[dict[str, str]]:
    """Return an image's axes. Before version 0.4, OME-Zarr gives only their names."""
    return [{"name": axis} if isinstance(axis, str) else axis for axis in image.get("axes", ())]


def _spatial_axes(shape: tuple[int, ...], image: dict[str, Any]) -> list[int]:
    """Return the three axes of the volume. Any others, such as time, must have one entry."""
    axes = [
        i
        for i, axis in enumerate(_axes(image))
        if axis.get("type") == "space" or axis["name"].lower() in ("z", "y", "x")
    ]
    if not _axes(image):
        axes = sorted(sorted(range(len(shape)), key=lambda axis: (shape[axis] > 1, axis))[-3:])
    if len(axes) != 3 or math.prod(shape[axis] for axis in axes) != math.prod(shape):
        raise ScanError(
            f"its shape is {shape}, which is not one 3D volume. Export each volume by itself."
        )
    return axes


def _spacing_mm(image: dict[str, Any], axes: list[int]) -> list[float]:
    """Return the voxel size that an OME image states for its finest level, or nothing."""
    scales = [
        step["scale"]
        for holder in (image, *image.get("datasets", ())[:1])
        for step in holder.get("coordinateTransformations", ())
        if "scale" in step
    ]
    if not (scales and _axes(image)):
        return []
    return [np.prod(scales, axis=0)[i] * mm_per(_axes(image)[i].get("unit", "")) for i in axes]
