"""Review a run in a browser: accept, reject and add devices. It writes RUN/review.csv."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN")
    add("--port", type=_port, default=0, metavar="N", help="on 127.0.0.1 (default: a free one)")
    add("--marks-from", type=Path, metavar="RUN", help="first copy this other run's marks")


def _port(text: str) -> int:
    if not 0 <= int(text) < 2**16:
        raise argparse.ArgumentTypeError(f"must be from 0 to 65535, not {text}")
    return int(text)


def run(args: argparse.Namespace) -> int:
    import asyncio
    from contextlib import suppress
    from urllib.parse import urlsplit

    from uxpr_gpu.errors import SetupError
    from uxpr_gpu.results.manifest import MARKS, REVIEW
    from uxpr_gpu.review.live import LiveRun
    from uxpr_gpu.review.server import serve

    live, table = LiveRun(args.folder), args.folder / REVIEW
    live.marks.write_table(live.run.with_replaced)  # It recovers any marks that the table holds.
    if table.exists() and not (args.folder / MARKS).exists():
        raise SetupError(f"{table}: it would be overwritten. Rename it, and load it in the page.")
    if args.marks_from:
        if not live.marks.copy_from(args.marks_from):
            raise SetupError(f"{args.marks_from}: has no marks. Name a run that was reviewed.")
        live.marks.write_table(live.run.with_replaced)

    def announce(address: str) -> None:
        port = urlsplit(address).port
        print(f"Open {address}")
        print(f"From another machine, first: ssh -L {port}:127.0.0.1:{port} THIS_MACHINE")
        print(f"Each mark is saved at once, also in {table}. Stop with Ctrl-C.", flush=True)

    with suppress(KeyboardInterrupt):
        asyncio.run(serve(live, args.port, announce))
    return 0
