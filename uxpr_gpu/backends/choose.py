"""Pick the backend, and say why."""

from typing import TYPE_CHECKING, Any, Literal

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.cpu import CpuBackend
from uxpr_gpu.errors import SetupError

if TYPE_CHECKING:
    from uxpr_gpu.backends.cuda import CudaBackend

Device = Literal["auto", "gpu", "cpu"]


def gpu_backend(array: Any = None) -> "CudaBackend":
    """The backend for the GPU that holds `array`, or else for the current one."""
    from uxpr_gpu.backends.cuda import CudaBackend

    return CudaBackend(array)
