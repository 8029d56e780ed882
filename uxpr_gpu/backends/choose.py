"""Choose the backend, and say why."""

from typing import Literal, NamedTuple

import numpy as np

from uxpr_gpu.backends.base import Backend, Masks
from uxpr_gpu.errors import BackendFault, UnusableCard, blaming_backend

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
    """Decide between GPU and CPU. A card is usable if CuPy can run a kernel of its own there.

    If one of ours then fails, that raises `BackendFault`, and does not lead to the CPU.
    """
    if device not in ("auto", "gpu", "cpu"):
        raise ValueError(f"device must be auto, gpu or cpu, not {device!r}.")
    if device == "cpu":
        return Choice(0, "it was asked for")
    try:
        import cupy

        cards = cupy.cuda.runtime.getDeviceCount()
        cupy.cumsum(cupy.ones(2, np.uint8), dtype=np.uint32).get()
        return Choice(cards, f"{cards} x {_try_backend()}")
    except BackendFault:
        raise
    except ModuleNotFoundError as error:
        obstacle = f"{error.name} is not installed (the extras cuda12 and cuda13 bring it)"
    except Exception as error:  # CUDA's libraries fail in too many ways to list.
        obstacle = f"CuPy has no usable GPU ({str(error).strip() or type(error).__name__})"
    if device == "gpu":
        raise UnusableCard(f"A GPU was asked for, but {obstacle}. Mend that, or use --device cpu.")
    return Choice(0, obstacle)


def _try_backend() -> str:
    """Label one row on the current card, and return the card's name."""
    with blaming_backend():
        backend = make_backend("gpu")
        masks = Masks.pack(backend, [np.array([[[1, 1, 0, 1]]])])
        sizes = backend.label(masks).by_mask(backend)[0].voxels.tolist()
        if sizes != [2, 1]:
            raise ValueError(f"It found regions of {sizes} voxels, not of [2, 1].")
    return backend.hardware


def card_identifiers() -> list[str]:
    """Tell apart the visible cards of one machine, without taking memory on any.

    CuPy cuts a UUID at its first zero byte, and the slices of one card share a PCI address.
    """
    import cupy

    runtime = cupy.cuda.runtime
    return [
        f"{runtime.deviceGetPCIBusId(card)} {runtime.getDeviceProperties(card)['uuid'].hex()}"
        for card in range(runtime.getDeviceCount())
    ]


def make_backend(name: Literal["gpu", "cpu"], threads: int | None = None) -> Backend:
    if name == "gpu":
        from uxpr_gpu.backends.cuda import CudaBackend

        return CudaBackend()
    from uxpr_gpu.backends.cpu import CpuBackend

    return CpuBackend(threads)
