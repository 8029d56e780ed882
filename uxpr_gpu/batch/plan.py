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
from uxpr_gpu.model.model import Model
from uxpr_gpu.results.matching import Matching
from uxpr_gpu.results.outcome import PENDING, Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans import Archive, Reading, Source
from uxpr_gpu.scans.contents import current_digest
from uxpr_gpu.scans.recognise import NOT_A_SCAN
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
    """Once a run has seen a scan it accounts for it for good, and a result belongs to its bytes."""

    def __init__(self, run: Run, model: Model, reading: Reading, settle_s: float = 0) -> None:
        """With `settle_s`, a scan counts only once it has not changed for so long."""
        self.run, self.model, self.reading, self.settle_s = run, model, reading, settle_s
        self.is_cancelled = False  # Another thread sets it to cut an update short.
        #: By name: a failed scan's fingerprint, when to try it again, and the wait until then.
        self._tried: dict[str, tuple[str, float, float]] = {}
        self._unsettled: dict[str, tuple[str, float]] = {}  # by place: fingerprint, and since when
        self._template = task_for(run, model, Outcome("-"), Path(), asdict(reading)).about

    @property
    def is_waiting(self) -> bool:
        return bool(self._unsettled)

    def update(
        self, archive: Archive, busy: Container[str] = (), admit_new: bool = True
    ) -> list[ScanTask]:
        """The `busy` scans are being screened, and are left as they are."""
        found, now = Matching(dict(self.run.outcomes), archive.sources), time.monotonic()
        waiting, self._unsettled = self._unsettled, {}

        def is_settled(source: Source) -> bool:
            seen, since = waiting.get(source.title, ("", now))
            since = since if seen == source.seen else now
            if now - since < self.settle_s:
                self._unsettled[source.title] = source.seen, since
            return now - since >= self.settle_s

        changed = {
            name: source
            for name, source in found.matched.items()
            if name not in busy and self._needs_a_look(name, source, now) and is_settled(source)
        }
        # A list may name a slice of a series that is away, which is then no scan of its own.
        away = {p for o in found.missing.values() for p in (o.anchor, o.source.partition("#")[0])}
        new = [
            source
            for source in found.new
            if away.isdisjoint(map(printable, (source.path, source.path.parent)))
            or os.path.lexists(source.path)
            if is_settled(source)
        ]
        missing = {name: outcome for name, outcome in found.missing.items() if name not in busy}
        has_lost_some = not all(outcome.gone for outcome in missing.values())
        whole = [*(found.matched if has_lost_some else changed).values(), *new]
        absorbing = self._absorb(missing, whole, archive)
        lost = [outcome for outcome in missing.values() if not outcome.gone]
        for outcome in lost:
            if not outcome.has_result and (earlier := self.run.outdated(outcome.scan)):
                self.run.keep_alarm(earlier)
        self.run.note(replace(outcome, gone=True) for outcome in lost)
        for name in missing:
            self._tried.pop(name, None)
        taken = {*self.run.outcomes}
        for source in new:
            if admit_new or source.title in absorbing:
                changed[name := next(n for n in _names_for(source) if n not in taken)] = source
                taken.add(name)
        return self._tasks(changed, now)

    def _needs_a_look(self, name: str, source: Source, now: float) -> bool:
        known = self.run.outcomes[name]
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
            anchor: source.title
            for source in sources
            for anchor in by_anchor.keys() & map(printable, source.files)
        }
        unscreened = {anchor: each for anchor, each in by_anchor.items() if not each.has_result}
        no_scans = _no_scans(unscreened, archive) if unscreened else ()
        dropped = [missing.pop(by_anchor[anchor].scan) for anchor in {*taking, *no_scans}]
        for outcome in dropped:
            self.run.keep_alarm(outcome)
        if dropped:
            self.run.forget(outcome.scan for outcome in dropped)
        return set(taking.values())

    def _tasks(self, changed: dict[str, Source], now: float) -> list[ScanTask]:
        outcomes, tasks, retries = [], list[ScanTask](), list[ScanTask]()
        for name, source in changed.items():
            if self.is_cancelled:
                break
            known = self.run.outcomes.get(name) or Outcome(name, PENDING)
            outcome = self._current(known, source)
            gone = outcome.has_result and not os.path.exists(source.files[0])  # A list names it.
            outcome = replace(
                outcome, source=printable(source.title), anchor=source.anchor, gone=gone
            )
            if not outcome.has_result:
                seen, _, wait_s = self._tried.get(name, ("", 0, 0))
                wait_s = 2 * wait_s if seen == source.seen else _FIRST_RETRY_S
                self._tried[name] = source.seen, now + wait_s, wait_s
                about = self._template | {"scan": name, "source": outcome.source}
                task = ScanTask(source, self.run.result_file(name), about)
                (tasks if known.error in ("", PENDING) else retries).append(task)
            outcomes.append(outcome)
        self.run.note(outcomes)
        return tasks + retries  # Those that failed before are the likeliest to cost a worker again.

    def _current(self, known: Outcome, source: Source) -> Outcome:
        """The result that holds for these files, which may be one that was set aside, or none."""
        earlier = known if known.has_result else self.run.outdated(known.scan)
        size, is_same = source.size(), bool(earlier and earlier.fingerprint == source.seen)
        if earlier and not is_same:
            if known.has_result and not all(os.access(file, os.R_OK) for file in source.files):
                return known  # Nothing shows that it has changed.
            is_same = size == earlier.size and "" != earlier.digest == current_digest(source)
        if earlier and is_same and self._is_read_alike(earlier, source):
            kept = known if known.has_result else self.run.bring_back(earlier)
            return replace(kept, fingerprint=source.seen, size=size)
        if earlier and not is_same:
            self.run.keep_alarm(earlier)
        if known.has_result:
            self.run.set_aside(known.scan)
        return Outcome(known.scan, PENDING, fingerprint=source.seen, size=size)

    def _is_read_alike(self, outcome: Outcome, source: Source) -> bool:
        now = self.reading.changes
        if outcome.read == now:
            return True
        unused = Reading.unused(source.format, outcome.placed, outcome.read, now)
        return all(outcome.read.get(key) == now.get(key) for key in {*outcome.read, *now} - unused)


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
    """Take over every scan of an earlier run, to be judged from its stored segments."""
    outcomes, tasks = [], []
    unfinished = f"Not screened in {printable(earlier.folder)} yet. Finish that run."
    for name, source in earlier.outcomes.items():
        known = run.outcomes.get(name)
        if known and known.has_result and source.has_result and known.is_of_same_scan(source):
            outcomes.append(known.as_known(source))
            continue
        if known and known.has_result:
            run.keep_alarm(known)
            run.set_aside(name)
        error = PENDING if source.has_result else source.error.replace(PENDING, unfinished)
        outcomes.append(source.without_result(error))
        if source.has_result:
            read = asdict(Reading.from_json(source.read))
            task = task_for(run, model, source, earlier.result_file(name).absolute(), read)
            task.about["source_fingerprint"] = source.fingerprint
            tasks.append(task)
    for file, alarm in earlier.replaced.items():
        run.keep_alarm(alarm, earlier.folder / file)
    run.note(outcomes)
    return tasks
