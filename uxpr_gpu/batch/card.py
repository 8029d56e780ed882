"""One card, shared by the threads of its worker."""

import threading
from typing import Any

import cupy

from uxpr_gpu.backends.choose import choose, make_backend
from uxpr_gpu.backends.cuda.memory import pinned
from uxpr_gpu.unpack.working_grid import WorkingScan


class Card:
    """One thread at a time runs kernels, under `lock`. The others upload the next scans."""

    pinned = staticmethod(pinned)

    def __init__(self, number: int) -> None:
        self.number, self.lock = number, threading.Lock()
        with self.current():
            choose("gpu")
            self.backend = make_backend("gpu")
            self._uploads = cupy.cuda.Stream(non_blocking=True)

    def current(self) -> Any:
        """A context in which this thread's CuPy and XGBoost calls go to this card."""
        return cupy.cuda.Device(self.number)

    def upload(self, scan: WorkingScan) -> WorkingScan:
        """The pool keeps each stream's memory apart, so this overwrites nothing still in use."""
        with self._uploads:
            uploaded = self.backend.upload(scan.levels)
            self.backend.wait()
        return scan._replace(levels=uploaded)

    def works(self) -> bool:
        """Return whether the card still runs a kernel.

        After an illegal address, every CUDA call of a process fails.
        """
        try:
            with self.current():
                choose("gpu")
        except Exception:
            return False
        return True
