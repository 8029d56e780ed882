"""The pretend card's memory. Like CuPy's, its pool keeps every block until it runs out."""

import ctypes
import threading
import weakref
from bisect import insort
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ._device import CARD_BYTES, card, get_current_stream


class OutOfMemoryError(MemoryError):
    pass


@dataclass(eq=False)
class _Block:
    """What one cudaMalloc gave. It serves only the stream that it was made for."""

    size: int
    stream: object
    gaps: list  # of (offset, size), ascending


class _Pointer:
    """Its memory is in use for as long as it lives."""


class MemoryPool:
    def __init__(self):
        self._blocks, self._freed, self._lock = [], [], threading.Lock()
        self._used = self.peak_used = self.limit = 0

    def malloc(self, size):
        """Split the smallest gap that fits, or else take a new block."""
        card.check_context()
        size, stream, pointer = -(-size // 512) * 512, get_current_stream(), _Pointer()
        if not size:
            return pointer
        with self._lock:
            self._collect()
            gaps = [(g, b) for b in self._blocks if b.stream is stream for g in b.gaps]
            fitting = [(gap, block) for gap, block in gaps if gap[1] >= size]
            gap, block = (
                min(fitting, key=lambda f: f[0][1]) if fitting else self._grow(size, stream)
            )
            block.gaps.remove(gap)
            if gap[1] > size:
                insort(block.gaps, (gap[0] + size, gap[1] - size))
            self._used += size
            self.peak_used = max(self.peak_used, self._used)
        weakref.finalize(pointer, self._freed.append, (block, gap[0], size))
        return pointer

    def _grow(self, size, stream):
        most = self.limit or CARD_BYTES
        if self.total_bytes() + size > most:
            self._release()
        if self.total_bytes() + size > most:
            raise OutOfMemoryError(f"Out of memory allocating {size} bytes")
        self._blocks.append(_Block(size, stream, [(0, size)]))
        return (0, size), self._blocks[-1]

    def _collect(self):
        while self._freed:
            block, offset, size = self._freed.pop()
            self._used -= size
            merged = []
            for at, length in sorted([*block.gaps, (offset, size)]):
                if merged and sum(merged[-1]) == at:
                    at, earlier = merged.pop()
                    length += earlier
                merged.append((at, length))
            block.gaps = merged

    def _release(self):
        self._blocks = [block for block in self._blocks if block.gaps != [(0, block.size)]]

    def free_all_blocks(self):
        self.peak_used = self.used_bytes()
        with self._lock:
            self._release()

    def used_bytes(self):
        with self._lock:
            self._collect()
            return self._used

    def total_bytes(self):
        return sum(block.size for block in self._blocks)

    def free_bytes(self):
        return self.total_bytes() - self.used_bytes()

    def set_limit(self, size=0):
        self.limit = size

    def get_limit(self):
        return self.limit


pool = MemoryPool()
_allocator, _local = pool.malloc, threading.local()


def _unpooled(_size):
    card.check_context()
    return _Pointer()


def set_allocator(allocator=None):
    global _allocator
    _allocator = allocator or _unpooled


@contextmanager
def using_allocator(allocator=None):
    before, _local.allocator = getattr(_local, "allocator", None), allocator or _unpooled
    try:
        yield
    finally:
        _local.allocator = before


def account_for(owner):
    """Hold device memory for as long as a NumPy array or a view of it lives."""
    pointer = (getattr(_local, "allocator", None) or _allocator)(owner.nbytes)
    weakref.finalize(owner, lambda _: None, pointer)


spare_pinned = {}


def alloc_pinned_memory(size):
    """CuPy's comes from a pool too, and is neither cleared nor faulted in again."""
    rounded = 1 << (size - 1).bit_length()
    spare = spare_pinned.setdefault(rounded, [])
    block = spare.pop() if spare else np.zeros(rounded, np.uint8)
    memory = (ctypes.c_uint8 * rounded).from_buffer(block)
    weakref.finalize(memory, spare.append, block)
    return memory


def is_pinned(array):
    while not (array is None or isinstance(array, ctypes.Array)):
        array = array.obj if isinstance(array, memoryview) else getattr(array, "base", None)
    return array is not None
