"""Import what some scripts share with the tests, which are not installed with the package."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]


def from_tests(module: str) -> ModuleType:
    """Import a module of this checkout's `tests` folder."""
    if str(ROOT) not in sys.path:
        sys.path.insert(0, str(ROOT))
    return import_module(f"tests.{module}")
