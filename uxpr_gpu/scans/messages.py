"""Word the faults of files for users."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uxpr_gpu.errors import ScanError
from uxpr_gpu.system.files import printable

COPY_AGAIN = "Copy it again and rerun."


def by(sizes: tuple[float, ...]) -> str:
    """A shape or a spacing, as in `24 x 60 x 80`."""
    return " x ".join(
        str(size) if size % 1 == 0 and size > 999 else f"{size:.4g}" for size in sizes
    )


@contextmanager
def blaming(thing: str | Path) -> Iterator[None]:
    """Raise whatever goes wrong inside as a `ScanError` that starts with `thing`.

    Format libraries answer a damaged file with almost any exception, hence the wide net.
    """
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except ScanError as error:
        raise ScanError(printable(f"{thing}: {error}")) from error.__cause__
    except (PermissionError, FileNotFoundError) as error:
        cause = f"{error.strerror}. Check the path, its permissions and any links on the way."
        raise ScanError(printable(f"{thing}: {cause}")) from error
    except Exception as error:
        detail = " ".join(f"{type(error).__name__}: {error}".split())[:200].rstrip(".")
        raise ScanError(printable(f"{thing}: cannot be read ({detail}). {COPY_AGAIN}")) from error
