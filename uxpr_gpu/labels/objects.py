"""What is known of one bag: its objects, and where they lie."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.alignment import misalignment
from uxpr_gpu.labels.boxes import Box, BoxSource, Grid
from uxpr_gpu.labels.masks import overlay, read_labels
from uxpr_gpu.labels.references import References
from uxpr_gpu.scans import Reading, Scan, Source, find_scans, read_source
from uxpr_gpu.scans.contents import current_digest
from uxpr_gpu.scans.messages import by

COLUMNS = ("scan", "labels", "object", "class", "electrical")
OTHER_DEVICE, OTHER_THING = "other device", "other thing"


@dataclass(frozen=True)
class Labelled:
    """An object: the voxels of a label volume that hold `value`, or the box of that number."""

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
    boxes: dict[int, Box] = field(default_factory=dict)  # of the objects that are in no mask
    complete: bool = True  # If not, what is not labelled is unknown.
    unplaced: int = 0  # devices that it is said to hold, but not where
    is_unsure: bool = False
    content: str = ""  # of the scan that was labelled, if the table says: see `Outcome.content`
    box_sources: dict[int, BoxSource] = field(default_factory=dict)  # of each of `boxes`
    reports: dict[Path, References] = field(default_factory=dict)  # its threat reports

    @property
    def devices(self) -> list[Labelled]:
        return [thing for thing in self.objects if thing.electrical]

    @property
    def holds_device(self) -> bool | None:
        """Whether the bag holds a device, or None if that is not known."""
        return True if self.devices or self.unplaced else False if self.complete else None

    @property
    def why_unusable(self) -> str:
        """Say why the bag cannot be trained on, or return ""."""
        if self.objects or self.complete:
            return ""
        return (
            "with a device but no box" if self.unplaced else "unsure or not complete, with no box"
        )

    def boxes_on(self, scan: Scan | Grid) -> dict[int, Box]:
        """Return the bag's boxes in a scan's voxels."""
        grid = Grid(scan.hu.shape, scan.affine, scan.itk_affine) if isinstance(scan, Scan) else scan
        boxes = {value: box.in_voxels(grid) for value, box in self.boxes.items()}
        if not all(np.ptp(box.bounds(grid.shape), axis=0).all() for box in boxes.values()):
            raise SetupError(
                f"{self.name}: one of its boxes lies outside the scan, which has "
                f"{by(grid.shape)} voxels (z, y, x). Check the order of its axes, and its units."
            )
        return boxes

    def identity(self, reading: Reading) -> object:
        """Return a value that changes when the scan does."""
        source = self._source(reading)
        return source.path, source.fingerprint()

    def read_scan(self, reading: Reading) -> Scan:
        source = self._source(reading)
        if self.content and self.content[:32] not in (current_digest(source), source.fingerprint()):
            raise SetupError(f"{self.scan}: has changed since it was labelled. Remove its rows.")
        return read_source(source, reading)

    def _source(self, reading: Reading) -> Source:
        found = find_scans([self.scan], reading).sources
        if len(found) > 1:
            raise SetupError(f"{self.scan}: holds {len(found)} scans. Name just one in the table.")
        return found[0]

    def read(self, reading: Reading) -> tuple[Scan, np.ndarray]:
        """Return the scan and its label volume, which holds the objects without a box."""
        scan = self.read_scan(reading)
        if not self.masks:
            return scan, np.zeros(scan.hu.shape, np.uint8)
        labels = overlay(self._read_mask(path, scan, reading) for path in self.masks)
        if len(self.masks) > 1 and len(_values_of(labels)) < len(self.objects) - len(self.boxes):
            raise SetupError(f"{self.scan}: two of its masks label one object. Remove one row.")
        devices = [device.value for device in self.devices if device.value not in self.boxes]
        if cause := misalignment(scan, labels, devices):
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


def shared_source(bags: list[LabelledBag]) -> str | None:
    """A bag whose objects have been packed into more than one of these."""
    counts = Counter(source for bag in bags for source in bag.packed_from)
    return min((source for source, count in counts.items() if count > 1), default=None)
