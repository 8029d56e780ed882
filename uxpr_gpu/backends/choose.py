"""Pick the backend, and say why."""

from typing import Literal, NamedTuple

import numpy as np

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.errors import SetupError

Device = Literal["auto", "gpu", "cpu"]


class Choice(NamedTuple):
    """Where the voxel work will run."""

    cards: int  # 0 for the CPU
    reason: str

    @property
    def name(self) -> Literal["gpu", "cpu"]:
        return "gpu" if self.cards else "cpu"

    def __str__(self) -> str:
        return f"Using the {self.name.upper()}: {self.reason}."


def choose(device: Device) -> Choice:
    """Decide between GPU and CPU. A GPU counts as usable once it has run a kernel correctly."""
    if device not in ("auto", "gpu", "cpu"):
        raise ValueError(f"device must be auto, gpu or cpu, not {device!r}.")
    if device == "cpu":
        return Choice(0, "it was asked for")
    try:
        import cupy

        cards = cupy.cuda.runtime.getDeviceCount()
        backend = make_backend("gpu")
        found = backend.label(backend.upload(np.array([[[1, 1, 0, 1]]], np.uint8))).voxels.tolist()
        if found == [2, 1]:
            return Choice(cards, f"{cards} x {backend.hardware}")
        obstacle = "the GPU gave a wrong answer to a trial"
    except ModuleNotFoundError as error:
        obstacle = f"{error.name} is not installed (the extras cuda12 and cuda13 bring it)"
    except Exception as error:  # CUDA's libraries fail in too many ways to list.
        obstacle = f"CuPy has no usable GPU ({str(error).strip().splitlines()[0]})"
    if device == "gpu":
        raise SetupError(f"A GPU was asked for, but {obstacle}. Mend that, or use --device cpu.")
    return Choice(0, obstacle)


def make_backend(name: Literal["gpu", "cpu"], threads: int | None = None) -> Backend:
    if name == "gpu":
        from uxpr_gpu.backends.cuda import CudaBackend

        return CudaBackend()
    from uxpr_gpu.backends.cpu import CpuBackend

    return CpuBackend(threads)
