"""Find the scans among files, folders and lists, and name them."""

import os
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, pairwise
from pathlib import Path

from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.scans.finding.chunked import unknown_stores, zarr_scan
from uxpr_gpu.scans.finding.dicom_series import Piece, assemble
from uxpr_gpu.scans.finding.listing import Listing, entries, list_folder
from uxpr_gpu.scans.finding.lists import is_list, read_list
from uxpr_gpu.scans.finding.recognise import NOT_A_SCAN, UNKNOWN, recognise
from uxpr_gpu.scans.finding.series import group
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.scan import Archive, Ignored, Source, file_state
from uxpr_gpu.scans.stored import LABELS
from uxpr_gpu.system.files import printable

RUN_MARKER = "uxpr-run.json"
#: The other sections of a named file are sought among so many names on either side of it.
_NEARBY = 16
_FILES_A_SEARCH, _QUIET_S = 50_000, 60
_LITTER_FOLDERS = {
    *("__macosx", ".trashes", ".trash", ".spotlight-v100", ".fseventsd", ".git", "@eadir"),
    *("$recycle.bin", "system volume information", "lost+found", ".~tmp~", ".rsync-partial"),
}


def find_scans(
    inputs: Sequence[Path], reading: Reading, *, exclude: Sequence[Path] = ()
) -> Archive:
    """Search files, folders and lists of either, but never the folders in `exclude`.

    Whatever looks like a scan is a `Source`, even if it is known already that it cannot be read.
    """
    require_inputs(inputs)
    archive = Finder(inputs, reading, exclude).find()
    require_scans(inputs, archive)
    return archive


def require_inputs(inputs: Sequence[Path]) -> None:
    for given in inputs:
        if not os.path.lexists(given):
            raise SetupError(printable(f"{given}: no such file or folder. Check the path."))


def require_scans(inputs: Sequence[Path], archive: Archive) -> None:
    if not archive.sources:
        raise SetupError(_no_scans(inputs, archive))


class Finder:
    """Searches the same inputs again and again, and opens only the files that have changed."""

    def __init__(self, inputs: Sequence[Path], reading: Reading, exclude: Sequence[Path]) -> None:
        self.inputs = [Path(os.path.abspath(path)) for path in inputs]
        self.reading, self.exclude = reading, exclude
        self._listings: dict[Path, Listing] = {}
        self._searches = count()

    def find(self, may_be_away: Collection[str] = ()) -> Archive:
        """Inputs that `may_be_away` hold no scans if they are, or if all that they list is."""
        paths = []
        for path in self.inputs:
            is_optional = str(path) in may_be_away
            if os.path.exists(path) or not is_optional:
                paths += read_list(path, is_optional) if is_list(path) else [path]
        # In a large archive, folders with no new entries take turns at being looked into.
        turns = 1 + sum(len(each.files) for each in self._listings.values()) // _FILES_A_SEARCH
        turn, earlier, self._listings = next(self._searches), self._listings, {}

        def listed(folder: Path) -> Listing:
            listing = earlier.get(folder)
            if not (listing and (hash(folder) + turn) % turns and _is_quiet(folder, listing)):
                listing = list_folder(folder, self.reading, listing)
            self._listings[folder] = listing
            return listing

        archive = _search(paths, self.reading, self.exclude, listed)
        for first, second in pairwise(archive.sources):
            if first.name == second.name:
                raise SetupError(
                    printable(
                        f"{first.title} and {second.title} would both be named '{first.name}'. "
                        "Rename one of them."
                    )
                )
        labelled = {
            folder for folder in {s.path.parent for s in archive.sources} if _holds_labels(folder)
        }
        return (
            replace(archive, sources=[*map(_refuse_labels, archive.sources)])
            if labelled
            else archive
        )


def _is_quiet(folder: Path, listing: Listing) -> bool:
    return listing.state == file_state(folder) and time.time() - listing.changed_at > _QUIET_S


