"""The pretend card: its memory, and a tally of what crosses to it and back."""

import os
import weakref
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

CARD_BYTES = 16 * 2**30

#: Launches, waits, atomics, and bytes uploaded, downloaded and accessed by kernels.
tally = Counter()


class OutOfMemoryError(MemoryError):
    pass


class CUDARuntimeError(RuntimeError):
    pass


class MemoryPool:
    def __init__(self):
        self.used = self.peak = self.limit = 0
        self.spoilt = False

    def take(self, owner):
        """Count a NumPy array's memory for as long as it or a view of it lives."""
        self.check_context()
        if self.used + owner.nbytes > (self.limit or CARD_BYTES):
            raise OutOfMemoryError(f"Out of memory allocating {owner.nbytes} bytes")
        self.used += owner.nbytes
        self.peak = max(self.peak, self.used)
        weakref.finalize(owner, self._give_back, owner.nbytes)

    def _give_back(self, n_bytes):
        self.used -= n_bytes

    def check_context(self):
        if self.spoilt:
            raise CUDARuntimeError("cudaErrorIllegalAddress: an illegal memory access")

    def set_limit(self, size=0):
        self.limit = size

    def get_limit(self):
        return self.limit

    def used_bytes(self):
        return self.used

    def free_bytes(self):
        return 0

    def total_bytes(self):
        return self.peak

    def free_all_blocks(self):
        self.peak = self.used


pool = MemoryPool()


class Device(nullcontext):
    def __init__(self, number=0):
        super().__init__()
        self.id = number

    @property
    def mem_info(self):
        return CARD_BYTES - pool.used, CARD_BYTES

    def synchronize(self):
        pool.check_context()


def _cards():
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    if not visible:
        raise CUDARuntimeError("cudaErrorNoDevice: no CUDA-capable device is detected")
    return visible.split(",")


def _properties(number):
    return {
        "name": b"Host harness",
        "totalGlobalMem": CARD_BYTES,
        "uuid": _cards()[number].encode(),
    }


cuda = SimpleNamespace(
    Device=Device,
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    runtime=SimpleNamespace(
        CUDARuntimeError=CUDARuntimeError,
        getDeviceCount=lambda: len(_cards()),
        getDeviceProperties=_properties,
    ),
)
