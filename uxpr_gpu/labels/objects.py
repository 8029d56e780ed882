"""`objects.csv`: which objects lie in which scans."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.masks import read_labels
from uxpr_gpu.scans import Reading, Scan, Source, find_scans, read_source
from uxpr_gpu.system.tables import Row, as_written, read_table

COLUMNS = ("scan", "labels", "object", "class", "electrical")


@dataclass(frozen=True)
class Labelled:
    """An object: the voxels of a label volume that hold `value`."""

    value: int
    name: str  # its class, in lower case
    electrical: bool


@dataclass
class LabelledBag:
    name: str  # the scan's path as the table gives it
    scan: Path
    labels: Path | None = None
    objects: list[Labelled] = field(default_factory=list)
    simulated: bool = False
    packed_from: set[str] = field(default_factory=set)  # the bags that its objects are copies from

    @property
    def devices(self) -> list[Labelled]:
        return [thing for thing in self.objects if thing.electrical]

    def source(self, reading: Reading) -> Source:
        found = find_scans([self.scan], reading).sources
        if len(found) > 1:
            raise SetupError(f"{self.scan}: holds {len(found)} scans. Name just one in the table.")
        return found[0]

    def read(self, reading: Reading) -> tuple[Scan, np.ndarray]:
        """Return the scan and its label volume, which holds the listed objects and no others."""
        scan = read_source(self.source(reading), reading)
        if self.labels is None:
            return scan, np.zeros(scan.hu.shape, np.uint8)
        labels = read_labels(self.labels, scan, reading)
        held = set().union(*(_values_in(plane) for plane in labels)) - {0}
        listed = {thing.value for thing in self.objects}
        if listed - held:
            raise SetupError(
                f"{self.labels}: no voxel has the value {min(listed - held)}, which the table "
                "gives an object. Correct or remove that row."
            )
        if held - listed:
            raise SetupError(
                f"{self.labels}: the value {min(held - listed)} has no row in the table, so it "
                "could be a device. Add a row for every labelled object."
            )
        return scan, labels


def _values_in(plane: np.ndarray) -> list[int]:
    flat = plane.reshape(-1)
    return [int(flat[0]), *np.unique(flat[1:][flat[1:] != flat[:-1]]).tolist()]


def read_objects(path: Path) -> list[LabelledBag]:
    """Return the bags of a table, in order of their names, each with its objects by value."""
    bags: dict[Path, LabelledBag] = {}
    for row in read_table(path, COLUMNS, optional=["origin", "source_object"]):
        scan = _existing(row, "scan", path.parent)
        bag = bags.setdefault(scan.resolve(), LabelledBag(path_in(row["scan"]), scan))
        bag.simulated |= row["origin"].lower() == "simulated"
        bag.packed_from |= {row["source"]} if row["source_object"] else set()
        describes_object = row["object"] or row["class"] or row["electrical"]
        if describes_object or row["labels"]:
            _set_labels(bag, row, _existing(row, "labels", path.parent))
        if describes_object:
            _add_object(bag, row)
    if not bags:
        raise SetupError(f"{path}: no rows below the header. Add one for each labelled object.")
    for bag in bags.values():
        bag.objects.sort(key=lambda thing: thing.value)
    return sorted(bags.values(), key=lambda bag: bag.name)


def shared_source(bags: list[LabelledBag]) -> str | None:
    """A bag whose objects have been packed into more than one of these."""
    counts = Counter(source for bag in bags for source in bag.packed_from)
    return min((source for source, count in counts.items() if count > 1), default=None)


def path_in(cell: str) -> str:
    """The path that a cell gives, also if it was typed on Windows."""
    return as_written(cell).replace("\\", "/")


def _existing(row: Row, column: str, folder: Path) -> Path:
    if not row[column]:
        raise row.error(f"'{column}' is empty. Give a path, relative to the table.")
    path = (folder / path_in(row[column])).absolute()
    if not path.exists():
        raise row.error(f"{path} does not exist. Paths are relative to the table.")
    return path


def _set_labels(bag: LabelledBag, row: Row, labels: Path) -> None:
    if bag.labels and not bag.labels.samefile(labels):
        raise row.error(f"{bag.name} already has the label volume {bag.labels}. Give it only one.")
    bag.labels = labels


def _add_object(bag: LabelledBag, row: Row) -> None:
    # Spreadsheets may add decimals. Three of them could be thousands.
    number = re.fullmatch(r"(\d+)(?:[.,]00?)?", row["object"])
    if not number or int(number[1]) == 0:
        raise row.error(
            f"'object' is '{row['object']}'. Give its value in the label volume, from 1 up."
        )
    name = " ".join(re.split(r"[\s_-]+", as_written(row["class"]).lower()))
    if not name:
        raise row.error("'class' is empty. Say what the object is.")
    thing = Labelled(int(number[1]), name, row.yes_or_no("electrical"))
    if thing in bag.objects:
        return
    if any(other.value == thing.value for other in bag.objects):
        raise row.error(f"object {thing.value} of {bag.name} is described twice. Remove one row.")
    bag.objects.append(thing)
