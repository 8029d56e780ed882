"""Group the files of one folder into scans."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from uxpr_gpu.scans.finding.dicom_series import Piece
from uxpr_gpu.scans.finding.recognise import NOT_A_SCAN, UNFINISHED, UNKNOWN, Kind
from uxpr_gpu.scans.formats.dicom_identity import Identity, Series
from uxpr_gpu.scans.scan import Ignored, Source
from uxpr_gpu.system.files import printable

_NUMBER = re.compile(r"(\d+)")
_PICTURES = (".png", ".bmp", ".pgm", ".jp2")
#: So many numbered pictures are the slices of a scan, not illustrations.
_PICTURE_SERIES = 16


def group(folder: Path, kinds: list[Kind]) -> tuple[list[Source], list[Piece], list[Ignored]]:
    """Return the folder's scans, not yet named, its DICOM, and the files that belong to neither."""
    names = {kind.path for kind in kinds} if any(k.ignore == UNFINISHED for k in kinds) else set()
    arriving = {
        _pattern(k.data) for k in kinds if k.ignore == UNFINISHED and k.data and k.data not in names
    }
    series = [*_tiff_series(folder, kinds), *_picture_series(folder, kinds)]
    sources = [source for source in series if len(source.files) > 1]
    pieces = list(_dicom_pieces(folder, kinds))
    if arriving:
        sources = [_unless_arriving(source, arriving) for source in sources]
        for piece in pieces:
            if not piece.is_section:
                piece.source = _unless_arriving(piece.source, arriving)
    taken = {file for source in (*sources, *(p.source for p in pieces)) for file in source.files}
    described = {kind.path: kind for kind in kinds if kind.format == "vgi"}
    rest = [*({k.path: k for k in kinds if k.path not in taken} | described).values()]
    for kind in rest:
        if not kind.ignore:
            files = (kind.path, kind.data) if kind.data else (kind.path,)
            sources.append(Source("", kind.path, kind.format, files, kind.problem))
    return sources, pieces, [Ignored(kind.path, kind.ignore) for kind in rest if kind.ignore]


def _unless_arriving(series: Source, arriving: set[str]) -> Source:
    if arriving.isdisjoint(map(_pattern, series.files)):
        return series
    problem = f"{series.path}: a slice is still being copied. Run the command again when it is."
    return replace(series, problem=printable(problem))


def _pattern(path: Path) -> str:
    return _NUMBER.sub("#", path.name.lower())


def _extension(path: Path) -> str:
    return "" if path.suffix[1:].isdigit() else path.suffix.lower()


def _dicom_pieces(folder: Path, kinds: list[Kind]) -> Iterator[Piece]:
    by_series: dict[Series, dict[Path, Identity]] = defaultdict(dict)
    for kind in kinds:
        if found := kind.dicom:
            if found.series.volume_type and not found.series.is_concatenation:
                yield Piece(Source("", kind.path, kind.format, (kind.path,)), [found])
            else:
                by_series[found.series][kind.path] = found
    unread = [kind for kind in kinds if kind.problem or kind.ignore == NOT_A_SCAN]
    for slices in by_series.values():
        # A slice lost from either end leaves no gap. So a file that cannot be read, and could
        # be one of these, fails the series.
        patterns, extensions = set(map(_pattern, slices)), set(map(_extension, slices))
        broken = [
            kind
            for kind in unread
            if (kind.format in ("dicom", UNKNOWN) and _pattern(kind.path) in patterns)
            or (kind.format == "dicom" and _extension(kind.path) in extensions)
        ]
        identities, files = list(slices.values()), (*slices, *(kind.path for kind in broken))
        problem = _broken_slice(broken[0]) if broken else ""
        yield Piece(Source("", folder, identities[0].format, files, problem), identities)


def _broken_slice(kind: Kind) -> str:
    return kind.problem or printable(
        f"{kind.path}: is named like the slices beside it, but is not one of them. "
        "Copy it again, or remove it if it is no slice."
    )


def _tiff_series(folder: Path, kinds: list[Kind]) -> Iterator[Source]:
    patterns = {_pattern(kind.path) for kind in kinds if kind.is_tiff_slice}
    alike = defaultdict(list)
    for kind in kinds:
        unread = kind.problem or kind.ignore == NOT_A_SCAN
        if (kind.is_tiff_slice or unread) and _pattern(kind.path) in patterns:
            alike[_pattern(kind.path)].append(kind)
    for slices in alike.values():
        for label, numbered in _by_counter(slices).items():
            numbered.sort()
            problems = [_broken_slice(kind) for _, kind in numbered if not kind.is_tiff_slice]
            problems += [
                printable(
                    f"{folder}: slices are missing or repeated: {after.path.name} follows "
                    f"{before.path.name}. Copy the whole series again and rerun."
                )
                for (n, before), (m, after) in pairwise(numbered)
                if m != n + 1
            ]
            files = tuple(kind.path for _, kind in numbered)
            yield Source("", folder, "tiff", files, problems[0] if problems else "", label)


def _by_counter(slices: list[Kind]) -> dict[str, list[tuple[int, Kind]]]:
    """The last number that varies counts the slices. The rest of the name tells series apart."""
    names = [_NUMBER.split(kind.path.name.lower()) for kind in slices]
    varying = [k for k in range(1, len(names[0]), 2) if len({name[k] for name in names}) > 1]
    groups = defaultdict(list)
    if varying:
        counter = varying[-1]
        for name, kind in zip(names, slices, strict=True):
            label = "".join([*name[:counter], "N", *name[counter + 1 :]])
            groups[label].append((int(name[counter]), kind))
    return groups


def _picture_series(folder: Path, kinds: list[Kind]) -> Iterator[Source]:
    alike = defaultdict(list)
    for kind in kinds:
        if kind.ignore == NOT_A_SCAN and kind.path.suffix.lower() in _PICTURES:
            alike[_pattern(kind.path)].append(kind.path)
    for pattern, files in alike.items():
        if len(files) >= _PICTURE_SERIES:
            problem = printable(
                f"{folder}: holds {len(files)} numbered {files[0].suffix} files, and slices in "
                "that format are not supported. Export them as TIFF, or leave the folder out."
            )
            yield Source("", folder, UNKNOWN, tuple(files), problem, pattern.replace("#", "N"))
