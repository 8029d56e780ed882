"""Find the scans that are folders of chunks: Zarr, which is read, and all others, which fail."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.finding.recognise import UNKNOWN
from uxpr_gpu.scans.formats import zarr
from uxpr_gpu.scans.messages import COPY_AGAIN, blaming
from uxpr_gpu.scans.scan import Source
from uxpr_gpu.system.files import printable

#: The end of a chunk's path: as Zarr and N5 nest or join its indices, and as Neuroglancer names it.
_CHUNK = re.compile(
    r"((/c)?(/\d+){3,}|/(c\.)?\d+(\.\d+){2,4}|/\d+-\d+(_\d+-\d+){2}(\.gz)?|/[0-9a-f]+\.shard)$"
)


def zarr_scan(folder: Path, below: list[Path]) -> tuple[list[Source], list[Path]] | None:
    """Return the scan that a Zarr array or image is, and the folders that may hold others.

    Return None for a plain group, which is searched like any folder.
    """
    try:
        with blaming(folder):
            node = zarr.Node.read(folder)
            if node.rank is not None and node.rank < 2:  # such as the coordinates along an axis
                return [], []
            if node.levels:
                own = [folder / "labels", *node.levels]
                others = [path for path in below if not any(o.is_relative_to(path) for o in own)]
                source = Source("", folder, "zarr", node.scan_files())
                return [source], others if node.rank is None else []
            if folder.suffix.lower() == ".zarr" and not below:
                raise ScanError(f"holds no array. {COPY_AGAIN}")
            return None
    except ScanError as error:
        files = [folder / name for name in zarr.METADATA if os.path.lexists(folder / name)]
        return [Source("", folder, "zarr", tuple(files), str(error))], []


def unknown_stores(files: Iterable[Path], searched: Collection[Path]) -> list[Source]:
    """Return a failed scan for each folder in which some of these files are named like chunks."""
    stores = defaultdict(list)
    for path in files:
        if match := _CHUNK.search(text := str(path)):
            top = Path(text[: match.start()] or "/")
            inside = [p for p in path.parents if p in searched and p.is_relative_to(top)]
            stores[inside[-1] if inside else path.parent].append(path)
    problem = (
        "holds chunks of a volume that is not Zarr, or whose Zarr metadata is missing. "
        "Copy it again, export it in a format of docs/formats.md, or leave it out."
    )
    return [
        Source("", top, UNKNOWN, tuple(chunks), printable(f"{top}: {problem}"), "chunks")
        for top, chunks in stores.items()
    ]
