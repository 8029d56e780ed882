"""As much of CuPy as the product uses, on the host. It refuses what CuPy refuses."""

import operator

import numpy as np

from ._device import Device, cuda, pool, tally
from ._host import Kernel, KernelFault

__all__ = ["KernelFault", "cuda", "tally"]
__version__ = "host harness"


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
        pool.take(owner)
    wrapped = object.__new__(ndarray)
    wrapped._array = result
    return wrapped


def _on_device(function):
    def call(array, *args, **kwargs):
        if not isinstance(array, ndarray):
            raise TypeError(f"Unsupported type {type(array)}")
        args = _inner((array, *args))
        return _outer(function(*args, **kwargs), *args)

    return call


def _from_host(name):
    return property(lambda self: getattr(self._array, name))


class ndarray:
    __array_ufunc__ = None
    device = Device()
    shape, dtype, size, ndim, flags = map(_from_host, ("shape", "dtype", "size", "ndim", "flags"))
    __cuda_array_interface__ = _from_host("__array_interface__")
    reshape, view, copy = map(_on_device, (np.ndarray.reshape, np.ndarray.view, np.ndarray.copy))
    __getitem__, __and__, __iadd__ = map(
        _on_device, (operator.getitem, operator.and_, operator.iadd)
    )
    __eq__, __add__ = map(_on_device, (operator.eq, operator.add))
    sum = _on_device(np.ndarray.sum)
    T = property(_on_device(np.transpose))

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __setitem__(self, index, value):
        self._array[_inner(index)] = _inner(value)

    def __len__(self):
        return len(self._array)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def get(self):
        pool.check_context()
        tally.update(waits=1, downloaded=self._array.nbytes)
        return self._array.copy()


def asarray(array):
    if isinstance(array, ndarray):
        return array
    array = np.array(array)
    tally.update(uploaded=array.nbytes)
    return _outer(array)


def zeros(shape, dtype):
    return _outer(np.zeros(shape, dtype))


def empty(shape, dtype):
    """Filled with rubbish, as memory from the pool is."""
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = 0xA5
    return _outer(array)


ascontiguousarray = _on_device(np.ascontiguousarray)
cumsum = _on_device(lambda array, dtype: np.cumsum(array, dtype=dtype))
flatnonzero = _on_device(np.flatnonzero)
argsort = _on_device(lambda array: np.argsort(array, kind="stable"))
unpackbits = _on_device(lambda array, bitorder: np.unpackbits(array, bitorder=bitorder))


def get_default_memory_pool():
    return pool


class RawKernel:
    def __init__(self, code, name, options=()):
        self._kernel = Kernel(code, name)

    def __call__(self, grid, block, args):
        pool.check_context()
        tally.update(launches=1)
        (n_blocks,), (n_threads,) = grid, block
        # CuPy passes a Python int as 64 bits, whatever the kernel expects.
        arguments = [np.int64(a) if isinstance(a, int) else _inner(a) for a in args]
        self._kernel.run(n_blocks, n_threads, arguments)
