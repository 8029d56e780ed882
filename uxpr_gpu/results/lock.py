"""Locks that keep commands from overwriting each other's work.

Each is a file of its own that is never read or written, since SMB refuses access to a locked file
through any other descriptor. The system lets go of a lock when its process ends.
"""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from uxpr_gpu.errors import SetupError
from uxpr_gpu.results.disk import blaming_disk

_LOCK, _MARKS_LOCK = ".lock", ".marks.lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the lock by which one command at a time writes a run."""
    with _open(folder / _LOCK) as lock:
        for _attempt in range(10):  # `is_busy` holds it for a moment.
            if _take(folder, lock, fcntl.LOCK_EX | fcntl.LOCK_NB):
                yield
                return
            time.sleep(0.05)
    raise SetupError(f"{folder}: another command is writing this run. See `uxpr status`.")


@contextmanager
def marks_locked(folder: Path) -> Iterator[None]:
    """Wait for the lock on a run's marks, and hold it."""
    with _open(folder / _MARKS_LOCK) as lock:
        while not _take(folder, lock, fcntl.LOCK_EX):  # SMB may refuse rather than wait.
            time.sleep(0.05)
        yield


def is_busy(folder: Path) -> bool:
    with suppress(OSError, SetupError), (folder / _LOCK).open("rb") as lock:
        return not _take(folder, lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    return False


def _open(path: Path) -> IO[bytes]:
    with blaming_disk(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")


def _take(folder: Path, lock: IO[bytes], how: int) -> bool:
    try:
        fcntl.flock(lock, how)
    except BlockingIOError:
        return False
    except OSError as error:
        raise SetupError(
            f"{folder}: its file system cannot lock files ({error.strerror}), so two "
            "commands could overwrite each other's work. Put the run on another disk, "
            "or mount this one with locks (`-o flock` on Lustre, no `nolock` on NFS)."
        ) from None
    return True
