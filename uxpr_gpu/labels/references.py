"""Check that a DICOS threat report refers to the scan that it is listed with."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pydicom import Dataset

#: The z and SOPInstanceUID of each slice, as in `Scan`.
Instances = Sequence[tuple[float, str]]

_SHARED_UIDS = ("StudyInstanceUID", "FrameOfReferenceUID")


class Region(NamedTuple):
    """One region of a threat."""

    threat: int
    first_slice: float
    instances: tuple[str, ...]  # the files that it is said to lie in


class References(NamedTuple):
    """What a threat report says of its scan."""

    tags: dict[str, str]
    regions: list[Region]
    is_ours: bool  # Our own reports give a scan without identifiers its name as PatientID.


def references_in(report: "Dataset") -> References:
    """Collect the identifiers of a report's scan, and the files that each threat lies in."""
    regions = []
    for threat in report.get("ThreatSequence", []):
        for each in threat.PTORepresentationSequence:
            files = each.get("ReferencedInstanceSequence") or []
            uids = tuple(
                str(uid) for file in files if (uid := file.get("ReferencedSOPInstanceUID"))
            )
            regions += [
                Region(int(threat.PotentialThreatObjectID), region.ThreatROIBase[2], uids)
                for region in each.ThreatROIVoxelSequence
            ]
    tags = {key: str(report.get(key) or "").strip() for key in ("PatientID", *_SHARED_UIDS)}
    return References(tags, regions, report.get("ManufacturerModelName") == "uxpr_gpu")


def other_scan(report: References, scan: Path, tags: Mapping[str, str], slices: Instances) -> str:
    """Return what shows that a report is of another scan than this one, or nothing."""
    named = report.tags["PatientID"]
    if not tags:
        is_file = report.is_ours and re.search(r"\.[a-z]\w*$", named, re.IGNORECASE)
        return f"it was made for '{named}'" if is_file and _is_other_file(named, scan) else ""
    own = tags.get("PatientID", "")
    if named and own and _bare(named) != _bare(own[-64:]):
        return f"it is of the bag '{named}', and the scan of '{own}'"
    files = {uid for _, uid in slices if uid}
    if files and (placed := [region for region in report.regions if region.instances]):
        stray = [region for region in placed if files.isdisjoint(region.instances)]
        if not stray:
            return ""
        return (
            f"threat {stray[0].threat} lies in the instance {min(stray[0].instances)}, "
            "which is no part of the scan"
        )
    stated = [key for key in _SHARED_UIDS if report.tags[key] and tags.get(key)]
    if stated and all(report.tags[key] != tags[key] for key in stated):
        return f"its {stated[0]} is {report.tags[stated[0]]}, and the scan's {tags[stated[0]]}"
    return ""


def _is_other_file(name: str, scan: Path) -> bool:
    """Whether a scan's name in a run means another file. A moved or converted scan is the same."""
    if any(
        (folder / name).is_file() and scan.exists() and not scan.samefile(folder / name)
        for folder in scan.parents[name.count("/") :][: "/" in name]
    ):
        return True
    named, own = (_bare(path.name.partition(".")[0]) for path in (PurePosixPath(name), scan))
    return not own.endswith(named) if len(name) == 64 else named != own


def _bare(name: str) -> str:
    """Keep the letters and digits, which are all that every report can hold."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def section_start(region: Region, slices: Instances) -> float:
    """Return the first slice of a region's section, or 0 if the scan is not in sections."""
    counts = Counter(uid for _, uid in slices)
    return min((z for z, uid in slices if uid in region.instances and counts[uid] > 1), default=0)
