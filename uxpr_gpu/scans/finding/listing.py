"""What one folder holds. A folder is listed again and again while it is watched."""

import os
import stat
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from uxpr_gpu.scans.finding.chunked import zarr_scan
from uxpr_gpu.scans.finding.dicom_series import Piece
from uxpr_gpu.scans.finding.recognise import Kind, recognise
from uxpr_gpu.scans.finding.series import group
from uxpr_gpu.scans.formats import zarr
from uxpr_gpu.scans.messages import blaming
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.scan import FileState, Ignored, Source, file_state, fingerprint_of


@dataclass(frozen=True)
class Listing:
    state: FileState  # of the folder itself, from before it was listed
    files: dict[str, tuple[FileState, Kind]]
    below: list[Path]
    sources: list[Source]
    pieces: list[Piece]
    ignored: list[Ignored]

    @cached_property
    def changed_at(self) -> float:
        states = (self.state, *(state for state, _ in self.files.values()))
        return max((state[2] for state in states if state), default=0) / 1e9


def list_folder(folder: Path, reading: Reading, earlier: Listing | None = None) -> Listing:
    """List a folder's scans, opening only the files that changed since the `earlier` listing."""
    own_state, (states, below) = file_state(folder), entries(folder)
    if not states.keys().isdisjoint(zarr.METADATA) and (found := zarr_scan(folder, below)):
        return Listing(own_state, {}, found[1], found[0], [], [])
    files, known = {}, earlier.files if earlier else {}
    for name, state in states.items():
        then, kind = known.get(name, ((), None))
        # A header's verdict also depends on its data file.
        is_current = kind and then == state and not (kind.problem or kind.data)
        files[name] = state, kind if kind and is_current else recognise(folder / name, reading)
    if earlier and files == known:
        return replace(earlier, state=own_state, below=below)

    def stamped(source: Source) -> Source:
        if source.files[-1] != source.files[0] == source.path:  # Its data may lie elsewhere.
            return source
        seen = fingerprint_of((file.name, states[file.name]) for file in source.files)
        return replace(source, seen=seen, folder_state=own_state)

    sources, pieces, ignored = group(folder, [kind for _, kind in files.values()])
    for piece in pieces:
        piece.source = stamped(piece.source)
    return Listing(own_state, files, below, list(map(stamped, sources)), pieces, ignored)


def entries(folder: Path) -> tuple[dict[str, FileState], list[Path]]:
    """Return a folder's files by name, among them any broken links, and the folders below it."""
    with blaming(folder):
        names = sorted(os.listdir(folder))
    states: dict[str, FileState] = {}
    below = []
    for name in names:
        try:
            found = os.stat(f"{folder}/{name}")
        except OSError:
            states[name] = ()
            continue
        if stat.S_ISDIR(found.st_mode):
            below.append(folder / name)
        else:
            states[name] = found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return states, below
