"""What every format's reader returns: a volume whose header is read and whose voxels are not."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.checks.holes import Holes
from uxpr_gpu.scans.geometry import Affine, Stack, spacing_of, upright_affine
from uxpr_gpu.scans.messages import COPY_AGAIN, by
from uxpr_gpu.scans.options import Reading, plausible_spacing

MAX_VOXELS = 2**31  # the most that the sieve can index
MAX_SIDE = 2**15
MAX_SLICE_VOXELS = 2**26

LABELS = "is a label volume, not a scan. Leave it out of the inputs."

_MM_PER_UNIT = {
    **dict.fromkeys(("m", "meter", "metre"), 1000.0),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 10.0),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1.0),
    **dict.fromkeys(("um", "\u00b5m", "\u03bcm", "\\u00b5m", "micron", "micrometer"), 0.001),
    "inch": 25.4,
}
#: As DICOM, DICOS and people spell them, in capitals and run together.
_NAMED_QUANTITIES = {
    "effective atomic number": r"ZEFF|EFF(ECTIVE)?(ATOMIC|Z\b)|ATOMICNUM",
    "photoelectric absorption": r"PHOTOELEC",
    "electron density": r"ELECTRON(DENS|S/)",
    "a basis material": r"BASISMAT",
}
#: In free text, these could mean something else. Backslashes part the values of a field.
_CODED_QUANTITIES = {
    "Compton scatter": r"COMPTON",
    "density": r"\b(EDW?|RHO)\b",
    "a material": r"\bMAT(SPECIFIC|REMOVED|FRACTIONAL|VALUEBASED|MODIFIED)|\b(MG/?ML|PCT|IODINE)\b",
}


class Plane(NamedTuple):
    """One slice as stored. Its array may be reused for the next one."""

    values: NDArray  # (y, x)
    slope: float = 1.0
    intercept: float = 0.0
    padding: tuple[int, int] | None = None  # the range of stored values that mean "not scanned"


#: Returns the volume being filled. A reader may put slice z straight into it, to save a copy.
Destination = Callable[[], NDArray]
Planes = Callable[[Destination | None], Iterator[Plane]]


@dataclass(frozen=True, eq=False)
class Stored:
    shape: tuple[int, int, int]  # (z, y, x), from `volume_shape`
    dtype: np.dtype
    planes: Planes  # reads the slices, in the order of the file
    affine: Affine | None = None  # None if the voxel size is unknown
    placed: bool = False  # the affine's origin and axes are the file's own
    units: str | None = None  # "hu" or "mhu", after slope and intercept, if the file says
    stack: Stack | None = None  # for formats whose slices carry their own positions
    not_a_scan: str = ""  # why it can serve only as labels
    tags: dict[str, str] = field(default_factory=dict)  # these as in `Scan`
    notes: tuple[str, ...] = ()
    doubtful_ends: dict[int, str] = field(default_factory=dict)
    itk_affine: Affine | None = None
    instances: tuple[tuple[float, str], ...] = ()
    description: str = ""  # any name or free text that its header gives it
    raw_order: str | None = None  # the byte order that the user gave, for a file with no header
    holes: Holes | None = None  # for formats that may leave chunks out

    def __post_init__(self) -> None:
        check_dtype(self.dtype)

    @property
    def spacing_mm(self) -> tuple[float, float, float] | None:
        """The voxel size, or None unless the file gives one that can be believed."""
        if self.affine is None or not np.isfinite(self.affine).all():
            return None
        spacing_mm = spacing_of(self.affine)
        return spacing_mm if plausible_spacing(spacing_mm) else None

    @property
    def even_grid(self) -> NDArray[np.float64] | None:
        return self.stack.even_grid if self.stack else None

    @property
    def even_shape(self) -> tuple[int, int, int]:
        if self.even_grid is None:
            return self.shape
        return volume_shape((len(self.even_grid), *self.shape[1:]))

    def geometry(self, reading: Reading) -> Affine | None:
        """The file's affine, completed or overridden by the user's voxel size."""
        if self.affine is None or self.spacing_mm is None:
            return None if reading.spacing_mm is None else upright_affine(reading.spacing_mm)
        if reading.override_spacing and reading.spacing_mm is not None:
            return self.affine * [*np.divide(reading.spacing_mm, self.spacing_mm), 1]
        return self.affine

    def assemble(self, dtype: DTypeLike, convert: Callable[[Plane, NDArray], None]) -> NDArray:
        """Read the volume, with `convert(plane, out)` writing each slice to its place.

        `plane.values` and `out` may be the same memory.
        """
        # Allocating late lets a compressed slice show first that its header lies.
        destination = cache(lambda: np.empty(self.shape, dtype))
        filled = np.zeros(self.shape[0], bool)
        places = self.stack.places if self.stack else range(self.shape[0])
        for z, plane in zip(places, self.planes(destination), strict=True):
            if plane.values.shape != self.shape[1:]:
                raise ScanError(f"slice {z} differs in size from the others. {COPY_AGAIN}")
            out = destination()[z]
            earlier = out.copy() if filled[z] else None
            convert(plane, out)
            if earlier is not None and not np.array_equal(earlier, out):
                raise ScanError(
                    f"two different slices lie at one position (slice {z}). "
                    "Put each acquisition in a folder of its own."
                )
            filled[z] = True
        return destination()


def check_dtype(dtype: np.dtype) -> None:
    if dtype.kind not in "biuf":
        raise ScanError(f"holds {dtype} values, not CT numbers. Export it as 16-bit grey.")


def volume_shape(sizes: Sequence[int]) -> tuple[int, int, int]:
    """Check a header's sizes, slowest first, and return them as (z, y, x)."""
    shape = [int(size) for size in sizes]
    while len(shape) > 3 and 1 in (shape[0], shape[-1]):
        shape.pop(0 if shape[0] == 1 else -1)
    if len(shape) not in (2, 3) or min(shape) < 1:
        raise ScanError(
            f"its shape is {tuple(shape)}, which is not one 3D volume. "
            "Export each volume to a file of its own."
        )
    z, y, x = [1, *shape][-3:]
    if math.prod(shape) > MAX_VOXELS or max(shape) > MAX_SIDE or y * x > MAX_SLICE_VOXELS:
        raise ScanError(
            f"its header claims {by((z, y, x))} voxels, which is too large: the limits are "
            f"{MAX_VOXELS} in all, {MAX_SLICE_VOXELS} a slice and {MAX_SIDE} a side. "
            "If the header is right, split or downsample the scan."
        )
    return z, y, x


def mm_per(unit: str) -> float:
    """The size of a unit of length. NaN for any other word, which leaves a spacing unknown."""
    word = unit.strip().lower()
    return _MM_PER_UNIT.get(word.removesuffix("s"), math.nan)


def other_quantity(words: object, is_free_text: bool = False) -> str:
    """The quantity that a header names, if that is not attenuation."""
    text = re.sub(r"[\s_-]", "", str(words).upper())
    known = _NAMED_QUANTITIES | ({} if is_free_text else _CODED_QUANTITIES)
    return next((name for name, pattern in known.items() if re.search(pattern, text)), "")


def not_attenuation(quantity: str) -> str:
    return f"is a map of {quantity}, not of CT numbers. Export the bag's attenuation volume."


def stated_units(word: object, intercept: float = 0.0) -> str | None:
    """The units that a header names, or implies by the intercept that turns MHU into HU."""
    if quantity := other_quantity(word):
        raise ScanError(not_attenuation(quantity))
    name = str(word).strip().lower()
    if name in ("hu", "mhu"):
        return name
    return "hu" if name.startswith("hounsfield") or intercept in (-1000, -1024) else None
