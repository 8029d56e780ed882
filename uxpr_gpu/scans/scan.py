"""A scan in memory, and where one comes from."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Scan:
    """A CT volume in Hounsfield units."""

    hu: NDArray[np.int16]  # (z, y, x), contiguous
    #: Maps a voxel's (z, y, x, 1) to its centre's (x, y, z, 1) in mm, on DICOM's (LPS) axes.
    affine: NDArray[np.float64]
    source: str = "scan"  # names it in messages
    units: str = "hu"  # how the file's values were understood

    @classmethod
    def from_array(cls, hu: NDArray[np.int16], spacing_mm: tuple[float, float, float]) -> "Scan":
        """Wrap a (z, y, x) array of HU whose axes are the scanner's."""
        affine = np.eye(4)
        affine[:3, :3] = np.diag(spacing_mm)[::-1]
        return cls(hu, affine)

    @property
    def voxel_mm3(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3])))

    @property
    def spacing_mm(self) -> tuple[float, float, float]:
        """(z, y, x). In a tilted scan, z is the distance between the planes of the slices."""
        z, y, x = self.affine[:3, :3].T
        normal = np.cross(y, x)
        steps = abs(z @ (normal / np.linalg.norm(normal))), np.linalg.norm(y), np.linalg.norm(x)
        return float(steps[0]), float(steps[1]), float(steps[2])


@dataclass(frozen=True)
class Source:
    """One scan of an archive, found but not yet read."""

    name: str  # unique within a run
    path: Path  # absolute: the file, or the folder of a series
    format: str
    files: tuple[Path, ...]  # all that it is read from
    problem: str = ""  # why it cannot be read, if that is known already

    def fingerprint(self) -> str:
        """A digest that changes when a file is added, removed, replaced or written to."""
        digest = hashlib.sha256()
        for file in self.files:
            stat = file.stat()
            digest.update(
                repr((file.name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode()
            )
        return digest.hexdigest()[:32]
