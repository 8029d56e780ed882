"""A run and its marks as they change, while other commands write them."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from uxpr_gpu.errors import SetupError
from uxpr_gpu.results.journal import JOURNAL, parse_lines
from uxpr_gpu.results.manifest import REVIEW
from uxpr_gpu.results.marks import Marks, Review
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.review.page import as_json, listing, overview, render, result_id


class LiveRun:
    """Its methods may be called from any thread. A `version` counts the changes."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self._journal: IO[bytes] | None = None
        self._open()
        self.marks, self.version = Marks(folder), 0
        self._marks_read = self.marks.read_bytes
        self._seen = {name: (o, self.marks.of(o)) for name, o in self.run.outcomes.items()}
        self._changed_at: dict[str, int] = {}  # by scan
        self._by_id = {result_id(o): o for o in self.run.outcomes.values() if o.has_result}

    def _open(self) -> None:
        """The journal is held open, so that a new one cannot be taken for it."""
        self.close()
        with suppress(FileNotFoundError):
            self._journal = (self.folder / JOURNAL).open("rb")
            self._journal.seek(self._journal.read().rfind(b"\n") + 1)
        self.run = Run.open(self.folder)

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def outcome(self, identifier: str) -> Outcome | None:
        return self._by_id.get(identifier)

    def page(self, **more: object) -> str:
        with self._lock:
            self._follow()
            return render(self.run, self.marks, "served", version=self.version, **more)

    def changes(self, since: int) -> dict[str, Any]:
        """`dropped` names the changed scans, of which `bags` has those with a result."""
        with self._lock:
            self._follow()
            if not (names := [name for name, at in self._changed_at.items() if at > since]):
                return {"version": self.version}
            changed = filter(None, map(self.run.outcomes.get, names))
            about = {"version": self.version, "dropped": names}
            return about | overview(self.run) | listing(changed, self.marks)

    def save(self, outcome: Outcome, review: Review) -> dict[str, Any]:
        with self._lock:
            saved = as_json(self.marks.save(outcome, review))
            try:
                self.marks.write_table(self.run.outcomes.values())
            except OSError as error:
                saved["warning"] = f"The mark is saved, but {REVIEW} could not be written: {error}"
            return saved

    def _follow(self) -> None:
        self.marks.refresh()
        has_news = self._read_journal()
        if not has_news and self._marks_read == self.marks.read_bytes:
            return
        self.version, self._marks_read = self.version + 1, self.marks.read_bytes
        now = {name: (o, self.marks.of(o)) for name, o in self.run.outcomes.items()}
        for name in now.keys() | self._seen.keys():
            if now.get(name) != self._seen.get(name):
                self._changed_at[name] = self.version
                if name in self._seen:
                    self._by_id.pop(result_id(self._seen[name][0]), None)
                if name in now and now[name][0].has_result:
                    self._by_id[result_id(now[name][0])] = now[name][0]
        self._seen = now

    def _read_journal(self) -> bool:
        """Return whether any outcome may have changed."""
        with suppress(OSError, SetupError):  # The run is being rewritten. The next call sees it.
            now = (self.folder / JOURNAL).stat()
            if not (self._journal and os.path.samestat(now, os.fstat(self._journal.fileno()))):
                self._open()
                return True
            if (lines := self._journal.readlines()) and not lines[-1].endswith(b"\n"):
                self._journal.seek(-len(lines.pop()), os.SEEK_CUR)
            self.run.outcomes |= parse_lines(lines)
            return bool(lines)
        return False
