"""Read a list of scans, as an editor or a spreadsheet saves it."""

import csv
import os
from itertools import islice
from pathlib import Path

from uxpr_gpu.errors import SetupError
from uxpr_gpu.system.files import read_text

_EXTENSIONS = (".txt", ".lst", ".list", ".csv", ".tsv")
_HEADINGS = ("scan", "scans", "path", "paths", "file", "files", "filename")
_TITLE_LINES = 10


def is_list(path: Path) -> bool:
    return path.suffix.lower() in _EXTENSIONS and not path.is_dir()


def read_list(path: Path, may_all_be_away: bool = False) -> list[Path]:
    """Return the paths in a list, which are relative to it. Some of them may not exist.

    A list has one path a line, or is a table with the paths in its first column or under one
    of `_HEADINGS`. Empty lines, comments that start with #, and all above a heading are skipped.
    """
    folder = path.parent
    lines = [line.strip(" ") for line in read_text(path).splitlines()]
    lines = [line for line in lines if line.strip()]
    firsts = (_first_cell(line.strip(), folder) for line in lines)
    cells = _headed_column(path, lines) or [c for c in firsts if not _is_comment([c], 0, folder)]
    paths = [_locate(cell, folder) for cell in cells if cell]
    if not (may_all_be_away or any(map(os.path.lexists, paths))):
        raise SetupError(
            f"{path}: lists no file or folder that exists. "
            "Give one path a line, absolute or relative to the list."
        )
    return paths


def _is_comment(row: list[str], column: int, folder: Path) -> bool:
    """A row that starts with # may still name a scan: `#1041,bag.nii`, or `#1041.nii`."""
    if not row[0].startswith("#"):
        return False
    cell = "".join(row[column : column + 1])
    is_value = column > 0 and not row[0].startswith("# ")
    return not (cell and (is_value or os.path.lexists(_locate(cell, folder))))


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _headed_column(path: Path, lines: list[str]) -> list[str]:
    candidates = ((n, line) for n, line in enumerate(lines) if not line.startswith("# "))
    for number, line in islice(candidates, _TITLE_LINES):
        if os.path.lexists(_locate(_first_cell(line, path.parent) or line, path.parent)):
            break
        headings = [cell.lower() for cell in _rows([line], _delimiter(line))[0]]
        column = next((k for k, heading in enumerate(headings) if heading in _HEADINGS), None)
        if column is not None:
            rows = list(filter(any, _rows(lines[number + 1 :], _delimiter(line))))
            rows = [row for row in rows if not _is_comment(row, column, path.parent)]
            for row in rows:
                if not any(row[column : column + 1]):
                    raise SetupError(f"{path}: the row '{', '.join(row)}' has no path. Add one.")
            return [row[column] for row in rows]
    return []


def _delimiter(line: str) -> str:
    return next((mark for mark in "\t;" if mark in line), ",")


def _first_cell(line: str, folder: Path) -> str:
    if os.path.lexists(_locate(line, folder)):  # names may hold commas and semicolons
        return line
    return _rows([line], _delimiter(line))[0][0]


def _locate(cell: str, folder: Path) -> Path:
    name = os.fsdecode(cell.replace("\\", "/").encode())  # UTF-8 on disk, whatever the locale
    return Path(os.path.abspath(folder / os.path.expanduser(name)))
