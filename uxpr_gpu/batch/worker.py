"""What runs on a worker. Each task finds the model and backend in the worker's `WorkerState`."""

import errno
import json
import math
import socket
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu import __version__
from uxpr_gpu.backends.choose import Device, card_identifiers, make_backend
from uxpr_gpu.batch import handoff
from uxpr_gpu.batch.messages import Bag, Cause, ScanTask, TaskFailure, TooBig, WorkerInfo
from uxpr_gpu.errors import BackendFault, ScanError, SetupError, UnusableCard, blaming_backend
from uxpr_gpu.extract.measure import Measurements
from uxpr_gpu.model.file import load_model
from uxpr_gpu.model.pickles import library_versions, pickling_versions
from uxpr_gpu.pipeline import conclude, measure
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.predict.table import Features
from uxpr_gpu.results.hdf5 import damage_to, open_file, read_inspection, read_segments, write_result
from uxpr_gpu.results.manifest import MODEL, model_in_use
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.review.details import draw_pictures
from uxpr_gpu.scans import Reading, Scan, peek_source, read_source
from uxpr_gpu.scans.contents import read_unchanging
from uxpr_gpu.scans.inspection import inspect_scan
from uxpr_gpu.system.machine import allocation, free_memory_bytes, return_freed_memory, usable_cores
from uxpr_gpu.unpack.levels import scan_levels
from uxpr_gpu.unpack.memory import sieving_bytes
from uxpr_gpu.unpack.working_grid import working_shape

#: The attributes of a result that stay true when its segments are judged anew.
_OF_UNPACKING = {
    *("source_digest", "source_bytes", "units", "placed", "notes", "tags", "instances"),
    *("itk_affine", "backend", "hardware", "device_bytes"),
}

#: A method of `WorkerState` that takes a number of threads and a bag, and advances the bag.
Stage = Callable[["WorkerState", int, Bag], None]


