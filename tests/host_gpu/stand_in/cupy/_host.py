"""Compile a kernel with g++ and run it on the host, with every access checked."""

import ctypes
import hashlib
import itertools
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

from ._device import tally

HARNESS = Path(__file__).parents[2]
OS_THREADS = 3

#: Checking every access takes 32 bytes an element, which is too much for a bag of full size.
CHECKED = not os.environ.get("HOST_GPU_UNCHECKED")

_CHECKING = [
    *("-O1", "-fsanitize=thread,bounds-strict,shift-exponent"),
    *("--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0"),
]
_FLAGS = [
    *(_CHECKING if CHECKED else ["-O2"]),
    *("-fno-exceptions", "-Wall", "-Wno-parentheses", "-Wno-unknown-pragmas", "-Werror"),
    "-ffp-contract=off",
    *("-include", str(HARNESS / "device.h")),
]
_pool = ThreadPoolExecutor(OS_THREADS)
_seeds = itertools.count()


class KernelFault(RuntimeError):
    """A race, an overrun or a barrier that cannot be passed."""


class _Array(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("bytes", ctypes.c_uint64),
        ("element", ctypes.c_uint64),
        ("history", ctypes.c_void_p),
    )


class _Launch(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("entry", "marker", "arguments", "arrays", "order")),
        *((name, ctypes.c_uint32) for name in ("n_arrays", "n_blocks", "n_threads", "seed")),
        *((name, ctypes.c_uint32) for name in ("next_block", "failed")),
        ("message", ctypes.c_char * 256),
    )


def _library(texts, flags, links=()):
    """Build C++ texts into a shared library, unless that was done before."""
    headers = [path.read_text() for path in sorted(HARNESS.glob("*.h"))]
    digest = hashlib.sha256(repr((texts, flags, links, headers)).encode()).hexdigest()[:24]
    library = HARNESS / "__pycache__" / f"{digest}.so"
    if not library.exists():
        library.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            objects = [f"{folder}/{i}.o" for i in range(len(texts))]
            for text, made in zip(texts, objects, strict=True):
                options = ["-std=c++17", "-fPIC", f"-I{HARNESS}", *flags, "-c", "-o", made]
                _run(["g++", *options, "-xc++", "-"], text)
            _run(["g++", "-shared", "-Wl,-z,defs", *objects, *links, "-o", f"{folder}/new.so"])
            os.replace(f"{folder}/new.so", library)
    return str(library)


def _run(command, text=""):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


@cache
def _runtime():
    texts = [(HARNESS / name).read_text() for name in ("blocks.cpp", "watch.cpp")]
    return ctypes.CDLL(_library(texts, ["-O2"]))


def _work(launch):
    _runtime().host_run_blocks(ctypes.byref(launch))
    take = _runtime().host_take_traffic
    take.restype = ctypes.c_uint64
    return take(0), take(1)


class Kernel:
    def __init__(self, code, name):
        self.name = name
        path = _library([f"{code}\nHOST_ENTRY({name})"], _FLAGS, [_runtime()._name])
        self._library = ctypes.CDLL(path)
        widths, writes = (ctypes.c_int * 64)(), (ctypes.c_int * 64)()
        n = self._library.host_parameters(widths, writes)
        self._widths, self._writes = widths[:n], writes[:n]

    def run(self, n_blocks, n_threads, arguments):
        """`arguments` are NumPy arrays and scalars."""
        if not (0 < n_blocks < 2**31 and 0 < n_threads <= 1024 and n_threads % 32 == 0):
            raise KernelFault(f"{self.name}: cannot launch {n_blocks} x {n_threads} threads")
        given = [-a.itemsize if isinstance(a, np.ndarray) else a.itemsize for a in arguments]
        if given != self._widths:
            raise KernelFault(f"{self.name}: takes widths {self._widths}, not {given}")
        pairs = zip(arguments, self._writes, strict=True)
        # Written arrays come first, so that one which is also passed as a constant is watched.
        arrays = sorted((p for p in pairs if isinstance(p[0], np.ndarray)), key=lambda p: -p[1])
        histories = [np.zeros(4 * a.size * writes * CHECKED, np.uint64) for a, writes in arrays]
        table = (_Array * len(arrays))(
            *(
                (array.ctypes.data, array.nbytes, array.itemsize, history.ctypes.data * writes)
                for (array, writes), history in zip(arrays, histories, strict=True)
            )
        )
        values = [
            np.array(a.ctypes.data, np.uintp) if isinstance(a, np.ndarray) else np.array(a)
            for a in arguments
        ]
        pointers = np.array([value.ctypes.data for value in values], np.uintp)
        seed = next(_seeds)
        order = np.random.default_rng(seed).permutation(n_blocks).astype(np.uint32)
        launch = _Launch(
            ctypes.cast(self._library.host_entry, ctypes.c_void_p),
            ctypes.cast(self._library.host_shared_marker, ctypes.c_void_p),
            *(pointers.ctypes.data, ctypes.addressof(table), order.ctypes.data),
            *(len(arrays), n_blocks, n_threads, seed),
        )
        others = [_pool.submit(_work, launch) for _ in range(min(n_blocks - 1, OS_THREADS))]
        for accessed, atomics in [_work(launch), *(other.result() for other in others)]:
            tally.update(accessed=accessed, atomics=atomics)
        if launch.failed:
            raise KernelFault(f"{self.name}: {launch.message.decode()}")
