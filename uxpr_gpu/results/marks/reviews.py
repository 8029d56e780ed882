"""What a reviewer says of one bag, and the rows that say it in `review.csv`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import VOXEL_COLUMNS
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.system.tables import Row, as_written, read_table

COLUMNS = ("scan", "class", "electrical", *VOXEL_COLUMNS, "complete", "name", "scan_digest")
_CONTENT = re.compile(r"[0-9a-f]{32}.*")
_Corners = tuple[tuple[int, int, int], tuple[int, int, int]]


class Mark(BaseModel):
    name: Annotated[str, Field(min_length=1, max_length=200)]  # its class
    electrical: bool
    box: _Corners  # in the scan's voxels
    report: _Corners | None = None  # the box of the report that it judges, if any


class Review(BaseModel):
    """A bag's marks. "complete" says that it holds no devices but those marked."""

    verdict: Literal["", "yes", "unsure", "complete"] = ""
    marks: Annotated[list[Mark], Field(max_length=1000)] = []
    time: float = 0  # A later review of the same content replaces it.

    @property
    def as_tabled(self) -> tuple[object, ...]:
        """What its rows in the table say, for comparison."""
        return self.verdict, *((m.name.strip(), m.electrical, m.box) for m in self.marks)


def rows_of(outcome: Outcome, review: Review) -> Iterator[dict[str, object]]:
    is_complete = review.verdict == "complete"
    about = {"scan": outcome.source, "name": outcome.scan, "scan_digest": outcome.content}
    about["complete"] = "yes" if is_complete else "no"
    if review.verdict and not (is_complete and any(mark.electrical for mark in review.marks)):
        yield {**about, "electrical": "no" if is_complete else review.verdict}
    for mark in review.marks:
        box = dict(zip(VOXEL_COLUMNS, (*mark.box[0], *mark.box[1]), strict=True))
        yield {**about, **box, "class": mark.name, "electrical": "yes" if mark.electrical else "no"}


def read_reviews(path: Path) -> Iterator[tuple[str, str, Review]]:
    """Yield the content, name and review of each bag in a table whose rows can be understood."""
    try:
        rows = read_table(path, ("scan", "electrical", "scan_digest"), COLUMNS)
    except SetupError:
        return
    by_content, cut_short = defaultdict(list), []
    for row in rows:
        if _CONTENT.fullmatch(row["scan_digest"]):
            by_content[row["scan_digest"]].append(row)
        elif row["scan"]:
            cut_short.append(row["scan"])
    for content, own in by_content.items():
        # A row that names no content may be this bag's, and hold a device.
        may_lack_rows = own[0]["scan"].startswith(tuple(cut_short))
        try:
            review = _review_in(own, may_lack_rows)
        except (SetupError, ValueError):
            continue
        yield content, as_written(own[0].cells.get("name", "")), review


def _review_in(rows: list[Row], may_lack_rows: bool) -> Review:
    marks: list[dict[str, Any]] = []
    is_complete = not may_lack_rows and all(row.yes_or_no("complete") for row in rows)
    verdict = "complete" * is_complete
    for row in rows:
        if any(ends := [row[column] for column in VOXEL_COLUMNS]):
            thing = {"name": as_written(row["class"]), "electrical": row.yes_or_no("electrical")}
            marks.append(thing | {"box": (ends[:3], ends[3:])})
        elif row["electrical"].lower() == "unsure":
            verdict = "unsure"
        elif row.yes_or_no("electrical"):
            verdict = "yes"
    return Review.model_validate({"verdict": verdict, "marks": marks})
