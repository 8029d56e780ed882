"""Read tables as spreadsheets and editors save them, and write tables that are safe to open."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uxpr_gpu.errors import SetupError
from uxpr_gpu.system.files import read_text, writing

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = ",;\t|"
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True)
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0"), False)
#: How a spreadsheet knows a formula. A leading quote is escaped too, so that this can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Row:
    """The cells of one line by column. Indexing drops the spaces around them."""

    where: str
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    def error(self, cause: str) -> SetupError:
        return SetupError(f"{self.where}: {cause}")

    def yes_or_no(self, column: str) -> bool:
        if self[column].lower() not in _ANSWERS:
            raise self.error(f"'{column}' is '{self[column]}'. Write yes or no.")
        return _ANSWERS[self[column].lower()]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Return the filled rows below the header. Other columns than those named are left alone."""
    text = read_text(path)
    readings = [_lines(path, text, separator) for separator in _SEPARATORS]
    _, lines, at = max(
        (
            (_likeness(cells, (*required, *optional)), lines, at)
            for lines in readings
            for at, (_, cells) in enumerate(lines[:50])
        ),
        key=lambda candidate: candidate[0],
        default=(0, [(1, [])], 0),
    )
    header = _as_header(lines[at][1])
    _check_header(path, header, required, optional)
    rows = []
    for number, cells in lines[at + 1 :]:
        row = Row(
            f"{path}, line {number}", dict(zip(header, chain(cells, repeat("")), strict=False))
        )
        if "".join(cells[len(header) :]).strip():
            raise row.error(
                "it has more cells than the header. Put text with separators in quotes."
            )
        if any(row[column] for column in (*required, *optional)) and _as_header(cells) != header:
            rows.append(row)
    return rows


def _lines(path: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise SetupError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None


def _as_header(cells: list[str]) -> list[str]:
    """Words are joined by underscores, however they were typed."""
    return [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]


def _likeness(cells: list[str], columns: Sequence[str]) -> int:
    """How much a line looks like the header."""
    cells = _as_header(cells)
    return sum((name in cells) + bool(get_close_matches(name, cells, 1, 0.75)) for name in columns)


def _check_header(
    path: Path, header: list[str], required: Sequence[str], optional: Sequence[str]
) -> None:
    unknown = [name for name in header if name not in (*required, *optional)]
    for name in (*required, *optional):
        if header.count(name) > 1:
            raise SetupError(f"{path}: the column '{name}' appears twice. Remove one.")
        if name in header:
            continue
        if near := get_close_matches(name, unknown, 1, 0.6 if name in required else 0.86):
            raise SetupError(f"{path}: unknown column '{near[0]}'. Did you mean '{name}'?")
        if name in required:
            raise SetupError(f"{path}: no column '{name}'. Add it to the header.")


class Rows(NamedTuple):
    """A table that is to be written, or handed to pandas."""

    columns: Mapping[str, str]  # each with its type in pandas
    rows: Iterable[Mapping[str, object]]

    def write(self, path: Path) -> None:
        write_table(path, list(self.columns), self.rows)

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.columns)).astype(self.columns)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a CSV file, whole or not at all. Text never opens as a formula."""
    with writing(path) as aside:
        aside.write_bytes(format_table(columns, rows))


def format_table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """Return the bytes that `write_table` writes."""
    writer = csv.DictWriter(text := io.StringIO(newline=""), columns)
    writer.writeheader()
    writer.writerows({name: _as_text(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue().encode()


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def as_written(cell: str) -> str:
    """Undo the quote that `write_table` puts before text that looks like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
