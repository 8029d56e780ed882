"""One command at a time writes a run."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from uxpr_gpu.errors import SetupError

_LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system lets go of the lock when this process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _LOCK).open("a") as lock:
        for _attempt in range(10):  # `is_busy` holds it for a moment.
            try:
                is_ours = _take(lock, fcntl.LOCK_EX)
            except OSError as error:
                raise SetupError(
                    f"{folder}: its file system cannot lock files ({error.strerror}), so two "
                    "commands could overwrite each other's results. Put the run on another disk, "
                    "or mount this one with locks (`-o flock` on Lustre, no `nolock` on NFS)."
                ) from None
            if is_ours:
                yield
                return
            time.sleep(0.05)
    raise SetupError(f"{folder}: another command is writing this run. See `uxpr status`.")


def is_busy(folder: Path) -> bool:
    with suppress(OSError), (folder / _LOCK).open() as lock:
        return not _take(lock, fcntl.LOCK_SH)
    return False


def _take(lock: IO[str], how: int) -> bool:
    try:
        fcntl.flock(lock, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