class WorkerState:
    def __init__(self, token: str, folder: Path, digest: str, card: int | None) -> None:
        self.token, self.outbox, self.card = token, handoff.Outbox(), None
        self._aeon_lock = threading.Lock()
        if not (folder / MODEL).exists():
            raise SetupError(f"it cannot see {folder}. Every machine needs it under that path.")
        if card is not None:
            from uxpr_gpu.batch.card import Card

            self.card = Card(card)
        with self.on_own_card():
            self.model = load_model(model_in_use(folder))
            if self.model.digest != digest:
                raise SetupError(f"it sees another model in {folder} than this machine does.")
            self.settings = self.model.settings
            self.xgboost_device = self.model.ensemble.use_gpu(card is not None)
            self._warm_up()

    def on_own_card(self) -> Any:
        return self.card.current() if self.card else nullcontext()

    def _warm_up(self) -> None:
        """Compile everything now, so that no scan's deadline pays, and no scan takes the blame."""
        hu = np.full((16, 16, 16), -1000, np.int16)
        hu[2:7, 2:7, 2:7], hu[9:12, 9:12, 9:12], hu[10, 10, 10] = 500, 900, 0
        scale_mm3 = self.settings.unpack.scales[0] * self.settings.unpack.reference_voxel_mm3
        side_mm = (scale_mm3 / 100) ** (1 / 3)
        bag = Bag(ScanTask(Path(), Path(), {}), Reading())
        self._keep_levels(bag, Scan.from_array(hu, (side_mm,) * 3))
        with blaming_backend() if self.card else nullcontext():
            self.measure(1, bag)
        self.describe(1, bag)
        self.gate(1, bag)
        assert bag.suspects is not None
        (bag.opinions,), _ = self.judge(1, [bag.suspects])
        self._conclude(bag)

    def advance(
        self, threads: int, bag: Bag, stages: Sequence[Stage], granted_bytes: float | None
    ) -> Bag | TooBig:
        """Run some stages, and leave their outputs where this machine's workers can take them."""
        if granted_bytes is not None and not isinstance(bag.task.source, Path):
            # Reading peaks at three times the scan's size. Each thread holds a level's runs.
            per_voxel = 6 + 3 * threads * (WorkerState.measure in stages)
            with bag.timings.of("read"):
                need_bytes = per_voxel * peek_source(bag.task.source, bag.reading).voxels
            if need_bytes > granted_bytes:
                return TooBig(need_bytes)
        for stage in stages:
            if stage is WorkerState.measure and granted_bytes is not None:
                with bag.timings.of("levels"):
                    (levels, affine), unpack = bag.outputs["levels"], self.settings.unpack
                    working = math.prod(working_shape(levels.shape, affine, unpack))
                    each = working / levels.size * sieving_bytes(levels, unpack.lowest_level)
                    need_bytes = 6 * max(bag.voxels, working) + int(threads * each)
                if need_bytes > granted_bytes:
                    return TooBig(need_bytes)
            stage(self, threads, bag)
        with bag.timings.of("handoff"):
            for name, value in bag.outputs.items():
                if not isinstance(value, handoff.Handle):
                    bag.outputs[name] = self.outbox.put(value)
        return bag

    def _take(self, bag: Bag, name: str, allocate: Callable[..., np.ndarray] = np.empty) -> Any:
        value = bag.outputs.pop(name)
        with bag.timings.of("handoff"):
            return handoff.take(value, allocate) if isinstance(value, handoff.Handle) else value

    def read(self, _threads: int, bag: Bag) -> None:
        assert not isinstance(bag.task.source, Path)
        with bag.timings.of("read"):
            scan, contents = read_unchanging(bag.task.source, bag.reading, read_source)
        bag.about |= zip(
            ("source_fingerprint", "source_digest", "source_bytes"), contents, strict=True
        )
        self._keep_levels(bag, scan)

    def _keep_levels(self, bag: Bag, scan: Scan) -> None:
        with bag.timings.of("inspect"):
            bag.inspection = inspect_scan(scan)
        with bag.timings.of("levels"):
            bag.outputs["levels"] = scan_levels(scan, self.settings.unpack), scan.affine
        bag.about |= {"units": scan.units, "placed": scan.placed, "notes": "\n".join(scan.notes)}
        bag.about["tags"], bag.voxels = json.dumps(scan.tags), scan.hu.size
        bag.about["instances"] = json.dumps(scan.instances)
        if scan.itk_affine is not None:
            bag.about["itk_affine"] = scan.itk_affine

    def measure(self, threads: int, bag: Bag) -> None:
        if card := self.card:
            levels, affine = self._take(bag, "levels", card.pinned)
            with bag.timings.of("upload"):
                backend, levels = card.backend, card.upload(levels)
        else:
            backend, (levels, affine) = make_backend("cpu", threads), self._take(bag, "levels")
        with card.lock if card else nullcontext():
            bag.outputs["segments"] = measure(backend, levels, affine, self.settings, bag.timings)
        bag.about |= {"backend": backend.name, "hardware": backend.hardware}
        bag.about["device_bytes"] = backend.held_bytes()

    def recall(self, _threads: int, bag: Bag) -> None:
        """In place of `read` and `measure`, take the segments from an earlier result."""
        result = bag.task.source
        assert isinstance(result, Path)
        with bag.timings.of("read"), damage_to(result), open_file(result) as file:
            bag.outputs["segments"] = read_segments(file)
            bag.inspection = read_inspection(file)
            bag.about |= {name: file.attrs[name] for name in _OF_UNPACKING & file.attrs.keys()}
            bag.voxels = int(file.attrs["shape"].prod())

    def describe(self, _threads: int, bag: Bag) -> None:
        found = self._take(bag, "segments")
        with bag.timings.of("features"):
            segments = found.to_segments() if isinstance(found, Measurements) else found
            bag.outputs["features"] = self.model.features(segments)
        bag.outputs["segments"] = segments

    def gate(self, _threads: int, bag: Bag) -> None:
        """Ask XGBoost, and set aside the rows that the other classifiers are to judge."""
        rows = self._take(bag, "features")
        with bag.timings.of("predict"):
            bag.outputs["gated"] = gated = self.model.ensemble.predict_first(rows)
        bag.suspects = rows[gated.passed]
        bag.about["xgboost_device"] = self.xgboost_device or "none"
        bag.libraries = library_versions()

    def judge(
        self, _threads: int, suspects: list[Features]
    ) -> tuple[list[Opinions], dict[str, str]]:
        """Predict several bags' segments in one batch, and say with which library versions."""
        with self._aeon_lock:  # Numba's own thread pool aborts if two threads enter it.
            opinions = self.model.ensemble.predict_rest(np.concatenate(suspects))
        ends = np.cumsum([len(rows) for rows in suspects])
        return [
            {name: opinion[end - len(rows) : end] for name, opinion in opinions.items()}
            for rows, end in zip(suspects, ends, strict=True)
        ], pickling_versions()

    def _conclude(self, bag: Bag) -> Any:
        opinions = self.model.ensemble.combine(self._take(bag, "gated"), bag.opinions)
        segments = self._take(bag, "segments")
        assert bag.inspection
        backend = make_backend("cpu", 1)
        return conclude(backend, segments, opinions, bag.inspection, self.model, bag.timings)

    def finish(self, _threads: int, bag: Bag) -> Outcome | TaskFailure:
        result, path = self._conclude(bag), bag.task.result
        with bag.timings.of("draw"):
            pictures = draw_pictures(result)
        try:
            about = bag.task.about | bag.about | {"libraries": json.dumps(bag.libraries)}
            write_result(path, result, pictures, about)
            return Outcome.from_result(path)
        except OSError as error:
            cause = f"{path}: cannot be written ({error.strerror or error})"
            if error.errno in (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ):
                return TaskFailure(Cause.SCAN, f"{cause}. Give the scan a shorter, plainer name.")
            return TaskFailure(Cause.RUN, cause)


