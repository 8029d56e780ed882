"""Identify a scan by its bytes, and read it only while they hold still."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import xxhash

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.finding.find import has_more_files
from uxpr_gpu.scans.messages import blaming
from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.scan import Source, file_state
from uxpr_gpu.system.files import printable

#: A file's times are too coarse to show a second change that comes sooner than this.
_QUIET_S = 2
_BUFFER_BYTES = 2**19  # It stays in the cache.


class Contents(NamedTuple):
    fingerprint: str  # see `Source.fingerprint`
    digest: str
    size: int


def digest_files(files: Iterable[Path]) -> str:
    """XXH3 of the bytes alone. SHA-256 would add a tenth to the time of screening."""
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(_BUFFER_BYTES))
    for path in files:
        with path.open("rb", buffering=0) as file:
            while count := file.readinto(buffer):
                digest.update(buffer[:count])
            digest.update(str(file.tell()).encode())
    return digest.hexdigest()


def current_digest(source: Source) -> str:
    """Return the digest of a scan's files, or "" if they cannot be read."""
    try:
        return digest_files(source.files) if all(map(Path.is_file, source.files)) else ""
    except OSError:
        return ""


def read_unchanging[T](
    source: Source, reading: Reading, read: Callable[[Source, Reading], T]
) -> tuple[T, Contents]:
    """Call `read`, and return with its answer what the files held all the while."""
    before = source.fingerprint()
    changed_ns = max((state[2] for state in map(file_state, source.files) if state), default=0)
    if 0 <= (age_s := time.time() - changed_ns / 1e9) < _QUIET_S:
        time.sleep(_QUIET_S - age_s)
    try:
        answer = read(source, reading)
        with blaming(source.title):
            return answer, Contents(before, digest_files(source.files), source.size())
    finally:
        if source.fingerprint() != before or has_more_files(source, reading):
            raise ScanError(
                printable(f"{source.title}: it is still being written. Run the command again.")
            )
