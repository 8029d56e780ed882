"""Boxes around objects: from a table's columns, 3D Slicer's ROI files and DICOS threat reports."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import MM_COLUMNS, VOXEL_COLUMNS
from uxpr_gpu.scans.geometry import Affine
from uxpr_gpu.system.files import read_text
from uxpr_gpu.system.tables import Row

#: How our own threat reports describe a device, before its class.
THREAT_PREFIX = "electric device: "


class Grid(NamedTuple):
    """Where a scan lies. The fields are those of `Scan`."""

    shape: tuple[int, ...]
    affine: Affine
    itk_affine: Affine | None = None


class Box(NamedTuple):
    """It may be turned, or sheared by a change of grid."""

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


def box_in(row: Row) -> Box | None:
    """Where a row has both, the box in voxels counts."""
    for columns, space in (VOXEL_COLUMNS, "voxels"), (MM_COLUMNS, "mm"):
        if any(row[column] for column in columns):
            ends = [_number(row, column) for column in columns]
            for i in range(3):
                if ends[i] >= ends[i + 3]:
                    raise row.error(f"'{columns[i + 3]}' must be above '{columns[i]}'. Correct it.")
            return Box.between(ends[:3], ends[3:], space)
    return None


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
    """By their numbers in a file of ROIs or a threat report. None for any other kind of file."""
    is_json = path.suffix.lower() == ".json"
    try:
        return dict(enumerate(_rois(path), 1)) if is_json else _threats(path)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        kind = "a file of 3D Slicer's ROIs" if is_json else "a threat report with boxes"
        raise SetupError(f"{path}: cannot be read as {kind} ({error}). Save it again.") from None


def _rois(path: Path) -> Iterator[Marked]:
    markups = json.loads(read_text(path))["markups"]
    if not markups or any(markup["type"] != "ROI" for markup in markups):
        raise ValueError("only markups of the type ROI give a box")
    for markup in markups:
        to_lps = {"LPS": [1, 1, 1], "RAS": [-1, -1, 1]}[markup.get("coordinateSystem", "LPS")]
        axes = np.reshape(markup.get("orientation", np.eye(3)), (3, 3))  # They are its columns.
        edges = np.diag(to_lps) @ axes * np.reshape(markup["size"], 3)
        centre = np.multiply(np.reshape(markup["center"], 3), to_lps)
        if not (np.isfinite(centre).all() and 0 < abs(np.linalg.det(edges)) < math.inf):
            raise ValueError("an ROI has no volume")
        yield Marked(Box.of(centre, edges / 2, "itk"), "")


def _threats(path: Path) -> dict[int, Marked] | None:
    from pydicom import dcmread, uid
    from pydicom.misc import is_dicom

    if not (path.is_file() and is_dicom(path)):
        return None
    report = dcmread(path, stop_before_pixels=True)
    if report.get("SOPClassUID") != uid.DICOSThreatDetectionReportStorage:
        return None
    found, threats = {}, report.get("ThreatSequence", [])
    for threat in threats:
        regions = [
            r for each in threat.PTORepresentationSequence for r in each.ThreatROIVoxelSequence
        ]
        low = np.array([region.ThreatROIBase for region in regions], float)[:, ::-1]
        sides = np.array([region.ThreatROIExtents for region in regions], float)[:, ::-1]
        if not (np.isfinite(low + sides).all() and (sides > 0).all()):
            raise ValueError("a threat has no volume")
        assessment = (threat.get("ATDAssessmentSequence") or [{}])[0]
        name = assessment.get("ThreatCategoryDescription", "").partition(THREAT_PREFIX)[2]
        found[int(threat.PotentialThreatObjectID)] = Marked(
            Box.between(low.min(axis=0), (low + sides).max(axis=0)),
            name or "laptop" * (assessment.get("ThreatCategory") == "LAPTOP"),
            assessment.get("ATDAssessmentFlag") == "NO_THREAT",
        )
    if len(found) < len(threats):
        raise ValueError("two threats have one number")
    return found