#: By run folder: a shared cluster may serve several runs.
_states: dict[Path, WorkerState] = {}


def describe(device: Device) -> WorkerInfo:
    host, cards = socket.gethostname(), []
    if device != "cpu":
        with suppress(Exception):  # There is no CuPy, no driver or no card.
            cards = [f"{host} {card}" for card in card_identifiers()]
    group = handoff.sharing_group()
    return WorkerInfo(__version__, allocation(), group, usable_cores(), free_memory_bytes(), cards)


def set_up(token: str, folder: Path, digest: str, card: int | None) -> str | TaskFailure:
    """Load the model, once for this worker, and say what it runs on."""
    try:
        _states[folder] = state = WorkerState(token, folder, digest, card)
    except BackendFault as error:
        return TaskFailure(Cause.BACKEND, str(error), traceback.format_exc())
    except UnusableCard as error:
        return TaskFailure(Cause.CARD, str(error))
    except Exception as error:
        return TaskFailure(Cause.WORKER, _cause(error))
    if not state.card:
        return "CPU"
    lagging = " (XGBoost cannot use it, and runs on the CPU)" * (state.xgboost_device == "cpu")
    return state.card.backend.hardware + lagging


def tear_down(folder: Path) -> None:
    _states.pop(folder, None)


def discard(folder: Path, handles: list[handoff.Handle]) -> None:
    if state := _states.get(folder):
        state.outbox.discard(handles)


def perform(token: str, folder: Path, task: Callable[..., Any], *arguments: Any) -> Any:
    """Call a method of the state that `set_up` made, and sort out whose fault any error is."""
    state = _states.get(folder)
    if state is None or state.token != token:
        return TaskFailure(Cause.WORKER, "its worker was replaced")
    try:
        with state.on_own_card():
            return task(state, *arguments)
    except ScanError as error:
        return TaskFailure(Cause.SCAN, str(error))
    except handoff.SenderGone as error:
        return TaskFailure(Cause.HANDOFF, str(error))
    except MemoryError as error:
        return TaskFailure(Cause.MEMORY, f"it ran out of memory ({_cause(error)})")
    except Exception as error:
        if state.card and not state.card.works():
            return TaskFailure(
                Cause.WORKER, f"it left the GPU unusable ({_cause(error)})", traceback.format_exc()
            )
        message = f"Unexpected {_cause(error)}. Please report this, with run.log."
        return TaskFailure(Cause.SCAN, message, traceback.format_exc())
    finally:
        return_freed_memory()  # The command counts on it for the other workers.


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, SetupError) else f"{type(error).__name__}: {error}"
