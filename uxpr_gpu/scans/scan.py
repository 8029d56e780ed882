"""A scan in memory, and where one comes from."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.scans.geometry import spacing_of, upright_affine, voxel_mm3
from uxpr_gpu.scans.messages import by
from uxpr_gpu.system.files import printable

#: Size, modification time and change time; or nothing, if the file cannot be reached.
FileState = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Scan:
    """A CT volume in Hounsfield units."""

    hu: NDArray[np.int16]  # (z, y, x), contiguous
    #: Maps a voxel's (z, y, x, 1) to its centre's (x, y, z, 1) in mm, on DICOM's (LPS) axes.
    affine: NDArray[np.float64]
    source: str = "scan"  # names it in messages
    units: str = "hu"  # how the file's values were understood, and in brackets why
    placed: bool = True  # false if the file gives no origin or axes, so that `affine` assumes them
    notes: tuple[str, ...] = ()  # anything else that the reader decided
    tags: dict[str, str] = field(default_factory=dict)  # those that identify a DICOM or DICOS scan
    #: By slice, 0 or -1: what in the header hints that the scan went on beyond that end.
    doubtful_ends: dict[int, str] = field(default_factory=dict)
    #: Where ITK, and so 3D Slicer, places it, if that differs from `affine`.
    itk_affine: NDArray[np.float64] | None = None
    has_zero_slices: bool = False  # as stored, which is how a part that was never written reads
    #: The z and SOPInstanceUID of each slice of a DICOM or DICOS scan.
    instances: tuple[tuple[float, str], ...] = ()

    def __post_init__(self) -> None:
        if self.hu.dtype != np.int16 or self.hu.ndim != 3 or not self.hu.size:
            raise ValueError(
                f"A scan is a (z, y, x) array of int16 HU, not {self.hu.shape} {self.hu.dtype}."
            )
        if not 0 < self.voxel_mm3 < math.inf:
            raise ValueError("A scan's voxels need a size above 0.")

    def __repr__(self) -> str:
        return f"<Scan {self.source}: {by(self.hu.shape)} voxels of {by(self.spacing_mm)} mm>"

    @classmethod
    def from_array(cls, hu: NDArray[np.int16], spacing_mm: tuple[float, float, float]) -> "Scan":
        """Wrap a (z, y, x) array of HU whose axes are the scanner's."""
        return cls(np.ascontiguousarray(hu), upright_affine(spacing_mm))

    @property
    def voxel_mm3(self) -> float:
        return voxel_mm3(self.affine)

    @property
    def spacing_mm(self) -> tuple[float, float, float]:
        """(z, y, x). In a tilted scan, z is the distance between the planes of the slices."""
        return spacing_of(self.affine)


@dataclass(frozen=True)
class Source:
    """One scan of an archive, found but not yet read."""

    name: str  # unique within a run
    path: Path  # absolute: the file, or the folder of a series
    format: str
    files: tuple[Path, ...]  # all that it is read from
    problem: str = ""  # the error that reading it will give, if that is known already
    series: str = ""  # tells it from the other series of its folder, if there are any
    seen: str = ""  # its fingerprint when it was found
    folder_state: FileState = ()  # of its first file's folder, then

    @property
    def title(self) -> str:
        """How errors refer to it."""
        return f"{self.path}#{self.series}" if self.series else str(self.path)

    @property
    def anchor(self) -> str:
        """The scan's first file, by which it is known if it turns out to be part of another."""
        return printable(self.files[0])

    def fingerprint(self) -> str:
        """A digest that changes when a file is added, removed, replaced or written to."""
        return fingerprint_of((file.name, file_state(file)) for file in self.files)

    def size(self) -> int:
        return sum(sum(file_state(file)[:1]) for file in self.files)


def file_state(path: Path) -> FileState:
    try:
        stat = path.stat()
    except OSError:
        return ()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def fingerprint_of(files: Iterable[tuple[str, FileState]]) -> str:
    text = "".join(repr((name, *state)) for name, state in files)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Ignored:
    """A file or folder that is not a scan."""

    path: Path
    reason: str  # one of a few fixed phrases


@dataclass(frozen=True)
class Archive:
    sources: list[Source]  # in order of their names
    ignored: list[Ignored]
    folders: set[Path] = field(default_factory=set)  # those that were listed

    @property
    def ignored_counts(self) -> Counter[str]:
        return Counter(item.reason for item in self.ignored)


@dataclass(frozen=True)
class Header:
    """What is known of a scan without reading its voxels."""

    format: str
    shape: tuple[int, int, int]  # that of `Scan.hu`
    dtype: str  # as stored
    spacing_mm: tuple[float, float, float] | None
    units: str | None = None  # if the file states them
    may_be_cut: bool = False  # see `Scan.doubtful_ends`

    @property
    def voxels(self) -> int:
        return math.prod(self.shape)
