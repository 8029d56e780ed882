"""How a check ends, if it does not pass."""

from typing import Any


class Disagreement(Exception):
    """A check has failed. What it had measured by then is kept."""

    def __init__(self, failure: str, figures: dict[str, Any] | None = None) -> None:
        super().__init__(failure)
        self.figures = figures or {}


class Skipped(Exception):
    """Raised when this machine lacks what a check is about."""


def require(holds: object, failure: str, figures: dict[str, Any] | None = None) -> None:
    if not holds:
        raise Disagreement(failure, figures)
