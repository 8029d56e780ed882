"""As much of CuPy as the product uses, on the host. It refuses what CuPy refuses."""

import operator
from functools import partial
from types import SimpleNamespace

import numpy as np

from . import _device, _memory
from ._device import card, get_current_stream, tally
from ._host import Kernel, KernelFault

__all__ = ["KernelFault", "card", "cuda", "tally"]
__version__ = "host harness"

cuda = SimpleNamespace(
    **{n: getattr(_device, n) for n in ("Device", "Event", "Stream", "runtime")},
    **{n: getattr(_device, n) for n in ("get_current_stream", "get_elapsed_time")},
    **{n: getattr(_memory, n) for n in ("alloc_pinned_memory", "set_allocator", "using_allocator")},
    MemoryPool=_memory.MemoryPool,
    memory=SimpleNamespace(OutOfMemoryError=_memory.OutOfMemoryError),
)


def execute(work, *arguments, **options):
    """All that a card would do passes through here, so that it can be recorded and replayed."""
    return work(*arguments, **options)


def _perform(work, *arguments, **options):
    """Do some work on the card, and add it to the graph that the current stream is capturing."""
    result = execute(work, *arguments, **options)
    result = np.asarray(result) if isinstance(result, np.generic) else result

    def again():
        new = work(*arguments, **options)
        if result is not None and not np.may_share_memory(new, result):
            result[...] = new

    if graph := get_current_stream().graph:
        graph.nodes.append(again)
    return result


def _inner(value):
    """The NumPy form of a device array or a scalar. A host array has no place beside them."""
    if isinstance(value, ndarray):
        return value._array
    if isinstance(value, tuple):
        return tuple(_inner(item) for item in value)
    if isinstance(value, np.ndarray | list):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _outer(result, *sources):
    """Wrap a result, counting its memory unless it is a view of a source."""
    result = np.asarray(result)
    owner = result if result.base is None else result.base
    if not any(owner is a or owner is a.base for a in sources if isinstance(a, np.ndarray)):
        _memory.account_for(owner)
    wrapped = object.__new__(ndarray)
    wrapped._array = result
    return wrapped


def _on_device(function, waits=False):
    def call(array, *args, **kwargs):
        if not isinstance(array, ndarray):
            raise TypeError(f"Unsupported type {type(array)}")
        if waits:
            get_current_stream().synchronize()
        args = _inner((array, *args))
        options = {name: _inner(value) for name, value in kwargs.items()}
        return _outer(_perform(function, *args, **options), *args, *options.values())

    return call


def _from_host(name):
    return property(lambda self: getattr(self._array, name))


def spoil(array):
    """Fill with rubbish, as memory is before a kernel or a copy has written it."""
    array.reshape(-1).view(np.uint8)[:] = 0xA5


def fetch(target, source):
    np.copyto(target, source)


class ndarray:
    __array_ufunc__ = None
    device = _device.Device()
    shape, dtype, size, ndim, flags = map(_from_host, ("shape", "dtype", "size", "ndim", "flags"))
    __cuda_array_interface__ = _from_host("__array_interface__")
    reshape, view, copy = map(_on_device, (np.ndarray.reshape, np.ndarray.view, np.ndarray.copy))
    __getitem__, __iadd__ = map(_on_device, (operator.getitem, operator.iadd))
    __eq__, __ge__, __lt__ = map(_on_device, (operator.eq, operator.ge, operator.lt))
    __gt__, __and__ = map(_on_device, (operator.gt, operator.and_))
    __sub__, __truediv__ = map(_on_device, (operator.sub, operator.truediv))
    __isub__, __imul__, __itruediv__ = map(
        _on_device, (operator.isub, operator.imul, operator.itruediv)
    )
    __radd__, __rmul__ = __add__, __mul__ = tuple(map(_on_device, (operator.add, operator.mul)))
    max, clip = map(_on_device, (np.ndarray.max, np.ndarray.clip))
    transpose, diagonal = map(_on_device, (np.ndarray.transpose, np.ndarray.diagonal))
    sum, astype = map(_on_device, (np.ndarray.sum, np.ndarray.astype))
    T = property(_on_device(np.transpose))

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __setitem__(self, index, value):
        _perform(operator.setitem, self._array, _inner(index), _inner(value))

    def __len__(self):
        return len(self._array)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def nonzero(self):
        assert self.ndim == 1
        return (flatnonzero(self),)

    def get(self, out=None, blocking=True):
        if out is None:
            out = np.empty(self.shape, self.dtype)
        if (out.shape, out.dtype) != (self.shape, self.dtype):
            raise TypeError("`out` differs in shape or type")
        get_current_stream().refuse_capture()
        tally.update(downloaded=self._array.nbytes)
        execute(spoil, out)
        get_current_stream().pending.append(partial(execute, fetch, out, self._array))
        if blocking or not _memory.is_pinned(out):
            get_current_stream().synchronize()
        return out


def asarray(array):
    if isinstance(array, ndarray):
        return array
    array, stream = np.asarray(array), get_current_stream()
    stream.refuse_capture()
    tally.update(uploaded=array.nbytes, staged=0 if _memory.is_pinned(array) else array.nbytes)
    if not stream.non_blocking:
        return _outer(execute(np.array, array))
    uploaded = empty(array.shape, array.dtype)
    stream.pending.append(partial(execute, np.copyto, uploaded._array, array))
    return uploaded


def zeros(shape, dtype):
    return _outer(_perform(np.zeros, shape, dtype))


def ones(shape, dtype):
    return _outer(_perform(np.ones, shape, dtype))


def empty(shape, dtype):
    array = np.empty(shape, dtype)
    execute(spoil, array)
    return _outer(array)


def empty_like(array):
    return empty(array.shape, array.dtype)


def arange(stop):
    return _outer(_perform(np.arange, stop))


def concatenate(arrays, axis=0):
    if len(arrays) > 8:  # CuPy then uploads a table of their addresses.
        get_current_stream().refuse_capture()
    return _on_device(lambda *each: np.concatenate(each, axis))(*arrays)


exp, sqrt, tanh, where = map(_on_device, (np.exp, np.sqrt, np.tanh, np.where))
ascontiguousarray = _on_device(np.ascontiguousarray)
cumsum = _on_device(lambda array, dtype: np.cumsum(array, dtype=dtype))
bincount = _on_device(np.bincount, waits=True)
flatnonzero = _on_device(np.flatnonzero, waits=True)
argsort = _on_device(partial(np.argsort, kind="stable"), waits=True)


def get_default_memory_pool():
    return _memory.pool


def get_default_pinned_memory_pool():
    return SimpleNamespace(free_all_blocks=_memory.spare_pinned.clear)


class RawKernel:
    def __init__(self, code, name, options=()):
        self._kernel = Kernel(code, name)

    def __call__(self, grid, block, args):
        card.check_context()
        tally.update(launches=1)
        (n_blocks,), (n_threads,) = grid, block
        # CuPy passes a Python int as 64 bits, whatever the kernel expects.
        arguments = [np.int64(a) if isinstance(a, int) else _inner(a) for a in args]
        _perform(self._kernel.run, n_blocks, n_threads, arguments)
