"""Bring a run's record up to date with its inputs, and say which scans are to be screened."""

import json
import logging
import os
import time
from collections.abc import Container, Iterator
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

from uxpr_gpu.batch.messages import ScanTask
from uxpr_gpu.batch.planning.arrivals import Arrivals, Sighting
from uxpr_gpu.batch.planning.overwritten import compare, keep_result, keep_unscreened
from uxpr_gpu.model.model import Model
from uxpr_gpu.results.matching import Matching
from uxpr_gpu.results.outcome import PENDING, Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.results.trace import Likeness, Trace
from uxpr_gpu.scans import Archive, Reading, Source
from uxpr_gpu.scans.contents import current_digest
from uxpr_gpu.scans.finding.recognise import NOT_A_SCAN
from uxpr_gpu.scans.scan import file_state
from uxpr_gpu.system.files import printable

_FIRST_RETRY_S = 60  # of a failed scan that has not changed, while watching

log = logging.getLogger(__name__)


def task_for(run: Run, model: Model, known: Outcome, source: Source | Path, read: dict) -> ScanTask:
    config = json.dumps({"read": read, **asdict(model.settings)})
    about = {"scan": known.scan, "source": known.source, "run": run.manifest.id, "config": config}
    about |= {"model": model.digest, "model_notice": model.notice}
    return ScanTask(source, run.result_file(known.scan), about)


