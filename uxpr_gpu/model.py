"""A trained model and its file: a zip of its description, training table and classifiers."""

import hashlib
import io
import json
import logging
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu import __version__
from uxpr_gpu.assembly.assembler import Assembler
from uxpr_gpu.assembly.learned import Learned
from uxpr_gpu.assembly.linked import Linked
from uxpr_gpu.classifiers.committee import Committee, Fitter
from uxpr_gpu.classifiers.storage import dump_member, load_member
from uxpr_gpu.classifiers.table import Table
from uxpr_gpu.classifiers.vote import GATEKEEPER, member_names
from uxpr_gpu.config import validated
from uxpr_gpu.errors import SetupError
from uxpr_gpu.files import writing
from uxpr_gpu.machine import usable_cores
from uxpr_gpu.settings import Settings

FORMAT = 2
MAX_BYTES = 2**32  # of its contents, once unzipped

#: These pickle their private state, which another version may read wrongly.
_PICKLING_LIBRARIES = ("aeon", "scikit-learn", "scipy")
_ASSEMBLERS: dict[str, Any] = {"learned": Learned, "linked": Linked}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingBag:
    name: str
    table: str  # the objects.csv that listed it
    digest: str  # see `scan_digest`
    simulated: bool
    classes: list[str]  # of its devices
    boxes: list = field(default_factory=list)  # of its devices, as in `Layout`
    other_boxes: list = field(default_factory=list)  # of its other labelled objects

    @property
    def device_boxes(self) -> np.ndarray:
        return np.array(self.boxes).reshape(-1, 2, 3)


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    committee: Committee
    assembler: Assembler | None  # unless it repacks by votes
    table_file: bytes = field(repr=False)  # kept so that the model can be refitted and extended
    bags: list[TrainingBag]  # numbered as in the table
    held_out: dict[str, dict[str, float]]  # each classifier's scores on segments of unseen bags
    loaded_from: bytes = field(default=b"", repr=False)  # empty if it has been fitted since

    @cached_property
    def table(self) -> Table:
        """The training table. It is far larger than the rest, and screening never opens it."""
        with np.load(io.BytesIO(self.table_file), allow_pickle=False) as arrays:
            _check_size(arrays.zip)
            return Table(**arrays)

    @property
    def threshold(self) -> float:
        """The probability from which something is reported as a device."""
        return self.assembler.threshold if self.assembler else self.settings.predict.threshold

    def with_threshold(self, threshold: float) -> "Model":
        predict = replace(self.settings.predict, threshold=threshold)  # It checks the range.
        if self.assembler:
            assembler = replace(self.assembler, threshold=threshold)
            return replace(self, assembler=assembler, loaded_from=b"")
        return replace(self, settings=replace(self.settings, predict=predict), loaded_from=b"")

    @cached_property
    def file(self) -> bytes:
        """Its file's contents, which hold no time or other trace of when it was fitted."""
        return self.loaded_from or _zipped(self)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.file).hexdigest()

    @property
    def simulated(self) -> bool:
        """Whether any training bag was simulated."""
        return any(bag.simulated for bag in self.bags)

    @property
    def origin(self) -> str:
        """What it was trained on. Every output repeats this."""
        return describe_bags([bag.simulated for bag in self.bags])

    @property
    def notice(self) -> str:
        caution = " Its findings on real scans have not been validated." if self.simulated else ""
        return f"The model was trained on {self.origin}.{caution}"

    def use_gpu(self, gpu: bool) -> str | None:
        """Move XGBoost, and return where it really runs: "gpu", "cpu", or None if unused."""
        member = self.committee.members.get(GATEKEEPER)
        return member.estimator.move(gpu) if member and member.estimator else None


def scan_digest(histograms: np.ndarray) -> str:
    """A scan is known by its segments, under any name and in any format."""
    return hashlib.sha256(histograms.data).hexdigest()[:32]


def describe_bags(simulated: list[bool]) -> str:
    counts = {"labelled": simulated.count(False), "simulated": simulated.count(True)}
    return " and ".join(f"{count} {kind} bags" for kind, count in counts.items() if count)


