"""Store a fitted part of a model as an entry of its description, and at most one file."""

from typing import Any

import numpy as np

from uxpr_gpu.model.archive import Contents, dump_arrays, load_arrays
from uxpr_gpu.model.pickles import dump_estimator, load_estimator
from uxpr_gpu.network.network import Network
from uxpr_gpu.predict.boosting import Boosted
from uxpr_gpu.predict.elastic import ElasticEnsemble
from uxpr_gpu.predict.members import Member

Entry = dict[str, Any]

PICKLED = "pickle"


def store_member(member: Member, name: str, contents: Contents) -> Entry:
    """Add its file to `contents`, and return its entry."""
    estimator = member.estimator
    entry: Entry = {"classes": member.classes.tolist(), "odds": member.odds.tolist()}
    entry |= {"columns": member.columns, "features": list(member.names)}
    if estimator is None:
        return entry | {"type": "constant"}
    if isinstance(estimator, Boosted):
        kind, file, data = "xgboost", f"{name}.ubj", estimator.ubj
    elif isinstance(estimator, ElasticEnsemble):
        arrays = {"references": estimator.references, "target": estimator.target}
        kind, file, data = "elastic_ensemble", f"{name}.npz", dump_arrays(arrays)
        entry["voters"] = estimator.voters
    else:
        kind, file, data = PICKLED, f"{name}.pickle", dump_estimator(estimator)
    contents[file] = data
    return entry | {"type": kind, "file": file}


def load_member(entry: Entry, contents: Contents) -> Member:
    kind = entry["type"]
    estimator: Any = None
    if kind == "xgboost":
        estimator = Boosted(contents[entry["file"]])
    elif kind == "elastic_ensemble":
        estimator = ElasticEnsemble(**load_arrays(contents[entry["file"]]), voters=entry["voters"])
    elif kind != "constant":
        estimator = load_estimator(contents[entry["file"]])
    classes, odds = np.array(entry["classes"], int), np.array(entry["odds"], float)
    return Member(estimator, classes, odds, entry["columns"], tuple(entry["features"]))


def store_field(value: Any, name: str, contents: Contents) -> Any:
    """Store a repacker's member, network or plain value, and return its entry."""
    if isinstance(value, Member):
        return store_member(value, name, contents)
    if isinstance(value, Network):
        layers = {f"layer{i}": matrix for i, matrix in enumerate(value.weights)}
        contents[f"{name}.npz"] = dump_arrays(layers)
        return {"type": "network", "file": f"{name}.npz", "classes": value.classes}
    return value


def load_field(entry: Any, contents: Contents) -> Any:
    if not isinstance(entry, dict):
        return entry
    if entry["type"] == "network":
        return Network(list(load_arrays(contents[entry["file"]]).values()), entry["classes"])
    return load_member(entry, contents)