class Planner:
    """Compares a run's record with its inputs, and lists the scans to screen.

    Once a run has seen a scan it accounts for it for good, and a result belongs to its bytes.
    """

    def __init__(self, run: Run, model: Model, reading: Reading, settle_s: float = 0) -> None:
        """With `settle_s`, a scan counts only once it has not changed for so long."""
        self.run, self.model, self.reading, self.settle_s = run, model, reading, settle_s
        self.is_cancelled = False  # Another thread sets it to cut an update short.
        #: By name: a failed scan's fingerprint, when to try it again, and the wait until then.
        self._tried: dict[str, tuple[str, float, float]] = {}
        self._arrivals = Arrivals(run)
        self._screening: dict[str, Source] = {}  # by name: those that have no outcome yet
        self._template = task_for(run, model, Outcome("-"), Path(), asdict(reading)).about

    def note_unsettled(self, archive: Archive) -> None:
        """Record the scans that were still arriving as seen, and not screened."""
        if self._arrivals.waiting:
            self.settle_s, self.is_cancelled = 0, False
            self.update(archive)

    def update(
        self, archive: Archive, busy: Container[str] = (), admit_new: bool = True
    ) -> list[ScanTask]:
        """The `busy` scans are being screened, and are left as they are."""
        found, now = Matching(dict(self.run.outcomes), archive.sources), time.monotonic()
        changed = {
            name: source
            for name, source in found.matched.items()
            if self._needs_a_look(name, source, now, name in busy)
        }
        # A list may name a slice of a series that is away, which is then no scan of its own.
        away = {p for o in found.missing.values() for p in (o.anchor, o.source.partition("#")[0])}
        new = [
            source
            for source in found.new
            if away.isdisjoint(map(printable, (source.path, source.path.parent)))
            or os.path.lexists(source.path)
        ]
        unnamed = (("", source) for source in new)
        self._note_unread(self._arrivals.look([*changed.items(), *unnamed], archive, now), archive)
        waiting = self._arrivals.waiting
        settled = {place for place, each in waiting.items() if now - each.since >= self.settle_s}
        changed = {n: s for n, s in changed.items() if n not in busy and s.title in settled}
        new = [source for source in new if source.title in settled]
        missing = {name: outcome for name, outcome in found.missing.items() if name not in busy}
        has_lost_some = not all(outcome.gone for outcome in missing.values())
        whole = [*(found.matched if has_lost_some else changed).values(), *new]
        absorbing = self._absorb(missing, whole, archive)
        lost = [outcome for outcome in missing.values() if not outcome.gone]
        for outcome in lost:
            earlier = None if outcome.has_result else self.run.outdated(outcome.scan)
            if earlier and earlier.devices:
                self.run.keep_replaced(earlier)
        self.run.note(replace(outcome, gone=True) for outcome in lost)
        for name in missing:
            self._tried.pop(name, None)
        taken = {*self.run.outcomes}
        for source in new:
            if admit_new or source.title in absorbing:
                changed[name := next(n for n in _names_for(source) if n not in taken)] = source
                taken.add(name)
        tasks = self._tasks(changed, now)
        if not self.settle_s:  # Only a watch answers for new scans that it has not admitted.
            waiting.clear()
        return tasks

    def record(self, outcome: Outcome) -> None:
        """Take a worker's answer, which is of another scan if the file changed in the queue."""
        known, source = self.run.outcomes[outcome.scan], self._screening.pop(outcome.scan, None)
        if source and outcome.has_result and outcome.fingerprint != known.fingerprint:
            earlier = self.run.outdated(known.scan)
            if earlier and earlier.digest != outcome.digest:
                keep_result(self.run, earlier, source, file=self.run.outdated_file(known.scan))
            if known.digest != outcome.digest:
                keep_unscreened(self.run, known, source)
            trace = Trace.of(source, known.trace)
            known = replace(known, fingerprint=outcome.fingerprint, trace=None)
        else:
            trace = known.trace if outcome.error else None
        if source and trace:  # The sample will tell a good copy of it from another bag.
            trace = trace.sampled(source)
            if source.fingerprint() == known.fingerprint:
                known = replace(known, trace=trace)
        self.run.record(outcome, known.trace)

    def _note_unread(self, sightings: list[Sighting], archive: Archive) -> None:
        """Give a row to each scan that was overwritten or removed before it had settled."""
        places = {source.title for source in archive.sources} if sightings else set()
        for each in sightings:
            source, known = each.source, self.run.outcomes
            name = each.name or next(n for n in _names_for(source) if n not in known)
            unread = _pending(name, source, each.trace)
            log.warning(
                f"Not screened: {unread.source} was replaced or removed before it was read."
            )
            if each.name or source.title in places:
                self.run.keep_replaced(unread)
            else:
                self.run.note([replace(unread, gone=True)])

    def _needs_a_look(self, name: str, source: Source, now: float, is_busy: bool) -> bool:
        known = self.run.outcomes[name]
        if is_busy:
            return known.fingerprint != source.seen
        if known.gone or (known.anchor, known.source) != (source.anchor, printable(source.title)):
            return True
        if known.has_result:
            self._tried.pop(name, None)
            return known.fingerprint != source.seen or not self._is_read_alike(known, source)
        seen, retry_at, _ = self._tried.get(name, ("", 0, 0))
        return seen != source.seen or (self.settle_s > 0 and now >= retry_at)

    def _absorb(
        self, missing: dict[str, Outcome], sources: list[Source], archive: Archive
    ) -> set[str]:
        """Drop the scans that have turned out to be part of another, or no scan at all.

        Half a series, or a data file without its header, looks like a scan while it arrives.
        Return the places of the sources that took some in.
        """
        by_anchor = {outcome.anchor: outcome for outcome in missing.values() if outcome.anchor}
        if not by_anchor:
            return set()
        taking = {
            anchor: source
            for source in sources
            for anchor in by_anchor.keys() & map(printable, source.files)
        }
        unscreened = {anchor: each for anchor, each in by_anchor.items() if not each.has_result}
        no_scans = _no_scans(unscreened, archive) if unscreened else ()
        dropped = [missing.pop(by_anchor[anchor].scan) for anchor in {*taking, *no_scans}]
        for outcome in dropped:
            if source := taking.get(outcome.anchor):
                if outcome.has_result:
                    keep_result(self.run, outcome, source)
                elif compare(outcome, source) is Likeness.OTHER:
                    keep_unscreened(self.run, outcome, source)
        if dropped:
            self.run.forget(outcome.scan for outcome in dropped)
        return {source.title for source in taking.values()}

    def _tasks(self, changed: dict[str, Source], now: float) -> list[ScanTask]:
        outcomes, tasks, retries = [], list[ScanTask](), list[ScanTask]()
        for name, source in changed.items():
            if self.is_cancelled:
                break
            known = self.run.outcomes.get(name) or Outcome(name, PENDING)
            outcome = self._current(known, source, self._arrivals.waiting.pop(source.title).trace)
            gone = outcome.has_result and not os.path.exists(source.files[0])  # A list names it.
            outcome = replace(
                outcome, source=printable(source.title), anchor=source.anchor, gone=gone
            )
            if not outcome.has_result:
                seen, _, wait_s = self._tried.get(name, ("", 0, 0))
                wait_s = 2 * wait_s if seen == source.seen else _FIRST_RETRY_S
                self._tried[name] = source.seen, now + wait_s, wait_s
                self._screening[name] = source
                about = self._template | {"scan": name, "source": outcome.source}
                task = ScanTask(source, self.run.result_file(name), about)
                (tasks if known.error in ("", PENDING) else retries).append(task)
            outcomes.append(outcome)
        self.run.note(outcomes)
        return tasks + retries  # Those that failed before are the likeliest to cost a worker again.

    def _current(self, known: Outcome, source: Source, trace: Trace | None) -> Outcome:
        """Return the result that holds for these files, or else a pending outcome.

        The result may be one that was set aside. What the name held before is kept as replaced.
        """
        earlier = known if known.has_result else self.run.outdated(known.scan)
        pending = _pending(known.scan, source, trace)
        is_same = bool(earlier and earlier.fingerprint == source.seen)
        if earlier and not is_same:
            if known.has_result and not all(os.access(file, os.R_OK) for file in source.files):
                return known  # Nothing shows that it has changed.
            is_of_same_size = pending.size == earlier.size
            is_same = is_of_same_size and "" != earlier.digest == current_digest(source)
        if not (known.has_result or trace):  # A list names it, but it is away.
            return known.without_result(PENDING)
        if known.fingerprint != source.seen:
            self.run.replaced_scans.withdraw(known)
        if not known.has_result:
            if known.fingerprint != source.seen:
                keep_unscreened(self.run, known, source)
            else:
                trace = known.trace if known.trace and known.trace.checksums else trace
                pending = replace(pending, digest=known.digest, trace=trace)
        if earlier and is_same:
            if self._is_read_alike(earlier, source):
                kept = known if known.has_result else self.run.bring_back(earlier)
                return replace(kept, fingerprint=source.seen, size=pending.size, trace=trace)
            pending = replace(pending, digest=earlier.digest)
        elif earlier:
            keep_result(self.run, earlier, source)
        if known.has_result:
            self.run.set_aside(known.scan)
        return pending

    def _is_read_alike(self, outcome: Outcome, source: Source) -> bool:
        now = self.reading.changes
        if outcome.read == now:
            return True
        unused = Reading.unused(source.format, outcome.placed, outcome.read, now)
        return all(outcome.read.get(key) == now.get(key) for key in {*outcome.read, *now} - unused)


