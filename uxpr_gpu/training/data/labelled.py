"""Turn a table of labels into the samples that each route of training learns from."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.objects import shared_source
from uxpr_gpu.model.model import Model, scan_digest
from uxpr_gpu.predict.table import stratified_folds
from uxpr_gpu.system.files import printable
from uxpr_gpu.training.comparison import HeldOut
from uxpr_gpu.training.data.box_check import check_boxes
from uxpr_gpu.training.data.examples import Example
from uxpr_gpu.training.data.loading import load_examples, read_bags
from uxpr_gpu.training.data.samples import labelled_samples
from uxpr_gpu.training.repack.base import TrainingSample
from uxpr_gpu.training.resources import Resources

_MOST_COMPARED = 40  # of the new bags

log = logging.getLogger(__name__)


class Labelled(NamedTuple):
    samples: list[TrainingSample]
    compared: dict[str, HeldOut]  # by digest: the bags to compare the earlier model on


def read_labelled(
    table: Path | None,
    config: Config,
    resources: Resources,
    earlier: Model | None = None,
    compare_one_in: int = 1,
) -> Labelled:
    """Sieve and label a table's bags. With an `earlier` model, keep some to compare it on."""
    if not table:
        return Labelled([], {})
    bags = read_bags(table, config)
    if not earlier and not any(bag.devices for bag in bags):
        raise SetupError(f"{table}: no object is electrical. Label some devices.")
    if source := shared_source(bags):
        log.warning(
            f"{table}: copies from {source} lie in several bags, so the held-out scores and the "
            "threshold will flatter the model. Check them with `uxpr evaluate --test`."
        )
    check_boxes(table, bags, config.read, resources.cache, resources.workers)
    n_folds, compared = max(compare_one_in, -(-len(bags) // _MOST_COMPARED)), {}
    folds = stratified_folds(np.array([bool(bag.devices) for bag in bags]), n_folds, 0)

    def examples() -> Iterator[Example]:
        loaded = load_examples(bags, config, config.read, resources, earlier)
        for bag, fold, example in zip(bags, folds, loaded, strict=True):
            if earlier and fold == 0:
                compared[scan_digest(example.segments.histograms)] = example, bag.complete
            yield example

    samples = list(labelled_samples(bags, examples(), printable(table.absolute()), config))
    return Labelled(samples, compared)


def distinct(samples: Iterable[TrainingSample]) -> list[TrainingSample]:
    """Keep the last labels of a scan that comes twice: it would lie on both sides of a split."""
    latest: dict[str, TrainingSample] = {}
    for bag, rows, inputs in samples:
        key = bag.digest if len(rows) else f"{bag.table} {bag.name}"
        if key in latest:
            log.warning(f"{bag.name} is the same scan as {latest[key].bag.name}, and replaces it.")
        latest[key] = TrainingSample(bag, rows, inputs)
    return list(latest.values())
