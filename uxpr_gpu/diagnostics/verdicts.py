"""How a check ends, if it does not pass."""


class Disagreement(Exception):
    """A check has failed."""


class Skipped(Exception):
    """This machine lacks what a check is about."""


def require(holds: object, failure: str) -> None:
    if not holds:
        raise Disagreement(failure)
