"""Make the tables of docs/accuracy.md from simulated bags. Run it again to resume."""

import argparse
import contextlib
import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from uxpr_gpu.cli import main as uxpr
from uxpr_gpu.settings import Unpacking

SEEDS, TEST_SEED = {"train": 0, "test-more": 1002}, 1001
#: The test bags, scanned in other ways. The last has voxels of 3/4 x 3/4 x 5/4 the usual size.
SCANNERS = {
    "test-drift": "--drift 0.03",
    "test-noise": "--noise 2",
    "test-voxel": "--voxel-mm {narrow} --slice-mm {thick}",
}
SMALL = {
    "folds": 2,
    "xgboost": {"rounds": 10},
    "forests": {"random_trees": 3, "rotation_trees": 2},
    "most_segments": 30,
    "held_out_segments": 20,
    "hive_cote": {"trees": 3, "shapelet_candidates": 20, "shapelets": 5, "boss_candidates": 2}
    | {"boss_members": 2, "elastic_options": 1, "elastic_references": 5, "elastic_bins": 16},
}


def ingredients() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each config adds one thing to the one before."""
    yield "The paper's method", {"base": "experiments", "predict": {"classifiers": ["hive_cote"]}}
    yield "XGBoost in HIVE-COTE's place", {"base": "paper", "predict": {"classifiers": ["xgboost"]}}
    config: dict[str, Any] = {
        "unpack": {"scales": list(Unpacking.scales), "changes": "absolute", "lowest_level": 0},
        "predict": {"classifiers": ["xgboost"], "features": ["levels"]},
        "repack": {"method": "votes", "join_parts": False},
    }
    yield "Stricter labels, cumulative levels", config
    config["repack"] |= {"method": "learned", "most_false_per_bag": 0.3}
    yield "The learned repack", config
    del config["unpack"]
    yield "15 scales, bright changes only", config
    config["predict"]["features"] += ["surroundings", "shape"]
    yield "Surroundings and shape", config
    del config["predict"]["features"]
    yield "Parents and children", config
    del config["repack"]["join_parts"]
    yield "Joining near parts", config
    del config["predict"]
    yield "HIVE-COTE behind the gate", config
    yield "The network and links: `default`", {}


class Study:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.folder = args, args.folder

    def run(self, *arguments: object) -> None:
        with contextlib.redirect_stdout(sys.stderr):
            if code := uxpr([str(argument) for argument in arguments]):
                raise SystemExit(code)

    def bags(self, name: str) -> Path:
        table, args, mm = self.folder / name / "objects.csv", self.args, self.args.voxel_mm
        count, seed = args.bags if name == "train" else args.test_bags, SEEDS.get(name, TEST_SEED)
        scanner = SCANNERS.get(name, "").format(narrow=0.75 * mm, thick=1.25 * mm).split()
        if not table.exists():
            self.run(
                "simulate",
                table.parent,
                "--bags",
                count,
                "--seed",
                seed,
                "--voxel-mm",
                mm,
                *scanner,
            )
        return table

    def evaluate(self, name: str, config: dict[str, Any], *options: object) -> Path:
        if self.args.small:
            config = config | {"predict": config.get("predict", {}) | SMALL}
            config["repack"] = config.get("repack", {}) | {"network_steps": 5}
        table, output = self.bags("train"), self.folder / name
        output.with_suffix(".yaml").write_text(yaml.safe_dump(config))
        cache = "--cache", self.folder / ".uxpr-cache"
        self.run(
            "evaluate", table, "-o", output, "-c", output.with_suffix(".yaml"), *cache, *options
        )
        return output

    def paper(self) -> None:
        sizes = ("--folds", 2, "--packed-bags", 2) if self.args.small else ()
        output = self.evaluate("paper", {"base": "experiments"}, *sizes)
        print_classifiers(rows(output / "classifiers.csv"))
        found = rows(output / "detection.csv")
        names = dict.fromkeys(row["classifier"] for row in found)
        print_detection({name: [r for r in found if r["classifier"] == name] for name in names})

    def tested(self, name: str, config: dict[str, Any], bags: str, *options: object) -> list[dict]:
        options = options or ("--experiments", "segments")
        return rows(
            self.evaluate(name, config, "--test", self.bags(bags), *options) / "detection.csv"
        )

    def ingredients(self) -> None:
        steps = enumerate(ingredients())
        print_detection({t: self.tested(f"step-{i}", config, "test") for i, (t, config) in steps})

    def robustness(self) -> None:
        names = "test", "test-more", *SCANNERS
        found = {name: self.tested(f"on-{name}", {}, name) for name in names}
        unseen = "--experiments", "unseen-devices", "--folds", 2 if self.args.small else 6
        print_detection(found | {"unseen classes": self.tested("unseen", {}, "test", *unseen)})


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def print_table(header: list[str], body: list[list[str]]) -> None:
    for cells in (header, ["---"] * len(header), *body):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def short(number: str, digits: int) -> str:
    return f"{float(number):.{digits}f}".removeprefix("0") if number else ""


def print_classifiers(found: list[dict[str, str]]) -> None:
    """Each cell is accuracy / AUROC / sensitivity / specificity."""
    measures = ("accuracy", "auroc", "sensitivity", "specificity")
    experiments = list(dict.fromkeys(row["experiment"] for row in found))
    body: dict[str, list[str]] = {}
    for row in found:
        body.setdefault(row["classifier"], []).append("/".join(short(row[m], 3) for m in measures))
    for part in (slice(4), slice(4, None)):
        print_table(
            ["", *experiments[part]], [[name, *cells[part]] for name, cells in body.items()]
        )


def print_detection(found: dict[str, list[dict[str, str]]]) -> None:
    def cell(row: dict[str, str]) -> str:
        ends = [short(row[end], 2) for end in ("value", "low", "high")]
        return "{} ({}-{})".format(*ends) if row["value"] else ""

    header = ["", *(row["measure"].replace("_", " ") for row in next(iter(found.values())))]
    print_table(header, [[name, *map(cell, its_rows)] for name, its_rows in found.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, parts = parser.add_argument, ["paper", "ingredients", "robustness"]
    add("folder", type=Path, metavar="DIR", help="for the bags, and each evaluation's files")
    add("--parts", nargs="+", choices=parts, default=parts)
    add("--bags", type=int, default=45)
    add("--test-bags", type=int, default=100)
    add("--voxel-mm", type=float, default=2)
    add("--small", action="store_true", help="tiny classifiers, only to see that it all runs")
    study = Study(parser.parse_args())
    for part in study.args.parts:
        getattr(study, part)()


if __name__ == "__main__":
    main()
