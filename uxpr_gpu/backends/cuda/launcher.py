"""Launch kernels. CuPy checks nothing about a raw kernel's arguments, so that is done here."""

import operator
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import cupy

from uxpr_gpu.backends.kernel_sources import OPTIONS, Parameter, signature, source

# As in kernels/threads.cuh.
BLOCK = 256
WARP = 32

_clocks: list[dict[str, list[float]]] = []


@cache
def _kernel(name: str) -> Any:
    return cupy.RawKernel(source(name), name, options=OPTIONS)


def launch(name: str, n_threads: int, /, **values: Any) -> None:
    """Run a kernel on at least `n_threads` threads. It takes the `values` that it has names for."""
    arguments = tuple(_checked(name, wanted, values[wanted.name]) for wanted in signature(name))
    if n_threads:
        with _clocked(name) if _clocks else nullcontext():
            _kernel(name)((-(-n_threads // BLOCK),), (BLOCK,), arguments)


@contextmanager
def clocking() -> Iterator[dict[str, list[float]]]:
    """Collect the seconds of each launch, by kernel. It waits for the device after every one."""
    _clocks.append(defaultdict(list))
    try:
        yield _clocks[-1]
    finally:
        _clocks.pop()


@contextmanager
def _clocked(name: str) -> Iterator[None]:
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    start.record()
    yield
    end.record()
    end.synchronize()
    _clocks[-1][name].append(cupy.cuda.get_elapsed_time(start, end) / 1000)


def _checked(kernel: str, parameter: Parameter, value: Any) -> Any:
    if not parameter.is_array:
        return parameter.dtype.type(operator.index(value))  # Raises if it does not fit.
    if not (
        isinstance(value, cupy.ndarray)
        and value.dtype == parameter.dtype
        and value.flags.c_contiguous
    ):
        raise TypeError(
            f"{kernel}: {parameter.name} must be a contiguous CuPy array of {parameter.dtype}."
        )
    return value
