"""Where the backend's memory comes from, on the card and on the host."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

#: Runs are numbered in 31 bits, which only a card of over 50 GB could exceed.
MAX_RUNS = 2**31

_ALLOCATION_FAILED = 2  # cudaErrorMemoryAllocation
_ROUND_FROM_BYTES = 2**20
_MOST_CACHED_BYTES = 5 * 2**30  # A bag of 512 x 512 x 512 can leave 4 GB.

_own_pool: ContextVar[Any] = ContextVar("pool", default=None)


def allocate(n_bytes: int) -> Any:
    """Take a block from CuPy's pool, whichever allocator other libraries have installed.

    Large sizes are rounded up to a power of two, so that the next bag can use the same blocks.
    """
    if n_bytes > _ROUND_FROM_BYTES:
        n_bytes = 1 << (n_bytes - 1).bit_length()
    return (_own_pool.get() or cupy.get_default_memory_pool()).malloc(n_bytes)


@contextmanager
def using_pool(pool: Any) -> Iterator[None]:
    """Take all of this thread's arrays from another pool."""
    token = _own_pool.set(pool)
    try:
        with cupy.cuda.using_allocator(allocate):
            yield
    finally:
        _own_pool.reset(token)


def trim_pool() -> None:
    """Empty CuPy's pool if much of it lies unused.

    Left alone, the pool keeps every block that it has outgrown until the card is full.
    """
    pool = cupy.get_default_memory_pool()
    if pool.free_bytes() > _MOST_CACHED_BYTES:
        pool.free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()  # Large scans have filled it too.


def free_bytes() -> int:
    """What CuPy's pool can still hand out."""
    pool = cupy.get_default_memory_pool()
    free = cupy.cuda.Device().mem_info[0] + pool.free_bytes()
    return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free


def check_runs(n_runs: int) -> int:
    if n_runs > MAX_RUNS:
        raise MemoryError(f"{n_runs} runs at once are more than the GPU backend can number")
    return n_runs


def pinned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An empty host array that the card reads and writes by itself, while the host goes on."""
    n_bytes = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
    try:
        memory = cupy.cuda.alloc_pinned_memory(n_bytes)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        if error.status == _ALLOCATION_FAILED:
            raise MemoryError(error) from None
        raise
    return np.ndarray(shape, dtype, memory)
