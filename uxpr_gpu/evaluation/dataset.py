"""The bags of one objects.csv, and the tables that the experiments make of them."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.evaluation.cache import cached, key_of
from uxpr_gpu.extract.features import HISTOGRAM_NAMES
from uxpr_gpu.labels.objects import Labelled, LabelledBag
from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.settings import Labelling
from uxpr_gpu.simulate.pool import Copy, Cutout, cut_objects, pack_pool
from uxpr_gpu.system.files import printable
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.training.data.box_check import check_boxes
from uxpr_gpu.training.data.examples import Example
from uxpr_gpu.training.data.loading import bag_key, load_examples, read_bags
from uxpr_gpu.training.data.samples import labelled_samples
from uxpr_gpu.training.repack.base import TrainingSample
from uxpr_gpu.training.resources import Resources
from uxpr_gpu.unpack.levels import to_levels

_VERTICAL = 1  # A bag is flattened along y, as an X-ray machine sees it.

log = logging.getLogger(__name__)


def flatten(levels: np.ndarray) -> np.ndarray:
    """Sum a volume to an image, and scale that so that its greatest value is 255."""
    image = levels.sum(axis=_VERTICAL, dtype=np.int64)
    return 255 * image // max(1, int(image.max()))


class Dataset:
    """Everything is worked out when it is first needed, and kept in `cache`."""

    def __init__(
        self, path: Path, config: Config, backend: Literal["cpu", "gpu"], cache: Path
    ) -> None:
        self.path, self.config, self.backend, self.cache = path, config, backend, cache
        bags = read_bags(path, config)
        self.bags = [bag for bag in bags if bag.complete]
        if left_out := len(bags) - len(self.bags):
            log.warning(f"{path}: {left_out} bag(s) are left out, as they are not complete.")
        check_boxes(path, self.bags, config.read, cache)
        self._keys = [bag_key(bag, config.read, config.unpack) for bag in self.bags]

    @cached_property
    def examples(self) -> list[Example]:
        config = self.config
        resources = Resources(self.backend, usable_cores(), self.cache)
        return list(load_examples(self.bags, config, config.read, resources))

    @cached_property
    def segments(self) -> list[TrainingSample]:
        """Each bag's sieve segments."""
        return list(labelled_samples(self.bags, self.examples, printable(self.path), self.config))

    def objects(self, labelling: Labelling, flattened: bool = False) -> list[TrainingSample]:
        """Each bag's labelled objects."""
        tables = cached(self.cache / f"{key_of('objects', self._keys)}.npz", self._measure)
        ends = np.cumsum([len(bag.objects) for bag in self.bags])[:-1]
        by_bag = np.split(tables["flattened" if flattened else "solid"], ends)
        return [
            self._sample(bag, histograms, bag.objects, labelling)
            for bag, histograms in zip(self.bags, by_bag, strict=True)
        ]

    def packed(
        self, pool: Sequence[tuple[int, Labelled]], n_bags: int, labelling: Labelling
    ) -> dict[int, TrainingSample]:
        """Pack bags from a pool of (bag, object), and return the copies by their source bag.

        Copies stay with their source, so that they cannot cross any later split either.
        """
        if not pool:
            return {}
        path = self.cache / f"{key_of(self._keys, pool, n_bags, self.config.predict.seed)}.npz"
        copies = cached(path, lambda: self._pack(pool, n_bags))
        samples = {}
        for bag in sorted({bag for bag, _ in pool}):
            rows = [i for i, drawn in enumerate(copies["drawn"]) if pool[drawn][0] == bag]
            things = [pool[drawn][1] for drawn in copies["drawn"][rows]]
            samples[bag] = self._sample(self.bags[bag], copies["solid"][rows], things, labelling)
        return samples

    def _sample(
        self, bag: LabelledBag, rows: np.ndarray, things: list[Labelled], labelling: Labelling
    ) -> TrainingSample:
        target = np.array([labelling.number(t.name) * t.electrical for t in things], np.int64)
        classes = [device.name for device in bag.devices]
        return TrainingSample(
            TrainingBag(bag.name, printable(self.path), key_of(rows), bag.simulated, classes),
            SegmentTable(rows, target, np.zeros(len(rows), int), names=HISTOGRAM_NAMES),
        )

    @cached_property
    def _read(self) -> list[tuple[list[Cutout], list[np.ndarray]]]:
        with ThreadPoolExecutor(min(4, usable_cores())) as threads:
            read = threads.map(self._cut_and_flatten, self.bags)
            return list(tracked(read, "Cutting out objects", "bag", len(self.bags), show=True))

    def _cut_and_flatten(self, bag: LabelledBag) -> tuple[list[Cutout], list[np.ndarray]]:
        """A flattened object covers every pixel that it reaches, and counts its neighbours too."""
        scan, labels = bag.read(self.config.read)
        image = flatten(to_levels(scan.hu, self.config.unpack))
        pixel_mm2 = scan.voxel_mm3 / scan.spacing_mm[_VERTICAL]
        shadows = ((labels == thing.value).any(axis=_VERTICAL) for thing in bag.objects)
        flattened = [pixel_mm2 * np.bincount(image[shadow], minlength=256) for shadow in shadows]
        return cut_objects(scan, labels, bag.objects, bag.name), flattened

    def _measure(self) -> dict[str, np.ndarray]:
        solid = [self._histogram(cutout) for cutouts, _ in self._read for cutout in cutouts]
        if not solid:
            raise SetupError(f"{self.path}: no object is labelled. Add a row for each.")
        flattened = [row for _, rows in self._read for row in rows]
        return {"solid": np.array(solid), "flattened": np.array(flattened)}

    def _histogram(self, cutout: Cutout) -> np.ndarray:
        counts = np.bincount(to_levels(cutout.hu, self.config.unpack), minlength=256)
        return counts * (np.prod(cutout.spacing_mm) / self.config.unpack.reference_voxel_mm3)

    def _pack(self, pool: Sequence[tuple[int, Labelled]], n_bags: int) -> dict[str, np.ndarray]:
        cutouts = [self._read[bag][0][self.bags[bag].objects.index(thing)] for bag, thing in pool]
        place = {(cutout.source, cutout.original.value): i for i, cutout in enumerate(cutouts)}
        rng = np.random.default_rng([self.config.predict.seed, *(bag for bag, _ in pool)])
        drawn, solid = [], []
        for _ in tracked(range(n_bags), "Packing", "bag", n_bags, show=True):
            for copy in cut_objects(*pack_pool(cutouts, rng)):
                assert isinstance(copy.original, Copy)
                drawn.append(place[copy.original.source, copy.original.source_value])
                solid.append(self._histogram(copy))
        return {"drawn": np.array(drawn, int), "solid": np.array(solid).reshape(-1, 256)}
