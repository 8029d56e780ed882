"""A run and its marks as they change, while other commands write them."""

import logging
import threading
from pathlib import Path
from typing import Any

from uxpr_gpu.errors import SetupError
from uxpr_gpu.results.disk import blaming_disk
from uxpr_gpu.results.journal import JOURNAL, Follower, parse_lines
from uxpr_gpu.results.marks.store import Marks, Review
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.replaced import REPLACED
from uxpr_gpu.results.run import Run
from uxpr_gpu.review.page import as_json, listing, overview, render, result_id

_OVERVIEW = ""  # It stands among the names of changed scans for what is said of the whole run.
_SHOWN_NOTICES = 2

log = logging.getLogger(__name__)


class LiveRun:
    """A run and its marks, kept current while other commands write them.

    Its methods may be called from any thread. A `version` counts the changes.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self._journals = Follower(folder / JOURNAL), Follower(folder / REPLACED)
        with blaming_disk(folder, "read"):
            self._open()
        self.marks, self.version = Marks(folder), 0
        self._fault = ""  # why the run could not be followed when that was last tried
        self._marks_seen = self.marks.changes
        self._seen = {name: (o, self.marks.of(o)) for name, o in self.run.outcomes.items()}
        self._changed_at: dict[str, int] = {}  # by scan
        self._by_id = {result_id(o): o for o in self.run.outcomes.values() if o.has_result}

    def _open(self) -> None:
        for journal in self._journals:
            journal.new_lines()
        self.run, self._is_outdated = Run.open(self.folder), False

    def outcome(self, identifier: str) -> Outcome | None:
        """Return the outcome with this identifier, or None.

        It may be a replaced one, as a scan can be overwritten while it is being marked.
        """
        with self._lock:
            self._follow()
            return self._by_id.get(identifier) or next(
                (o for o in self.run.replaced if o.has_result and result_id(o) == identifier), None
            )

    def page(self, **more: object) -> str:
        with self._lock:
            self._follow()
            return render(
                self.run, self.marks, "served", self._notices, version=self.version, **more
            )

    def changes(self, since: int) -> dict[str, Any]:
        """Return what has changed since a version.

        `dropped` names the changed scans, of which `bags` has those with a result.
        """
        with self._lock:
            self._follow()
            if not (names := [name for name, at in self._changed_at.items() if at > since]):
                return {"version": self.version}
            changed = filter(None, map(self.run.outcomes.get, names))
            about = {"version": self.version, "dropped": names}
            return about | overview(self.run, self._notices) | listing(changed, self.marks)

    @property
    def _notices(self) -> list[str]:
        return [*self.marks.notices[-_SHOWN_NOTICES:], *filter(None, [self._fault])]

    def save(self, outcome: Outcome, review: Review) -> dict[str, Any]:
        with self._lock:
            told = len(self.marks.notices)
            saved, failures = as_json(self.marks.save(outcome, review)), []
            try:
                self.marks.write_table(self.run.with_replaced)
            except SetupError as error:
                failures.append(f"The mark is saved, but not in the table. {error}")
            if warning := " ".join([*self.marks.notices[told:], *failures]):
                saved["warning"] = warning
            return saved

    def _follow(self) -> None:
        has_news, fault = False, ""
        try:
            with blaming_disk(self.folder, "read"):
                has_news = self._read_journals()
            self.marks.refresh()
            if self.marks.has_lost_lines:
                self.marks.write_table(self.run.with_replaced)
        except SetupError as error:  # The next call tries again.
            fault = f"This page may be out of date. {error}"
        if fault and fault != self._fault:
            log.warning(fault)
        if not has_news and (self._marks_seen, self._fault) == (self.marks.changes, fault):
            return
        self.version, self._marks_seen, self._fault = self.version + 1, self.marks.changes, fault
        now = {name: (o, self.marks.of(o)) for name, o in self.run.outcomes.items()}
        self._changed_at[_OVERVIEW] = self.version
        for name in now.keys() | self._seen.keys():
            if now.get(name) != self._seen.get(name):
                self._changed_at[name] = self.version
                if name in self._seen:
                    self._by_id.pop(result_id(self._seen[name][0]), None)
                if name in now and now[name][0].has_result:
                    self._by_id[result_id(now[name][0])] = now[name][0]
        self._seen = now

    def _read_journals(self) -> bool:
        """Return whether any outcome may have changed."""
        was_outdated, self._is_outdated = self._is_outdated, True  # until all of it has been read
        outcomes, replaced = (journal.new_lines() for journal in self._journals)
        if was_outdated or outcomes is None or replaced is None:
            self._open()
            return True
        self.run.outcomes |= parse_lines(outcomes)
        self.run.replaced_scans.take(replaced)
        self._is_outdated = False
        return bool(outcomes or replaced)
