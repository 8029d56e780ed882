"""Write NIfTI files that read back as they were written."""

import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.scans.formats.nifti import swap_convention
from uxpr_gpu.scans.geometry import Affine
from uxpr_gpu.system.files import writing


def write_nifti(
    path: Path,
    array_zyx: NDArray,
    affine: Affine,
    *,
    labels: bool = False,
    note: str = "",
    itk_affine: Affine | None = None,
) -> None:
    """Write an array that lies on `affine` and `itk_affine` (as in `Scan`), gzipped for .gz.

    `labels` marks the file as a label volume, which is then never taken for a scan.
    """
    import nibabel

    if array_zyx.dtype == bool:
        array_zyx = array_zyx.view(np.uint8)
    image = nibabel.Nifti1Image(array_zyx.T, swap_convention(affine), dtype=array_zyx.dtype)
    if itk_affine is not None:
        image.header.set_qform(swap_convention(itk_affine), "scanner")
    image.header.set_xyzt_units("mm")
    image.header.set_intent("label" if labels else "none")
    image.header["descrip"] = note.encode()[:79]
    with writing(path) as aside, aside.open("wb") as file:
        if path.suffix.lower() == ".gz":
            # Without a name or a time, the same volume always gives the same bytes.
            with gzip.GzipFile("", "wb", 1, file, mtime=0) as zipped:
                image.to_stream(zipped)
        else:
            image.to_stream(file)
