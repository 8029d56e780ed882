"""Turn the contents of a model of format 1 or 2 into those of the current format.

Those pickled every fitted part, under the class paths of their day, and did not name their
features. Nothing else in the package knows of them.
"""

import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu.config import validated
from uxpr_gpu.model.archive import (
    DESCRIPTION,
    GATED_ROWS,
    TABLE,
    Contents,
    dump_array,
    load_array,
    load_table,
)
from uxpr_gpu.model.estimators import PICKLED, store_field, store_member
from uxpr_gpu.model.pickles import RestrictedUnpickler, allowed, can_unpickle
from uxpr_gpu.network.network import Network
from uxpr_gpu.predict.boosting import Boosted
from uxpr_gpu.predict.elastic import ElasticEnsemble
from uxpr_gpu.predict.fitting import EnsembleTrainer
from uxpr_gpu.predict.members import Member
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.machine import usable_cores

_NEW_NAMES = {"framer": "box_regressor", "namer": "class_predictor", "wholeness": "iou_regressor"}
_FITTED = {
    "votes": (),
    "learned": ("ranker", "wholeness", "namer"),
    "linked": ("ranker", "network", "linker", "framer"),
}
_OWN_NAMES = {
    "uxpr_gpu.classifiers.members.Member": Member,
    "uxpr_gpu.classifiers.boosting.Boosted": Boosted,
    "uxpr_gpu.classifiers.elastic.ElasticEnsemble": ElasticEnsemble,
    "uxpr_gpu.network.network.Network": Network,
    "uxpr_gpu.classifiers.storage._named": allowed,
    "uxpr_gpu.classifiers.storage._array": load_array,
    "uxpr_gpu.classifiers.storage._scalar": lambda npy: load_array(npy)[()],
}


class _Unpickler(RestrictedUnpickler):
    own_functions = tuple(_OWN_NAMES.values())

    def find_class(self, module: str, name: str) -> Any:
        return _OWN_NAMES.get(f"{module}.{name}") or super().find_class(module, name)


def upgraded(contents: Contents) -> tuple[dict[str, Any], Contents]:
    """Return the description and the other files of a model of any released format."""
    contents = dict(contents)
    description = json.loads(contents.pop(DESCRIPTION))
    if description["uxpr_model"] >= 3:
        return description, contents

    def load(name: str) -> Any:
        return _Unpickler(io.BytesIO(contents[f"{name}.pickle"])).load()

    names = json.loads(Path(__file__).with_name("format2_features.json").read_text("utf-8"))
    settings, files = description["settings"], {TABLE: contents[TABLE]}
    settings["predict"]["correct_odds"] = True
    method, blocks = settings["repack"]["method"], settings["predict"]["features"]
    features = [name for block, own in names["segments"] if block in blocks for name in own]

    repacker = description["assembler"] or {"threshold": settings["predict"]["threshold"]}
    for old in _FITTED[method]:
        value, new = load(old), _NEW_NAMES.get(old, old)
        if isinstance(value, Member):
            value = replace(value, names=tuple(names[method].get(new, features)))
        repacker[new] = store_field(value, new, files)

    members, readable = {}, can_unpickle(description["libraries"])
    pickled = {name.removesuffix(".pickle") for name in contents if name.endswith(".pickle")}
    for name in sorted(pickled - set(_FITTED[method])):
        if readable or name in ("xgboost", "elastic_ensemble"):
            members[name] = store_member(load(name), name, files)
        else:  # It will be fitted again.
            members[name] = {"type": PICKLED}
    if description["gate"] and not readable:
        files[GATED_ROWS] = dump_array(_gated_rows(settings, files[TABLE]))
    changes = {"uxpr_model": 3, "features": features, "members": members, "assembler": repacker}
    return description | changes, files


def _gated_rows(stored: dict[str, Any], table: bytes) -> np.ndarray:
    """These formats did not record them, so XGBoost's folds are fitted again to find them."""
    settings = validated(Settings, stored, DESCRIPTION)
    trainer = EnsembleTrainer(len(settings.labels.names), settings.predict, threads=usable_cores())
    return np.flatnonzero(trainer.fit_gate(load_table(table, ()))[2])
