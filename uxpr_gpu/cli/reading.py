"""The options of every command that reads scans."""

import argparse
from dataclasses import fields
from typing import Any, get_args

from uxpr_gpu.errors import SetupError
from uxpr_gpu.scans.options import ByteOrder, RawType, Reading, Units


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading scans (see docs/formats.md)").add_argument
    zyx = ("Z", "Y", "X")
    add(
        "--units",
        type=str.lower,
        choices=get_args(Units),
        help="hu has air at -1000, mhu has air at 0, levels are 0..255 (default: auto)",
    )
    add(
        "--rescale",
        type=float,
        nargs=2,
        metavar=("SLOPE", "INTERCEPT"),
        help="scale the values of files that do not state their units",
    )
    add("--spacing-mm", type=float, nargs=3, metavar=zyx, help="voxel size of files without one")
    add(
        "--override-spacing",
        action="store_true",
        default=None,
        help="use --spacing-mm even for files that state a voxel size",
    )
    add("--raw-shape", type=int, nargs=3, metavar=zyx, help="shape of files without a header")
    add("--raw-dtype", choices=get_args(RawType), metavar="TYPE", help="their type: %(choices)s")
    add("--raw-byte-order", choices=get_args(ByteOrder), help="their byte order (default: little)")
    add("--raw-offset-bytes", type=int, metavar="N", help="bytes before their first voxel")
    add("--dataset", metavar="NAME", help="the scan in HDF5 files that hold several volumes")


def overrides(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Reading` that were given on the command line."""
    given: dict[str, Any] = {
        field.name: tuple(value) if isinstance(value, list) else value
        for field in fields(Reading)
        if (value := getattr(args, field.name, None)) is not None
    }
    try:
        Reading(**given)
    except ValueError as error:
        raise SetupError(f"{error}. See --help.") from None
    return given
