"""Tell which of an archive's scans a run has seen before, wherever they lie now."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from uxpr_gpu.errors import SetupError
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans import Source, find_scans
from uxpr_gpu.scans.contents import current_digest
from uxpr_gpu.system.files import printable


class Matching:
    """Pairs sources with known scans: by their files, their place, and then their content."""

    def __init__(self, known: Mapping[str, Outcome], sources: Iterable[Source]) -> None:
        self.matched: dict[str, Source] = {}  # by the scan's name in the run
        self.missing = dict(known)
        self.new = list(sources)
        # A series is named otherwise once another shares its folder, and its files then tell.
        self._pair({(o.anchor, o.fingerprint): o for o in known.values()}, by_files=True)
        self._pair({(o.source, ""): o for o in self.missing.values()}, by_files=False)
        if self.new and self.missing:
            self._follow_moves()

    def _take(self, outcome: Outcome | None, source: Source) -> bool:
        if outcome is None or self.missing.pop(outcome.scan, None) is None:
            return False
        self.matched[outcome.scan] = source
        return True

    def _pair(self, by_key: Mapping[tuple[str, str], Outcome], by_files: bool) -> None:
        def key(source: Source) -> tuple[str, str]:
            return (source.anchor, source.seen) if by_files else (printable(source.title), "")

        self.new = [
            source for source in self.new if not self._take(by_key.get(key(source)), source)
        ]

    def _follow_moves(self) -> None:
        """One scan that has moved with its file name shows where its neighbours have gone."""
        by_place = {outcome.source: outcome for outcome in self.missing.values()}
        alike = defaultdict(list)
        for outcome in self.missing.values():
            alike[Path(outcome.source).name, outcome.size].append(outcome)
        names, moves = {name for name, _ in alike}, dict[str, str]()  # from new folder to old

        def follow(source: Source) -> bool:
            place = printable(source.title)
            earlier = (
                moves[str(p)] + place[len(str(p)) :] for p in Path(place).parents if str(p) in moves
            )
            return any(self._take(by_place.get(each), source) for each in earlier)

        def recognise(source: Source) -> bool:
            place, namesake = Path(printable(source.title)), self.missing.get(source.name)
            rivals = alike.get((place.name, source.size()), []) if place.name in names else []
            rivals = [each for each in rivals if each.digest and each.scan in self.missing]
            digest = current_digest(source) if rivals else ""
            same = [outcome for outcome in rivals if outcome.digest == digest]
            if not same and namesake and _has_moved_to(namesake, source):
                return self._take(namesake, source)
            if not same:
                return False
            outcome = max(same, key=lambda each: _shared_tail(Path(each.source), place))
            shared = _shared_tail(Path(outcome.source), place)
            for up in range(min(shared, len(place.parents), len(Path(outcome.source).parents))):
                moves[str(place.parents[up])] = str(Path(outcome.source).parents[up])
            return self._take(outcome, source)

        left = [source for source in self.new if not (follow(source) or recognise(source))]
        self.new = [source for source in left if not follow(source)]


def _shared_tail(one: Path, other: Path) -> int:
    return sum(takewhile(bool, map(str.__eq__, one.parts[::-1], other.parts[::-1])))


def _has_moved_to(outcome: Outcome, source: Source) -> bool:
    """For a scan of the same name: one without a digest, or a series that is the whole input."""
    if outcome.digest:
        return outcome.size == source.size() and outcome.digest == current_digest(source)
    old = Path(outcome.source)
    if os.path.isfile(old):
        return current_digest(Source("", old, "", (old,))) == current_digest(source)
    return not outcome.anchor or (not os.path.lexists(old) and outcome.size == source.size())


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
