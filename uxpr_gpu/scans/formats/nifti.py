"""NIfTI-1 and NIfTI-2, as one file or as a .hdr and .img pair. nibabel reads the header."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.geometry import Affine, is_default_grid, upright_affine
from uxpr_gpu.scans.messages import COPY_AGAIN
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.stored import LABELS, Stored, mm_per, stated_units, volume_shape
from uxpr_gpu.scans.streams import linked_file, open_stream, whole_file_block

_LABEL_INTENT = 1002
_SCANNER_FORM = 1


def version(head: bytes) -> int | None:
    if head[344:348] in (b"n+1\0", b"ni1\0"):
        return 1
    return 2 if head[4:8] in (b"n+2\0", b"ni2\0") else None


def swap_convention(affine: Affine) -> Affine:
    """Turn NIfTI's affine, from (x, y, z) to RAS, into ours, from (z, y, x) to LPS, or back."""
    return affine[:, [2, 1, 0, 3]] * [[-1], [-1], [1], [1]] + 0.0


def data_file(header: Path) -> Path | None:
    """The other half of a pair."""
    pair = re.fullmatch(r"(.*)\.hdr(\.gz)?", header.name, re.IGNORECASE)
    if not pair:
        return None
    names = [pair[1] + end for end in (".img", ".IMG", ".img.gz", ".IMG.GZ")]
    return linked_file(header, next((n for n in names if header.with_name(n).exists()), names[0]))


def open_volume(files: tuple[Path, ...], reading: Reading) -> Stored:
    header = _read_header(files[0])
    shape = volume_shape(header.get_data_shape()[::-1])
    dtype = header.get_data_dtype()
    slope, intercept = header.get_slope_inter()
    slope, intercept = slope or 1.0, intercept or 0.0
    offset = header.get_data_offset()
    if len(files) == 1:  # some writers leave it at 0
        offset = max(offset, header.single_vox_offset)
    return Stored(
        shape,
        dtype,
        whole_file_block(files[-1], shape, dtype, offset).planes(slope, intercept),
        _affine(header),
        placed=bool(header["sform_code"] or header["qform_code"]),
        units=stated_units("", intercept),
        not_a_scan=LABELS if header["intent_code"] == _LABEL_INTENT else "",
        description=f"{header['intent_name']} {header['descrip']}",
        itk_affine=_itk_affine(header),
    )


def _read_header(path: Path) -> Any:
    import nibabel

    with open_stream(path) as file:
        head = file.read(nibabel.Nifti2Header.sizeof_hdr)
    if not version(head):
        raise ScanError(f"has no complete NIfTI header. {COPY_AGAIN}")
    kind = nibabel.Nifti1Header if version(head) == 1 else nibabel.Nifti2Header
    # nibabel's checks would quietly turn a voxel size of 0 into 1.
    return kind(head[: kind.sizeof_hdr], check=False)


def _affine(header: Any, use_sform: bool = True) -> Affine | None:
    unit = header.get_xyzt_units()[0]
    if header["sform_code"] and use_sform:
        affine = swap_convention(header.get_sform())
    elif header["qform_code"]:
        header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1  # the standard reads 0 as 1
        affine = swap_convention(header.get_qform())
    else:
        affine = upright_affine(header["pixdim"][3:0:-1].astype(float))
    if unit == "unknown":
        return None if is_default_grid(affine) else affine
    return np.diag([*[mm_per(unit)] * 3, 1.0]) @ affine


def _itk_affine(header: Any) -> Affine | None:
    """ITK takes the qform unless the sform is the scanner's own. nibabel takes the sform."""
    from nibabel.spatialimages import HeaderDataError

    if header["qform_code"] and header["sform_code"] > _SCANNER_FORM:
        with suppress(ValueError, HeaderDataError):  # A qform that is no rotation is unused.
            qform, sform = _affine(header, use_sform=False), _affine(header)
            if qform is not None and sform is not None and not np.allclose(qform, sform, 0, 0.01):
                return qform
    return None
