"""The sieve as it is defined, with no cleverness, and volumes to try it on."""

import numpy as np
from hypothesis import strategies as st
from scipy import ndimage

from uxpr_gpu.backends.base import Masks
from uxpr_gpu.backends.choose import make_backend


def opening(volume, scale):
    """Remove every bright component of at most `scale` voxels that has a neighbour."""
    opened = np.full_like(volume, volume.min())
    for level in np.unique(volume)[1:]:
        labels, _ = ndimage.label(volume >= level)
        opened[(np.bincount(labels.ravel()) > scale)[labels] & (labels > 0)] = level
    return opened


def closing(volume, scale):
    return ~opening(~volume, scale)


STEPS = {"M": (opening, closing), "N": (closing, opening), "open": (opening,), "close": (closing,)}


def brute_sieve(volume, scales, kind="M"):
    kept = {0: volume}
    for scale in range(1, min(max(scales), volume.size) + 1):
        for step in STEPS[kind]:
            volume = step(volume, scale)
        kept[scale] = volume
    return [kept.get(scale, volume) for scale in scales]


def textured(shape, seed, n_values=6, blur=0.8):
    """Blobs of many sizes, in a few arbitrary levels."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.random(shape), blur)
    ranks = field.argsort(axis=None).argsort().reshape(shape)
    values = np.sort(rng.choice(256, n_values, replace=False)).astype(np.uint8)
    return values[ranks * n_values // ranks.size]


def volumes(shapes):
    seeds, blurs = st.integers(0, 2**32), st.sampled_from([0, 0, 0.6, 1.2])
    return st.builds(textured, shapes, seeds, st.integers(1, 7), blurs)


SMALL_SHAPES = st.one_of(
    st.tuples(st.integers(1, 140)),
    st.tuples(st.integers(1, 12), st.integers(1, 14)),
    st.tuples(st.integers(1, 5), st.integers(1, 6), st.integers(1, 7)),
)
#: Rows that end at and around the edges of words and warps.
SHAPES_3D = st.tuples(
    st.integers(1, 5),
    st.integers(1, 7),
    st.sampled_from([1, 2, 5, 31, 32, 33, 34, 63, 64, 65, 129]),
)


def scale_lists(most, min_size=1):
    return st.lists(st.integers(1, most), min_size=min_size, max_size=5, unique=True).map(sorted)


def _hard_volumes():
    z, y, x = np.indices((5, 9, 11))
    shells = np.max(np.abs([z - 2, y - 4, x - 5]), axis=0)
    snake = (y % 2 == 0) | (x == np.where(y % 4 == 1, 10, 0))
    stairs = np.repeat(np.arange(30) % 2, np.arange(1, 31))
    yield "constant", np.full((3, 4, 5), 7)
    yield "checkerboard", (z + y + x) % 2 * 255
    yield "nested shells", shells % 2 * 200 + shells
    yield "snake", snake * (z == 2) * 9
    yield "comb", ((x % 2 == 0) | (y == 8)) * 3
    yield "halves", (np.indices((2, 4, 6))[2] < 3) * 255
    yield "growing stripes, which take many rounds", stairs
    yield "every level", np.random.default_rng(0).permutation(256).reshape(4, 8, 8)
    yield "one voxel", np.array([5])


HARD = {name: volume.astype(np.uint8) for name, volume in _hard_volumes()}


def regions_of(mask):
    """The connected regions of a mask, by the CPU backend."""
    cpu = make_backend("cpu")
    return cpu.label(Masks.pack(cpu, [mask])).by_mask(cpu)[0]
