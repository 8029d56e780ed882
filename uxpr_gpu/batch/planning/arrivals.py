"""Follow the scans that are new or have changed, until they settle or are lost."""

import heapq
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.results.trace import Likeness, Trace
from uxpr_gpu.scans import Archive, Source
from uxpr_gpu.system.files import printable

#: Of the scans that one look finds, only the newest are sampled, so a large archive costs no more.
_MOST_SAMPLED = 100
_CONTINUED = (Likeness.SAME, Likeness.ALIKE, Likeness.PART)


@dataclass
class Sighting:
    """A scan in one state of its files."""

    source: Source
    name: str  # in the run; empty if it has none yet
    since: float
    trace: Trace | None


class Arrivals:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.waiting: dict[str, Sighting] = {}  # by place

    def look(
        self, changed: Iterable[tuple[str, Source]], archive: Archive, now: float
    ) -> list[Sighting]:
        """Note the named sources as waiting. Return those that went while they waited, unread."""
        before, waiting, fresh = dict(self.waiting), {}, []
        for name, source in changed:
            sighting = before.get(source.title)
            if sighting and sighting.source.seen == source.seen:
                del before[source.title]
            else:
                known = self.run.outcomes.get(name)
                sighting = Sighting(
                    source, name, now, Trace.of(source, known.trace if known else None)
                )
                fresh.append(sighting)
            waiting[source.title] = sighting
        self.waiting = waiting
        for each in heapq.nlargest(_MOST_SAMPLED, fresh, key=_last_change_ns):
            each.trace = each.trace and each.trace.sampled(each.source)
        ended = list(_without_successor(before.values(), fresh, archive)) if before else []
        return list(self._unrecorded(ended)) if ended else []

    def _unrecorded(self, sightings: list[Sighting]) -> Iterator[Sighting]:
        """Leave out those that a worker read meanwhile, or that were a known scan being removed."""
        by_path = defaultdict[str, list[Outcome]](list)
        for outcome in self.run.with_replaced:
            for path in {outcome.source, outcome.source.rpartition("#")[0]}:
                by_path[path].append(outcome)
        for each in sightings:
            known = [self.run.outcomes.get(each.name), *by_path[printable(each.source.path)]]
            if not any(_records(outcome, each) for outcome in filter(None, known)):
                yield each


def _last_change_ns(sighting: Sighting) -> int:
    return sighting.trace.last_change_ns if sighting.trace else 0


def _records(outcome: Outcome, sighting: Sighting) -> bool:
    if outcome.fingerprint == sighting.source.seen:
        return True
    return bool(outcome.trace and sighting.trace and sighting.trace.repeats(outcome.trace))


def _without_successor(
    ended: Iterable[Sighting], fresh: list[Sighting], archive: Archive
) -> Iterator[Sighting]:
    """Leave out those that have grown, joined another scan, moved, or proved to be no scan."""
    by_place = {source.title: source for source in archive.sources}
    by_file = {file: each.source for each in fresh for file in each.source.files}
    sampled = [each.source for each in fresh if each.trace and each.trace.checksums]
    moved = {(each.trace.size, each.trace.modified_ns) for each in fresh if each.trace}
    no_scans = archive.folders | {item.path for item in archive.ignored}
    for each in ended:
        if not (trace := each.trace):
            continue
        file = _traced_file(each.source, trace)
        there = filter(None, (by_place.get(each.source.title), by_file.get(file)))
        if any(trace.compare(source) in (*_CONTINUED, Likeness.STUB) for source in there):
            continue
        if file in no_scans:
            continue
        if not os.path.lexists(file) and (trace.size, trace.modified_ns) in moved:
            continue
        others = (source for source in sampled if trace.checksums and file not in source.files)
        if not any(trace.compare(source) in _CONTINUED for source in others):
            yield each


def _traced_file(source: Source, trace: Trace) -> Path:
    return next(file for file in source.files if printable(file.name) == trace.file)
