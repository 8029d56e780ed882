"""Screen 3D baggage CT scans for electric devices: unpack, extract, predict, repack."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uxpr_gpu.system.process import provide_caches

if TYPE_CHECKING:
    from uxpr_gpu.batch.api import rescore, screen
    from uxpr_gpu.errors import ScanError, SetupError, Stopped, UxprError
    from uxpr_gpu.evaluation.api import evaluate
    from uxpr_gpu.model.file import load_model
    from uxpr_gpu.pipeline import screen_scan
    from uxpr_gpu.results.run import open_run
    from uxpr_gpu.scans import Scan, read_scan
    from uxpr_gpu.training.api import train
    from uxpr_gpu.unpack.sieve import sieve

__version__ = "0.4.0"
__all__ = [
    "Scan",
    "ScanError",
    "SetupError",
    "Stopped",
    "UxprError",
    "evaluate",
    "load_model",
    "open_run",
    "read_scan",
    "rescore",
    "screen",
    "screen_scan",
    "sieve",
    "train",
]

_HOMES = {
    **dict.fromkeys(("Scan", "read_scan"), "scans"),
    **dict.fromkeys(("ScanError", "SetupError", "Stopped", "UxprError"), "errors"),
    **dict.fromkeys(("rescore", "screen"), "batch.api"),
    "evaluate": "evaluation.api",
    "load_model": "model.file",
    "open_run": "results.run",
    "screen_scan": "pipeline",
    "sieve": "unpack.sieve",
    "train": "training.api",
}

provide_caches()


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that importing the package costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
