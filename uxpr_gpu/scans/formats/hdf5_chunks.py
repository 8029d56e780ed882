"""Decode an HDF5 dataset's chunks, each to exactly its stated size.

The HDF5 library inflates a chunk without limit, and fills up one that is short from stale memory.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.streams import inflate

_DEFLATE, _SHUFFLE, _FLETCHER32, _SZIP, _NBIT, _SCALE_OFFSET, _LZF = 1, 2, 3, 4, 5, 6, 32000
_HEADER_BYTES = 64  # that a filter below the compression may add
_WRONG_SIZE = f"a chunk is not of its stated size. {COPY_AGAIN}"


def has_plain_type(dataset: Any) -> bool:
    """Whether its stored bytes are those of its NumPy type."""
    import h5py

    return dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)


def read_chunks(dataset: Any, box: list[slice]) -> NDArray:
    """Read a box that starts at the corner of a chunk."""
    plist, chunk, dtype = dataset.id.get_create_plist(), dataset.chunks, dataset.dtype
    filters = [plist.get_filter(k)[0] for k in range(plist.get_nfilters())]
    values, is_plain = np.empty([s.stop - s.start for s in box], dtype), has_plain_type(dataset)
    for at in product(*map(range, [0] * len(box), values.shape, chunk)):
        corner = tuple(side.start + start for side, start in zip(box, at, strict=True))
        target = values[tuple(slice(a, a + n) for a, n in zip(at, chunk, strict=True))]
        skipped, stored = dataset.id.read_direct_chunk(corner)
        applied = [code for k, code in enumerate(filters) if not skipped >> k & 1]
        data = _decode(stored, applied, math.prod(chunk) * dtype.itemsize, dtype.itemsize)
        if data is not None and is_plain:
            whole = np.frombuffer(data, dtype).reshape(chunk)
            target[...] = whole[tuple(map(slice, target.shape))]
        else:
            target[...] = dataset[tuple(map(slice, corner, np.add(corner, target.shape)))]
    return values


def _decode(data: bytes, filters: list[int], nbytes: int, itemsize: int) -> bytes | None:
    """None if the rest is left to the library, whose output is then known to be of that size."""
    import imagecodecs

    for code in reversed(filters):
        if code == _DEFLATE:
            data = inflate(data, nbytes + _HEADER_BYTES)
        elif code == _LZF:
            data = bytes(imagecodecs.lzf_decode(data, out=nbytes + _HEADER_BYTES))
        elif code == _SHUFFLE:
            whole = len(data) - len(data) % itemsize
            planes = np.frombuffer(data, np.uint8, whole).reshape(itemsize, -1)
            data = np.stack(list(planes), axis=1).tobytes() + data[whole:]
        elif code == _FLETCHER32:
            data, checksum = data[:-4], int.from_bytes(data[-4:], "little")
            if imagecodecs.h5checksum_fletcher32(data) != checksum:
                raise ScanError(f"a chunk has a wrong checksum. {COPY_AGAIN}")
        elif code == _SZIP and int.from_bytes(data[:4], "little") != nbytes:
            raise ScanError(_WRONG_SIZE)
        elif code in (_SZIP, _NBIT, _SCALE_OFFSET):
            return None
        else:
            raise ScanError(f"uses HDF5 filter {code}, which is not supported. Save it with gzip.")
    if len(data) != nbytes:
        raise ScanError(_WRONG_SIZE)
    return data
