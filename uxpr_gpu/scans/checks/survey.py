"""Look an archive over before a run: every header, and the voxels of a few scans."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain, zip_longest

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.checks.clearance import TrainingRange
from uxpr_gpu.scans.checks.inspection import Inspection, inspect_geometry, inspect_scan
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.read import UNKNOWN_SPACING, peek_source, read_source
from uxpr_gpu.scans.scan import Header, Source
from uxpr_gpu.system.files import printable


@dataclass(frozen=True)
class Sampled:
    """What reading a scan in full showed."""

    units: str
    hu_range: tuple[int, int]
    notes: tuple[str, ...]
    inspection: Inspection


@dataclass
class Survey:
    """Findings by the name of the scan."""

    headers: dict[str, Header] = field(default_factory=dict)
    sampled: dict[str, Sampled] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def survey(sources: list[Source], reading: Reading, samples: int, model: TrainingRange) -> Survey:
    """Read all headers, then `samples` whole scans, of as many different kinds as there are."""
    found = Survey()
    kinds = defaultdict(list)
    for source in sources:
        try:
            header = found.headers[source.name] = peek_source(source, reading)
        except ScanError as error:
            found.problems[source.name] = str(error)
            continue
        if header.spacing_mm is None:
            found.problems[source.name] = printable(f"{source.title}: {UNKNOWN_SPACING}")
        elif caution := model.caution(inspect_geometry(header.shape, header.spacing_mm)):
            found.problems[source.name] = _never_cleared(source, caution)
        else:
            kinds[header.format, header.dtype, header.units, header.may_be_cut].append(source)
    turns = zip_longest(*(_spread(alike, samples) for alike in kinds.values()))
    for source in list(filter(None, chain.from_iterable(turns)))[:samples]:
        try:
            sampled = found.sampled[source.name] = _sample(source, reading)
        except ScanError as error:
            found.problems[source.name] = str(error)
            continue
        if caution := model.caution(sampled.inspection):
            found.problems[source.name] = _never_cleared(source, caution)
    return found


def _spread(sources: list[Source], count: int) -> list[Source]:
    picks = np.linspace(0, len(sources) - 1, min(count, len(sources)))
    return [sources[round(pick)] for pick in picks]


def _sample(source: Source, reading: Reading) -> Sampled:
    scan = read_source(source, reading)
    hu_range = int(scan.hu.min()), int(scan.hu.max())
    return Sampled(scan.units, hu_range, scan.notes, inspect_scan(scan))


def _never_cleared(source: Source, caution: str) -> str:
    return printable(f"{source.title}: it can be flagged, but not cleared. {caution}")
