"""A labelled bag, reduced to what training needs, and kept so that it is sieved only once."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from math import gcd
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.errors import SetupError
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.labels.objects import Labelled, LabelledBag
from uxpr_gpu.pipeline import Timings, find_segments
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.results.hdf5 import (
    new_file,
    open_file,
    read_inspection,
    read_segments,
    write_inspection,
    write_segments,
)
from uxpr_gpu.scans import Reading, Scan, Source
from uxpr_gpu.scans.inspection import Inspection, inspect_scan
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.files import code_digest
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.unpack.levels import scan_levels
from uxpr_gpu.unpack.working_grid import nearest_voxels

MAX_DEVICES = 255  # in one bag
_DIRECTIONS = np.array([d for d in product(range(-2, 3), repeat=3) if gcd(*d) == 1], float)


@dataclass(frozen=True, eq=False)
class Example:
    segments: Segments
    things: list[Labelled]  # see `_in_order`
    shared: NDArray[np.uint32]  # [segment, thing]: the voxels that they have in common
    outlines: NDArray[np.int64]  # [thing, direction]: the (z, y, x) of its farthest voxel that way
    inspection: Inspection

    @property
    def devices(self) -> list[Labelled]:
        return [thing for thing in self.things if thing.electrical]

    @property
    def device_shares(self) -> NDArray[np.float64]:
        """[segment, device]: the share of the segment's voxels that lie in the device."""
        return self.shared[:, : len(self.devices)] / self.segments.voxels[:, None]

    @property
    def boxes(self) -> NDArray[np.int64]:
        """Of the devices, as in `Regions`. Like `outlines`, they count the scan's own voxels."""
        return boxes_of(self.outlines[: len(self.devices)])


def _in_order(things: list[Labelled]) -> list[Labelled]:
    """The devices, and then as many other objects as a byte can number."""
    return sorted(things, key=lambda thing: not thing.electrical)[:MAX_DEVICES]


def make_example(
    backend: Backend, scan: Scan, labels: np.ndarray, things: list[Labelled], settings: Settings
) -> Example:
    if sum(thing.electrical for thing in things) > MAX_DEVICES:
        raise SetupError(f"{scan.source}: over {MAX_DEVICES} devices are labelled. Check its rows.")
    inspection, levels = inspect_scan(scan), scan_levels(scan, settings.unpack)
    segments = find_segments(backend, levels, scan.affine, settings, Timings())
    things = _in_order(things)
    numbered = numbered_things(labels, things)
    working = backend.upload(nearest_voxels(numbered, segments.regions.shape))
    (shared,) = backend.download(backend.histograms(working, segments.regions))
    shared = shared[:, 1 : len(things) + 1].copy()
    return Example(segments, things, shared, outlines_of(numbered), inspection)


def numbered_things(labels: np.ndarray, things: list[Labelled]) -> NDArray[np.uint8]:
    values = np.array([0, *(thing.value for thing in things)])
    order, numbered = values.argsort(), np.zeros(labels.shape, np.uint8)
    for plane, numbers in zip(labels, numbered, strict=True):
        held = plane[filled := plane != 0]
        nearest = order[np.searchsorted(values[order], held, "right") - 1]
        numbers[filled] = nearest * (values[nearest] == held)
    return numbered


def outlines_of(numbered: NDArray[np.uint8]) -> NDArray[np.int64]:
    outlines = []
    for number, box in enumerate(ndimage.find_objects(numbered), 1):
        mask = numbered[box] == number
        z, y = np.nonzero(mask.any(axis=2))
        ends = mask.argmax(axis=2), mask.shape[2] - 1 - mask[..., ::-1].argmax(axis=2)
        points = np.hstack([(z, y, x[z, y]) for x in ends]).T + [axis.start for axis in box]
        outlines.append(points[(_DIRECTIONS @ points.T).argmax(axis=1)])
    return np.array(outlines, np.int64).reshape(-1, len(_DIRECTIONS), 3)


def boxes_of(outlines: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.stack((outlines.min(axis=1), outlines.max(axis=1) + 1), axis=1)


def load_examples(
    bags: Sequence[LabelledBag],
    settings: Settings,
    reading: Reading,
    backend: Literal["cpu", "gpu"],
    cache: Path,
) -> Iterator[Example]:
    """Yield each bag's example. A few are made at once, so that reading is not waited for."""
    at_once = min(usable_cores(), 4) if backend == "cpu" else 2
    made_with = settings.unpack, settings.extract, method_of(settings).needs_miniature

    def load(bag: LabelledBag) -> Example:
        path = cache / f"{bag_key(bag, reading, made_with)}.h5"
        try:
            with open_file(path) as file:
                shared, outlines = file["shared"][()], file["outlines"][()]
                things, inspection = _in_order(bag.objects), read_inspection(file)
                return Example(read_segments(file), things, shared, outlines, inspection)
        except (OSError, KeyError):
            pass
        worker = make_backend(backend, max(1, usable_cores() // at_once))
        example = make_example(worker, *bag.read(reading), bag.objects, settings)
        with new_file(path) as file:
            write_segments(file, example.segments)
            write_inspection(file, example.inspection)
            file["shared"], file["outlines"] = example.shared, example.outlines
        return example

    with ThreadPoolExecutor(at_once) as threads:
        try:
            yield from tracked(threads.map(load, bags), "Unpacking", "bag", len(bags), show=True)
        finally:
            threads.shutdown(cancel_futures=True)


def bag_key(bag: LabelledBag, reading: Reading, settings: object) -> str:
    """A digest of all that is made into a bag's cache entry."""
    labels = []
    for path, numbers in bag.masks.items():
        files = sorted(path.rglob("*")) or sorted(_with_companions(path))
        labels.append((Source("", path, "", tuple(files)).fingerprint(), numbers))
    scan = bag.source(reading)
    made_from = code_digest(), scan.path, scan.fingerprint(), labels, bag.objects, reading, settings
    return hashlib.sha256(ascii(made_from).encode()).hexdigest()[:32]


def _with_companions(file: Path) -> Iterator[Path]:
    """A header's voxels may lie in a file beside it."""
    stem = file.name.partition(".")[0]
    return (other for other in file.parent.iterdir() if other.name.partition(".")[0] == stem)
