"""Bare voxels, whose shape and type the user states."""

import math
from pathlib import Path

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.messages import by
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import Stored, volume_shape
from uxpr_gpu.scans.streams import Block, inflating


def expected_bytes(reading: Reading) -> int | None:
    if reading.raw_shape is None or reading.raw_dtype is None:
        return None
    voxels = math.prod(reading.raw_shape)
    return reading.raw_offset_bytes + voxels * np.dtype(reading.raw_dtype).itemsize


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    path = files[0]
    if reading.raw_shape is None or reading.raw_dtype is None:
        raise ScanError(
            "has no header. If it holds raw voxels, describe them with --raw-shape Z Y X and "
            "--raw-dtype (read.raw_shape and read.raw_dtype in a config)."
        )
    shape = volume_shape(reading.raw_shape)
    dtype = np.dtype(reading.raw_dtype).newbyteorder(reading.raw_byte_order)
    gzipped = path.suffix.lower() == ".gz"
    if not gzipped and path.stat().st_size != expected_bytes(reading):
        raise ScanError(
            f"expected {expected_bytes(reading)} bytes for {by(shape)} {dtype.name}, found "
            f"{path.stat().st_size}. Check --raw-shape and --raw-dtype, or copy it again."
        )
    block = Block(path, shape, dtype, 0, inflating if gzipped else None, reading.raw_offset_bytes)
    return Stored(shape, dtype, block.planes(), raw_order=reading.raw_byte_order)
