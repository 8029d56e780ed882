"""Write one scan's findings for another program, or draw its channels."""

import argparse
from pathlib import Path

from uxpr_gpu.errors import SetupError

#: Each format, and how its files' names end, by which other programs know them.
_ENDINGS = {
    "nifti": (".nii.gz", ".nii"),
    "slicer": (".seg.nrrd",),
    "dicos": ("",),
    "channels": (".png",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN")
    add("scan", metavar="SCAN", help="its name in summary.csv")
    add("--format", type=str.lower, choices=_ENDINGS, required=True)
    add("-o", "--output", type=Path, required=True, metavar="PATH", help="the file to write")
    add("--rating", action="store_true", help="nifti: the rating, in place of device numbers")
    add("--overwrite", action="store_true", help="replace PATH if it exists")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.results.hdf5 import open_file
    from uxpr_gpu.results.masks import export_nifti, export_slicer
    from uxpr_gpu.results.run import Run

    path, endings = args.output, _ENDINGS[args.format]
    if not path.name.lower().endswith(endings):
        raise SetupError(f"{path}: end its name in {' or '.join(endings)}.")
    if args.rating and args.format != "nifti":
        raise SetupError("--rating goes with --format nifti.")
    if path.exists() and not args.overwrite:
        raise SetupError(f"{path}: exists. Choose another name, or add --overwrite.")
    state = Run.open(args.folder)
    # An empty mask, or a report with no threats, would read as a bag without devices.
    outcome = state.screened(args.scan, or_not_cleared=args.format == "channels")
    with open_file(state.result(outcome.scan)) as result:
        if args.format == "nifti":
            export_nifti(result, path, "rating" if args.rating else "device_labels")
        elif args.format == "slicer":
            export_slicer(result, path)
        elif args.format == "dicos":
            from uxpr_gpu.results.dicos import export_dicos

            export_dicos(result, path)
        else:
            from uxpr_gpu.review.channels import draw_channels

            draw_channels(result, path)
    print(*filter(None, [state.manifest.notice, outcome.caution, f"Wrote {path}."]), sep="\n")
    return 0
