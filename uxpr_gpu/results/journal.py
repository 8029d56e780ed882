"""A run's journal: a line for each outcome as it came. A damaged line is passed over."""

import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.system.files import writing

JOURNAL = "journal.jsonl"
_CHECKSUM = b', "crc32": '


def read_journal(folder: Path) -> dict[str, Outcome]:
    with suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as journal:
        return parse_lines(journal)
    return {}


def parse_lines(lines: Iterable[bytes]) -> dict[str, Outcome]:
    """The last outcome of each scan."""
    outcomes = {}
    for line in lines:
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            outcome = _parse(line)
            outcomes[outcome.scan] = outcome
    return outcomes


def append_to_journal(folder: Path, outcomes: Iterable[Outcome]) -> None:
    with (folder / JOURNAL).open("ab") as journal:
        journal.write(b"".join(map(_line, outcomes)))


def rewrite_journal(folder: Path, outcomes: Iterable[Outcome]) -> None:
    with writing(folder / JOURNAL) as aside, aside.open("wb") as journal:
        journal.writelines(map(_line, outcomes))


def _line(outcome: Outcome) -> bytes:
    body = json.dumps(outcome, default=vars).encode().removesuffix(b"}")
    return b"%b%b%d}\n" % (body, _CHECKSUM, zlib.crc32(body))


def _parse(line: bytes) -> Outcome:
    values = json.loads(line)
    # Lines of format 2 have no checksum, and name no model.
    if "model" in values and values.pop("crc32") != zlib.crc32(line.rpartition(_CHECKSUM)[0]):
        raise ValueError("wrong checksum")
    outcome = Outcome(devices=[Device(**device) for device in values.pop("devices")], **values)
    if not (outcome.scan.strip("/.") and (outcome.error.strip() or outcome.has_result)):
        raise ValueError("no outcome")
    return outcome
