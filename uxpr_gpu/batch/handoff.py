"""Pass large values between the workers of one machine, through shared memory.

A value lies in an anonymous file that its sender keeps open, and that the receiver reaches through
/proc. Unlike a file in /dev/shm it needs no room there, and it cannot outlive a killed run.
"""

import ctypes
import os
import pickle
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from uuid import uuid4

import numpy as np


class Handle(NamedTuple):
    """Where a value waits. It can be taken once."""

    path: str
    name: str
    sizes: list[int]  # of its pickle, and of each array that follows that


class SenderGone(Exception):
    """A value has ended with the process that held it."""


def sharing_group() -> str:
    """Processes can take each other's values if they agree on this."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"


class Outbox:
    """The values that this process has sent. Safe in threads."""

    def __init__(self) -> None:
        self._files: dict[str, BinaryIO] = {}
        self._lock = threading.Lock()

    def put(self, value: Any) -> Handle:
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, 5, buffer_callback=arrays.append)
        name, parts = (
            f"uxpr-{uuid4().hex}",
            [memoryview(pickled), *(array.raw() for array in arrays)],
        )
        file = _anonymous_file(name)
        try:
            file.writelines(parts)
            file.flush()
        except OSError as error:  # The file is memory.
            raise MemoryError(error) from None
        with self._lock:
            for taken in [k for k, f in self._files.items() if not os.fstat(f.fileno()).st_size]:
                self._files.pop(taken).close()
            self._files[name] = file
        return Handle(f"/proc/{os.getpid()}/fd/{file.fileno()}", name, list(map(len, parts)))

    def discard(self, handles: Iterable[Handle]) -> None:
        """Free values that will not be taken. Those of other processes are passed over."""
        with self._lock:
            for name in self._files.keys() & {handle.name for handle in handles}:
                self._files.pop(name).close()


def take(handle: Handle, allocate: Callable[..., np.ndarray] = np.empty) -> Any:
    """Return a value, with its arrays in memory from `allocate`, and free the sender's copy."""
    parts = [allocate((size,), np.uint8) for size in handle.sizes]
    try:
        if handle.name not in os.readlink(handle.path):  # Another process has the sender's number.
            raise SenderGone(handle.path)
        with open(handle.path, "r+b") as file:
            if [file.readinto(part.data) for part in parts] != handle.sizes:
                raise SenderGone(handle.path)
            file.truncate(0)
    except OSError as error:
        raise SenderGone(error) from None
    return pickle.loads(parts[0].data, buffers=parts[1:])


def _anonymous_file(name: str) -> BinaryIO:
    # Conda's and uv's builds of Python lack os.memfd_create.
    number = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), 0)
    if number < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.set_inheritable(number, False)
    return open(number, "wb")
