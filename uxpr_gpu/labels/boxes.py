"""Boxes around objects: from a table's columns, 3D Slicer's ROI files and DICOS threat reports."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import MM_COLUMNS, VOXEL_COLUMNS
from uxpr_gpu.labels.references import References, references_in
from uxpr_gpu.scans.geometry import Affine
from uxpr_gpu.scans.stored import mm_per
from uxpr_gpu.system.files import read_text
from uxpr_gpu.system.tables import Row

if TYPE_CHECKING:
    from pydicom import Dataset

#: How our own threat reports describe a device, before its class.
THREAT_PREFIX = "electric device: "

#: Words by which other tools name the columns of a box, and those of a scan's own size.
_OF_A_PLACE = re.compile(
    r"(^|_)(min|max|start|stop|end|[cd])?[xyzijk](\d|min|max|start|stop|end|c)?(_|$)"
    r"|(^|_)(left|right|top|bottom|row|col|column|slice|b?box|roi|corner|cent(er|re))\d?(_|$)"
)
_OF_A_SCAN = re.compile(r"spacing|shape|dim|origin|pixel|resolution|voxel_size|scan|image|thick")


class Grid(NamedTuple):
    """Where a scan lies. The fields are those of `Scan`."""

    shape: tuple[int, ...]
    affine: Affine
    itk_affine: Affine | None = None


class Box(NamedTuple):
    """A box around a thing. It may be turned, or sheared by a change of grid."""

    centre: tuple[float, ...]
    half_edges: tuple[tuple[float, ...], ...]  # a matrix with one in each column
    #: (z, y, x), where voxel i spans i to i + 1; or LPS mm, as we or as ITK place the scan.
    space: Literal["voxels", "mm", "itk"]

    @classmethod
    def of(cls, centre: ArrayLike, half_edges: ArrayLike, space: str) -> Self:
        return cls._make((tuple(np.ravel(centre)), tuple(map(tuple, np.array(half_edges))), space))

    @classmethod
    def between(cls, low: ArrayLike, high: ArrayLike, space: str = "voxels") -> Self:
        return cls.of(np.add(low, high) / 2, np.diag(np.subtract(high, low) / 2), space)

    @property
    def ends(self) -> NDArray[np.float64]:
        """The lowest and the highest corner of the upright box around it."""
        reach = np.abs(self.half_edges).sum(axis=1)
        return np.array([self.centre - reach, self.centre + reach])

    def scaled(self, factors: ArrayLike, shift: ArrayLike = 0) -> "Box":
        """Multiply each coordinate by a factor, and then add a shift."""
        scale = np.broadcast_to(factors, 3)
        return Box.of(scale * self.centre + shift, scale[:, None] * self.half_edges, self.space)

    def in_voxels(self, grid: Grid) -> "Box":
        if self.space == "voxels":
            return self
        is_moved = self.space == "itk" and grid.itk_affine is not None
        inverse = np.linalg.inv(np.array(grid.itk_affine if is_moved else grid.affine))[:3]
        return Box.of(inverse @ [*self.centre, 1] + 0.5, inverse[:, :3] @ self.half_edges, "voxels")

    def bounds(self, shape: ArrayLike) -> NDArray[np.int64]:
        """The voxels around it, as in `Regions`. None are left if it misses the scan."""
        reach = np.abs(self.half_edges).sum(axis=1).clip(0.501)
        return np.rint(np.clip([self.centre - reach, self.centre + reach], 0, shape)).astype(int)


class Marked(NamedTuple):
    """One box of a file."""

    box: Box
    name: str  # its class, if the file says
    is_harmless: bool = False
    is_device: bool = False  # by the word of another program


class BoxSource(NamedTuple):
    """Where a box was written, and what else is said there of its place."""

    where: str
    kind: Literal["voxels", "mm", "ROI", "threat"]
    is_reviewed: bool = False  # Its row comes from the review page, which knows the convention.
    in_mm: Box | None = None  # if its row gives it in voxels too
    threat: tuple[Path, int] | None = None  # its report, and its number there


def boxes_in(row: Row) -> list[Box]:
    """Return a row's box in voxels and its box in mm, where it has them."""
    if not (row["labels"] or all(map(row.__getitem__, VOXEL_COLUMNS)) or row["z_max_mm"]):
        _refuse_unknown_columns(row)
    boxes = []
    for columns, space in (VOXEL_COLUMNS, "voxels"), (MM_COLUMNS, "mm"):
        if any(row[column] for column in columns):
            ends = [_number(row, column) for column in columns]
            for i in range(3):
                if ends[i] >= ends[i + 3]:
                    raise row.error(
                        f"'{columns[i + 3]}' must be above '{columns[i]}'. Give a box's lowest "
                        "corner and then its highest, not its size."
                    )
            if max(map(abs, ends)) < 1.2 and not row["scan_digest"]:
                raise row.error(
                    "its box is in fractions of the scan's sides, or in metres: no end is above "
                    f"{max(ends):g}. Give it in {space}."
                )
            boxes.append(Box.between(ends[:3], ends[3:], space))
    return boxes


