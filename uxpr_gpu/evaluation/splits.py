"""What each experiment trains and tests on. No bag is ever on both sides of a split."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Literal

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.evaluation.dataset import Dataset
from uxpr_gpu.evaluation.names import OF_SEGMENTS
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.predict.table import stratified_folds
from uxpr_gpu.settings import Labelling, Repacking, Settings
from uxpr_gpu.training.data.examples import Example
from uxpr_gpu.training.repack.base import TrainingSample


@dataclass(frozen=True)
class Split:
    experiment: str
    settings: Settings
    train: list[TrainingSample]
    test: list[TrainingSample]
    examples: list[Example] = field(default_factory=list)  # of the test bags, to be repacked
    classes: frozenset[str] = frozenset()  # left out of training; only these are sought

    @property
    def obstacle(self) -> str:
        """Why nothing can be learnt from its training side, if so."""
        if sum(rows.target.any() for _, rows, _ in self.train) < 2:
            without = ", ".join(sorted(self.classes)) or "one fold"
            return f"without {without}, fewer than two bags have a device. Add bags"
        if all(rows.target.all() for _, rows, _ in self.train):
            return "everything labelled is electrical. Label other objects too"
        return ""


@dataclass(frozen=True)
class SplitDesign:
    bags: Dataset
    held_out: Dataset | None  # test bags. Without them, `bags` take turns.
    folds: int | None  # None leaves out one bag, or one class, at a time
    packed_bags: int = 100

    def splits(self, experiment: str) -> list[Split]:
        tested, config = self.held_out or self.bags, self.bags.config
        sieved = experiment in OF_SEGMENTS
        settings = config.settings
        if not sieved:
            settings = for_histograms(settings, "five" if experiment.endswith("-five") else "two")
        ours, theirs = (
            c.segments if sieved else c.objects(settings.labels, experiment == "flattened")
            for c in (self.bags, tested)
        )
        self._refuse_duplicates(ours + theirs if self.held_out else ours)
        sides = list(self._by_class() if experiment.startswith("unseen") else self._by_bag())
        if experiment.startswith("packed"):
            ours, theirs = self._packed([test for _, test, _ in sides], settings.labels)

        splits = []
        for train, test, classes in sides:
            samples = [theirs[i]._replace(rows=theirs[i].rows.originals) for i in test]
            if experiment == "unseen-objects":
                n_bags = ceil(self.packed_bags / len(sides))
                pool = _pool_with_usual_share(tested, test, classes)
                samples = list(tested.packed(pool, n_bags, settings.labels).values())
            examples = [tested.examples[i] for i in test] if sieved else []
            learnt = [ours[i] for i in train]
            splits.append(Split(experiment, settings, learnt, samples, examples, classes))
        return splits

    def _by_bag(self) -> Iterator[tuple[list[int], list[int], frozenset[str]]]:
        every = np.arange(len(self.bags.bags))
        if self.held_out:
            yield every.tolist(), list(range(len(self.held_out.bags))), frozenset()
            return
        has_device = np.array([bool(bag.devices) for bag in self.bags.bags])
        folds = stratified_folds(
            has_device, self.folds or len(every), self.bags.config.predict.seed
        )
        for fold in np.unique(folds):
            yield every[folds != fold].tolist(), every[folds == fold].tolist(), frozenset()

    def _by_class(self) -> Iterator[tuple[list[int], list[int], frozenset[str]]]:
        """Bags that hold a class are tested on it, and not trained on."""
        ours, theirs = (
            [{device.name for device in bag.devices} for bag in dataset.bags]
            for dataset in (self.bags, self.held_out or self.bags)
        )
        # The commonest go to different folds, so that every fold has bags left to train on.
        names = sorted(set().union(*theirs), key=lambda n: (sum(n in held for held in ours), n))
        n_folds = min(self.folds or len(names), len(names))
        for fold in range(n_folds):
            classes = frozenset(names[fold::n_folds])
            train = [i for i, held in enumerate(ours) if not held & classes]
            yield train, [i for i, held in enumerate(theirs) if held & classes], classes

    def _packed(self, folds: list[list[int]], labels: Labelling) -> tuple[list, list]:
        """Split first, then pack within each part."""

        def pack(bags: Dataset, parts: list[list[int]]) -> list[TrainingSample]:
            samples = bags.objects(labels)  # A bag with no objects keeps its empty table.
            for part in parts:
                pool = [(i, thing) for i in part for thing in bags.bags[i].objects]
                n_bags = ceil(self.packed_bags / len(parts))
                for i, copies in bags.packed(pool, n_bags, labels).items():
                    samples[i] = copies
            return samples

        theirs = pack(self.held_out or self.bags, folds)
        every = list(range(len(self.bags.bags)))
        return pack(self.bags, [every]) if self.held_out else theirs, theirs

    @staticmethod
    def _refuse_duplicates(samples: list[TrainingSample]) -> None:
        seen: dict[str, str] = {}
        for bag, rows, _ in samples:
            name = f"{bag.name} of {bag.table}"
            if len(rows) and bag.digest in seen:
                raise SetupError(
                    f"{name} is the same scan as {seen[bag.digest]}, so it could lie on both "
                    "sides of a split. Remove one."
                )
            seen[bag.digest] = name


def for_histograms(settings: Settings, classes: Literal["two", "five"]) -> Settings:
    """The same classifiers, for cases that are only a histogram and are not repacked."""
    predict = replace(settings.predict, features=("histogram",), threshold=0.5)
    return replace(settings, labels=Labelling(classes), predict=predict, repack=Repacking())


def _pool_with_usual_share(
    bags: Dataset, tested: list[int], classes: frozenset[str]
) -> list[tuple[int, Labelled]]:
    """The devices of `classes` and the other objects of their bags, mixed as in all the bags."""
    things = [(i, thing) for i in tested for thing in bags.bags[i].objects]
    others = [(i, thing) for i, thing in things if not thing.electrical]
    devices = [(i, thing) for i, thing in things if thing.electrical and thing.name in classes]
    usual = np.mean([thing.electrical for bag in bags.bags for thing in bag.objects])
    wanted = round(len(others) * usual / (1 - usual)) if others else 0
    return others + [devices[i % len(devices)] for i in range(max(wanted, len(devices)))]
