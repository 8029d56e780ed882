"""Write files so that they appear whole or not at all, and find those that ship with us."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from uxpr_gpu.errors import SetupError

AnyPath = str | os.PathLike[str]

PARTIAL = ".partial"
#: Matches the names that `writing` uses.
PARTIAL_FILES = f".uxpr-{'?' * 16}{PARTIAL}"


@contextmanager
def writing(path: Path, sync: bool = True) -> Iterator[Path]:
    """Yield a path beside `path` to write to. On success it is synced and renamed to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".uxpr-{secrets.token_hex(8)}{PARTIAL}")
    try:
        yield aside
        if sync:
            with aside.open("rb+") as file:
                os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def shipped(folder: str) -> Path:
    """Locate `kernels` or `configs`: inside an installed package, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def read_text(path: Path) -> str:
    """The text of a file that a user typed or saved: UTF-8, or as its byte-order mark says."""
    try:
        return path.read_text(json.detect_encoding(path.read_bytes()))
    except UnicodeError:
        raise SetupError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}. Check the path.") from None


def printable(text: object) -> str:
    """Text in which the bytes of a file name that is not UTF-8 show as escapes."""
    return str(text).encode(errors="surrogateescape").decode(errors="backslashreplace")


@cache
def code_digest() -> str:
    """Return a digest of the source and the kernels, for caches that must not outlive a change."""
    digest = hashlib.sha256()
    for path in sorted(
        [*Path(__file__).parents[1].rglob("*.py"), *shipped("kernels").glob("*.cu*")]
    ):
        digest.update(path.read_bytes())
    return digest.hexdigest()
