"""Say what to do when a run's disk is full, read-only or without locks."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uxpr_gpu.errors import SetupError

_FREE_SPACE = "Free some space on that disk"
_COPY = "Work on a copy of the run on a disk that you can write to, or get permission"
_ADVICE = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FREE_SPACE),
    **dict.fromkeys((errno.EROFS, errno.EACCES, errno.EPERM), _COPY),
}


@contextmanager
def blaming_disk(path: Path, action: str = "written") -> Iterator[None]:
    """Turn an `OSError` into a `SetupError` that names the path, the cause and the next step."""
    try:
        yield
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, "Check the disk and its mount")
        raise SetupError(
            f"{path}: cannot be {action} ({error.strerror or error}). {advice}, and try again."
        ) from None
