"""A 3D dataset in an HDF5 file, with axes (z, y, x)."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.errors import ScanError, suggest
from uxpr_gpu.scans.formats.hdf5_chunks import has_plain_type, read_chunks
from uxpr_gpu.scans.geometry import Affine, upright_affine
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import Destination, Plane, Stored, stated_units, volume_shape
from uxpr_gpu.scans.streams import read_slices

SLAB_VOXELS = 2**19


def is_result(path: Path) -> bool:
    with _open(path) as file:
        return "uxpr_format" in file.attrs


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    with _open(files[0]) as file:
        dataset = _choose(file, reading.dataset)
        name, shape, dtype = dataset.name, volume_shape(dataset.shape), dataset.dtype
        if dataset.is_virtual or dataset.external:
            raise ScanError(f"'{name}' takes its voxels from other files. Store them in this one.")
        if dataset.chunks and math.prod(dataset.chunks) > max(dataset.size, 2**24):
            raise ScanError(f"'{name}' has chunks larger than itself. Export the scan again.")
        attributes = {
            key: holder.attrs[key]
            for holder in (file, dataset.parent, dataset)
            for key in ("spacing_mm", "element_size_um", "units")
            if key in holder.attrs
        }
        complete = _is_complete(dataset)
        # Plain voxels in one block, the usual case, can be read without a copy.
        is_plain = complete and has_plain_type(dataset)
        offset = dataset.id.get_offset() if is_plain else None

    def planes(destination: Destination | None) -> Iterator[Plane]:
        if offset is not None:
            with files[0].open("rb") as stream:
                stream.seek(offset)
                yield from map(Plane, read_slices(stream, shape, dtype, destination))
            return
        with _open(files[0]) as file:
            dataset = file[name]
            z_axis = dataset.shape.index(shape[0])
            # Whole chunks at a time, so that none is inflated twice.
            depth = dataset.chunks[z_axis] if dataset.chunks else 1
            depth *= max(1, SLAB_VOXELS // (depth * shape[1] * shape[2]))
            for z in range(0, shape[0], depth):
                box = [slice(0, size) for size in dataset.shape]
                box[z_axis] = slice(z, min(z + depth, shape[0]))
                slab = read_chunks(dataset, box) if dataset.chunks else dataset[tuple(box)]
                yield from map(Plane, slab.reshape(-1, *shape[1:]))

    affine, units = described_by(attributes)
    return Stored(
        shape,
        dtype,
        planes,
        affine,
        units=units,
        description=name.rpartition("/")[2],
        not_a_scan="" if complete else f"parts of '{name}' were never written. {COPY_AGAIN}",
    )


def described_by(attributes: dict[str, Any]) -> tuple[Affine | None, str | None]:
    """Return the geometry and the units that an array's attributes state."""
    spacing_mm = np.ravel(
        attributes.get("spacing_mm", np.divide(attributes.get("element_size_um", []), 1000))
    )
    units = attributes.get("units")
    return (
        upright_affine(spacing_mm.tolist()) if len(spacing_mm) == 3 else None,
        stated_units(units.decode() if isinstance(units, bytes) else units),
    )


def _open(path: Path) -> Any:
    import h5py

    return h5py.File(path, "r", locking=False)  # archives often lie on mounts without locks


def _choose(file: Any, wanted: str | None) -> Any:
    volumes = {}

    def note(name: str, item: Any) -> None:
        if getattr(item, "ndim", 0) >= 3:
            volumes[name] = item

    file.visititems(note)  # it follows no soft or external links
    if not volumes:
        raise ScanError("holds no 3D dataset, and links are not followed. Store the scan in it.")
    if wanted is None and len(volumes) > 1:
        raise ScanError(
            f"holds several volumes: {', '.join(volumes)}. Choose one with --dataset "
            "(read.dataset in a config, or read.labels_dataset for labels)."
        )
    name = next(iter(volumes)) if wanted is None else wanted.strip("/")
    if name not in volumes:
        raise ScanError(f"has no 3D dataset '{name}'. {suggest(name, volumes)}")
    return volumes[name]


def _is_complete(dataset: Any) -> bool:
    """HDF5 reads what was never written as zeros, which would pass for air or water."""
    if not dataset.chunks:
        return dataset.id.get_storage_size() > 0
    grid = [math.ceil(n / chunk) for n, chunk in zip(dataset.shape, dataset.chunks, strict=True)]
    return dataset.id.get_num_chunks() == math.prod(grid)
