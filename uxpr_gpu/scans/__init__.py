"""Find the scans of an archive and read them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.scans.reading import Reading
from uxpr_gpu.scans.scan import Scan, Source


@dataclass(frozen=True)
class Ignored:
    path: Path
    reason: str


@dataclass(frozen=True)
class Archive:
    sources: list[Source]
    ignored: list[Ignored]


@dataclass(frozen=True)
class Header:
    format: str
    shape: tuple[int, int, int]
    dtype: str
    spacing_mm: tuple[float, float, float] | None

    @property
    def voxels(self) -> int:
        return self.shape[0] * self.shape[1] * self.shape[2]


def find_scans(
    inputs: Sequence[Path], reading: Reading, *, exclude: Sequence[Path] = ()
) -> Archive:
    paths = [Path(os.path.abspath(path)) for path in inputs]
    files = sorted({f for p in paths for f in (p.rglob("*.nii*") if p.is_dir() else [p])})
    if not files or not all(p.exists() for p in paths):
        raise SetupError("no scans found.")
    root = os.path.commonpath([p if p.is_dir() else p.parent for p in paths])
    return Archive([Source(str(f.relative_to(root)), f, "nifti", (f,)) for f in files], [])


def _load(path: Path) -> Any:
    import nibabel

    try:
        image: Any = nibabel.load(path)
        return np.asarray(image.dataobj).T, np.diag([-1.0, -1, 1, 1]) @ image.affine[
            :, [2, 1, 0, 3]
        ]
    except Exception as error:
        raise ScanError(f"{path}: {error}. Copy it again and rerun.") from error


def read_source(source: Source, reading: Reading) -> Scan:
    values, affine = _load(source.path)
    return Scan(np.array(values, np.int16, order="C"), affine, source.name)


def peek_source(source: Source, reading: Reading) -> Header:
    scan = read_source(source, reading)
    return Header("nifti", scan.hu.shape, "int16", scan.spacing_mm)


def read_scan(path: str | Path, **options: Any) -> Scan:
    path = Path(path)
    return read_source(Source(path.name, path, "nifti", (path,)), Reading(**options))


def read_labels(path: Path, scan: Scan, reading: Reading) -> np.ndarray:
    return np.array(_load(path)[0], order="C")
