"""What this computer offers."""

import ctypes
import os
from contextlib import suppress


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def free_memory_bytes() -> int:
    """The memory that new work can count on, within any container's limit."""
    import psutil
    from distributed.system import memory_limit

    return int(0.9 * min(psutil.virtual_memory().available, memory_limit()))


def return_freed_memory() -> None:
    with suppress(AttributeError):  # Only glibc has it.
        ctypes.CDLL(None).malloc_trim(0)
