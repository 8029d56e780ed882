"""Say how far a run has come."""

import argparse
from pathlib import Path

_MOST_FAILURES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument(
        "--rebuild",
        action="store_true",
        help="check every result, and write its tables and report again",
    )


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.batch.progress import current_pace
    from uxpr_gpu.results.disk import blaming_disk
    from uxpr_gpu.results.lock import is_busy, locked
    from uxpr_gpu.results.outcome import PENDING
    from uxpr_gpu.results.run import Run
    from uxpr_gpu.results.summary import cause_of
    from uxpr_gpu.review.report import publish

    busy, state = is_busy(args.folder), Run.open(args.folder)
    if args.rebuild:
        with locked(args.folder), blaming_disk(args.folder):
            state = Run(args.folder, state.manifest, thorough=True)
            state.save()
            publish(state)
    outcomes = state.counted
    waiting = sum(cause_of(outcome) == PENDING for outcome in outcomes)
    failed = [outcome for outcome in outcomes if cause_of(outcome) not in ("", PENDING)]
    if busy:
        print(f"Running: {current_pace(args.folder)}.")
    else:
        print("Stopped. The same `uxpr screen` command resumes it." if waiting else "Finished.")
    print(state.manifest.notice, *state.remarks, sep="\n")
    print(f"{state.totals} ({len(failed)} failed, {waiting} waiting).")
    for outcome in failed[:_MOST_FAILURES]:
        print(f"  {outcome.scan}: {cause_of(outcome)}")
    if len(failed) > _MOST_FAILURES:
        print(f"  and {len(failed) - _MOST_FAILURES} more: see summary.csv and any replaced.csv.")
    return 3 if not busy and (waiting or failed) else 0
