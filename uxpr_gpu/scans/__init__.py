"""Find the scans of an archive and read them. docs/formats.md gives the rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uxpr_gpu.scans.options import Reading

if TYPE_CHECKING:
    from uxpr_gpu.scans.finding.find import find_scans
    from uxpr_gpu.scans.read import peek_source, read_scan, read_source
    from uxpr_gpu.scans.scan import Archive, Header, Ignored, Scan, Source

__all__ = [
    "Archive",
    "Header",
    "Ignored",
    "Reading",
    "Scan",
    "Source",
    "find_scans",
    "peek_source",
    "read_scan",
    "read_source",
]

_HOMES = {
    "find_scans": "finding.find",
    **dict.fromkeys(("peek_source", "read_scan", "read_source"), "read"),
    **dict.fromkeys(("Archive", "Header", "Ignored", "Scan", "Source"), "scan"),
}


def __getattr__(name: str) -> Any:
    """Import a name on first use, so that the command line gets `Reading` without NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
