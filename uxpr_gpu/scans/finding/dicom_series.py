"""Put DICOM and DICOS files together into scans, wherever in an archive they lie."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain, compress
from pathlib import Path

import numpy as np

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.formats.dicom import frame_positions
from uxpr_gpu.scans.formats.dicom_identity import Identity
from uxpr_gpu.scans.messages import blaming
from uxpr_gpu.scans.scan import Ignored, Source
from uxpr_gpu.system.files import printable


class Piece:
    """The files of one series in one folder, or one file of many frames."""

    def __init__(self, source: Source, identities: list[Identity]) -> None:
        self.source, self.first = source, identities[0]
        self.is_capture = any(each.is_capture for each in identities)
        self._positions = "\n".join(each.position for each in identities)  # Text is compact.
        self.numbers = np.array([each.instance_number or 0 for each in identities])

    @property
    def is_section(self) -> bool:
        return bool(self.first.series.volume_type) and not self.first.series.is_concatenation

    @cached_property
    def positions(self) -> set[tuple[float, ...]]:
        """The positions of the slices, or none if they are unknown."""
        with suppress(ScanError, ValueError), blaming(self.source.path):
            if self.first.series.volume_type:
                places = [p for file in self.source.files for p in frame_positions(file)]
            else:
                places = [[*map(float, line.split("\\"))] for line in self._positions.split("\n")]
            return set(map(tuple, np.reshape(places, (-1, 3)).round(2).tolist()))
        return set()


def assemble(pieces: list[Piece], unnamed: set[Path]) -> tuple[list[Source], list[Ignored]]:
    """Return the scans, not yet named. A map or a picture is ignored beside its bag's CT scan.

    The `unnamed` files are no inputs, so they do not stand in for any.
    """
    joined: list[list[Piece]] = []
    for (series, *_), alike in _by(pieces, lambda p: (p.first.series, *p.first.bag[:2])).items():
        joined += _join(alike) if series.uid else [[piece] for piece in alike]

    def besides_ct(group: list[Piece]) -> str:
        if group[0].first.series.quantity:
            return "map of another quantity than attenuation"
        return "screen capture" * any(piece.is_capture for piece in group)

    wanted = [p for p in pieces if not unnamed.issuperset(p.source.files) and not besides_ct([p])]
    scanned = {key for piece in wanted for key in _bag_keys(piece)}
    sources, ignored = [], []
    for group in joined:
        if (reason := besides_ct(group)) and not scanned.isdisjoint(_bag_keys(group[0])):
            ignored += [Ignored(file, reason) for piece in group for file in piece.source.files]
        else:
            sources.append((_source(group), group[0].first))
    return list(_labelled(sources)), ignored


def _by[T](items: Iterable[T], key: Callable[[T], Hashable]) -> dict:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _bag_keys(piece: Piece) -> list[tuple[str, str]]:
    identifier, study, frame = piece.first.bag
    places = study, frame, piece.first.series.uid, identifier and piece.source.files[0].parent
    return [(identifier, str(place)) for place in places if place]


def _join(pieces: list[Piece]) -> list[list[Piece]]:
    """Some writers give every bag one identifier, so pieces join only if they fit together."""
    if len(pieces) == 1 or _complement(pieces):
        return [pieces]
    depth = len(_common_folder(pieces).parts)
    below = _by(pieces, lambda piece: piece.source.files[0].parent.parts[depth : depth + 1])
    if len(below) > 1:
        groups = [group for nearby in below.values() for group in _join(nearby)]
    else:
        groups = [[piece] for piece in pieces]
    alone = [group[0] for group in groups if len(group) == 1]
    doubtful = set(_adjoining(alone))
    return [[_unclear(group[0])] if group[0] in doubtful else group for group in groups]


def _unclear(piece: Piece) -> Piece:
    piece = copy(piece)  # A listing keeps the original.
    problem = (
        f"{piece.source.path}: its series has several volumes, some in parts, and it is unclear "
        "which belong together. Give each volume a folder of its own, and leave out copies."
    )
    piece.source = replace(piece.source, problem=printable(problem))
    return piece


def _complement(pieces: list[Piece]) -> bool:
    """Whether each adds slices that the others lack, as the parts of one volume do."""
    taken: set[tuple[float, ...]] = set()
    for piece in pieces:
        if 2 * len(piece.positions & taken) >= max(len(piece.positions), 1) or not piece.positions:
            return False
        taken |= piece.positions
    if pieces[0].first.series.volume_type:
        return len(taken) > max(len(piece.positions) for piece in pieces)
    # Folders that number their slices alike are separate bags, unless one goes on from the other.
    numbers = np.concatenate([piece.numbers for piece in pieces])
    distinct = len(np.unique(numbers))
    return distinct == 1 or 2 * distinct > len(numbers) + 1 or bool(_adjoining(pieces))


def _adjoining(pieces: list[Piece]) -> list[Piece]:
    """Those that start a step after another ends, or end a step before one starts."""
    known = [piece for piece in pieces if len(piece.positions) > 1]
    if not known:
        return []
    positions = [np.array([*piece.positions]) for piece in known]
    axis = np.ptp(positions[0], axis=0).argmax()
    starts, ends = (np.array([end(own[:, axis]) for own in positions]) for end in (np.min, np.max))
    step = (ends[0] - starts[0]) / (len(positions[0]) - 1)

    def meets(own: np.ndarray, others: np.ndarray) -> np.ndarray:
        before, within = np.searchsorted(np.sort(others), [own + step / 2, own + 1.5 * step])
        return within > before

    return list(compress(known, meets(ends, starts) | meets(-starts, -ends)))


def _common_folder(pieces: list[Piece]) -> Path:
    return Path(os.path.commonpath([piece.source.files[0].parent for piece in pieces]))


def _source(group: list[Piece]) -> Source:
    """Sections go by their first file, and slices by the folder that holds them all."""
    group = sorted(group, key=lambda piece: piece.source.files[0])
    files = tuple(chain.from_iterable(piece.source.files for piece in group))
    path = files[0] if len(files) == 1 or group[0].is_section else _common_folder(group)
    problem = next((piece.source.problem for piece in group if piece.source.problem), "")
    seen = group[0].source.seen if len(group) == 1 else ""
    return replace(group[0].source, path=path, files=files, problem=problem, seen=seen)


def _labelled(sources: list[tuple[Source, Identity]]) -> Iterator[Source]:
    """Give each series a label that tells it from the others of its folder."""
    for alike in _by(sources, lambda pair: pair[0].path).values():
        labels = [identity.series_number for _, identity in alike]
        if not all(labels) or len(set(labels)) < len(labels):
            labels = [identity.series.uid or "unnamed" for _, identity in alike]
        seen: Counter[str] = Counter()
        for (source, _), label in zip(alike, labels, strict=True):
            seen[label] += 1
            unique = label if seen[label] == 1 else f"{label}-{seen[label]}"
            yield replace(source, series=unique if source.path not in source.files else "")
