"""The options of every command that reads scans."""

import argparse
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--units", choices=("auto", "hu", "mhu", "levels"))
    parser.add_argument("--spacing-mm", type=float, nargs=3, metavar=("Z", "Y", "X"))


def overrides(args: argparse.Namespace) -> dict[str, Any]:
    given = {"units": args.units, "spacing_mm": args.spacing_mm and tuple(args.spacing_mm)}
    return {name: value for name, value in given.items() if value is not None}
