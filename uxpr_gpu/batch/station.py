"""What runs on a worker. Each task finds the model and backend in the worker's `Station`."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from uxpr_gpu import __version__, features
from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import Device, choose, make_backend
from uxpr_gpu.classifiers.table import Features
from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.extract import Segments
from uxpr_gpu.machine import free_memory_bytes, return_freed_memory, usable_cores
from uxpr_gpu.model import load_model
from uxpr_gpu.pipeline import Timings, conclude, find_segments
from uxpr_gpu.predict import Opinions, predict_first, predict_rest
from uxpr_gpu.report.picture import draw_bag
from uxpr_gpu.results.hdf5 import open_file, read_segments, write_result
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import MODEL
from uxpr_gpu.scans import Reading, Scan, Source, peek_source, read_source
from uxpr_gpu.unpack import scan_levels

#: The attributes of a result that stay true when its segments are judged anew.
_OF_UNPACKING = ("units", "placed", "notes", "tags", "backend", "hardware", "device_bytes")


class Trouble(NamedTuple):
    """Why a task gave no answer. It is returned, not raised, which keeps Dask from retrying."""

    of: Literal["scan", "memory", "worker", "run"]
    message: str


class Description(NamedTuple):
    version: str
    host: str
    cores: int
    free_bytes: int
    cards: list[bytes]  # an identifier of each that it can see


class TooBig(NamedTuple):
    """The scan needs more memory than its task was granted."""

    need_bytes: int


@dataclass(frozen=True)
class Unpacked:
    """All that is kept of a scan once its voxels have been let go."""

    segments: Segments
    features: Features
    first: Opinions
    timings: Timings
    about: dict[str, Any]


def describe(device: Device) -> Description:
    cards = []
    if device != "cpu":
        with suppress(Exception):  # As in `choose`, which then says why.
            from cupy import cuda

            runtime = cuda.runtime
            cards = [
                runtime.getDeviceProperties(i)["uuid"] for i in range(runtime.getDeviceCount())
            ]
    return Description(
        __version__, socket.gethostname(), usable_cores(), free_memory_bytes(), cards
    )


class Station:
    def __init__(self, token: str, folder: Path, digest: str, card: int | None) -> None:
        self.token, self.card = token, card
        self._card_lock, self._aeon_lock = threading.Lock(), threading.Lock()
        if not (folder / MODEL).exists():
            raise SetupError(f"it cannot see {folder}. Every machine needs it under that path.")
        self.model = load_model(folder / MODEL)
        if self.model.digest != digest:
            raise SetupError("its libraries differ from this machine's. Install the same versions.")
        self.settings = self.model.settings
        with self._voxel_work(1) as backend:
            if card is not None:
                choose("gpu")
            self.xgboost_device = self.model.use_gpu(card is not None)
            self.hardware = backend.hardware if card is not None else "CPU"
        self._rehearse()

    def _rehearse(self) -> None:
        """Compile everything now, so that no scan's deadline pays, and no scan takes the blame."""
        hu = np.full((16, 16, 16), -1000, np.int16)
        hu[2:7, 2:7, 2:7], hu[9:12, 9:12, 9:12], hu[10, 10, 10] = 500, 900, 0
        scale_mm3 = self.settings.unpack.scales[0] * self.settings.unpack.reference_voxel_mm3
        side_mm = (scale_mm3 / 100) ** (1 / 3)
        unpacked = self._unpack([Scan.from_array(hu, (side_mm,) * 3)], 1, Timings())
        (opinions,) = self.judge(1, [(unpacked.features, unpacked.first)])
        with self._voxel_work(1) as backend:
            conclude(backend, unpacked.segments, opinions, self.model, Timings())

    @contextmanager
    def _voxel_work(self, threads: int) -> Iterator[Backend]:
        """A card serves one thread at a time, while the others read and write."""
        if self.card is None:
            yield make_backend("cpu", threads)
            return
        from cupy import cuda

        with self._card_lock, cuda.Device(self.card):
            yield make_backend("gpu")

    def card_works(self) -> bool:
        """After an illegal address, every CUDA call of a process fails."""
        try:
            with self._voxel_work(1) if self.card is not None else nullcontext():
                choose("cpu" if self.card is None else "gpu")
        except Exception:
            return False
        return True

    def unpack(
        self, threads: int, source: Source | Path, reading: Reading, granted_bytes: int | None
    ) -> Unpacked | TooBig:
        timings = Timings()
        if isinstance(source, Path):
            return self._recall(source, timings)
        with timings.of("read"):
            if granted_bytes is not None:
                # Reading peaks at three times the scan's size. Each thread holds a level's runs.
                per_voxel = 6 if self.card is not None else 6 + 3 * threads
                if (need := per_voxel * peek_source(source, reading).voxels) > granted_bytes:
                    return TooBig(need)
            scans = [read_source(source, reading)]
        return self._unpack(scans, threads, timings)

    def _unpack(self, scans: list[Scan], threads: int, timings: Timings) -> Unpacked:
        """The scan is taken out of its list, so that its memory is free before the sieve starts."""
        scan = scans.pop()
        with timings.of("levels"):
            levels, affine = scan_levels(scan, self.settings.unpack), scan.affine
        about: dict[str, Any] = {
            "units": scan.units,
            "placed": scan.placed,
            "notes": "\n".join(scan.notes),
        }
        about["tags"] = json.dumps(scan.tags)
        del scan
        with self._voxel_work(threads) as backend:
            segments = find_segments(backend, levels, affine, self.settings, timings)
            about |= {"backend": backend.name, "hardware": backend.hardware}
            about["device_bytes"] = backend.held_bytes()
        return self._described(segments, timings, about)

    def _recall(self, result: Path, timings: Timings) -> Unpacked:
        try:
            with timings.of("read"), open_file(result) as file:
                segments, about = read_segments(file), {k: file.attrs[k] for k in _OF_UNPACKING}
        except (OSError, KeyError) as error:
            raise ScanError(f"{result} is damaged ({error}). Screen the scan again.") from None
        return self._described(segments, timings, about)

    def _described(self, segments: Segments, timings: Timings, about: dict[str, Any]) -> Unpacked:
        with timings.of("features"):
            described = features.describe(segments, self.settings)
        with self._voxel_work(1), timings.of("predict"):
            first = predict_first(self.model, described)
        about["xgboost_device"] = self.xgboost_device or "none"
        return Unpacked(segments, described, first, timings, about)

    def judge(self, _threads: int, bags: list[tuple[Features, Opinions]]) -> list[Opinions]:
        """Predict the segments of several bags in one batch."""
        features = np.concatenate([features for features, _ in bags])
        first = {name: np.concatenate([first[name] for _, first in bags]) for name in bags[0][1]}
        with self._aeon_lock:  # Numba's own thread pool aborts if two threads enter it.
            opinions = predict_rest(self.model, features, first)
        ends = np.cumsum([len(features) for features, _ in bags])
        return [
            {name: opinion[end - len(own) : end] for name, opinion in opinions.items()}
            for (own, _), end in zip(bags, ends, strict=True)
        ]

    def finish(
        self,
        threads: int,
        unpacked: Unpacked,
        opinions: Opinions,
        path: Path,
        about: dict[str, Any],
    ) -> Outcome | Trouble:
        segments, timings = unpacked.segments, unpacked.timings
        # A learned repack runs on the CPU, so the card need not wait for it.
        free = nullcontext(make_backend("cpu")) if self.model.assembler else None
        with free or self._voxel_work(threads) as backend:
            result = conclude(backend, segments, opinions, self.model, timings)
        with timings.of("draw"):
            picture = draw_bag(segments, result)
        try:
            write_result(path, result, picture, about | unpacked.about)
            return Outcome.from_result(path)
        except OSError as error:
            return Trouble("run", f"{path}: cannot be written ({error.strerror or error})")


