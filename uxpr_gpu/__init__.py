"""Screen 3D baggage CT scans for electric devices: unpack, extract, predict, repack."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uxpr_gpu.errors import ScanError, SetupError, UxprError
    from uxpr_gpu.model.file import load_model
    from uxpr_gpu.pipeline import screen_scan
    from uxpr_gpu.scans import Scan, read_scan
    from uxpr_gpu.unpack.sieve import sieve

__version__ = "0.3.0"
__all__ = [
    "Scan",
    "ScanError",
    "SetupError",
    "UxprError",
    "load_model",
    "read_scan",
    "screen_scan",
    "sieve",
]

_HOMES = {
    "Scan": "scans",
    "ScanError": "errors",
    "SetupError": "errors",
    "UxprError": "errors",
    "load_model": "model.file",
    "read_scan": "scans",
    "screen_scan": "pipeline",
    "sieve": "unpack.sieve",
}


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that importing the package costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
