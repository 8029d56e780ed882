"""Write findings for another program, or draw the channels: of one scan, or of a whole run."""

import argparse
from pathlib import Path

from uxpr_gpu.errors import SetupError
from uxpr_gpu.system.files import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN")
    add("scan", nargs="?", metavar="SCAN", help="its name in summary.csv (default: every scan)")
    add("--format", type=str.lower, choices=("nifti", "slicer", "dicos", "channels"), required=True)
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="PATH",
        help="a file, or without SCAN a folder",
    )
    add("--flagged", action="store_true", help="only the flagged scans")
    add("--with-ct", action="store_true", help="also write the CT, as NIfTI or NRRD, beside each")
    add("--inputs", type=Path, nargs="+", default=(), metavar="INPUT", help="if the scans moved")
    add("--rating", action="store_true", help="nifti: the rating, in place of device numbers")
    add("--overwrite", action="store_true", help="replace files that exist")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.export.files import Export, export
    from uxpr_gpu.results.run import Run

    state = Run.open(args.folder)
    how = Export(args.format, args.rating, args.with_ct, args.overwrite, args.inputs)
    if args.scan and args.flagged:
        raise SetupError("Name a scan or give --flagged, but not both.")
    if args.scan:
        wanted = [state.screened(args.scan, or_not_cleared=args.format == "channels")]
        paths = {wanted[0].scan: args.output}
    else:
        wanted = [o for o in state.outcomes.values() if o.devices or not args.flagged]
        paths = {o.scan: how.path_in(args.output, o.scan) for o in wanted if how.can_show(o)}
    faults = list(export(state, paths, how))
    faults += [f"{o.scan}: not exported. {o.error}" for o in wanted if o.scan not in paths]
    cautions = [f"{o.scan}: {o.caution}" for o in wanted if o.caution and o.scan in paths]
    print(*map(printable, (state.manifest.notice, *cautions, *faults)), sep="\n")
    print(f"Wrote {'' if args.scan else f'{len(paths)} scans to '}{printable(args.output)}.")
    return 3 if faults else 0
