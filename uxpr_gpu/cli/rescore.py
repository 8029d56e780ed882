"""Judge a run's stored segments with another model or threshold, without reading the scans."""

import argparse
from pathlib import Path

from uxpr_gpu.cli.screen import add_workers, conclude, working
from uxpr_gpu.errors import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN")
    add("-m", "--model", type=Path, help="default: the run's own")
    add("-o", "--output", type=Path, required=True, metavar="RUN2", help="a new run folder")
    add("--threshold", type=_probability, metavar="P", help="report devices from this probability")
    add_workers(parser)


def _probability(text: str) -> float:
    if not 0.001 <= float(text) <= 0.999:
        raise argparse.ArgumentTypeError(f"must be from 0.001 to 0.999, not {text}")
    return float(text)


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.batch.screen import Job, screen_archive
    from uxpr_gpu.model.file import load_model, read_description
    from uxpr_gpu.repack.methods import method_of
    from uxpr_gpu.results.run import MODEL, Run

    if not (args.model or args.threshold):
        raise SetupError("Nothing would change. Give a model with -m, or a --threshold.")
    if args.output.resolve().is_relative_to(args.folder.resolve()):
        raise SetupError(f"{args.output}: lies in the run itself. Choose another folder.")
    earlier, model = Run.open(args.folder), load_model(args.model or args.folder / MODEL)
    made_with = read_description(args.folder / MODEL)["settings"]
    if changed := model.settings.differ(made_with, "unpack", "extract"):
        raise SetupError(
            f"{args.model}: its `{changed[0]}` settings differ from those of {args.folder}, so it "
            "needs other segments. Use `uxpr screen`."
        )
    if model.repacker.needs_miniature and not method_of(made_with).needs_miniature:
        raise SetupError(
            f"{args.model}: its network needs miniatures of the bags, which {args.folder} does not "
            "hold. Use `uxpr screen`, or a model trained with `repack.method: learned`."
        )
    if args.threshold:
        model = model.with_threshold(args.threshold)
    inputs = [Path(path) for path in earlier.manifest.inputs]
    job = Job(inputs, model, args.output, earlier.reading, earlier=earlier, **working(args))
    return conclude(screen_archive(job))
