"""Report the formats, shapes, voxel sizes, units and problems of scans, without screening them."""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from uxpr_gpu.cli import options
from uxpr_gpu.errors import SetupError
from uxpr_gpu.scans.messages import by
from uxpr_gpu.system.files import printable

if TYPE_CHECKING:
    from uxpr_gpu.scans.checks.clearance import Calibration

_MOST_COMMON = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_inputs(parser)
    parser.add_argument(
        "--samples", type=int, default=5, metavar="N", help="scans to read in full (default: 5)"
    )
    parser.add_argument(
        "-m", "--model", type=Path, help="compare with the scans that it learnt from"
    )
    parser.add_argument("--list", action="store_true", help="list every scan and ignored file")
    options.add_config(parser, "a config whose `read` section applies")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.scans import find_scans
    from uxpr_gpu.scans.checks.clearance import TrainingRange, compare_values
    from uxpr_gpu.scans.checks.survey import survey

    if args.samples < 0:
        raise SetupError("--samples must not be negative.")
    reading, trained_on, limits = options.config(args).read, [], TrainingRange()
    if args.model:
        from uxpr_gpu.model.file import located, read_description
        from uxpr_gpu.model.model import TrainingBag, inspections, training_range

        about = read_description(located(args.model))
        bags = list(map(TrainingBag.from_json, about["bags"]))
        trained_on, limits = inspections(bags), training_range(bags, about["settings"])
    archive = find_scans(args.inputs, reading)
    found = survey(archive.sources, reading, args.samples, limits)

    headers = found.headers.values()
    print(f"Scans: {len(archive.sources)}")
    _tally("Formats", Counter(f"{h.format}, {h.dtype}" for h in headers))
    _tally("Shapes (z, y, x)", Counter(by(h.shape) for h in headers))
    _tally("Spacings (z, y, x)", Counter(_spacing(h.spacing_mm) for h in headers))
    _tally("Units in the headers", Counter(h.units or "not stated" for h in headers))
    _tally("Ignored", archive.ignored_counts)
    if args.list:
        print("\nEvery file")
        for name, h in found.headers.items():
            print(f"  {name}: {h.format}, {by(h.shape)}, {_spacing(h.spacing_mm)}")
        for item in archive.ignored:
            print(f"  {printable(item.path)}: ignored, {item.reason}")
    if found.sampled:
        print("\nRead in full")
    for name, sampled in found.sampled.items():
        low, high = sampled.hu_range
        print(f"  {name}: {'; '.join([sampled.units, f'{low} to {high} HU', *sampled.notes])}")
    values = compare_values([each.inspection for each in found.sampled.values()], trained_on)
    if values:
        _print_calibration(values)
    elif args.model and not trained_on:
        print("\nThe model has no record of its scans' values. Train it anew to compare with them.")
    if values and values.is_off and not found.problems:
        return 3
    if not found.problems:
        print("\nNo problems found. Faults in the voxels show only in scans that are read in full.")
        return 0
    print(f"\nProblems in {len(found.problems)} of {len(archive.sources)} scans")
    for _, problem in sorted(found.problems.items()):
        print(f"  {problem}")
    return 3


def _print_calibration(values: "Calibration") -> None:
    print(
        f"\nPooled, their median matter reads {values.typical_hu:.0f} HU, and that of the model's "
        f"bags {values.expected_hu:.0f} HU: {values.gain:.2f} times as dense."
    )
    if values.is_off:
        print(
            "Problem: that is more than their contents explain, so devices may be missed. Check "
            "the scanner's calibration, --units and --rescale, or train on scans like these."
        )
    else:
        print(f"A factor of up to {values.tolerance:.2f} could be due to their contents.")


def _spacing(spacing_mm: tuple[float, ...] | None) -> str:
    return f"{by(spacing_mm)} mm" if spacing_mm else "unknown"


def _tally(title: str, counts: Counter[str]) -> None:
    if counts:
        print(f"\n{title}")
    shown = counts.most_common(_MOST_COMMON)
    for value, count in shown:
        print(f"  {count:6}  {value}")
    if others := counts.total() - sum(count for _, count in shown):
        print(f"  {others:6}  others")
