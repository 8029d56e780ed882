"""Make every table of docs/accuracy.md from simulated bags. Run it again to resume."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from study import detection, paper
from study.hive_cote_trials import hive_cote_trials
from study.workspace import Study

from uxpr_gpu.system.files import writing


def deep_baselines(study: Study) -> str:
    from study.deep_baselines import deep_baselines

    return deep_baselines(study)


PARTS = {
    "paper": paper.end_to_end,
    "default": detection.default,
    "real": detection.real_scan,
    "ingredients": detection.ingredients,
    "sizes": paper.member_sizes,
    "trials": hive_cote_trials,
    "experiments": paper.experiments,
    "deep": deep_baselines,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="for the bags, models, runs and evaluations")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    add("--real", type=Path, metavar="SCAN", help="a real scan for the default model to screen")
    add("--bags", type=int, default=45)
    add("--test-bags", type=int, default=100)
    add("--voxel-mm", type=float, default=2)
    add("--network", default="microsoft/resnet-50", help="a hub ID or a folder (%(default)s)")
    add("--small", action="store_true", help="tiny classifiers, only to see that it all runs")
    study = Study(parser.parse_args())
    lacking = {"real": "--real" * (not study.args.real), "deep": "torch" * (not find_spec("torch"))}
    for name in study.args.parts:
        if lacking.get(name):
            print(f"## {name}\n\nLeft out, as it needs {lacking[name]}.\n")
            continue
        if not (path := study.folder / f"{name}.md").exists():
            tables = PARTS[name](study)
            with writing(path) as aside:
                aside.write_text(tables, "utf-8")
        print(f"## {name}\n\n{path.read_text('utf-8')}", flush=True)


if __name__ == "__main__":
    main()
