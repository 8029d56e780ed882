"""The `uxpr` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`.

Those modules import the package's working parts inside `run`, which keeps `--help` instant.
"""

import argparse
import logging
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from uxpr_gpu import __version__
from uxpr_gpu.errors import BackendFault, Stopped, UxprError
from uxpr_gpu.system.files import printable

_COMMANDS = (
    "demo",
    "simulate",
    "train",
    "evaluate",
    "check",
    "doctor",
    "screen",
    "status",
    "forget",
    "review",
    "report",
    "export",
    "rescore",
    "verify",
    "bench",
)


class _ToStderr(logging.Handler):
    """Prints above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        with suppress(OSError):  # The terminal may have gone; the run need not.
            tqdm.write(printable(record.getMessage()), sys.stderr)


_TO_STDERR = _ToStderr()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="uxpr", description="Screen 3D baggage CT scans for electric devices."
    )
    parser.add_argument("--version", action="version", version=f"uxpr {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    logging.getLogger("uxpr_gpu").setLevel(logging.INFO)
    logging.getLogger("uxpr_gpu").addHandler(_TO_STDERR)
    try:
        return args.run(args)
    except (UxprError, OSError) as error:
        print(f"uxpr: {printable(error)}", file=sys.stderr)
        return 128 + error.signal if isinstance(error, Stopped) else 2
    except BackendFault:
        traceback.print_exc()
        return 2
    except KeyboardInterrupt:
        print("uxpr: interrupted.", file=sys.stderr)
        return 130
