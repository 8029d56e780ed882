"""Fit into the caller's process: its main module, its environment and its cache folders."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from pathlib import Path


@contextmanager
def spawning() -> Iterator[None]:
    """Start processes that do not run the caller's script again, and undo what Dask exports.

    `multiprocessing` leaves a main module alone that goes by the name `__main__`.
    """
    main, environment = sys.modules["__main__"], dict(os.environ)
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)


def provide_caches() -> None:
    """Numba and CuPy raise if they can keep compiled code neither in the home nor the install."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if _can_create(home):
        return
    names = ["CUPY_CACHE_DIR", "MPLCONFIGDIR"]
    names += ["NUMBA_CACHE_DIR"] * (not _can_create(Path(__file__).with_name("__pycache__")))
    with suppress(OSError):
        for name in names:
            if not (name in os.environ and _can_create(Path(os.environ[name]))):
                os.environ[name] = os.path.join(_private_folder(), name.lower())


def _can_create(folder: Path) -> bool:
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    return folder.is_absolute() and os.path.isdir(nearest) and os.access(nearest, os.W_OK)


def _private_folder() -> str:
    """What is cached there gets run, so nobody else may be able to write it."""
    folder = Path(tempfile.gettempdir(), f"uxpr-cache-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    is_private = found.st_uid == os.getuid() and found.st_mode == stat.S_IFDIR | 0o700
    return str(folder) if is_private else tempfile.mkdtemp(prefix="uxpr-cache-")
