"""The errors that users are meant to read. Each names the thing, the cause and the next step."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UxprError(Exception):
    """Something that the user can put right."""


class ScanError(UxprError):
    """One scan cannot be screened. A run records it and goes on."""


class SetupError(UxprError):
    """The command as a whole cannot go on: its arguments, files or machine are at fault."""


class UnusableCard(SetupError):
    """A GPU was asked for, and there is none that CuPy can use."""


class Stopped(UxprError):
    """A signal ended the command."""

    def __init__(self, signal: int, message: str) -> None:
        super().__init__(message)
        self.signal = signal


class BackendFault(RuntimeError):
    """The CUDA backend failed on a card that works. That is ours to mend, so it is never hidden."""


@contextmanager
def blaming_backend() -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Another program has filled the card.
        raise
    except Exception as error:
        raise BackendFault(
            "The CUDA backend failed a trial on a card that works. Please report this, with the "
            "traceback. Until it is mended, use --device cpu."
        ) from error


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not value > 0:
            raise SetupError(f"{name} must be above 0, not {value}.")


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a misspelt word, or else all of them."""
    choices = list(choices)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."
