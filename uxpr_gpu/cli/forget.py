"""Take scans that will not return out of a run's record."""

import argparse
from pathlib import Path

from uxpr_gpu.errors import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument("scans", nargs="*", metavar="SCAN", help="their names in summary.csv")
    parser.add_argument(
        "--replaced",
        action="store_true",
        help="forget only the replaced scans that were not screened, of these names or of all",
    )


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.results.disk import blaming_disk
    from uxpr_gpu.results.lock import locked
    from uxpr_gpu.results.manifest import is_run
    from uxpr_gpu.results.run import Run
    from uxpr_gpu.review.report import publish

    if not (args.scans or args.replaced):
        raise SetupError("Name the scans to forget, or give --replaced.")
    if not is_run(args.folder):
        raise SetupError(f"{args.folder}: not a run. Name a folder that `uxpr screen` wrote.")
    with locked(args.folder), blaming_disk(args.folder):
        state = Run.open(args.folder)
        names = {state.named(scan).scan for scan in args.scans}
        missed = [o for o in state.replaced if o.is_missed and (o.scan in names or not names)]
        state.replaced_scans.forget(missed)
        if not args.replaced:
            state.forget(names)
        publish(state)
    if not args.replaced:
        print(
            f"Forgot {len(names)}. The next `uxpr screen` finds any that are still in the inputs."
        )
    if missed or args.replaced:
        print(
            f"{len(missed)} replaced scans no longer count. They keep their rows in replaced.csv."
        )
    print(f"{state.totals}.")
    return 0
