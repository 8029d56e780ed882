"""Read a list of scans, as an editor or a spreadsheet saves it."""

import csv
import os
from pathlib import Path

from uxpr_gpu.errors import SetupError
from uxpr_gpu.files import read_text

_EXTENSIONS = (".txt", ".lst", ".list", ".csv", ".tsv")
_HEADINGS = ("scan", "scans", "path", "paths", "file", "files", "filename")


def is_list(path: Path) -> bool:
    return path.suffix.lower() in _EXTENSIONS and not path.is_dir()


def read_list(path: Path) -> list[Path]:
    """Return the paths in a list, which are relative to it. Some of them may not exist.

    A list has one path a line, or is a table with the paths in its first column or under one
    of `_HEADINGS`. Empty lines, lines that start with #, and all above a heading are skipped.
    """
    folder = path.parent
    lines = [line.strip() for line in read_text(path).splitlines()]
    rows = [_cells(line, folder) for line in lines if line and not line.startswith("#")]
    column = 0
    for number, row in enumerate(rows):
        if any(cell and os.path.lexists(_locate(cell, folder)) for cell in row[:1]):
            break
        if headings := [k for k, cell in enumerate(row) if cell.lower() in _HEADINGS]:
            column, rows = headings[0], rows[number + 1 :]
            break
    paths = []
    for row in filter(any, rows):
        if column >= len(row) or not row[column]:
            raise SetupError(f"{path}: the row '{', '.join(row)}' has no path. Add or remove it.")
        paths.append(_locate(row[column], folder))
    if not any(map(os.path.lexists, paths)):
        raise SetupError(
            f"{path}: lists no file or folder that exists. "
            "Give one path a line, absolute or relative to the list."
        )
    return paths


def _cells(line: str, folder: Path) -> list[str]:
    if os.path.lexists(_locate(line, folder)):  # names may hold commas and semicolons
        return [line]
    delimiter = next((mark for mark in "\t;" if mark in line), ",")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _locate(cell: str, folder: Path) -> Path:
    return Path(os.path.abspath(folder / os.path.expanduser(cell.replace("\\", "/"))))