def _pending(name: str, source: Source, trace: Trace | None) -> Outcome:
    return Outcome(
        name,
        PENDING,
        source=printable(source.title),
        anchor=source.anchor,
        fingerprint=source.seen,
        size=trace.size if trace else 0,
        trace=trace,
    )


def _no_scans(unscreened: dict[str, Outcome], archive: Archive) -> Iterator[str]:
    """The anchors of those that prove to be no scans, such as a folder that was unreadable."""
    yield from unscreened.keys() & map(printable, archive.folders)
    for item in archive.ignored:
        if outcome := unscreened.get(printable(item.path)):
            # If a file has not grown, only other options can have made it unrecognisable.
            has_grown = sum(file_state(item.path)[:1]) > outcome.size
            if item.reason != NOT_A_SCAN or has_grown:
                yield outcome.anchor


def _names_for(source: Source) -> Iterator[str]:
    """Its name below the inputs. If another scan has that, more of its path, and then a number."""
    name = source.name
    above = Path(printable(source.title)).parts[1 : -len(Path(name).parts)]
    yield name
    for depth in range(1, len(above) + 1):
        yield "/".join((*above[-depth:], name))
    yield from (f"{name} ({number})" for number in count(2))


def rescoring_tasks(run: Run, earlier: Run, model: Model) -> list[ScanTask]:
    """Take over every scan of an earlier run, to be predicted anew from its stored segments."""
    outcomes, tasks = [], []
    unfinished = f"Not screened in {printable(earlier.folder)} yet. Finish that run."
    for name, source in earlier.outcomes.items():
        known = run.outcomes.get(name)
        if known and known.has_result and source.has_result and known.is_of_same_scan(source):
            outcomes.append(known.as_known(source))
            continue
        if known and known.has_result:
            if known.devices:  # The earlier run has a row for whatever else it was.
                run.keep_replaced(known)
            run.set_aside(name)
        error = PENDING if source.has_result else source.error.replace(PENDING, unfinished)
        outcomes.append(source.without_result(error))
        if source.has_result:
            read = asdict(Reading.from_json(source.read))
            task = task_for(run, model, source, earlier.result_file(name).absolute(), read)
            task.about["source_fingerprint"] = source.fingerprint
            tasks.append(task)
    for row in earlier.replaced:
        run.keep_replaced(row, row.excuse, earlier.file_of(row))
    run.note(outcomes)
    return tasks
