"""One scan's result as an HDF5 file. docs/results.md describes the format."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xxhash

from uxpr_gpu import __version__
from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.segments import TABLES, Segments
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.labels.boxes import Grid
from uxpr_gpu.pipeline import Result, Timings
from uxpr_gpu.repack.findings import Candidate, Device
from uxpr_gpu.results.compression import write_painted, write_table, write_volume
from uxpr_gpu.scans.checks.inspection import Inspection, inspect_geometry
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.system.files import printable, writing

FORMAT = 4

_SEAL = b"uxpr-xxh3:"
_DEVICE = np.dtype(
    [
        ("number", "u4"),
        ("class", h5py.string_dtype()),
        ("probability", "f8"),
        ("box_voxels", "i8", (2, 3)),
        ("box_mm", "f8", (2, 3)),
        ("volume_mm3", "f8"),
    ]
)


_CANDIDATE = np.dtype(
    [
        ("class", h5py.string_dtype()),
        ("probability", "f8"),
        ("box_voxels", "i4", (2, 3)),
        ("threshold", "f8"),
    ]
)


class DamagedResult(ScanError):
    def __init__(self, path: Path) -> None:
        super().__init__(printable(f"{path}: is damaged. Run `uxpr screen` again to redo it."))


@contextmanager
def new_file(path: Path) -> Iterator[h5py.File]:
    """Build a file in memory and then write it whole: HDF5 does not survive a full disk."""
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs["uxpr_format"] = FORMAT
        file.attrs["uxpr_version"] = __version__
        yield file
    with writing(path) as aside, aside.open("wb") as stream:
        stream.writelines((image.getbuffer(), _seal(image.getbuffer())))


def _seal(contents: bytes | memoryview) -> bytes:
    """A checksum, which follows the end of the HDF5 data. Readers pay no heed to it."""
    return _SEAL + xxhash.xxh3_128_hexdigest(contents).encode()


def check_result(path: Path) -> None:
    """Raise `DamagedResult` unless the file is as it was written."""
    contents, length = memoryview(path.read_bytes()), len(_seal(b""))
    if contents[-length:] == _seal(contents[:-length]):
        return
    if contents[-length:][: len(_SEAL)] == _SEAL:
        raise DamagedResult(path)
    with damage_to(path), open_file(path) as file:
        if file.attrs["uxpr_format"] > 2:
            raise DamagedResult(path)
        # Formats 1 and 2 have only the checksums of their compressed chunks.
        file.visititems(lambda _, item: _read_if_dataset(item))
        if file["device_labels"][()].max() != len(read_devices(file)):
            raise DamagedResult(path)


def _read_if_dataset(item: h5py.HLObject) -> None:
    if isinstance(item, h5py.Dataset):
        item[()]


@contextmanager
def damage_to(path: Path) -> Iterator[None]:
    """h5py answers a damaged file with almost any exception."""
    try:
        yield
    except (SetupError, MemoryError):
        raise
    except Exception as error:
        raise DamagedResult(path) from error


@contextmanager
def open_file(path: Path) -> Iterator[h5py.File]:
    with h5py.File(path, "r", locking=False) as file:
        if file.attrs["uxpr_format"] > FORMAT:
            raise SetupError(
                f"{path}: made by uxpr {file.attrs['uxpr_version']}. Upgrade to open it."
            )
        yield file


def write_result(
    path: Path, result: Result, pictures: Sequence[bytes], about: Mapping[str, Any]
) -> None:
    """Write a scan's result, whole or not at all.

    `pictures` are the bag's and then its close-ups. `about` says where the result came from.
    """
    picture, *closeups = (np.frombuffer(jpeg, np.uint8) for jpeg in pictures)
    with new_file(path) as file:
        timings = Timings(result.timings)  # The file holds its own time, up to this point.
        with timings.of("write"):
            for name, (dtype, layers) in result.volumes.items():
                write_painted(file, name, result.voted.shape, dtype, layers)
            rows = [tuple(vars(device).values()) for device in result.devices]
            file["devices"] = np.array(rows, _DEVICE)
            file["candidates"] = np.array([*map(tuple, result.candidates)], _CANDIDATE)
            file["picture"] = picture
            stored = file.create_dataset("closeups", len(closeups), h5py.vlen_dtype(np.uint8))
            for i, closeup in enumerate(closeups):
                stored[i] = closeup
            write_segments(file, result.segments)
            write_inspection(file, result.inspection)
            for name, opinion in result.opinions.items():
                write_table(file, f"segments/probability/{name}", 1 - opinion[:, 0])
        file.attrs.update({k: printable(v) if isinstance(v, str) else v for k, v in about.items()})
        file.attrs["caution"] = result.caution
        file.attrs["score"] = result.score
        file.attrs["trained_on"] = result.trained_on
        file.attrs["timings_s"] = json.dumps(timings)


def read_probabilities(file: h5py.File) -> dict[str, np.ndarray]:
    return {name: stored[()] for name, stored in file["segments/probability"].items()}


def read_devices(file: h5py.File) -> list[Device]:
    return [
        Device(int(number), kind.decode(), float(p), box.tolist(), mm.tolist(), float(volume))
        for number, kind, p, box, mm, volume in file["devices"][()]
    ]


def read_candidates(file: h5py.File) -> list[Candidate]:
    return [
        Candidate(kind.decode(), float(probability), box.tolist(), float(threshold))
        for kind, probability, box, threshold in file["candidates"][()]
    ]


def read_grid(file: h5py.File) -> Grid:
    about = file.attrs
    return Grid(tuple(about["shape"].tolist()), about["affine"], about.get("itk_affine"))


def read_unpacking(file: h5py.File) -> Unpacking:
    stored = json.loads(file.attrs["config"])["unpack"]
    return Unpacking(**stored | {"scales": tuple(stored["scales"])})


def write_inspection(file: h5py.File, inspection: Inspection) -> None:
    file.attrs["inspection"] = json.dumps(asdict(inspection))


def read_inspection(file: h5py.File) -> Inspection:
    """Read a result's inspection. In formats 1 and 2, only the geometry is known."""
    if "inspection" not in file.attrs:
        return inspect_geometry(file.attrs["shape"].tolist(), file.attrs["spacing_mm"].tolist())
    return Inspection.from_json(json.loads(file.attrs["inspection"]))


