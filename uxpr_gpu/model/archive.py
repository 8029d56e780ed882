"""The zip files that hold a model and its arrays. None can take more memory than it states."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.predict.table import Table

FORMAT = 4
MAX_BYTES = 2**32  # of the contents, once unzipped
_MAX_ARRAY_BYTES = 2**28  # of a fitted part, which every worker inflates
DESCRIPTION, TABLE, GATED_ROWS = "model.json", "table.npz", "gated_rows.npy"

#: Files by name.
Contents = dict[str, bytes]

#: The columns of a `Table` that have another name in the file.
_STORED_AS = {"tree": "layout", "box_iou": "fit", "network_output": "seen"}


@contextmanager
def blaming_model(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}. Name a model from `uxpr train`.") from None
    except SetupError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise SetupError(
            f"{path}: not a usable model ({error}). Copy it again, or make one with `uxpr train`."
        ) from error


def zipped(contents: Contents, level: int | None = None) -> bytes:
    """The same contents always give the same bytes. Arrays are compressed already."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in contents.items():
            method = zipfile.ZIP_STORED if name.endswith(".npz") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), data, method, level)
    return file.getvalue()


def unzipped(file: bytes | Path, only: str = "", most_bytes: int = MAX_BYTES) -> Contents:
    with zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > most_bytes:
            raise SetupError(f"The model holds over {most_bytes} bytes. Train on fewer bags.")
        entries = [archive.getinfo(only)] if only else archive.infolist()
        return {entry.filename: _read(archive, entry) for entry in entries}


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """`zipfile` inflates no further than it is asked to only with these methods, and a size."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} is compressed in a way that uxpr never uses")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)  # Reaching the end verifies the checksum.


def model_file(description: dict[str, Any], contents: Contents) -> bytes:
    return zipped({DESCRIPTION: json.dumps(description, indent=1).encode(), **contents})


def dump_array(array: Any) -> bytes:
    np.lib.format.write_array(npy := io.BytesIO(), np.asarray(array), allow_pickle=False)
    return npy.getvalue()


def load_array(npy: bytes) -> np.ndarray:
    return np.lib.format.read_array(io.BytesIO(npy), allow_pickle=False)


def dump_arrays(arrays: dict[str, np.ndarray]) -> bytes:
    """Return the bytes that `np.savez_compressed` would write, without the time of writing."""
    return zipped({f"{name}.npy": dump_array(array) for name, array in arrays.items()}, level=1)


def load_arrays(npz: bytes, most_bytes: int = _MAX_ARRAY_BYTES) -> dict[str, np.ndarray]:
    contents = unzipped(npz, most_bytes=most_bytes)
    return {name.removesuffix(".npy"): load_array(contents.pop(name)) for name in list(contents)}


def dump_table(table: Table) -> bytes:
    return dump_arrays({_STORED_AS.get(name, name): each for name, each in table.columns.items()})


def load_table(npz: bytes, names: tuple[str, ...]) -> SegmentTable:
    known_as = {stored: name for name, stored in _STORED_AS.items()}
    columns = {
        known_as.get(name, name): column for name, column in load_arrays(npz, MAX_BYTES).items()
    }
    return SegmentTable(**columns, names=names)
