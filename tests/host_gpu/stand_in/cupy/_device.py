"""The pretend cards and their streams, and a tally of what crosses to them and back."""

import os
import threading
import time
from collections import Counter

CARD_BYTES = 16 * 2**30

#: Launches, waits, atomics, and bytes: accessed by kernels, downloaded, uploaded, and of those
#: staged, because they were not pinned.
tally = Counter()


class CUDARuntimeError(RuntimeError):
    status = 999


class _Card:
    spoilt = False

    def check_context(self):
        if self.spoilt:
            raise CUDARuntimeError("cudaErrorIllegalAddress: an illegal memory access")


class _Current(threading.local):
    def __init__(self):
        self.devices, self.streams = [0], [_NULL_STREAM]


class Graph:
    """Capturing has to do the work, to know its shapes. That stands for the first launch."""

    def __init__(self):
        self.nodes, self._is_done = [], True

    def launch(self):
        tally.update(graph_launches=1)
        for node in () if self._is_done else self.nodes:
            node()
        self._is_done = False


class Stream:
    """A copy that does not block arrives only once its stream has been waited for."""

    def __init__(self, non_blocking=False):
        self.non_blocking, self.pending, self.graph = non_blocking, [], None

    def __enter__(self):
        _current.streams.append(self)
        return self

    def __exit__(self, *_):
        _current.streams.pop()

    def begin_capture(self):
        self.graph = Graph()

    def end_capture(self):
        graph, self.graph = self.graph, None
        return graph

    def refuse_capture(self):
        if self.graph:
            raise RuntimeError("The stream is capturing, so it can neither transfer nor wait.")

    def synchronize(self):
        self.refuse_capture()
        card.check_context()
        tally.update(waits=1)
        with _copying:
            while self.pending:
                self.pending.pop(0)()


card, _NULL_STREAM, _copying = _Card(), Stream(), threading.Lock()
_current = _Current()


def get_current_stream():
    return _current.streams[-1]


class Event:
    def record(self):
        self.time = time.perf_counter()

    def synchronize(self):
        card.check_context()


def get_elapsed_time(start, end):
    return 1000 * (end.time - start.time)


class Device:
    def __init__(self, number=None):
        self.id = _current.devices[-1] if number is None else number

    def __enter__(self):
        _current.devices.append(self.id)
        return self

    def __exit__(self, *_):
        _current.devices.pop()

    @property
    def mem_info(self):
        from ._memory import pool

        return CARD_BYTES - pool.total_bytes(), CARD_BYTES


def _cards():
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    if not visible:
        raise CUDARuntimeError("cudaErrorNoDevice: no CUDA-capable device is detected")
    return visible.split(",")


class runtime:
    CUDARuntimeError = CUDARuntimeError

    @staticmethod
    def getDeviceCount():
        return len(_cards())

    @staticmethod
    def getDeviceProperties(number):
        uuid = b"\x7f\0" + _cards()[number].encode()
        # CuPy reads the 16 bytes as a C string.
        return {"name": b"Host harness", "totalGlobalMem": CARD_BYTES, "uuid": uuid.split(b"\0")[0]}

    @staticmethod
    def deviceGetPCIBusId(number):
        return f"0000:{int(_cards()[number]):02X}:00.0"
