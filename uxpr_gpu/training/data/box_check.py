"""Check a table's boxes against their scans, before anything is learnt from them or scored."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.labels.box_fit import (
    WEIGHTS,
    Alternative,
    BoxFit,
    ScanView,
    fit_boxes,
    fit_boxes_with_reports,
)
from uxpr_gpu.labels.box_verdict import refuse_misplaced
from uxpr_gpu.labels.objects import LabelledBag
from uxpr_gpu.pipeline import examine, general
from uxpr_gpu.scans import Reading, Scan
from uxpr_gpu.system.files import writing
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.training.data.loading import ScreenedBag, bag_key
from uxpr_gpu.training.data.stored_view import read_view


def check_boxes(
    table: Path,
    bags: Sequence[LabelledBag],
    reading: Reading,
    cache: Path,
    workers: int | None = None,
) -> None:
    """Raise `SetupError` if boxes are misplaced. A scan is read only if `cache` lacks its fits."""

    def fits_of(i: int) -> list[BoxFit]:
        if isinstance(bag := bags[i], ScreenedBag) and bag.result:
            return fit_boxes(bag, read_view(bag.result))
        said = [source._replace(where="") for source in bag.box_sources.values()]
        path = cache / f"{bag_key(bag, reading, (said, bag.reports, WEIGHTS.read_bytes()))}.json"
        with suppress(OSError, ValueError):
            return _read_fits(path, bag)
        scan = bag.read_scan(reading)
        fits = fit_boxes_with_reports(bag, ScanView.of(scan), partial(_reported_in, scan))
        with writing(path) as aside:
            aside.write_text(json.dumps([fit[2:] for fit in fits]), "ascii")
        return fits

    _check(table, bags, fits_of, workers)


def check_boxes_in_run(table: Path, bags: Sequence[LabelledBag], results: Sequence[Path]) -> None:
    """Raise `SetupError` if boxes are misplaced, going by each bag's result alone."""
    _check(table, bags, lambda i: fit_boxes(bags[i], read_view(results[i])))


def _check(
    table: Path,
    bags: Sequence[LabelledBag],
    fits_of: Callable[[int], list[BoxFit]],
    workers: int | None = None,
) -> None:
    if not (boxed := [i for i, bag in enumerate(bags) if bag.boxes or bag.reports]):
        return
    with ThreadPoolExecutor(min(4, workers or usable_cores())) as threads:
        try:
            read = threads.map(fits_of, boxed)
            by_bag = list(tracked(read, "Checking boxes", "bag", len(boxed), show=True))
        finally:
            threads.shutdown(cancel_futures=True)
    refuse_misplaced(table, [fit for fits in by_bag for fit in fits])


def _reported_in(scan: Scan) -> NDArray[np.int64]:
    """Return the boxes of the devices that the shipped model finds, if it can screen the scan."""
    boxes = []
    with suppress(ScanError):
        boxes = [device.box_voxels for device in examine(scan, general(), "cpu", 1).devices]
    return np.array(boxes, int).reshape(-1, 2, 3)


def _read_fits(path: Path, bag: LabelledBag) -> list[BoxFit]:
    stored = zip(bag.box_sources.values(), json.loads(path.read_bytes()), strict=True)
    return [
        BoxFit(
            source, bag.name, is_device, fit, fault, {k: Alternative(*v) for k, v in others.items()}
        )
        for source, (is_device, fit, fault, others) in stored
    ]
