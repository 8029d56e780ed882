"""The work that the stages ask of a backend."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.plan import Plan
from uxpr_gpu.geometry.regions import Regions, Shape

#: An array in a backend's own memory: NumPy or CuPy.
Array = Any
#: Such an array that is contiguous, uint8 and (z, y, x).
Volume = Any

# As in kernels/probe_segments.cu.
SAMPLES, REACHES, DIRECTIONS, BINS = 256, 3, 12, 32
# As in kernels/shrink_volume.cu.
LONGEST_STEP = 8
# As in kernels/cut_patches.cu.
CELL_SAMPLES = 8


class Masks(NamedTuple):
    """Binary volumes of one shape, a bit to a voxel."""

    words: Array  # uint64 [mask, z, y, word]: voxel x is bit x % 64 of word x // 64
    shape: Shape

    @staticmethod
    def layout(count: int, shape: Shape) -> tuple[int, int, int, int]:
        """The shape of `words`. Bits past the end of a row stay 0."""
        return count, shape[0], shape[1], -(-shape[2] // 64)

    @classmethod
    def pack(cls, backend: "Backend", masks: Sequence[np.ndarray]) -> Self:
        shape = masks[0].shape
        words = np.zeros(cls.layout(len(masks), shape), np.uint64)
        for packed, mask in zip(words.view(np.uint8), masks, strict=True):
            packed[..., : -(-shape[2] // 8)] = np.packbits(mask, axis=2, bitorder="little")
        return cls(backend.upload(words), shape)

    def unpack(self, backend: "Backend") -> NDArray[np.bool_]:
        """Return the masks as booleans on the host: [mask, z, y, x]."""
        (words,) = backend.download(self.words)
        return np.unpackbits(words.view(np.uint8), 3, self.shape[2], "little").view(np.bool_)


class Labels(NamedTuple):
    """The regions of several masks, one mask after another. The arrays are those of `Regions`."""

    shape: Shape
    start: Array
    length: Array
    first_run: Array
    mask_runs: NDArray[np.int64]  # on the host: where each mask's runs begin, and the last's end

    def by_mask(self, backend: "Backend") -> list[Regions]:
        arrays = backend.download(self.start, self.length, self.first_run)
        every = Regions(self.shape, *(array.copy() for array in arrays))
        firsts = np.searchsorted(every.first_run, self.mask_runs)
        return [every.stretch(first, end) for first, end in pairwise(firsts)]


class Probes(NamedTuple):
    """Sums over up to `SAMPLES` voxels of each region, which are spread evenly over it."""

    #: uint64 [region, 2, 10]: of 1, z, y, x, zz, yy, xx, zy, zx and yx; plain, and favouring
    #: dense voxels.
    moments: Array
    #: uint32 [region, reach, BINS + 1]: a histogram of the levels that the steps from each sample
    #: find outside the region, and then the sum of the differences in level that they find inside.
    around: Array


class Cuts(NamedTuple):
    """Where and how to cut some patches, a row each, as kernels/cut_patches.cu describes."""

    volume: Array  # int32
    affine: Array  # float32 [patch, 3, 4]
    windows: Array  # float32 [patch, 3]


def map_arrays(function: Callable[[Array], Any], nested: Any) -> Any:
    """Apply a function to each array within any nesting of lists and tuples, named or not."""
    if not isinstance(nested, list | tuple):
        return function(nested)
    items = [map_arrays(function, item) for item in nested]
    return nested._make(items) if hasattr(nested, "_make") else items


class Backend(Protocol):
    """The voxel operations, on the CPU or on a card.

    Every backend gives the same answers, bit for bit. They stay with it until downloaded.
    """

    name: str  # "cpu" or "gpu"
    hardware: str
    xp: Any  # the library of its arrays: NumPy or CuPy
    patches_at_once: int  # the batch in which the network runs fastest there

    def upload(self, array: Any) -> Array:
        """Return the array, contiguous, in this backend's memory."""

    def download(self, *arrays: Array) -> list[np.ndarray]:
        """Return NumPy arrays, waiting once for all. Copy any that is kept: it may be pinned."""

    def wait(self) -> None:
        """Return once the work asked for so far is done."""

    def held_bytes(self) -> int:
        """The memory that this process holds on the card, in use or cached."""

    def sieve(self, volume: Volume, plan: Plan) -> list[Volume]:
        """Return the volume at each scale."""

    def channels(self, volume: Volume, plan: Plan) -> Masks:
        """Return, for each pair of neighbouring scales, where the sieve's outputs differ."""

    def label(self, masks: Masks) -> Labels:
        """Return each mask's face-connected regions."""

    def histograms(self, volume: Volume, regions: Labels | Regions) -> Array:
        """Return each region's counts of the 256 levels, as uint32."""

    def probe(self, volume: Volume, regions: Labels | Regions, steps: NDArray[np.int64]) -> Probes:
        """Sample each region, and count the levels at some steps from its samples.

        `steps` is [reach, direction, (z, y, x)]. Beyond the volume lies level 0.
        """

    def project(self, volume: Volume) -> list[Array]:
        """Return the sums along z, along y and along x, as uint32."""

    def shrink(
        self, volume: Volume, steps: tuple[int, ...], lowest: int
    ) -> tuple[Volume, list[Array]]:
        """Return local means at every step-th voxel: 0 below `lowest`, and else with 3 set.

        Also return, for each axis, uint8 flags of the positions along it that hold more than 0.
        """

    def rate(self, voters: Regions) -> Masks:
        """Return where at least one of the regions lies, and where at least two do."""

    def hold(self, volumes: Sequence[NDArray[np.uint8]]) -> Any:
        """Return volumes, of at least two voxels a side, in the form that `cut_patches` takes."""

    def cut_patches(self, held: Any, positions: Array, cuts: Cuts) -> Array:
        """Sample volumes at float32 [3, sample] positions. Return [cell, patch, channel]."""

    def sum_products(
        self, a: Array, b: Array, picks: Array, bias: Array = None, transposed: bool = False
    ) -> Array:
        """Return, for each m, `bias` plus the sum over p of `a[picks[m, p]] @ b[p]`.

        `picks` is int32, and -1 leaves a term out. The rest is contiguous float32. If `transposed`,
        each matrix of `a` is transposed first. Terms are added one by one, in ascending order.
        """

    def repeated(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """Wrap a function that will be called often. The wrapper uploads its nested arguments.

        What the function does may depend on their shapes, but not on their values, and it may
        neither upload nor download.
        """
