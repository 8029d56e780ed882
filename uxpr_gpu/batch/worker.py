"""What runs on a worker. Each task finds the model and backend in the worker's `WorkerState`."""

import socket
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from uxpr_gpu import __version__
from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import Device, card_identifiers, make_backend
from uxpr_gpu.batch import handoff
from uxpr_gpu.batch.messages import Cause, ScanState, TaskFailure, TooBig, WorkerInfo
from uxpr_gpu.batch.route import BATCHED, READ, route
from uxpr_gpu.errors import BackendFault, ScanError, SetupError, UnusableCard, blaming_backend
from uxpr_gpu.model.file import load_model
from uxpr_gpu.model.pickles import library_versions, pickling_versions
from uxpr_gpu.pipeline import STAGES, Screener, Stage, Timings
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.predict.table import Features
from uxpr_gpu.results.manifest import MODEL, model_in_use
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.scans import Scan, peek_source
from uxpr_gpu.system.machine import (
    allocation,
    free_memory_bytes,
    resident_bytes,
    return_freed_memory,
    usable_cores,
)
from uxpr_gpu.unpack.memory import sieving_bytes
from uxpr_gpu.unpack.working_grid import resample, resampling

#: These values go through the command, so that any machine's cores can serve HIVE-COTE.
_TRAVELLING = ("inspection", "suspects", "rest")


class WorkerState:
    def __init__(self, token: str, folder: Path, digest: str, card: int | None) -> None:
        self.token, self.outbox, self.card = token, handoff.Outbox(), None
        if not (folder / MODEL).exists():
            raise SetupError(f"it cannot see {folder}. Every machine needs it under that path.")
        if card is not None:
            from uxpr_gpu.batch.card import Card

            self.card = Card(card)
        with self.on_own_card():
            self.model = load_model(model_in_use(folder))
            if self.model.digest != digest:
                raise SetupError(f"it sees another model in {folder} than this machine does.")
            self.xgboost_device = self.model.ensemble.use_gpu(card is not None)
            self._warm_up()
        return_freed_memory()
        self.idle_bytes = resident_bytes()

    def on_own_card(self) -> Any:
        return self.card.current() if self.card else nullcontext()

    def _warm_up(self) -> None:
        """Compile everything now, so that no scan's deadline pays, and no scan takes the blame."""
        hu, unpack = np.full((16, 16, 16), -1000, np.int16), self.model.settings.unpack
        hu[2:7, 2:7, 2:7], hu[9:12, 9:12, 9:12], hu[10, 10, 10] = 500, 900, 0
        # The first cube must be a segment, and large enough for the network.
        side_mm = max(2, (unpack.scales[0] * unpack.reference_voxel_mm3 / 100) ** (1 / 3))
        values: dict[str, Any] = {"scan": Scan.from_array(hu, (side_mm,) * 3), "timings": Timings()}
        for stage in STAGES:
            with blaming_backend() if self.card and stage.place == "card" else nullcontext():
                values |= stage.run(self._screener(1), values, Timings())
        resample(hu, resampling(hu.shape, (2, 2, 2), unpack))

    def _screener(self, threads: int) -> Screener:
        backend = self.card.backend if self.card else make_backend("cpu", threads)
        return Screener(self.model, backend, threads)

    def advance(
        self, threads: int, bag: ScanState, count: int, granted_bytes: float | None
    ) -> ScanState | Outcome | TaskFailure | TooBig:
        """Run a bag's next `count` stages. Leave what later ones take in shared memory."""
        left = route(bag.task)[bag.stages_done :]
        stages, screener = left[:count], self._screener(threads)
        values = self._inputs(bag, stages)
        with self.card.lock if self.card and "working" in values else nullcontext():
            for done, stage in enumerate(stages, 1):
                if granted_bytes is not None:
                    with bag.timings.of(stage.name):
                        need_bytes = _need_bytes(screener, bag, stage, stages, values)
                    if need_bytes > granted_bytes:
                        return TooBig(need_bytes)
                always = {"bag": bag, "timings": bag.timings}
                values |= stage.run(screener, values | always, bag.timings)
                self._note(bag, stage, screener.backend)
                wanted = {"outcome", *(name for each in left[done:] for name in each.takes)}
                values = {name: values[name] for name in wanted & values.keys()}
        if "outcome" in values:
            return values["outcome"]
        with bag.timings.of("handoff"):
            for name, value in values.items():
                bag.values[name] = value if name in _TRAVELLING else self.outbox.put(value)
        bag.stages_done += count
        return bag

    def _inputs(self, bag: ScanState, stages: Sequence[Stage]) -> dict[str, Any]:
        """Take from a bag the values that some stages need."""
        values: dict[str, Any] = {}
        with bag.timings.of("handoff"):
            for name in bag.values.keys() & {name for stage in stages for name in stage.takes}:
                value = bag.values.pop(name)
                if name == "working" and self.card:
                    value = self.card.upload(handoff.take(value, self.card.pinned))
                values[name] = handoff.take(value) if isinstance(value, handoff.Handle) else value
        return values

    def _note(self, bag: ScanState, stage: Stage, backend: Backend) -> None:
        """Record, for its result, what a stage ran on."""
        if stage.name == "extract":
            bag.about |= {"backend": backend.name, "hardware": backend.hardware}
            bag.about["device_bytes"] = backend.held_bytes()
        elif stage.name == "predict":
            bag.about["xgboost_device"] = self.xgboost_device or "none"
            bag.libraries = library_versions()
        elif stage.name == "network" and self.model.repacker.needs_miniature:
            bag.about["network_device"] = backend.name

    def predict_batch(
        self, threads: int, suspects: list[Features]
    ) -> tuple[list[Opinions], float, dict[str, str]]:
        """Run the batched stage for several bags at once.

        Return each one's opinions, the seconds for all, and the versions of the libraries.
        """
        values, timings = {"suspects": np.concatenate(suspects)}, Timings()
        every = BATCHED.run(self._screener(threads), values, timings)["rest"]
        ends = np.cumsum([len(rows) for rows in suspects])
        opinions = [
            {name: opinion[end - len(rows) : end] for name, opinion in every.items()}
            for rows, end in zip(suspects, ends, strict=True)
        ]
        return opinions, timings[BATCHED.name], pickling_versions()


def _need_bytes(
    screener: Screener, bag: ScanState, stage: Stage, task: Sequence[Stage], values: dict[str, Any]
) -> int:
    """Estimate the memory that a task will take, before each stage that makes that clearer."""
    if stage is READ and not isinstance(bag.task.source, Path):
        # Reading peaks at three times the scan's size. Each thread holds a level's runs.
        per_voxel = 6 + 3 * screener.threads * any(each.name == "unpack" for each in task)
        return per_voxel * peek_source(bag.task.source, bag.reading).voxels
    if stage.name == "unpack":
        levels, lowest = values["working"].levels, screener.model.settings.unpack.lowest_level
        return 6 * max(bag.voxels, levels.size) + screener.threads * sieving_bytes(levels, lowest)
    return 0


#: By run folder: a shared cluster may serve several runs.
_states: dict[Path, WorkerState] = {}


def worker_info(device: Device) -> WorkerInfo:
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


def perform(
    token: str, folder: Path, spare_bytes: int, task: Callable[..., Any], *arguments: Any
) -> Any:
    """Call a method of the state that `set_up` made, and sort out whose fault any error is.

    Up to `spare_bytes` of freed memory are kept for the next task. The command counts on the rest.
    """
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
        if resident_bytes() > state.idle_bytes + spare_bytes:
            return_freed_memory()


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, SetupError) else f"{type(error).__name__}: {error}"
