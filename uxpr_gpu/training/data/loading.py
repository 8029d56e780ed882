"""From a table's bags to examples, sieving each scan only once."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from functools import cache, partial
from pathlib import Path

import h5py
from threadpoolctl import threadpool_limits

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.labels.objects import Labelled, LabelledBag
from uxpr_gpu.labels.table import read_objects, unused
from uxpr_gpu.model.file import read_description
from uxpr_gpu.model.model import Model
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.results.hdf5 import (
    DamagedResult,
    check_result,
    new_file,
    open_file,
    read_grid,
    read_inspection,
    read_segments,
    write_inspection,
    write_segments,
)
from uxpr_gpu.results.manifest import MODEL, is_run
from uxpr_gpu.results.matching import ScanFinder, locate, read_screened
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans import Reading, Scan, Source
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.files import code_digest
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.training.data.examples import Example, label_example, make_example
from uxpr_gpu.training.resources import Resources

_ARRAYS = ("shared", "outlines", "thing_boxes", "doubtful")

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class ScreenedBag(LabelledBag):
    """A bag of the run that its table lies in. Its labels are of the bytes that were screened."""

    outcome: Outcome
    result: Path | None  # if its segments will do
    sources: Callable[[], dict[str, Source]]

    def identity(self, reading: Reading) -> object:
        return self.outcome.recipe

    def read_scan(self, reading: Reading) -> Scan:
        try:
            return read_screened(self.outcome, self.sources().get(self.outcome.scan))
        except ScanError as error:
            raise ScanError(f"{self.name}: these settings need the scan itself. {error}") from None


def read_bags(table: Path, settings: Settings) -> list[LabelledBag]:
    """The bags that can teach something. What cannot is counted in the log."""
    bags = read_objects(table, scans_may_be_away=True)
    if left_out := unused(bags):
        log.warning(f"{table}: not used: {left_out}.")
    bags = [bag for bag in bags if not bag.why_unusable]
    if not bags:
        raise SetupError(f"{table}: no bag can be used. Give boxes or masks for the devices.")
    if is_run(table.parent):
        bags = list(_from_run(bags, Run.open(table.parent), settings))
        if not bags:
            raise SetupError(f"{table}: all its scans have been replaced. Label some others.")
    for bag in bags:
        if not (isinstance(bag, ScreenedBag) or os.path.exists(bag.scan)):
            raise SetupError(
                f"{table}: {bag.scan} does not exist. Paths are relative to the table."
            )
    return bags


def _from_run(bags: list[LabelledBag], run: Run, settings: Settings) -> Iterator[LabelledBag]:
    made_with, finder = read_description(run.folder / MODEL)["settings"], ScanFinder(run)
    will_do = _segmenting(made_with) == _segmenting(settings)
    sources = cache(partial(locate, run))
    replaced = {row.content: row for row in run.replaced if row.has_result}
    for bag in bags:
        outcome = None if bag.masks else finder.find(bag.name, run.folder, bag.content)
        if not (bag.masks or (outcome and outcome.has_result)) and bag.content in replaced:
            outcome = replaced[bag.content]
            if cause := _why_lost(run.file_of(outcome), will_do):
                log.warning(f"{bag.name}: an earlier scan of this name is not used: {cause}.")
                continue
        if outcome and outcome.has_result:
            result = run.file_of(outcome) if will_do else None
            bag = ScreenedBag(**vars(bag), outcome=outcome, result=result, sources=sources)
        yield bag


def _why_lost(result: Path, will_do: bool) -> str:
    """Return why the result of a replaced scan cannot stand in for that scan, if so."""
    try:
        check_result(result)
    except (DamagedResult, OSError):
        return f"{result} is damaged or missing"
    return "" if will_do else "these settings need the scan itself, which has been replaced"


def _segmenting(settings: Settings) -> object:
    return settings.unpack, settings.extract, method_of(settings).needs_miniature


def load_examples(
    bags: Sequence[LabelledBag],
    settings: Settings,
    reading: Reading,
    resources: Resources,
    guide: Model | None = None,
) -> Iterator[Example]:
    """Yield each bag's example. A few are made at once, so that reading is not waited for.

    A `guide` helps to find the objects in boxes.
    """
    repacker, guide_digest = (guide.repacker, guide.digest) if guide else (None, "")
    backend, workers, folder = resources
    at_once = min(workers, 4 if backend == "cpu" else 2)

    def load(bag: LabelledBag) -> Example:
        worker = make_backend(backend, max(1, workers // at_once))
        if isinstance(bag, ScreenedBag) and bag.result:
            with open_file(bag.result) as file:
                stored, grid = (read_segments(file), read_inspection(file)), read_grid(file)
            return label_example(
                worker, bag.name, *stored, bag.objects, bag.boxes_on(grid), repacker
            )
        made_with = (
            _segmenting(settings),
            settings.labels.coarse_copy_mm,
            guide_digest * bool(bag.boxes),
        )
        path = folder / f"{bag_key(bag, reading, made_with)}.h5"
        if example := read_example(path):
            return example
        scan, labels = bag.read(reading)
        boxes = bag.boxes_on(scan)
        example = make_example(worker, scan, labels, bag.objects, settings, boxes, repacker)
        write_example(path, example)
        return example

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(at_once) as threads:
        try:
            yield from tracked(threads.map(load, bags), "Unpacking", "bag", len(bags), show=True)
        finally:
            threads.shutdown(cancel_futures=True)


def read_example(path: Path) -> Example | None:
    try:
        with open_file(path) as file:
            return _read_group(file)
    except (OSError, KeyError):
        return None


def _read_group(group: h5py.Group) -> Example:
    arrays = {name: group[name][()] for name in _ARRAYS}
    things = [Labelled(*each) for each in json.loads(group["things"][()])]
    coarse = _read_group(group["coarse"]) if "coarse" in group else None
    return Example(read_segments(group), things, read_inspection(group), **arrays, coarse=coarse)


def write_example(path: Path, example: Example) -> None:
    with new_file(path) as file:
        _write_group(file, example)


def _write_group(group: h5py.Group, example: Example) -> None:
    write_segments(group, example.segments)
    write_inspection(group, example.inspection)
    group["things"] = json.dumps([astuple(thing) for thing in example.things])
    group.update({name: getattr(example, name) for name in _ARRAYS})
    if example.coarse:
        _write_group(group.create_group("coarse"), example.coarse)


def bag_key(bag: LabelledBag, reading: Reading, settings: object) -> str:
    """A digest of all that is made into a bag's cache entry."""
    labels = []
    for path, numbers in bag.masks.items():
        files = sorted(path.rglob("*")) or sorted(_with_companions(path))
        labels.append((Source("", path, "", tuple(files)).fingerprint(), numbers))
    made_from = bag.identity(reading), labels, bag.objects, bag.boxes, reading, settings
    return hashlib.sha256(ascii((code_digest(), made_from)).encode()).hexdigest()[:32]


def _with_companions(file: Path) -> Iterator[Path]:
    """A header's voxels may lie in a file beside it."""
    stem = file.name.partition(".")[0]
    return (other for other in file.parent.iterdir() if other.name.partition(".")[0] == stem)
