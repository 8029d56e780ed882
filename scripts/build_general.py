"""Rebuild the shipped model `general` from seeds. Run it again to resume."""

import argparse
import logging
from pathlib import Path

from uxpr_gpu.backends.choose import choose
from uxpr_gpu.config import load_config
from uxpr_gpu.model.file import GENERAL
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.training.pretrain import Series, pretrain
from uxpr_gpu.training.resources import Resources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="for the bags, at 10 MB each, and checkpoints")
    add("-o", "--output", type=Path, default=GENERAL, help="default: the package's own file")
    add("-c", "--config", default="general")
    add("--bags", type=int, nargs=4, default=Series(), metavar="N", help="in each series")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    resources = Resources(choose("auto").name, usable_cores(), args.folder)
    pretrain(load_config(args.config).settings, Series(*args.bags), resources).save(args.output)


if __name__ == "__main__":
    main()