def _libraries() -> dict[str, str]:
    return {name: version(name) for name in _PICKLING_LIBRARIES}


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
        return "model.json" in archive.namelist()


def save_model(model: Model, path: Path) -> None:
    with writing(path) as aside:
        aside.write_bytes(model.file)


def table_file(table: Table) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, column in table.columns.items():
            np.save(npy := io.BytesIO(), column)
            archive.writestr(
                zipfile.ZipInfo(f"{name}.npy"), npy.getvalue(), zipfile.ZIP_DEFLATED, 1
            )
    return data.getvalue()


def _zipped(model: Model) -> bytes:
    plain = dict(vars(model.assembler)) if model.assembler else {}
    fitted = model.assembler.FITTED if model.assembler else ()
    members = model.committee.members | {name: plain.pop(name) for name in fitted}
    description = {
        "uxpr_model": FORMAT,
        "uxpr_version": __version__,
        "origin": model.notice,
        "libraries": _libraries(),
        "settings": asdict(model.settings),
        "weights": model.committee.weights,
        "gate": model.committee.gate,
        "assembler": model.assembler and plain,
        "held_out": model.held_out,
        "bags": [asdict(bag) for bag in model.bags],
    }
    contents = {"model.json": json.dumps(description, indent=1).encode()}
    for name, member in sorted(members.items()):
        contents[f"{name}.pickle"] = dump_member(member)
        load_member(contents[f"{name}.pickle"])  # Better to fail now than on the night.
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for name, data in contents.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo("table.npz"), model.table_file)
    return zipped.getvalue()


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model that `uxpr train` wrote. No code from the file is run.

    Classifiers that were saved by other versions of their libraries are fitted again from the
    training table, which takes about as long as they first did.
    """
    with _opened(path) as archive:
        return _read(archive, Path(path).read_bytes(), path)


def read_description(path: Path) -> dict[str, Any]:
    """What model.json holds, without loading any classifier."""
    with _opened(path) as archive:
        return _description(archive, path)


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive)
            yield archive
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}. Name a model from `uxpr train`.") from None
    except SetupError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise SetupError(
            f"{path}: not a usable model ({error}). Copy it again, or make one with `uxpr train`."
        ) from error


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
        raise SetupError(f"The model holds over {MAX_BYTES} bytes. Train on fewer bags.")


def _description(archive: zipfile.ZipFile, path: Any) -> dict[str, Any]:
    description = json.loads(archive.read("model.json"))
    if description["uxpr_model"] > FORMAT:
        raise SetupError(f"{path}: made by uxpr {description['uxpr_version']}. Upgrade to open it.")
    return description | {"settings": validated(Settings, description["settings"], str(path))}


def _read(archive: zipfile.ZipFile, file: bytes, path: Any) -> Model:
    description = _description(archive, path)
    settings = description["settings"]
    names = member_names(settings.predict)
    stale = [n for n in names if n != GATEKEEPER and description["libraries"] != _libraries()]

    def members(*wanted: str) -> dict[str, Any]:
        return {name: load_member(archive.read(f"{name}.pickle")) for name in wanted}

    plain, kind = description["assembler"], _ASSEMBLERS.get(settings.repack.method)
    model = Model(
        settings,
        Committee(members(*() if stale else names), description["weights"], description["gate"]),
        kind and kind(**plain, **members(*kind.FITTED)),
        archive.read("table.npz"),
        [TrainingBag(**bag) for bag in description["bags"]],
        description["held_out"],
        loaded_from=file,
    )
    if not stale:
        return model
    log.warning(
        f"{path} was saved with other library versions, so its classifiers will be fitted again. "
        "To do that once and for all: uxpr train --extend MODEL -o NEW_MODEL"
    )
    fitter = Fitter(len(settings.labels.names), settings.predict, threads=usable_cores())
    committee, _ = fitter.committee(model.table, every_row=bool(plain))
    return replace(model, committee=committee, loaded_from=b"")