def has_more_files(source: Source, reading: Reading) -> bool:
    """Return whether further slices, sections or chunks have arrived since it was found."""
    first = source.files[0]
    if source.format == "zarr":
        now, _ = zarr_scan(source.path, []) or ([], [])
        return [each.files for each in now] != [source.files]
    if (
        source.format not in ("dicom", "dicos", "tiff")
        or file_state(first.parent) == source.folder_state
    ):
        return False
    if source.format == "tiff" and len(source.files) == 1:
        return False
    now = _search([first], reading, ()).sources
    return any(s.problem != source.problem or not set(s.files) <= set(source.files) for s in now)


def only_source(
    path: Path, reading: Reading, series: str | int | None = None, *, as_labels: bool = False
) -> Source:
    """The one scan at `path`. If there are several, the error lists them."""
    if not os.path.lexists(path):
        raise ScanError(printable(f"{path}: no such file or folder. Check the path."))
    archive = _search([Path(os.path.abspath(path))], reading, ())
    if not archive.sources:
        raise ScanError(_no_scans([path], archive))
    chosen = [s for s in archive.sources if series is None or str(series) in (s.series, s.name)]
    if len(chosen) != 1:
        names = ", ".join(source.name for source in archive.sources[:20])
        raise ScanError(
            printable(
                f"{path}: holds {len(archive.sources)} scans: {names}. Give the path of one, or "
                "of one of its slices, or pass its name or the part after # as `series`."
            )
        )
    return chosen[0] if as_labels else _refuse_labels(chosen[0])


def _no_scans(inputs: Sequence[Path], archive: Archive) -> str:
    ignored = ", ".join(f"{reason}: {n}" for reason, n in archive.ignored_counts.items())
    return printable(
        f"{', '.join(map(str, inputs[:5]))}: no scans found (ignored {ignored or 'nothing'}). "
        "Check the path, and the formats in docs/formats.md."
    )


def _holds_labels(folder: Path) -> bool:
    """Whether this is the `labels` of a labelled set such as `uxpr simulate` writes."""
    return folder.name == "labels" and all(
        os.path.exists(folder.with_name(name)) for name in ("scans", "objects.csv")
    )


def _refuse_labels(source: Source) -> Source:
    if _holds_labels(source.path.parent):
        return replace(source, problem=printable(f"{source.path}: {LABELS}"))
    return source


def _search(
    paths: list[Path],
    reading: Reading,
    exclude: Sequence[Path],
    listed: Callable[[Path], Listing] | None = None,
) -> Archive:
    search = _Search(reading, exclude, listed or partial(list_folder, reading=reading))
    folders = sorted({path for path in paths if os.path.isdir(path)})
    files = defaultdict(list)
    for path in sorted(set(paths).difference(folders)):
        files[path.parent].append(path)
    search.walk(folders)
    for folder, named in files.items():
        if folder not in search.walked:
            search.take_files(folder, named)

    series, unused = assemble(search.pieces, search.unnamed)
    unread = [item.path for item in search.ignored if item.reason == NOT_A_SCAN]
    unread += [s.path for s in search.sources if s.format == "raw" and not reading.raw_shape]
    stores = unknown_stores(unread, search.walked)
    chunks = {file for store in stores for file in store.files}
    singles = [source for source in search.sources if source.path not in chunks]
    found = _without_needless_labels([*singles, *series, *stores])
    found = [source for source in found if not search.unnamed.issuperset(source.files)]
    unused = [item for item in unused if item.path not in search.unnamed]

    # A header's data file is not a scan of its own, even if it lies in a folder below.
    data = {s.files[-1] for s in search.sources if s.path == s.files[0] != s.files[-1]}
    root = Path(os.path.commonpath([*folders, *files])) if paths else Path()
    sources = [_named(source, root) for source in found if source.path not in data]
    not_ignored = data | chunks
    ignored = [item for item in (*search.ignored, *unused) if item.path not in not_ignored]
    return Archive(sorted(sources, key=lambda source: source.name), ignored, search.folders)


