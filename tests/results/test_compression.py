"""HDF5's own zlib reads what ISA-L wrote."""

import io

import h5py
import numpy as np
import pytest
from scipy import ndimage

from uxpr_gpu.backends.base import Masks
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.results.compression import write_painted, write_table, write_volume

CPU = make_backend("cpu")
SHAPES = [(1, 1, 1), (16, 32, 128), (17, 33, 129), (35, 5, 300)]


def written(write, *arguments):
    with h5py.File(data := io.BytesIO(), "w") as file:
        write(file, "it", *arguments)
    with h5py.File(data) as file:
        return file["it"][()]


@pytest.mark.parametrize("shape", [(0, 3), (5,), (300_001,), (1100, 256), (700, 2, 3)])
@pytest.mark.parametrize("dtype", ["u1", "u4", "f8"])
def test_a_table_reads_as_it_was(shape, dtype):
    values = np.random.default_rng(0).uniform(0, 250, shape).astype(dtype)
    np.testing.assert_array_equal(written(write_table, values), values, strict=True)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_volume_reads_as_it_was(shape):
    volume = np.random.default_rng(0).integers(1, 256, shape, np.uint8)
    volume[:16, :32, 1:] = 0
    np.testing.assert_array_equal(written(write_volume, volume), volume, strict=True)


@pytest.mark.parametrize("shape", SHAPES)
def test_regions_are_painted_layer_over_layer(shape):
    rng, expected, layers = np.random.default_rng(0), np.zeros(shape, np.uint16), []
    for share in 0.9, 0.002:
        labels, count = ndimage.label(rng.random(shape) < share)
        values = rng.integers(1, 2**16, count + 1)
        expected[labels > 0] = values[labels[labels > 0]]
        layers.append((*CPU.label(Masks.pack(CPU, [labels > 0])).by_mask(CPU), values[1:]))
    painted = written(write_painted, shape, "u2", layers)
    np.testing.assert_array_equal(painted, expected, strict=True)
