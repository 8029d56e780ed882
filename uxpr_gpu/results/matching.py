"""Tell which of an archive's scans a run has seen before, wherever they lie now."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans import Reading, Scan, Source, find_scans, read_source
from uxpr_gpu.scans.contents import current_digest, read_unchanging
from uxpr_gpu.system.files import printable


class Matching:
    """Pairs sources with known scans: by their files, their place, and then their content."""

    def __init__(self, known: Mapping[str, Outcome], sources: Iterable[Source]) -> None:
        self.matched: dict[str, Source] = {}  # by the scan's name in the run
        self.missing = dict(known)
        self.new = list(sources)
        self._by_anchor = {outcome.anchor: outcome for outcome in known.values()}
        self._by_place = {outcome.source: outcome for outcome in known.values()}
        self._moves: dict[Path, Path] = {}  # from a new folder to the old one
        self._pair(self._unchanged)
        self._pair(self._in_place)
        if self.new and self.missing:
            self._by_content = defaultdict(list)
            for outcome in self.missing.values():
                self._by_content[outcome.digest or outcome.fingerprint].append(outcome)
            self._digested = {
                (Path(o.source).name, o.size) for o in self.missing.values() if o.digest
            }
            self._pair(self._with_equal_content)
            self._pair(self._moved_with_others)

    def _pair(self, candidates: Callable[[Source], Iterable[Outcome]]) -> None:
        left = []
        for source in self.new:
            if found := next((o for o in candidates(source) if o.scan in self.missing), None):
                self.matched[self.missing.pop(found.scan).scan] = source
            else:
                left.append(source)
        self.new = left

    def _unchanged(self, source: Source) -> Iterator[Outcome]:
        if (outcome := self._by_anchor.get(source.anchor)) and outcome.fingerprint == source.seen:
            yield outcome

    def _in_place(self, source: Source) -> Iterator[Outcome]:
        """Series may share a folder, or pass through it in turn, so their files tell them apart."""
        for outcome in filter(None, map(self._by_anchor.get, map(printable, source.files))):
            if f"{outcome.source}#".startswith(printable(f"{source.path}#")):
                yield outcome
        there = self._by_place.get(printable(source.title))
        if there and (there.anchor in ("", there.source) or source.path in source.files):
            yield there

    def _with_equal_content(self, source: Source) -> Iterator[Outcome]:
        """Of the same file name. Where one has moved, its neighbours may have too."""
        place = Path(printable(source.title))
        same = [o for o in self._by_content.get(source.seen, ()) if o.size or o.has_result]
        same = [
            outcome for outcome in same if not os.path.lexists(outcome.anchor or outcome.source)
        ]
        if (place.name, source.size()) in self._digested and (digest := current_digest(source)):
            same += self._by_content.get(digest, ())
        same = [o for o in same if o.scan in self.missing and Path(o.source).name == place.name]
        if same:
            outcome = max(same, key=lambda each: _shared_tail(Path(each.source), place))
            old = Path(outcome.source)
            pairs = zip(place.parents, old.parents, strict=False)
            self._moves.update(islice(pairs, _shared_tail(old, place)))
            yield outcome

    def _moved_with_others(self, source: Source) -> Iterator[Outcome]:
        """Where its neighbours came from, or of the same name in the run."""
        place = Path(printable(source.title))
        before = (
            self._moves[up] / place.relative_to(up) for up in place.parents if up in self._moves
        )
        likely = [*(self._by_place.get(str(old)) for old in before), self.missing.get(source.name)]
        for outcome in filter(None, likely):
            if outcome.source != str(place) and _may_be_the_same(outcome, source):
                yield outcome


def _shared_tail(one: Path, other: Path) -> int:
    return sum(takewhile(bool, map(str.__eq__, one.parts[::-1], other.parts[::-1])))


def _may_be_the_same(outcome: Outcome, source: Source) -> bool:
    """A scan without a result, or one of format 2, has no digest to settle it."""
    if outcome.size not in (0, source.size()):
        return False
    if outcome.digest:
        return outcome.digest == current_digest(source)
    old = outcome.anchor or outcome.source
    with suppress(OSError):
        return not os.path.isfile(old) or filecmp.cmp(old, source.files[0], shallow=False)
    return False


def locate(run: Run, inputs: Sequence[Path] = ()) -> dict[str, Source]:
    """Find a run's scans, among its own inputs or the given ones."""
    if missing := [path for path in inputs if not path.exists()]:
        raise SetupError(f"{missing[0]}: does not exist. Say where the scans are with --inputs.")
    known = run.outcomes.values()
    places = run.manifest.inputs or {outcome.anchor or outcome.source for outcome in known}
    paths = inputs or [Path(path) for path in places if os.path.lexists(path)]
    if not paths:
        raise SetupError(f"{run.folder}: its inputs are gone. Say where they are with --inputs.")
    found = Matching(run.outcomes, find_scans(paths, run.reading, exclude=[run.folder]).sources)
    return {
        source.name: source for source in found.new if source.name in found.missing
    } | found.matched


def read_screened(outcome: Outcome, source: Source | None) -> Scan:
    """Read a scan again, if it still holds the bytes that were screened."""
    if source is None:
        raise ScanError("It is no longer in the inputs. Say where it is with --inputs.")
    scan, contents = read_unchanging(source, Reading.from_json(outcome.read), read_source)
    if contents.digest != outcome.digest and contents.fingerprint != outcome.fingerprint:
        raise ScanError("Its files have changed since. Run `uxpr screen` again first.")
    return scan


class ScanFinder:
    """A table may give a scan's path or its name in the run, and may have lost spaces around it."""

    def __init__(self, run: Run) -> None:
        self._by_name, outcomes = run.outcomes, run.outcomes.values()
        present_last = sorted(outcomes, key=lambda outcome: not outcome.gone)
        self._by_path = {os.path.realpath(o.source): o for o in present_last if o.source}
        self._by_bare_name = {outcome.scan.strip(): outcome for outcome in outcomes}
        self._by_content = {o.content: o for o in present_last if o.has_result}

    def find(self, name: str, folder: Path, content: str = "") -> Outcome | None:
        """Labels of some `content` fit only a scan that has it, whatever its name."""
        by_path = self._by_path.get(printable(os.path.realpath(folder / name)))
        named = by_path or self._by_name.get(name) or self._by_bare_name.get(name.strip())
        if not content or (named and named.content == content):
            return named
        return self._by_content.get(content)
