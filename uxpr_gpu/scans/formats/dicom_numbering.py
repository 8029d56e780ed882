"""What the numbers on a DICOM series' slices say about whether it is one whole scan."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.formats.dicom_identity import whole_number

TAGS = ("InstanceNumber", "AcquisitionNumber", "ImagesInAcquisition")
_MOST_LOCALIZERS = 2


def check_numbering(slices: list[Any], places: NDArray[np.intp]) -> dict[int, str]:
    """Refuse a series that is provably mixed or short, and return `Scan.doubtful_ends`."""
    distinct = [slices[k] for k in np.unique(places, return_index=True)[1]]
    numbers, acquisitions, totals = ([whole_number(s, tag) for s in distinct] for tag in TAGS)
    _refuse_interleaved(acquisitions)
    count, known = len(distinct), [number for number in numbers if number is not None]
    steps = set(np.diff(known).tolist()) if len(known) == count else {0}
    if steps != {0} and len(set(known)) < 0.75 * count and _alternate(known):
        _refuse_interleaved([k % 2 for k in range(count)])
    step, first = min(steps) if len(steps) == 1 else 0, min(known, default=1)

    total = totals[0] if len(set(totals)) == 1 else None
    if total == count:
        return {}
    if total and total > count:
        hint = f"It has {count} of the {total} slices that ImagesInAcquisition states"
        # The total may also count localizers, other series of the acquisition, or skipped slices.
        explained = total % count == 0 or total - count <= _MOST_LOCALIZERS
        if not explained and (steps == {0} or (abs(step) == 1 and max(known) <= total)):
            raise ScanError(f"slices are missing. {hint}. Copy the whole series again and rerun.")
        return {0: hint, -1: hint}
    doubts = {}
    if step and first % 1000 > abs(step):
        doubts[0 if step > 0 else -1] = f"Its slices are numbered from {first}"
    for end in (0, -1) if len(set(acquisitions)) > 1 else ():
        if (totals[end] or 0) > acquisitions.count(acquisitions[end]):
            doubts[end] = f"Its acquisition {acquisitions[end]} has fewer slices than it states"
    return doubts


def check_sections(files: list[Any], slices: int) -> dict[int, str]:
    """Check that a scan in files of many frames has all its sections.

    For files of many frames, ImagesInAcquisition may count the files or the frames.
    """
    total = max(whole_number(file, "ImagesInAcquisition") or 0 for file in files)
    if total <= len(files) or total == slices:
        return {}
    return dict.fromkeys((0, -1), f"It has fewer parts than ImagesInAcquisition states ({total})")


def _alternate(numbers: list[int]) -> bool:
    """Whether the slices, taken in turn, are two counts that run side by side."""
    return all(set(np.diff(numbers[k::2]).tolist()) in ({1}, {-1}) for k in (0, 1))


def _refuse_interleaved(acquisitions: list[Any]) -> None:
    """Acquisitions that follow each other along the belt, even with some overlap, are one scan."""
    places = defaultdict(list)
    for place, acquisition in enumerate(acquisitions):
        places[acquisition].append(place)
    for one, other in pairwise(places.values()):
        if one[-1] - other[0] > max(2, len(acquisitions) / 4):
            raise ScanError(
                "the slices of two acquisitions are interleaved in it, which may be two bags. "
                "Put each acquisition in a folder of its own."
            )
