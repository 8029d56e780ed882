"""Read one scan, or only its header."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.scans.finding.find import only_source
from uxpr_gpu.scans.formats import open_source
from uxpr_gpu.scans.geometry import resample, spacing_of
from uxpr_gpu.scans.messages import blaming, by
from uxpr_gpu.scans.options import Reading, Units
from uxpr_gpu.scans.scan import Header, Scan, Source
from uxpr_gpu.scans.stored import Stored, not_attenuation, other_quantity
from uxpr_gpu.scans.values import read_hu

UNKNOWN_SPACING = (
    "does not state a usable voxel size. "
    "Give it with --spacing-mm Z Y X (read.spacing_mm in a config)."
)


def read_scan(
    path: str | PathLike[str],
    *,
    units: Units = "auto",
    spacing_mm: tuple[float, float, float] | None = None,
    series: str | int | None = None,
    **options: Any,
) -> Scan:
    """Read the scan in a file or a folder. One slice of a series stands for the whole series.

    `series` picks one of a folder's several. `options` are the other fields of `Reading`.
    Unlike `read_source`, this also returns a lone slice.
    """
    try:
        reading = Reading(units=units, spacing_mm=spacing_mm, **options)
    except ValueError as error:
        raise SetupError(str(error)) from None
    return _read(only_source(Path(path), reading, series), reading, min_slices=1)


def read_source(source: Source, reading: Reading) -> Scan:
    """Read a scan that is to be screened. Bad input raises `ScanError`. Safe in threads."""
    return _read(source, reading, min_slices=2)


def peek_source(source: Source, reading: Reading) -> Header:
    """Read a scan's headers, and raise `ScanError` for the faults that show in them."""
    stored = _open(source, reading, min_slices=2)
    with blaming(source.title):
        affine = stored.geometry(reading)
        spacing_mm = None if affine is None else spacing_of(affine)
        return Header(
            format=source.format,
            shape=stored.even_shape,
            dtype=stored.dtype.name,
            spacing_mm=spacing_mm,
            units=stored.units,
            may_be_cut=bool(stored.doubtful_ends),
        )


def _open(source: Source, reading: Reading, min_slices: int) -> Stored:
    if source.problem:
        raise ScanError(source.problem)
    with blaming(source.title):
        stored = open_source(source, reading)
        if stored.not_a_scan:
            raise ScanError(stored.not_a_scan)
        if quantity := other_quantity(stored.description, is_free_text=True):
            raise ScanError(not_attenuation(quantity))
        if stored.even_shape[0] < min_slices:
            raise ScanError("is a single slice, not a 3D scan. Copy the rest of its series.")
        return stored


def _read(source: Source, reading: Reading, min_slices: int) -> Scan:
    stored = _open(source, reading, min_slices)
    with blaming(source.title):
        affine = stored.geometry(reading)
        if affine is None:
            raise ScanError(UNKNOWN_SPACING)
        hu, units, has_zero_slices = read_hu(stored, reading)
        if stored.holes:
            stored.holes.refuse_lost(hu)
        notes = [*stored.notes]
        if stored.even_grid is not None:
            notes.append(f"{len(hu)} unevenly spaced slices were resampled")
            hu = resample(hu, stored.even_grid)
        if reading.spacing_mm is not None and not np.allclose(
            spacing_of(affine), reading.spacing_mm, rtol=1e-3
        ):
            notes.append(
                f"its own voxel size, {by(spacing_of(affine))} mm, was used: "
                "--spacing-mm replaces it only with --override-spacing"
            )
        return Scan(
            hu,
            affine,
            source=source.name,
            units=units,
            placed=stored.placed and stored.spacing_mm is not None,
            notes=tuple(notes),
            tags=stored.tags,
            doubtful_ends=stored.doubtful_ends,
            itk_affine=stored.itk_affine,
            has_zero_slices=has_zero_slices,
            instances=stored.instances,
        )