def _refuse_unknown_columns(row: Row) -> None:
    """Raise if a row has a box under other names, whose units and order would be a guess."""
    counts = {
        column: len(re.findall(r"\d+(?:\.\d+|,\d+$)?", row[column]))
        for column in row.cells
        if column not in (*VOXEL_COLUMNS, *MM_COLUMNS)
        and _OF_A_PLACE.search(column)
        and not _OF_A_SCAN.search(column)
    }
    if sum(counts.values()) >= (2 if "x" in counts and "y" in counts else 3):
        raise row.error(
            f"the columns {', '.join(name for name in counts if counts[name])} seem to hold a box, "
            f"which would be dropped. Give it in voxels as {', '.join(VOXEL_COLUMNS)}, or in LPS "
            f"mm as {', '.join(MM_COLUMNS)}. If they are no box, remove them."
        )


def _number(row: Row, column: str) -> float:
    try:
        value = float(row[column].replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e9:
        raise row.error(
            f"'{column}' is '{row[column]}'. Give a number for all six ends of the box."
        )
    return value


def read_boxes(path: Path) -> dict[int, Marked] | None:
    """Return the boxes in a file of ROIs or a threat report, by number; None for other files."""
    with _blaming(path):
        if _is_json(path):
            return dict(enumerate(_rois(path), 1))
        return None if (report := _open_report(path)) is None else _threats(report)


def read_references(path: Path) -> References | None:
    """Return what a threat report says of its scan, or None for any other kind of file."""
    with _blaming(path):
        return None if (report := _open_report(path)) is None else references_in(report)


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        kind = "a file of 3D Slicer's ROIs" if _is_json(path) else "a threat report with boxes"
        raise SetupError(f"{path}: cannot be read as {kind} ({error}). Save it again.") from None


def _rois(path: Path) -> Iterator[Marked]:
    markups = json.loads(read_text(path))["markups"]
    if not markups or any(markup["type"] != "ROI" for markup in markups):
        raise ValueError("only markups of the type ROI give a box")
    for markup in markups:
        if markup.get("insideOut"):
            raise ValueError("an ROI is inside out, so it means all but its box")
        signs = {"LPS": [1, 1, 1], "RAS": [-1, -1, 1]}[markup.get("coordinateSystem", "LPS")]
        to_lps = np.multiply(signs, _unit_mm(markup))
        axes = np.reshape(markup.get("orientation", np.eye(3)), (3, 3))  # They are its columns.
        edges = np.diag(to_lps) @ axes * np.reshape(markup["size"], 3)
        centre = np.multiply(np.reshape(_centre(markup), 3), to_lps)
        if not (np.isfinite(centre).all() and 0 < abs(np.linalg.det(edges)) < math.inf):
            raise ValueError("an ROI has no volume")
        yield Marked(Box.of(centre, edges / 2, "itk"), "")


def _unit_mm(markup: dict[str, Any]) -> float:
    """Return the size of an ROI's unit, which is a word or a coded entry that starts with one."""
    unit = np.ravel(markup.get("coordinateUnits") or "mm")[0]
    if math.isnan(size := mm_per(unit)):
        raise ValueError(f"'{unit}' is not a known unit of length")
    return size


def _centre(markup: dict[str, Any]) -> list[float]:
    if "center" in markup:
        return markup["center"]
    points = markup.get("controlPoints", [])
    if len(points) != 1 or points[0].get("positionStatus", "defined") != "defined":
        raise ValueError("an ROI has neither a center nor a single control point")
    return points[0]["position"]


def _open_report(path: Path) -> "Dataset | None":
    from pydicom import dcmread, uid
    from pydicom.misc import is_dicom

    if not (path.is_file() and is_dicom(path)):
        return None
    report = dcmread(path, stop_before_pixels=True)
    return report if report.get("SOPClassUID") == uid.DICOSThreatDetectionReportStorage else None


def _threats(report: "Dataset") -> dict[int, Marked]:
    found, threats = {}, report.get("ThreatSequence", [])
    for threat in threats:
        regions = [
            r for each in threat.PTORepresentationSequence for r in each.ThreatROIVoxelSequence
        ]
        low = np.array([region.ThreatROIBase for region in regions], float)[:, ::-1]
        sides = np.array([region.ThreatROIExtents for region in regions], float)[:, ::-1]
        if not (np.isfinite(low + sides).all() and (sides > 0).all()):
            raise ValueError("a threat has no volume")
        box = Box.between(low.min(axis=0), (low + sides).max(axis=0))
        assessments = threat.get("ATDAssessmentSequence") or []
        found[int(threat.PotentialThreatObjectID)] = _assessed(box, assessments)
    if len(found) < len(threats):
        raise ValueError("two threats have one number")
    return found


def _assessed(box: Box, assessments: "Sequence[Dataset]") -> Marked:
    """An object is harmless if every assessment clears it and none calls it a device."""

    def stated(keyword: str) -> list[str]:
        return [str(each.get(keyword) or "").strip().lower() for each in assessments]

    names = (text.partition(THREAT_PREFIX)[2] for text in stated("ThreatCategoryDescription"))
    if name := next(filter(None, names), ""):
        return Marked(box, name)
    if "laptop" in stated("ThreatCategory"):
        return Marked(box, "laptop", is_device=True)
    return Marked(box, "", is_harmless=set(stated("ATDAssessmentFlag")) == {"no_threat"})
