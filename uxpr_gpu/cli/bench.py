"""Time each stage and whole runs on this machine, on simulated bags or on your own scans."""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from uxpr_gpu.cli import options
from uxpr_gpu.errors import SetupError
from uxpr_gpu.system.files import read_text, writing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, options.positive(int)
    add("inputs", type=Path, nargs="*", metavar="INPUT", help="default: simulated bags")
    add("-m", "--model", type=Path, help="default: general")
    add("--bags", type=count, default=20, metavar="N", help="in each run (default: 20)")
    add("--voxel-mm", type=float, default=2, metavar="V", help="of simulated bags; 1 is 512 cubed")
    add(
        "--workers",
        type=count,
        nargs="+",
        metavar="N",
        help="the numbers of one-thread workers, or of cards, to try (default: 1 and all)",
    )
    add("--repeats", type=count, default=3, metavar="N", help="of the sieve alone (default: 3)")
    add("--json", type=Path, metavar="FILE", help="write the figures here")
    add("--plot", type=Path, metavar="FILE", help="draw them here, as .png, .svg or .pdf")
    add("--compare", type=Path, metavar="FILE", help="the JSON of an earlier benchmark")
    options.add_device(parser)
    options.add_config(parser, "a config whose `read` section applies")


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.backends.choose import choose
    from uxpr_gpu.batch.pool import Limits
    from uxpr_gpu.batch.screen import Job
    from uxpr_gpu.bench import show
    from uxpr_gpu.bench.inputs import simulated_scans
    from uxpr_gpu.bench.measure import measure
    from uxpr_gpu.diagnostics.verdicts import Disagreement
    from uxpr_gpu.model.file import load_model
    from uxpr_gpu.scans import find_scans
    from uxpr_gpu.system.machine import usable_cores

    earlier = args.compare and _earlier(args.compare)
    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SetupError(f"{args.plot}: end its name in .png, .svg or .pdf.")
    choice, reading = choose(args.device), options.config(args).read
    scaling = args.workers or sorted({1, choice.cards or usable_cores()})
    if 0 < choice.cards < max(scaling):
        raise SetupError(f"There are only {choice.cards} cards. Ask for fewer with --workers.")
    model = load_model(args.model or "general")
    with tempfile.TemporaryDirectory(prefix="uxpr-bench-") as scratch:
        folder = Path(scratch)
        inputs = args.inputs or [simulated_scans(folder, args.bags, args.voxel_mm)]
        sources = find_scans(inputs, reading).sources
        sources = random.Random(0).sample(sources, min(args.bags, len(sources)))
        only = frozenset(source.name for source in sources)
        job = Job(
            inputs, model, folder / "run", reading, args.device, limits=Limits(threads=1), only=only
        )
        try:
            report = measure(job, sources, choice, scaling, args.repeats)
        except Disagreement as error:
            print(f"uxpr: no figures, because {error}.", file=sys.stderr)
            return 1
    print(*show.lines(report, earlier), sep="\n")
    if args.json:
        with writing(args.json) as aside:
            aside.write_text(json.dumps(report, indent=1))
    if args.plot:
        show.plot(report, args.plot)
    return 0


def _earlier(path: Path) -> dict[str, Any]:
    try:
        report = json.loads(read_text(path))
        report["uxpr_bench"]
    except (ValueError, KeyError, TypeError):
        raise SetupError(
            f"{path}: not a benchmark. Name a file from `uxpr bench --json`."
        ) from None
    return report
