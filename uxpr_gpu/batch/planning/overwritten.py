"""Decide what a run keeps of a scan whose files have changed, and whether a bag was missed."""

from pathlib import Path

from uxpr_gpu.results.outcome import PENDING, Outcome
from uxpr_gpu.results.replaced import BAD_COPY, FORGOTTEN
from uxpr_gpu.results.run import Run
from uxpr_gpu.results.trace import Likeness
from uxpr_gpu.scans import Source
from uxpr_gpu.scans.contents import current_digest
from uxpr_gpu.system.files import printable


def keep_result(run: Run, old: Outcome, successor: Source, file: Path | None = None) -> None:
    """Keep a result whose scan has been overwritten."""
    known = run.outcomes.get(old.scan)
    if old is not known and old.run not in ("", run.manifest.id):
        return  # It was set aside for being another run's.
    if old.error and compare(old, successor) is Likeness.PART:
        run.keep_replaced(old, BAD_COPY, file)
    else:
        run.keep_replaced(old, "" if known else FORGOTTEN, file)


def keep_unscreened(run: Run, old: Outcome, successor: Source) -> None:
    """Keep a row for a scan without a result, unless it was only touched or completed."""
    if not (old.trace or old.size):  # It was never seen to hold anything.
        return
    if old.size == successor.size() and "" != old.digest == current_digest(successor):
        return
    likeness = compare(old, successor)
    if PENDING in old.error:
        if likeness in (Likeness.DAMAGED, Likeness.OTHER):
            run.keep_replaced(old)
    elif likeness is not Likeness.SAME:
        # Format 3 kept no trace, and took any new file for a good copy.
        is_other_bag = old.trace and likeness is Likeness.OTHER
        run.keep_replaced(old, "" if is_other_bag else BAD_COPY)


def compare(old: Outcome, source: Source) -> Likeness:
    """Compare the files that an outcome is of with those that have taken their place."""
    likeness = old.trace.compare(source) if old.trace else Likeness.OTHER
    if old.source == printable(source.title) or old.anchor in map(printable, source.files):
        return likeness
    # A copy has new times. `Matching` has followed it by its name, its size and its neighbours.
    is_contradicted = old.trace and old.trace.checksums and likeness is not Likeness.ALIKE
    return Likeness.SAME if old.size == source.size() and not is_contradicted else likeness
