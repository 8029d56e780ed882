"""The list of stages, and one scan's way through them."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import Device, choose, make_backend
from uxpr_gpu.errors import ScanError
from uxpr_gpu.extract.measure import Measurements, extract
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree, build_tree
from uxpr_gpu.model.file import load_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.network.network import NetworkOutput
from uxpr_gpu.predict.ensemble import Gated, Opinions
from uxpr_gpu.predict.table import Features
from uxpr_gpu.predict.vote import VOTE
from uxpr_gpu.repack.findings import Findings, describe_findings
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.scans.checks.clearance import not_cleared
from uxpr_gpu.scans.checks.inspection import Inspection, inspect_scan
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.unpack.channels import Unpacked, unpack
from uxpr_gpu.unpack.working_grid import WorkingScan, to_working_grid

log = logging.getLogger(__name__)


class Timings(dict[str, float]):
    """Seconds by stage."""

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[stage] = self.get(stage, 0) + time.perf_counter() - start


@dataclass(frozen=True, eq=False)
class Result(Findings):
    """What a bag holds, and how that was found."""

    segments: Segments
    opinions: Opinions  # by classifier: [segment, class]
    trained_on: str
    backend: str  # "cpu" or "gpu"
    timings: Timings
    inspection: Inspection
    caution: str  # why a device could have been missed, if anything shows that

    def __repr__(self) -> str:
        findings = describe_findings(self.devices, self.score, self.trained_on, self.caution)
        return f"<Result: {findings}>"


class NotCleared(ScanError):
    """A scan shows no device, but is in no state to be cleared. `result` has what was seen."""

    result: Result


class Screener(NamedTuple):
    """What the stages work with."""

    model: Model
    backend: Backend
    threads: int


class Stage(NamedTuple):
    """A function from some of a scan's values to further ones, which it knows by name."""

    name: str
    place: Literal["host", "card"]  # where it runs, if there is a card
    function: Callable[..., Any]  # of a `Screener`, and then the values that it takes
    takes: tuple[str, ...]
    gives: tuple[str, ...]  # If there are several, it returns a tuple.

    def run(self, screener: Screener, values: dict[str, Any], timings: Timings) -> dict[str, Any]:
        """Return the values that it gives."""
        with timings.of(self.name):
            given = self.function(screener, *(values[name] for name in self.takes))
        return dict(zip(self.gives, given if len(self.gives) > 1 else [given], strict=True))


def _inspect(_screener: Screener, scan: Scan) -> Inspection:
    return inspect_scan(scan)


def _levels(screener: Screener, scan: Scan) -> WorkingScan:
    return to_working_grid(scan, screener.model.settings.unpack, screener.threads)


def _unpack(screener: Screener, working: WorkingScan) -> Unpacked:
    return unpack(screener.backend, working, screener.model.settings.unpack)


def _extract(screener: Screener, unpacked: Unpacked) -> Measurements:
    model = screener.model
    return extract(screener.backend, unpacked, model.settings, model.repacker.needs_miniature)


def _features(screener: Screener, measured: Measurements | Segments) -> tuple[Any, ...]:
    """Segments are given in place of measurements when they come from an earlier result."""
    segments = measured.to_segments() if isinstance(measured, Measurements) else measured
    return segments, screener.model.features(segments), (segments.miniature, build_tree(segments))


def _predict(screener: Screener, features: Features) -> tuple[Gated, Features]:
    """Ask XGBoost, and set aside the rows that the other classifiers are to see."""
    ensemble = screener.model.ensemble
    gated = ensemble.predict_first(features)
    return gated, ensemble.suspects(features, gated)


def _hive_cote(screener: Screener, suspects: Features) -> Opinions:
    return screener.model.ensemble.predict_rest(suspects)


def _network(
    screener: Screener, inputs: tuple[Miniature | None, SegmentTree], gated: Gated, rest: Opinions
) -> NetworkOutput | None:
    vote = screener.model.ensemble.combine(gated, rest)[VOTE]
    return screener.model.repacker.ask_network(screener.backend, *inputs, vote)


def _repack(
    screener: Screener,
    segments: Segments,
    gated: Gated,
    rest: Opinions,
    network_output: NetworkOutput | None,
    inspection: Inspection,
    timings: Timings,
) -> Result:
    model, backend, _ = screener
    opinions = model.ensemble.combine(gated, rest)
    found = model.repacker.repack(backend, segments, opinions[VOTE], model.settings, network_output)
    return Result(
        **vars(found),
        segments=segments,
        opinions=opinions,
        trained_on=model.origin,
        backend=backend.name,
        timings=timings,
        inspection=inspection,
        caution=model.training_range.caution(inspection),
    )


#: From a "scan" to its "result". A run adds reading before these, and drawing and writing after.
STAGES = (
    Stage("inspect", "host", _inspect, ("scan",), ("inspection",)),
    Stage("levels", "host", _levels, ("scan",), ("working",)),
    Stage("unpack", "card", _unpack, ("working",), ("unpacked",)),
    Stage("extract", "card", _extract, ("unpacked",), ("measured",)),
    Stage("features", "host", _features, ("measured",), ("segments", "features", "network_inputs")),
    Stage("predict", "card", _predict, ("features",), ("gated", "suspects")),
    Stage("hive_cote", "host", _hive_cote, ("suspects",), ("rest",)),
    Stage("network", "card", _network, ("network_inputs", "gated", "rest"), ("network_output",)),
    Stage(
        "repack",
        "host",
        _repack,
        ("segments", "gated", "rest", "network_output", "inspection", "timings"),
        ("result",),
    ),
)
ON_THE_CARD = tuple(stage.name for stage in STAGES if stage.place == "card")


def screen_scan(
    scan: Scan, model: Model | None = None, *, device: Device = "auto", threads: int | None = None
) -> Result:
    """Find the electric devices in a scan. One that cannot be cleared raises `ScanError`.

    Without a `model` it uses the shipped one. `device` is "gpu", "cpu", or "auto" for the GPU if
    there is a usable one. The CPU uses `threads` threads (by default, every core).
    """
    result = examine(scan, model or general(), device, threads)
    if result.caution and not result.flagged:
        error = NotCleared(not_cleared(scan.source, result.caution))
        error.result = result
        raise error
    return result


@cache
def general() -> Model:
    """The shipped model, opened once."""
    return load_model()


def examine(scan: Scan, model: Model, device: Device, threads: int | None = None) -> Result:
    """Screen a scan like `screen_scan`, but return its result even if it cannot be cleared."""
    choice = choose(device)
    log.debug(choice)
    screener = Screener(model, make_backend(choice.name, threads), threads or usable_cores())
    model.ensemble.use_gpu(bool(choice.cards))
    values: dict[str, Any] = {"scan": scan, "timings": Timings()}
    for stage in STAGES:
        values |= stage.run(screener, values, values["timings"])
    return values["result"]


def find_segments(backend: Backend, working: WorkingScan, settings: Settings) -> Segments:
    """Unpack and extract, which need no model."""
    unpacked = unpack(backend, working, settings.unpack)
    return extract(backend, unpacked, settings, method_of(settings).needs_miniature).to_segments()
