"""NumPy's .npy, with axes (z, y, x)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import Destination, Plane, Stored, check_dtype, volume_shape
from uxpr_gpu.scans.streams import open_stream, whole_file_block


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    with open_stream(files[0]) as file:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        sizes, x_slowest, dtype = read_header(file)
        offset = file.tell()
    check_dtype(dtype)
    shape = volume_shape(sizes)
    if not x_slowest:
        return Stored(shape, dtype, whole_file_block(files[0], shape, dtype, offset).planes())

    yz_planes = whole_file_block(files[0], shape[::-1], dtype, offset).planes()

    def planes(destination: Destination | None) -> Iterator[Plane]:
        # Turning each slice as it arrives, and again on the way out, stays within the cache.
        xzy = np.empty((shape[2], shape[0], shape[1]), dtype)
        for out, plane in zip(xzy, yz_planes(None), strict=True):
            out[...] = plane.values.T
        if xzy[0].any() and not xzy[-1 - len(xzy) // 10 :].any():  # Its slowest axis is x.
            raise ScanError(f"ends in zeros, so it was not written in full. {COPY_AGAIN}")
        for z in range(shape[0]):
            yield Plane(np.ascontiguousarray(xzy[:, z].copy().T))

    return Stored(shape, dtype, planes)
