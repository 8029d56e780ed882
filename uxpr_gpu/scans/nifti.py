"""NIfTI, through nibabel."""

import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.files import writing

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_REVERSED = [2, 1, 0, 3]


def write_nifti(path: Path, array_zyx: NDArray, affine: NDArray[np.float64]) -> None:
    """Write a (z, y, x) array that lies on `affine` (as in `Scan`), gzipped if `path` ends in .gz."""
    import nibabel

    image = nibabel.Nifti1Image(
        array_zyx.T, _RAS_TO_LPS @ affine[:, _REVERSED], dtype=array_zyx.dtype
    )
    image.header.set_xyzt_units("mm")
    with writing(path) as aside, aside.open("wb") as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 1, file, mtime=0) as zipped:
                image.to_stream(zipped)
        else:
            image.to_stream(file)
