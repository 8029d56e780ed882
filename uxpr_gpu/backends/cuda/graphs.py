"""Repeat a function of many small launches as a CUDA graph, which costs the host one call."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cupy
import numpy as np

from uxpr_gpu.backends.base import Array, map_arrays
from uxpr_gpu.backends.cuda import memory

_ALIGNMENT = 16


class _Recording(NamedTuple):
    graph: Any
    inputs: Array  # the bytes that it reads its arguments from
    answer: Array


class Repeated:
    """Calls a function with host arrays, as `Backend.repeated` describes.

    The first call runs it plainly, which compiles its kernels. After that it is recorded once for
    each set of shapes. Its temporary arrays lie in a pool that nothing else takes from.
    """

    def __init__(self, function: Callable[..., Array]) -> None:
        self._function, self._has_run = function, False
        self._pool, self._stream = cupy.cuda.MemoryPool(), cupy.cuda.Stream(non_blocking=True)
        self._recordings: dict[tuple, _Recording] = {}

    def __call__(self, *arguments: Any) -> Array:
        arrays: list[np.ndarray] = []
        map_arrays(arrays.append, arguments)
        starts = np.cumsum([0, *(-(-a.nbytes // _ALIGNMENT) * _ALIGNMENT for a in arrays)]).tolist()
        packed = np.empty(starts[-1], np.uint8)
        for array, place in zip(arrays, _views(packed, arrays, starts), strict=True):
            place[...] = array
        uploaded, shapes = cupy.asarray(packed), tuple(array.shape for array in arrays)

        if recording := self._recordings.get(shapes):
            recording.inputs[...] = uploaded
        else:
            places = _views(uploaded, arrays, starts)
            on_card = map_arrays(lambda _: next(places), arguments)
            if not self._has_run:
                self._has_run = True
                return self._function(*on_card)
            recording = self._recordings[shapes] = self._record(on_card, uploaded)
        recording.graph.launch()
        return recording.answer.copy()

    def _record(self, arguments: tuple, inputs: Array) -> _Recording:
        with self._stream, memory.using_pool(self._pool):
            self._stream.begin_capture()
            try:
                answer = self._function(*arguments)
            finally:
                graph = self._stream.end_capture()
        return _Recording(graph, inputs, answer)


def _views(packed: Array, arrays: list[np.ndarray], starts: list[int]) -> Iterator[Array]:
    for array, start in zip(arrays, starts, strict=False):
        yield packed[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
