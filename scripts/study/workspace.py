"""The study's bags, models and evaluations, each made when it is first needed."""

import argparse
import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from uxpr_gpu.cli import main as uxpr
from uxpr_gpu.config import load_config
from uxpr_gpu.evaluation.cache import key_of
from uxpr_gpu.evaluation.dataset import Dataset

Config = dict[str, Any]

ROOT = Path(__file__).parents[2]
SEEDS, TEST_SEED = {"train": 0, "tune": 1}, 1003
#: The test bags, with voxels of these multiples of the usual size: in the plane, and across it.
OTHER_VOXELS = {"test-uneven": (0.75, 1.25), "test-coarse": (2, 2)}
_SMALL = {
    "folds": 2,
    "xgboost": {"rounds": 10},
    "forests": {"random_trees": 3, "rotation_trees": 2},
    "most_segments": 30,
    "held_out_segments": 20,
    "hive_cote": {"trees": 3, "shapelet_candidates": 20, "shapelets": 5, "boss_candidates": 2}
    | {"boss_members": 2, "elastic_options": 1, "elastic_references": 5},
}


class Study:
    def __init__(self, args: argparse.Namespace) -> None:
        """Other code or libraries get another folder, so that one table never mixes two."""
        self.args, self.small = args, args.small
        self.folder = args.folder / key_of(args.small)[:8]
        self.cache = self.folder / ".uxpr-cache"
        self.folder.mkdir(parents=True, exist_ok=True)

    def run(self, *arguments: object, codes: tuple[int, ...] = (0,)) -> None:
        with contextlib.redirect_stdout(sys.stderr):
            if (code := uxpr([str(argument) for argument in arguments])) not in codes:
                raise SystemExit(code)

    def bags(self, name: str) -> Path:
        table, args, mm = (
            self.args.folder.absolute() / name / "objects.csv",
            self.args,
            self.args.voxel_mm,
        )
        count, seed = args.bags if name in SEEDS else args.test_bags, SEEDS.get(name, TEST_SEED)
        options = table.parent, "--bags", count, "--seed", seed
        if table.exists():
            return table
        if name == "strange":
            command = sys.executable, "-m", "tests.second_generator", *options, "--half", "tuning"
            subprocess.run([*map(str, command)], cwd=ROOT, stdout=2, check=True)
        else:
            narrow, thick = (mm * k for k in OTHER_VOXELS.get(name, (1, 1)))
            self.run("simulate", *options, "--voxel-mm", narrow, "--slice-mm", thick)
        return table

    def config(self, name: str, config: Config) -> Path:
        if self.small:
            config = config | {"predict": config.get("predict", {}) | _SMALL}
            config["repack"] = config.get("repack", {}) | {"network_steps": 5}
            config["unpack"] = config.get("unpack", {}) | {"working_voxel_mm": None}
        (path := self.folder / f"{name}.yaml").write_text(yaml.safe_dump(config))
        return path

    def dataset(self, bags: str, base: str) -> Dataset:
        config = load_config(self.config(base, {"base": base}))
        return Dataset(self.bags(bags), config, "cpu", self.cache)

    def model(self, base: str) -> tuple[Path, float]:
        """A shipped config's model, and the minutes that `uxpr train` took from the scans."""
        path, table = self.folder / f"{base}.uxpr", self.bags("train")
        if not (timing := path.with_suffix(".json")).exists():
            config, started = self.config(base, {"base": base}), time.monotonic()
            self.run("train", table, "-o", path, "-c", config, "--cache", self.cache)
            timing.write_text(json.dumps((time.monotonic() - started) / 60))
        return path, json.loads(timing.read_text())

    def screened(self, base: str, bags: str) -> pd.DataFrame:
        """Screen some bags with a shipped config's model, and return its detection.csv."""
        table, run = self.bags(bags), self.folder / f"{base}-on-{bags}"
        if not (found := run / "scores/detection.csv").exists():
            model = self.model(base)[0]
            self.run("screen", table.parent / "scans", "-m", model, "-o", run, codes=(0, 3))
            self.run("evaluate", table, "--run", run, "-o", found.parent, codes=(0, 3))
        return pd.read_csv(found)

    def evaluate(self, name: str, config: Config, *options: object) -> Path:
        """Return the evaluation's folder."""
        output, how = self.folder / name, ("-c", self.config(name, config), "--cache", self.cache)
        self.run("evaluate", self.bags("train"), "-o", output, *how, *options)
        return output

    def tested(self, name: str, config: Config, *options: object) -> Path:
        options = options or ("--experiments", "segments")
        return self.evaluate(name, config, "--test", self.bags("test"), *options)
