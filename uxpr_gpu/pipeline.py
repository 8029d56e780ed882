"""One scan through the four stages."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np

from uxpr_gpu.backends.base import Backend, Volume
from uxpr_gpu.backends.choose import Device, choose, make_backend
from uxpr_gpu.errors import ScanError
from uxpr_gpu.extract.measure import Measurements, extract
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.model.file import load_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.predict.vote import VOTE
from uxpr_gpu.repack.findings import Findings, describe_findings
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.scans.clearance import not_cleared
from uxpr_gpu.scans.geometry import regridded, voxel_mm3
from uxpr_gpu.scans.inspection import Inspection, inspect_scan
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.settings import Settings
from uxpr_gpu.unpack.channels import unpack
from uxpr_gpu.unpack.levels import scan_levels
from uxpr_gpu.unpack.working_grid import to_working_grid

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
        about = self.devices, self.score, self.trained_on, self.caution
        return f"<Result: {describe_findings(*about)}>"


class NotCleared(ScanError):
    """A scan shows no device, but is in no state to be cleared. `result` has what was seen."""

    result: Result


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
    """`screen_scan`, which also returns the result of a scan that cannot be cleared."""
    choice = choose(device)
    log.debug(choice)
    backend, timings = make_backend(choice.name, threads), Timings()
    model.ensemble.use_gpu(bool(choice.cards))
    settings = model.settings
    with timings.of("inspect"):
        inspection = inspect_scan(scan)
    with timings.of("levels"):
        levels = scan_levels(scan, settings.unpack)
    segments = find_segments(backend, levels, scan.affine, settings, timings)
    with timings.of("predict"):
        opinions = model.ensemble.predict(model.features(segments))
    return conclude(backend, segments, opinions, inspection, model, timings)


def find_segments(
    backend: Backend, levels: np.ndarray, affine: np.ndarray, settings: Settings, timings: Timings
) -> Segments:
    with timings.of("unpack"):
        uploaded = backend.upload(levels)
    measurements = measure(backend, uploaded, affine, settings, timings)
    with timings.of("features"):
        return measurements.to_segments()


def measure(
    backend: Backend, levels: Volume, affine: np.ndarray, settings: Settings, timings: Timings
) -> Measurements:
    """Unpack and extract: all the work that needs the scan's voxels."""
    shape, with_miniature = levels.shape, method_of(settings).needs_miniature
    with timings.of("unpack"):
        levels = to_working_grid(backend, levels, affine, settings.unpack)
        working_mm3 = voxel_mm3(regridded(affine, shape, levels.shape))
        labels = unpack(backend, levels, working_mm3, settings.unpack)
    with timings.of("extract"):
        return extract(backend, levels, labels, shape, affine, settings, with_miniature)


def conclude(
    backend: Backend,
    segments: Segments,
    opinions: Opinions,
    inspection: Inspection,
    model: Model,
    timings: Timings,
) -> Result:
    with timings.of("repack"):
        found = model.repacker.repack(backend, segments, opinions[VOTE], model.settings)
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
