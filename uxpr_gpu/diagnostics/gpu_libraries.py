"""The checks of `scripts/gpu_check` for the classifiers that can use a GPU."""

import json
from argparse import Namespace
from typing import Any

import numpy as np

from uxpr_gpu.diagnostics.processes import run_python
from uxpr_gpu.diagnostics.verdicts import Skipped, require
from uxpr_gpu.model.archive import Contents, zipped
from uxpr_gpu.model.estimators import store_member
from uxpr_gpu.predict.members import fit_member
from uxpr_gpu.predict.table import Table
from uxpr_gpu.settings import Boosting, Forests, Predicting

TOLERANCE = 1e-5  # of a probability

_PREDICT_ELSEWHERE = """
import json, os, pathlib, sys, numpy
from uxpr_gpu.model.archive import unzipped
from uxpr_gpu.model.estimators import load_member
os.chdir(sys.argv[1])
contents = unzipped(pathlib.Path("member").read_bytes())
member = load_member(json.loads(contents["entry"]), contents)
numpy.save("found.npy", member.probabilities(numpy.load("features.npy")))
"""


def check_member(options: Namespace, name: str) -> dict[str, Any]:
    """Fit a classifier on the GPU, and have a process that sees no GPU load and use it."""
    if name == "xgboost":
        import xgboost

        if not xgboost.build_info()["USE_CUDA"]:
            raise Skipped("this build of XGBoost has no CUDA")
    rng = np.random.default_rng(0)
    target = np.arange(400) % 2
    table = Table(rng.poisson(20 + 4 * target[:, None], (400, 256)).astype(float), target, target)
    settings = Predicting(xgboost=Boosting(rounds=30), forests=Forests(random_trees=30))
    member = fit_member(name, table[np.arange(300)], 2, settings, gpu=True)
    device = member.estimator.move(gpu=True) if name == "xgboost" else "gpu"
    here = member.probabilities(table.features[300:])
    require(np.mean(here.argmax(axis=1) == target[300:]) > 0.8, "it has not learnt an easy table")
    contents: Contents = {}
    contents["entry"] = json.dumps(store_member(member, name, contents)).encode()
    (options.work / "member").write_bytes(zipped(contents))
    np.save(options.work / "features.npy", table.features[300:])
    run_python("-c", _PREDICT_ELSEWHERE, options.work, gpu=False)
    apart = float(np.abs(np.load(options.work / "found.npy") - here).max())
    require(apart <= TOLERANCE, f"its probabilities on the CPU differ by {apart}")
    require(device == "gpu", "it loads on the CPU, but it did not run on the GPU either")
    return {"largest_difference": apart}
