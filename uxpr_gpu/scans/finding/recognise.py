"""Tell what a file is: by its extension if that is known, or else by its first bytes."""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.formats import hdf5, nifti, raw, tiff, vgi
from uxpr_gpu.scans.formats.dicom_identity import Identity, identify
from uxpr_gpu.scans.messages import blaming
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.streams import open_stream
from uxpr_gpu.system.files import PARTIAL

UNKNOWN = "unknown"  # the format of a scan that is too broken to tell
NOT_A_SCAN, UNFINISHED = "not a scan", "unfinished copy"

_EXTENSIONS = {
    "dicom": ".dcm .dicom .ima .dcs .dicos",
    "fits": ".fits .fit .fts .fz",
    "hdf5": ".h5 .hdf5 .hdf .he5 .nxs",
    "metaimage": ".mha .mhd",
    "nifti": ".nii",
    "npy": ".npy",
    "nrrd": ".nrrd .nhdr",
    "raw": ".raw .zraw .img .vol",
    "tiff": ".tif .tiff .btf",
    "vgi": ".vgi",
    "packed": ".zip .tar .tgz .7z .rar .bz2 .xz .zst",
    "unsupported": ".npz .mat .mnc .mgh .mgz .mrc .vtk .vti .gipl .txm .rek",
}
_FORMATS = {end: name for name, ends in _EXTENSIONS.items() for end in ends.split()}
_MAGIC = {
    "fits": (b"SIMPLE  =",),
    "hdf5": (b"\x89HDF\r\n",),
    "metaimage": (b"ObjectType", b"NDims"),
    "npy": (b"\x93NUMPY",),
    "nrrd": (b"NRRD000",),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
}
_READ_GZIPPED = ("dicom", "fits", "nifti", "npy", "raw")
_BARE_DICOM = re.compile(rb"[\x02\x08]\0[\0-\x18]\0(UL|OB|UI|CS|.\0\0\0)", re.DOTALL)
_LITTER = re.compile(
    rf"\._.*|\.ds_store|thumbs\.db|ehthumbs\.db|desktop\.ini|\.directory|~\$.*|\.~lock\..*"
    rf"|\..*{re.escape(PARTIAL)}|.*:zone\.identifier",
    re.IGNORECASE,
)
#: As browsers, SFTP clients and rclone name a file while they write it, and as rsync does.
_UNFINISHED = re.compile(
    r"(\.*[^.].*?)(?:\.[0-9a-f]{8})?\.(?:part|partial|filepart|crdownload|download|te?mp)"
    r"|\.([^.].*)\.[a-z0-9]{5,6}",
    re.IGNORECASE,
)
#: A nameless lump of this size is more likely a scan than anything else.
_RAW_SUSPECT_BYTES = 2**20


class Kind(NamedTuple):
    """One file of a folder. Unless it is ignored, DICOM or a slice, it is a scan by itself."""

    path: Path
    format: str = UNKNOWN
    ignore: str = ""
    problem: str = ""
    #: A second file that it is read from, or the one that an unfinished copy will become.
    data: Path | None = None
    dicom: Identity | None = None
    is_tiff_slice: bool = False


def recognise(path: Path, reading: Reading) -> Kind:
    if _LITTER.fullmatch(path.name):
        return Kind(path, ignore="desktop litter")
    if final := final_name(path.name):
        return Kind(path, ignore=UNFINISHED, data=path.with_name(final))
    name = path.name.lower()
    extension = Path(name.removesuffix(".gz")).suffix
    format = _FORMATS.get(extension, "")
    try:
        with blaming(path):
            if not path.is_file():  # opening a pipe would wait for ever
                if path.exists() and not format:
                    return Kind(path, ignore=NOT_A_SCAN)
                raise ScanError("is missing, a broken link or not a regular file. Restore it.")
            if format in ("", "raw"):
                format = _sniff(path, extension, reading) or format
            if not format:
                return Kind(path, ignore=NOT_A_SCAN)
            if format == "packed" or (name.endswith(".gz") and format not in _READ_GZIPPED):
                raise ScanError("is packed, and may hold scans. Unpack it, or leave it out.")
            if format == "unsupported":
                raise ScanError("is in a format that is not supported. See docs/formats.md.")
            return _look_inside(path, format)
    except ScanError as error:
        known = format not in ("", "packed", "unsupported")
        return Kind(path, format if known else UNKNOWN, problem=str(error))


def final_name(name: str) -> str:
    """What a file will be called once it has been copied, if it has a temporary name."""
    match = _UNFINISHED.fullmatch(name)
    if not match or Path(name.lower()).suffix in _FORMATS:
        return ""
    return next(filter(None, match.groups()))


def _sniff(path: Path, extension: str, reading: Reading) -> str:
    size = path.stat().st_size
    if _FORMATS.get(extension) == "raw" and size == raw.expected_bytes(reading):
        return "raw"
    if extension == ".img" or extension not in _FORMATS:
        with open_stream(path) as file:
            head = file.read(352)
        if head[128:132] == b"DICM" or (_BARE_DICOM.match(head) and b"1.2.840.10008." in head):
            return "dicom"
        if nifti.version(head) or (extension == ".hdr" and size == 348):
            return "nifti"
        for format, magic in _MAGIC.items():
            if head.startswith(magic):
                return format
        nameless = extension in ("", ".bin", ".dat") or extension[1:].isdigit()
        if size == raw.expected_bytes(reading) or (nameless and size >= _RAW_SUSPECT_BYTES):
            return "raw"
    return ""


def _look_inside(path: Path, format: str) -> Kind:
    if format == "dicom":
        if isinstance(found := identify(path), str):
            return Kind(path, format, ignore=found)
        return Kind(path, found.format, dicom=found)
    if format == "tiff" and tiff.is_slice(path):
        return Kind(path, format, is_tiff_slice=True)
    if format == "hdf5" and hdf5.is_result(path):
        return Kind(path, ignore="result of an earlier run")
    if format == "vgi":  # The scan goes by the name of its voxels, as it does without a header.
        return Kind(vgi.data_file(path), format, data=path)
    if path.suffix.lower() == ".vol" and (header := vgi.sibling(path, ".vgi")):
        return Kind(path, "vgi", data=header)
    if format in ("nifti", "nrrd", "metaimage"):
        module = import_module(f"uxpr_gpu.scans.formats.{format}")
        return Kind(path, format, data=module.data_file(path))
    return Kind(path, format)
