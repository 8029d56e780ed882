"""Write gzipped HDF5 datasets. ISA-L compresses them, several times as fast as HDF5's own zlib."""

from collections.abc import Iterable
from itertools import product

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import ArrayLike, DTypeLike, NDArray

from uxpr_gpu.backends.cpu.bits import lean
from uxpr_gpu.geometry.regions import Regions, Shape

_GZIP = {"compression": "gzip", "compression_opts": 1}
_CHUNK = 16, 32, 128  # of a volume
_TABLE_CHUNK_BYTES, _LEAST_BYTES = 2**20, 4096


def write_table(file: h5py.File, name: str, values: np.ndarray) -> None:
    """Write an array in chunks of whole rows, with the bytes of its items shuffled."""
    if values.nbytes <= _LEAST_BYTES:
        file[name] = values
        return
    n_chunks = min(len(values), -(-values.nbytes // _TABLE_CHUNK_BYTES))
    chunk = np.empty((-(-len(values) // n_chunks), *values.shape[1:]), values.dtype)
    dataset = file.create_dataset(
        name, values.shape, values.dtype, chunks=chunk.shape, shuffle=True, **_GZIP
    )
    for at in range(0, len(values), len(chunk)):
        rows = values[at : at + len(chunk)]
        chunk[: len(rows)], chunk[len(rows) :] = rows, 0
        shuffled = chunk.reshape(-1, 1).view(np.uint8).T.copy()
        _write_chunk(dataset, (at, *[0] * (values.ndim - 1)), shuffled)


def write_volume(file: h5py.File, name: str, volume: np.ndarray) -> None:
    """Write the chunks of a volume that hold anything. The rest read as zero."""
    dataset = _new_volume(file, name, volume.shape, volume.dtype)
    starts = (range(0, n, side) for n, side in zip(volume.shape, dataset.chunks, strict=True))
    depth, height, width = sides = dataset.chunks
    for z, y, x in product(*starts):
        piece, chunk = (
            volume[z : z + depth, y : y + height, x : x + width],
            np.zeros(sides, volume.dtype),
        )
        chunk[tuple(map(slice, piece.shape))] = piece
        if chunk.max():
            _write_chunk(dataset, (z, y, x), chunk)


def write_painted(
    file: h5py.File,
    name: str,
    shape: Shape,
    dtype: DTypeLike,
    layers: Iterable[tuple[Regions, ArrayLike]],
) -> None:
    """Write the volume that `Regions.paint` would give, layer over layer, without making it."""
    dataset, runs = _new_volume(file, name, shape, dtype), []
    for regions, values in layers:
        per_run = np.broadcast_to(np.asarray(values, dtype), len(regions))[regions.owner]
        runs.append((regions.start, regions.length, per_run))
    start, length, values = map(np.concatenate, zip(*runs, strict=True))
    sides = dataset.chunks
    slots = np.zeros(-(-np.array(shape) // sides), np.int64)
    _paint_chunks(shape, start, length, values, slots, np.empty((0, *sides), dtype))
    corners = np.argwhere(slots) * sides
    slots[slots > 0] = np.arange(len(corners))
    chunks = np.zeros((len(corners), *sides), dtype)
    _paint_chunks(shape, start, length, values, slots, chunks)
    for corner, chunk in zip(corners.tolist(), chunks, strict=True):
        _write_chunk(dataset, tuple(corner), chunk)


@lean
def _paint_chunks(
    shape: Shape,
    start: NDArray[np.uint32],
    length: NDArray[np.uint32],
    values: np.ndarray,
    slots: NDArray[np.int64],
    chunks: np.ndarray,
) -> None:
    """Paint runs into `chunks[slots[...]]`. With no chunks, set the slots that runs reach to 1."""
    (_, ny, nx), (_, depth, height, width) = shape, chunks.shape
    for run in range(len(start)):
        row, x = divmod(np.int64(start[run]), nx)
        z, y, stop = row // ny, row % ny, x + length[run]
        for column in range(x // width, (stop - 1) // width + 1):
            place, left = (z // depth, y // height, column), column * width
            if len(chunks):
                own = chunks[slots[place], z % depth, y % height]
                own[max(x - left, 0) : stop - left] = values[run]
            else:
                slots[place] = 1


def _new_volume(file: h5py.File, name: str, shape: Shape, dtype: DTypeLike) -> h5py.Dataset:
    return file.create_dataset(name, shape, dtype, chunks=tuple(map(min, shape, _CHUNK)), **_GZIP)


def _write_chunk(dataset: h5py.Dataset, corner: tuple[int, ...], chunk: np.ndarray) -> None:
    dataset.id.write_direct_chunk(corner, isal_zlib.compress(chunk.data.cast("B"), 1))
