"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from uxpr_gpu.cli import reading

if TYPE_CHECKING:
    from uxpr_gpu.config import Config


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        return kind(text)

    return number


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="a scan, a folder or a list of them"
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        type=str.lower,
        choices=("auto", "gpu", "cpu"),
        default="auto",
        help="where the voxel work runs (default: auto, a GPU if there is a usable one)",
    )


def add_config(parser: argparse.ArgumentParser, purpose: str) -> None:
    """Add -c and the options that override its `read` section."""
    parser.add_argument("-c", "--config", help=purpose)
    reading.add_arguments(parser)


def config(args: argparse.Namespace) -> "Config":
    from uxpr_gpu.config import config_with

    return config_with(args.config, reading.overrides(args))