#: By run folder: a shared cluster may serve several runs.
_stations: dict[Path, Station] = {}


def set_up(token: str, folder: Path, digest: str, card: int | None) -> str | Trouble:
    """Load the model, once for this worker, and say what it runs on."""
    try:
        _stations[folder] = station = Station(token, folder, digest, card)
    except Exception as error:
        return Trouble("worker", _cause(error))
    lagging = card is not None and station.xgboost_device == "cpu"
    return station.hardware + (" (XGBoost cannot use it, and runs on the CPU)" if lagging else "")


def tear_down(folder: Path) -> None:
    _stations.pop(folder, None)


def perform(token: str, folder: Path, task: Callable[..., Any], *arguments: Any) -> Any:
    """Call a method of the station that `set_up` made, and sort out whose fault any error is."""
    station = _stations.get(folder)
    if station is None or station.token != token:
        return Trouble("worker", "its worker was replaced")
    try:
        return task(station, *arguments)
    except ScanError as error:
        return Trouble("scan", str(error))
    except MemoryError as error:
        return Trouble("memory", f"it ran out of memory ({_cause(error)})")
    except Exception as error:
        if station.card_works():
            return Trouble("scan", f"Unexpected {_cause(error)}. Please report this.")
        return Trouble("worker", f"it left the GPU unusable ({_cause(error)})")
    finally:
        return_freed_memory()  # The command counts on it for the other workers.


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, SetupError) else f"{type(error).__name__}: {error}"
