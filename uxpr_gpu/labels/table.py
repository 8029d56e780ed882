"""Read a table of labels. Its rows may give masks, boxes, packing lists and verdicts."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import MM_COLUMNS, VOXEL_COLUMNS
from uxpr_gpu.labels.boxes import Box, BoxSource, Marked, boxes_in, read_boxes, read_references
from uxpr_gpu.labels.objects import OTHER_DEVICE, OTHER_THING, Labelled, LabelledBag
from uxpr_gpu.system.tables import Row, as_written, read_table

_OPTIONAL = ("labels", "object", "class", "complete", "completed", "origin", "source_object")


def read_objects(path: Path, scans_may_be_away: bool = False) -> list[LabelledBag]:
    """Return the bags of a table, in order of their names, each with its objects by value.

    A bag with masks always needs its scan.
    """
    bags, contents = dict[tuple[str, str], _BagRows](), dict[str, str]()
    for row in read_table(path, ("scan", "electrical"), (*_OPTIONAL, *VOXEL_COLUMNS, *MM_COLUMNS)):
        name = _path_in(row, "scan", path.parent)
        place = os.path.realpath(scan := (path.parent / name).absolute())
        content = contents[place] = row["scan_digest"] or contents.get(place, "")
        if (key := (place, content)) not in bags:  # Scans may have had one path in turn.
            bags[key] = _BagRows(LabelledBag(name, scan, content=content), row, path.parent)
        bags[key].add(row)
    if not bags:
        raise SetupError(f"{path}: no rows below the header. Add one for each labelled object.")
    for rows in bags.values():
        if rows.bag.masks or not scans_may_be_away:
            _existing(rows.first, "scan", path.parent)
    return sorted((rows.finished() for rows in bags.values()), key=lambda bag: bag.name)


def unused(bags: list[LabelledBag]) -> str:
    """Counts the labels that cannot teach anything. Empty if there are none."""
    counts = Counter(bag.why_unusable for bag in bags if bag.why_unusable)
    parts = [f"{count} bag(s) {why}" for why, count in counts.items()]
    if unplaced := sum(bag.unplaced for bag in bags if not bag.why_unusable):
        parts.append(f"{unplaced} device(s) without a box, whose bags count as not complete")
    return "; ".join(parts)


class _BagRows:
    """Gathers the rows of one bag."""

    def __init__(self, bag: LabelledBag, first: Row, folder: Path) -> None:
        self.bag, self.first, self.folder = bag, first, folder
        self.in_masks: dict[tuple[Path, int], Labelled] = {}
        self.boxed: dict[Box, Labelled] = {}
        self.sources: dict[Box, BoxSource] = {}
        self.files: dict[Path, dict[int, Marked] | None] = {}  # the boxes of each label file
        self.verdicts: dict[bool, Row] = {}

    def add(self, row: Row) -> None:
        bag, boxes = self.bag, boxes_in(row)
        bag.simulated |= row["origin"].lower() == "simulated"
        bag.packed_from |= {row["source"]} if row["source_object"] else set()
        bag.complete &= _is_complete(row)
        if row["labels"] or (row["object"] and not boxes):
            self._add_file(row)
        elif row["electrical"].lower() == "unsure":
            bag.complete, bag.is_unsure = False, True
        elif boxes:
            source = BoxSource(
                row.where,
                "voxels" if boxes[0].space == "voxels" else "mm",
                is_reviewed=bool(row["scan_digest"]),
                in_mm=boxes[1] if len(boxes) == 2 else None,
            )
            self._add_box(row, Marked(boxes[0], ""), source)
        elif row["class"]:  # of a packing list
            bag.unplaced += row.yes_or_no("electrical")
        elif row["electrical"] or not row.cells.keys() & {"labels", *VOXEL_COLUMNS, *MM_COLUMNS}:
            self.verdicts[row.yes_or_no("electrical")] = row

    def _add_file(self, row: Row) -> None:
        path = _existing(row, "labels", self.folder)
        path = next((known for known in self.files if known.samefile(path)), path)
        if path not in self.files:
            self.files[path] = read_boxes(path)
            if references := read_references(path):
                self.bag.reports[path] = references
        if (boxes := self.files[path]) is None:
            self.bag.masks.setdefault(path, {})
            if row["object"] or row["class"] or row["electrical"]:
                if not _class_of(row):
                    raise row.error("'class' is empty. Say what the object is.")
                thing = Labelled(_number_of(row), _class_of(row), row.yes_or_no("electrical"))
                if self.in_masks.setdefault((path, thing.value), thing) != thing:
                    raise row.error(
                        f"object {thing.value} of {self.bag.name} is described twice. "
                        "Remove one row."
                    )
            return
        for number in [_number_of(row, lowest=0)] if row["object"] else boxes:
            if number not in boxes:
                raise row.error(f"{path} has no box {number}. It has {sorted(boxes)}.")
            if boxes[number].is_device and not (row["object"] or row.yes_or_no("electrical")):
                raise row.error(
                    f"'electrical' is no, but object {number} of {path} is a laptop. Write yes, "
                    "or give each object a row of its own."
                )
            if path in self.bag.reports:
                source = BoxSource(f"{path}, threat {number}", "threat", threat=(path, number))
            else:
                source = BoxSource(f"{path}, ROI {number}", "ROI")
            self._add_box(row, boxes[number], source)
        if (
            all(each.is_harmless for each in boxes.values())
            and row["electrical"]
            and not row["object"]
        ):
            self.verdicts[row.yes_or_no("electrical")] = row

    def _add_box(self, row: Row, marked: Marked, source: BoxSource) -> None:
        is_device = row.yes_or_no("electrical") and not (marked.is_harmless and not row["object"])
        name = _class_of(row) * (is_device == row.yes_or_no("electrical"))
        name = name or (marked.name.lower() or OTHER_DEVICE if is_device else OTHER_THING)
        thing = Labelled(0, name, is_device)
        if self.boxed.setdefault(marked.box, thing) != thing:
            raise row.error(f"a box of {self.bag.name} is described twice. Remove one row.")
        self.sources.setdefault(marked.box, source)

    def finished(self) -> LabelledBag:
        bag = self.bag
        for path, boxes in self.files.items():
            if left := [n for n, each in (boxes or {}).items() if each.box not in self.boxed]:
                raise SetupError(
                    f"{path}: box {left[0]} has no row in the table, so it could be a device. "
                    "Add one, or leave 'object' empty to take all its boxes."
                )
        for number, ((path, value), thing) in enumerate(self.in_masks.items(), 1):
            bag.masks[path][value] = number if len(bag.masks) > 1 else value
            bag.objects.append(replace(thing, value=bag.masks[path][value]))
        bag.objects.sort(key=lambda thing: thing.value)
        first = bag.objects[-1].value + 1 if bag.objects else 1
        for value, (box, thing) in enumerate(self.boxed.items(), first):
            bag.boxes[value], bag.box_sources[value] = box, self.sources[box]
            bag.objects.append(replace(thing, value=value))
        if True in self.verdicts and not (bag.devices or bag.unplaced):
            bag.unplaced = 1
        if False in self.verdicts and (bag.devices or bag.unplaced):
            raise self.verdicts[False].error(
                f"{bag.name} is listed as both yes and no. Remove one row."
            )
        bag.complete &= not bag.unplaced
        return bag


def _path_in(row: Row, column: str, folder: Path) -> str:
    """It may have been typed on Windows. Spaces around it count if it was quoted with them."""
    if not row[column]:
        raise row.error(f"'{column}' is empty. Give a path, relative to the table.")
    exact, bare = (as_written(cell).replace("\\", "/") for cell in (row.cells[column], row[column]))
    is_padding = exact != bare and not os.path.lexists(folder / exact)
    return bare if is_padding and os.path.lexists(folder / bare) else exact


def _existing(row: Row, column: str, folder: Path) -> Path:
    if not (path := (folder / _path_in(row, column, folder)).absolute()).exists():
        raise row.error(f"{path} does not exist. Paths are relative to the table.")
    return path


def _is_complete(row: Row) -> bool:
    """`completed` stands for `complete`, unless the table has both or it holds a date."""
    is_date = re.match(r"\d+\W+\w+\W+\d|\d{5}", row["completed"])
    column = "complete" if "complete" in row.cells or is_date else "completed"
    return not row[column] or row.yes_or_no(column)


def _number_of(row: Row, lowest: int = 1) -> int:
    # Spreadsheets may add decimals. Three of them could be thousands.
    number = re.fullmatch(r"(\d+)(?:[.,]00?)?", row["object"])
    if not number or int(number[1]) < lowest:
        raise row.error(
            f"'object' is '{row['object']}'. Give its number in the label file, from {lowest} up."
        )
    return int(number[1])


def _class_of(row: Row) -> str:
    return " ".join(re.split(r"[\s_-]+", as_written(row["class"]).lower()))
