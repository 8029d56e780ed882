"""`objects.csv`: which objects lie in which scans."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.alignment import misalignment
from uxpr_gpu.labels.masks import overlay, read_labels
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
    #: For each label volume: the `Labelled.value` of each of its values. They differ only where
    #: there are several volumes, whose objects are then numbered in the order of the table.
    masks: dict[Path, dict[int, int]] = field(default_factory=dict)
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
        if not self.masks:
            return scan, np.zeros(scan.hu.shape, np.uint8)
        labels = overlay(self._read_mask(path, scan, reading) for path in self.masks)
        if len(self.masks) > 1 and len(_values_of(labels)) < len(self.objects):
            raise SetupError(f"{self.scan}: two of its masks label one object. Remove one row.")
        if cause := misalignment(scan, labels, [device.value for device in self.devices]):
            raise SetupError(
                f"{self.scan}: its labels in {next(iter(self.masks))} are misaligned: {cause}. "
                "Export them on the scan's grid, as NIfTI or NRRD with its origin and axes."
            )
        return scan, labels

    def _read_mask(self, path: Path, scan: Scan, reading: Reading) -> np.ndarray:
        labels, numbers = read_labels(path, scan, reading), self.masks[path]
        held, listed = _values_of(labels), set(numbers)
        if listed - held:
            raise SetupError(
                f"{path}: no voxel has the value {min(listed - held)}, which the table "
                "gives an object. Correct or remove that row."
            )
        if held - listed:
            raise SetupError(
                f"{path}: the value {min(held - listed)} has no row in the table, so it "
                "could be a device. Add a row for every labelled object."
            )
        if len(self.masks) == 1:
            return labels
        values, new = np.transpose([(0, 0), *sorted(numbers.items())])
        numbered, filled = np.zeros(labels.shape, np.uint16), labels != 0
        numbered[filled] = new[np.searchsorted(values, labels[filled])]
        return numbered


def _values_of(labels: np.ndarray) -> set[int]:
    return set().union(*map(_values_in, labels)) - {0}


def _values_in(plane: np.ndarray) -> list[int]:
    flat = plane.reshape(-1)
    return [int(flat[0]), *np.unique(flat[1:][flat[1:] != flat[:-1]]).tolist()]


def read_objects(path: Path) -> list[LabelledBag]:
    """Return the bags of a table, in order of their names, each with its objects by value."""
    bags: dict[Path, LabelledBag] = {}
    listed: dict[Path, dict[tuple[Path, int], Labelled]] = defaultdict(dict)
    for row in read_table(path, COLUMNS, optional=["origin", "source_object"]):
        scan = _existing(row, "scan", path.parent)
        bag = bags.setdefault(key := scan.resolve(), LabelledBag(path_in(row["scan"]), scan))
        bag.simulated |= row["origin"].lower() == "simulated"
        bag.packed_from |= {row["source"]} if row["source_object"] else set()
        describes_object = row["object"] or row["class"] or row["electrical"]
        if describes_object or row["labels"]:
            labels = _existing(row, "labels", path.parent)
            labels = next((known for known in bag.masks if known.samefile(labels)), labels)
            bag.masks.setdefault(labels, {})
        if describes_object:
            thing = _object(row)
            if listed[key].setdefault((labels, thing.value), thing) != thing:
                raise row.error(
                    f"object {thing.value} of {bag.name} is described twice. Remove one row."
                )
    if not bags:
        raise SetupError(f"{path}: no rows below the header. Add one for each labelled object.")
    for key, bag in bags.items():
        for number, ((labels, value), thing) in enumerate(listed[key].items(), 1):
            bag.masks[labels][value] = number if len(bag.masks) > 1 else value
            bag.objects.append(replace(thing, value=bag.masks[labels][value]))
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


def _object(row: Row) -> Labelled:
    # Spreadsheets may add decimals. Three of them could be thousands.
    number = re.fullmatch(r"(\d+)(?:[.,]00?)?", row["object"])
    if not number or int(number[1]) == 0:
        raise row.error(
            f"'object' is '{row['object']}'. Give its value in the label volume, from 1 up."
        )
    name = " ".join(re.split(r"[\s_-]+", as_written(row["class"]).lower()))
    if not name:
        raise row.error("'class' is empty. Say what the object is.")
    return Labelled(int(number[1]), name, row.yes_or_no("electrical"))