def write_segments(file: h5py.File, segments: Segments) -> None:
    regions = segments.regions
    file.attrs["shape"] = segments.scan_shape
    file.attrs["affine"] = segments.scan_affine
    file.attrs["spacing_mm"] = segments.scan_spacing_mm
    file.create_group("segments").attrs.update(shape=regions.shape, affine=segments.affine)
    tables: dict[str, np.ndarray] = {
        **{name: getattr(segments, field) for field, name in TABLES.items()},
        "parent": segments.parent,
        "voxels": segments.voxels,
        "box": segments.boxes,
        "mask/runs": np.diff(regions.first_run),
        "mask/start": regions.start,
        "mask/length": regions.length,
    }
    for name, values in tables.items():
        write_table(file, f"segments/{name}", values)
    for axis, projection in zip("zyx", segments.projections, strict=True):
        write_table(file, f"projections/{axis}", projection)
    if small := segments.miniature:
        write_volume(file, "miniature", small.levels)
        file["miniature"].attrs.update(origin_mm=small.origin_mm, spacing_mm=small.spacing_mm)


def read_segments(file: h5py.File) -> Segments:
    stored, small = file["segments"], file.get("miniature")
    nz, ny, nx = stored.attrs.get("shape", file.attrs["shape"]).tolist()
    first_run = np.concatenate(([0], np.cumsum(stored["mask/runs"][()])))
    return Segments(
        Regions((nz, ny, nx), stored["mask/start"][()], stored["mask/length"][()], first_run),
        **{field: stored[name][()] for field, name in TABLES.items()},
        scan_shape=tuple(file.attrs["shape"].tolist()),
        scan_affine=file.attrs["affine"],
        projections=[file[f"projections/{axis}"][()] for axis in "zyx"],
        miniature=None if small is None else Miniature(small[()], **small.attrs),
    )