def _without_needless_labels(sources: list[Source]) -> list[Source]:
    counts = Counter(source.path for source in sources)
    return [replace(s, series="") if s.series and counts[s.path] == 1 else s for s in sources]


def _named(source: Source, root: Path) -> Source:
    name = "/".join(source.path.parts[len(root.parts) :]) or root.name
    name = printable(f"{name}#{source.series}" if source.series else name)
    return replace(source, name=name, seen=source.seen or source.fingerprint())


class _Search:
    def __init__(
        self, reading: Reading, exclude: Sequence[Path], listed: Callable[[Path], Listing]
    ) -> None:
        self.reading, self.listed = reading, listed
        self.excluded = [Path(os.path.realpath(folder)) for folder in exclude]
        self.sources: list[Source] = []
        self.pieces: list[Piece] = []
        self.unnamed: set[Path] = set()  # looked at only because they may complete a scan
        self.ignored: list[Ignored] = []
        self.walked: set[Path] = set()
        self.folders: set[Path] = set()  # those of them that could be listed

    def walk(self, tops: list[Path]) -> None:
        # Links go to the back of the queue, so a folder is found by its real path if it can be.
        queue, seen = deque(tops), set()
        while queue:
            folder = queue.popleft()
            if folder in self.walked:
                continue
            real = Path(os.path.realpath(folder))
            if reason := "folder already searched" if real in seen else self._skip(folder, tops):
                self.ignored.append(Ignored(folder, reason))
                continue
            seen.add(real)
            self.walked.add(folder)
            try:
                listing = self.listed(folder)
            except ScanError as error:
                self.sources.append(Source("", folder, UNKNOWN, (folder,), str(error)))
                continue
            self.folders.add(folder)
            self.sources += listing.sources
            self.pieces += listing.pieces
            self.ignored += listing.ignored
            below = listing.below
            queue.extendleft(path for path in reversed(below) if not os.path.islink(path))
            queue.extend(path for path in below if os.path.islink(path))

    def _skip(self, folder: Path, tops: list[Path]) -> str:
        real = Path(os.path.realpath(folder))
        if real in self.excluded or os.path.exists(folder / RUN_MARKER):
            return "run folder"
        if folder in tops:
            return ""
        if any(map(real.is_relative_to, self.excluded)) and os.path.islink(folder):
            return "run folder"
        if Path(os.path.realpath(folder.parent)).is_relative_to(real):
            return "link to a folder above it"
        if folder.name.lower() in _LITTER_FOLDERS:
            return "desktop litter"
        return "folder of label volumes" if _holds_labels(folder) else ""

    def take_files(self, folder: Path, named: list[Path]) -> None:
        """Take files that were named one by one. A slice or section brings the rest of its scan."""
        kinds = {path: recognise(path, self.reading) for path in named}
        for path, kind in kinds.items():
            if kind.ignore == NOT_A_SCAN:
                problem = f"{path}: is not in a format that is supported. See docs/formats.md."
                kinds[path] = kind._replace(ignore="", problem=printable(problem))
        wanted, found = set(named), [kind.dicom for kind in kinds.values() if kind.dicom]
        has_slices = any(kind.is_tiff_slice for kind in kinds.values()) or any(
            each.series.is_concatenation or not each.series.volume_type for each in found
        )
        if has_slices or found:
            files = [folder / name for name in entries(folder)[0]]
            if not has_slices:
                places = [k for k, file in enumerate(files) if file in wanted]
                files = [f for k in places for f in files[max(0, k - _NEARBY) : k + _NEARBY + 1]]
            kinds |= {path: recognise(path, self.reading) for path in set(files) - wanted}
            self.unnamed |= kinds.keys() - wanted
        sources, pieces, ignored = group(folder, [kinds[path] for path in sorted(kinds)])
        self.sources += sources
        self.pieces += pieces
        self.ignored += [item for item in ignored if item.path in wanted]
