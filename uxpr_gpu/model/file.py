"""Write and read a model's file. docs/results.md describes the format."""

import json
import logging
import os
import tempfile
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from uxpr_gpu import __version__
from uxpr_gpu.config import validated
from uxpr_gpu.errors import SetupError
from uxpr_gpu.model.archive import (
    DESCRIPTION,
    FORMAT,
    GATED_ROWS,
    TABLE,
    Contents,
    blaming_model,
    dump_array,
    dump_table,
    load_array,
    load_table,
    model_file,
    unzipped,
)
from uxpr_gpu.model.estimators import PICKLED, load_field, load_member, store_field, store_member
from uxpr_gpu.model.migration import upgraded
from uxpr_gpu.model.model import Change, Model, TrainingBag, notice_for
from uxpr_gpu.model.pickles import can_unpickle, pickling_versions
from uxpr_gpu.predict.ensemble import Ensemble
from uxpr_gpu.predict.members import fit_member
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import member_names
from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.files import AnyPath

GENERAL = Path(__file__).with_name("general.uxpr")

log = logging.getLogger(__name__)


def new_model(
    settings: Settings,
    ensemble: Ensemble,
    repacker: Repacker,
    table: Table,
    bags: list[TrainingBag],
    held_out: dict[str, dict[str, float]],
    has_whole_table: bool = True,
) -> Model:
    """Return the model as its file gives it: better to fail now than on the night."""
    contents: Contents = {}
    members = sorted(ensemble.members.items())
    description = {
        "uxpr_model": FORMAT,
        "uxpr_version": __version__,
        "origin": notice_for(bags),
        "libraries": pickling_versions(),
        "settings": asdict(settings),
        "features": ensemble.names,
        "members": {name: store_member(member, name, contents) for name, member in members},
        "weights": ensemble.weights,
        "gate": ensemble.gate,
        "assembler": {name: store_field(v, name, contents) for name, v in vars(repacker).items()},
        "held_out": held_out,
        "whole_table": has_whole_table,
        "bags": [asdict(bag) for bag in bags],
    }
    if ensemble.gated_rows is not None:
        contents[GATED_ROWS] = dump_array(ensemble.gated_rows)
    return _read(model_file(description, contents | {TABLE: dump_table(table)}), "The new model")


def load_model(path: AnyPath = GENERAL) -> Model:
    """Open "general", or a model that `uxpr train` wrote. No code from the file is run.

    If aeon, scikit-learn or SciPy has changed version since, the classifiers that they pickled are
    fitted again from the training table. The model's digest stays the same.
    """
    read_description(
        path := located(path)
    )  # It refuses another kind of file before all of that is read.
    with blaming_model(path):
        return _read(path.read_bytes(), path)


def located(model: AnyPath) -> Path:
    is_shipped = os.fspath(model).lower() == GENERAL.stem and not os.path.isfile(model)
    return GENERAL if is_shipped else Path(model)


def as_model(model: Model | AnyPath) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def read_description(path: Path) -> dict[str, Any]:
    """The settings, bags and origin of a model of any format, without loading a classifier."""
    with blaming_model(path):
        description = json.loads(unzipped(path, only=DESCRIPTION)[DESCRIPTION])
        if description["uxpr_model"] > FORMAT:
            raise SetupError(
                f"{path}: made by uxpr {description['uxpr_version']}. Upgrade to open it."
            )
        return description | {"settings": validated(Settings, description["settings"], str(path))}


def _read(file: bytes, path: object) -> Model:
    description, contents = upgraded(unzipped(file))
    settings, refitted_file = validated(Settings, description["settings"], str(path)), b""
    names = member_names(settings.predict)
    pickled = [name for name in names if description["members"][name]["type"] == PICKLED]
    if pickled and not can_unpickle(description["libraries"]):
        log.log(
            logging.DEBUG if path == GENERAL else logging.WARNING,
            f"{path} was saved with other library versions, so {', '.join(pickled)} will be fitted "
            "again. To do that once and for all: uxpr train --extend MODEL -o NEW_MODEL",
        )
        _refit(pickled, settings, description, contents)
        refitted_file = model_file(description, contents)
    if TABLE not in contents:
        raise KeyError(TABLE)
    ensemble = Ensemble(
        {name: load_member(description["members"][name], contents) for name in names},
        description["weights"],
        description["gate"],
        tuple(description["features"]),
    )
    fields = {name: load_field(entry, contents) for name, entry in description["assembler"].items()}
    bags = [*map(TrainingBag.from_json, description["bags"])]
    stored = description["held_out"], file, refitted_file, description.get("whole_table", True)
    changes = [Change(**change) for change in description.get("changes", [])]
    return Model(settings, ensemble, method_of(settings)(**fields), bags, *stored, changes)


def _refit(
    names: list[str], settings: Settings, description: dict[str, Any], contents: Contents
) -> None:
    """Replace some members by new fits to the rows that they first learnt from."""
    table = load_table(contents[TABLE], tuple(description["features"]))
    if GATED_ROWS in contents:
        table = table[load_array(contents[GATED_ROWS])]
    for name in names:
        member = fit_member(name, table, len(settings.labels.names), settings.predict, gpu=False)
        description["members"][name] = store_member(member, name, contents)
    description["libraries"] = pickling_versions()


def check_writable(path: Path) -> None:
    """Find out before training whether its result can be saved, and only over another model."""
    if path.exists() and not (
        path.is_file() and zipfile.is_zipfile(path) and _describes_model(path)
    ):
        raise SetupError(f"{path}: exists and is not a model. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


def _describes_model(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return DESCRIPTION in archive.namelist()
