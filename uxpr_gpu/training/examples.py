"""A labelled bag, reduced to what training needs, and kept so that it is sieved only once."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from uxpr_gpu import __version__
from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.errors import SetupError
from uxpr_gpu.extract import Segments
from uxpr_gpu.machine import usable_cores
from uxpr_gpu.objects import Labelled, LabelledBag
from uxpr_gpu.pipeline import Timings, find_segments
from uxpr_gpu.progress import tracked
from uxpr_gpu.results.hdf5 import new_file, open_file, read_segments, write_segments
from uxpr_gpu.scans import Reading, Scan, Source
from uxpr_gpu.settings import Settings
from uxpr_gpu.unpack import scan_levels

MAX_DEVICES = 255  # in one bag


@dataclass(frozen=True, eq=False)
class Example:
    segments: Segments
    devices: list[Labelled]
    shared: NDArray[np.uint32]  # [segment, device]: the voxels that they have in common
    boxes: NDArray[np.int64]  # of the devices, as in `Regions`


def make_example(
    backend: Backend, scan: Scan, labels: np.ndarray, devices: list[Labelled], settings: Settings
) -> Example:
    if len(devices) > MAX_DEVICES:
        raise SetupError(f"{scan.source}: over {MAX_DEVICES} devices are labelled. Check its rows.")
    levels = scan_levels(scan, settings.unpack)
    segments = find_segments(backend, levels, scan.affine, settings, Timings())
    numbered = number_devices(labels, devices)
    shared = backend.histograms(backend.upload(numbered), segments.regions)
    return Example(segments, devices, shared[:, 1 : len(devices) + 1], boxes_of(numbered))


def number_devices(labels: np.ndarray, devices: list[Labelled]) -> NDArray[np.uint8]:
    numbered = np.zeros(labels.shape, np.uint8)
    for number, device in enumerate(devices, 1):
        numbered[labels == device.value] = number
    return numbered


def boxes_of(numbered: NDArray[np.uint8]) -> NDArray[np.int64]:
    ends = [[(axis.start, axis.stop) for axis in box] for box in ndimage.find_objects(numbered)]
    return np.array(ends, np.int64).reshape(-1, 3, 2).transpose(0, 2, 1)


def load_examples(
    bags: Sequence[LabelledBag],
    settings: Settings,
    reading: Reading,
    backend: Literal["cpu", "gpu"],
    cache: Path,
) -> Iterator[Example]:
    """Yield each bag's example. A few are made at once, so that reading is not waited for."""
    at_once = min(usable_cores(), 4) if backend == "cpu" else 2

    def load(bag: LabelledBag) -> Example:
        path = cache / f"{bag_key(bag, reading, (settings.unpack, settings.extract))}.h5"
        try:
            with open_file(path) as file:
                shared, boxes = file["shared"][()], file["boxes"][()]
                return Example(read_segments(file), bag.devices, shared, boxes)
        except (OSError, KeyError):
            pass
        worker = make_backend(backend, max(1, usable_cores() // at_once))
        example = make_example(worker, *bag.read(reading), bag.devices, settings)
        with new_file(path) as file:
            write_segments(file, example.segments)
            file["shared"], file["boxes"] = example.shared, example.boxes
        return example

    with ThreadPoolExecutor(at_once) as threads:
        try:
            yield from tracked(threads.map(load, bags), "Unpacking", "bag", len(bags), show=True)
        finally:
            threads.shutdown(cancel_futures=True)


def bag_key(bag: LabelledBag, reading: Reading, settings: object) -> str:
    """A digest of all that is made into a bag's cache entry."""
    labels = None
    if bag.labels:
        files = sorted(bag.labels.rglob("*")) or sorted(_with_companions(bag.labels))
        labels = Source("", bag.labels, "", tuple(files)).fingerprint()
    scan = bag.source(reading)
    made_from = __version__, scan.path, scan.fingerprint(), labels, bag.objects, reading, settings
    return hashlib.sha256(ascii(made_from).encode()).hexdigest()[:32]


def _with_companions(file: Path) -> Iterator[Path]:
    """A header's voxels may lie in a file beside it."""
    stem = file.name.partition(".")[0]
    return (other for other in file.parent.iterdir() if other.name.partition(".")[0] == stem)
