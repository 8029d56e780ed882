"""Fit a model to labelled bags, to those of an earlier model, or to both."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from uxpr_gpu.backends.choose import Device, choose
from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.objects import LabelledBag, shared_source
from uxpr_gpu.model.file import new_model
from uxpr_gpu.model.model import Model, scan_digest
from uxpr_gpu.predict.fitting import EnsembleTrainer
from uxpr_gpu.predict.table import Table, stratified_folds
from uxpr_gpu.predict.vote import VOTE, fill_gated
from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.files import printable
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.training.box_check import check_boxes
from uxpr_gpu.training.comparison import HeldOut, out_of_fold_changes
from uxpr_gpu.training.examples import Example
from uxpr_gpu.training.fine_tuning import fine_tuned
from uxpr_gpu.training.loading import load_examples, read_bags
from uxpr_gpu.training.metrics import scores, threshold_at
from uxpr_gpu.training.samples import labelled_samples
from uxpr_gpu.training.trainer import TrainingSample
from uxpr_gpu.training.trainers import TRAINERS

_MOST_COMPARED = 40  # of the new bags

log = logging.getLogger(__name__)


def fit_table(
    objects: Path | None,
    config: Config,
    cache: Path,
    device: Device = "auto",
    earlier: Model | None = None,
) -> Model:
    samples = _samples_of(earlier, config) if earlier else []
    bags = read_bags(objects, config) if objects else []
    if not earlier and not any(bag.devices for bag in bags):
        raise SetupError(f"{objects}: no object is electrical. Label some devices.")
    if source := shared_source(bags):
        log.warning(
            f"{objects}: copies from {source} lie in several bags, so the held-out scores and the "
            "threshold will flatter the model. Check them with `uxpr evaluate --test`."
        )
    if objects:
        check_boxes(objects, bags, config.read, cache)
    choice = choose(device)
    log.info(choice)
    compared, held_out = _compared(bags, earlier), dict[str, HeldOut]()

    def examples() -> Iterator[Example]:
        loaded = load_examples(bags, config, config.read, choice.name, cache, earlier)
        for i, example in enumerate(loaded):
            if i in compared:
                held_out[scan_digest(example.segments.histograms)] = example, bags[i].complete
            yield example

    if objects:
        samples += labelled_samples(bags, examples(), printable(objects.absolute()), config)
    if earlier and any(each.rows.names != earlier.ensemble.names for each in samples):
        raise SetupError(
            "The model has other features than this release. Train anew from all scans."
        )
    if earlier and not earlier.has_whole_table:
        return fine_tuned(earlier, distinct(samples), held_out, cache, bool(choice.cards))
    how = bool(choice.cards), usable_cores(), True
    model = fit_model(
        distinct(samples), config.settings, *how, earlier.repacker if earlier else None
    )
    if earlier and objects:
        return model.with_changes(out_of_fold_changes(earlier, model, held_out))
    return model


def _compared(bags: list[LabelledBag], earlier: Model | None) -> set[int]:
    """The new bags that the earlier model is compared on. Tuning can spare only a third."""
    if not (earlier and bags):
        return set()
    n_folds = max(1 if earlier.has_whole_table else 3, -(-len(bags) // _MOST_COMPARED))
    folds = stratified_folds(np.array([bool(bag.devices) for bag in bags]), n_folds, 0)
    return set(np.flatnonzero(folds == 0).tolist())


def _samples_of(earlier: Model, config: Config) -> list[TrainingSample]:
    old = earlier.settings
    changed = old.differ(config, "unpack", "extract", "labels")
    changed += ["predict.features"] * (old.predict.features != config.predict.features)
    changed += ["repack.method"] * (old.repack.method != config.repack.method)
    if not earlier.has_whole_table:
        changed += old.differ(config, "predict", "repack")
    if changed:
        raise SetupError(
            f"The config's `{changed[0]}` differs from the model's, whose old scans are not at "
            "hand. Leave it out, or train anew from all the scans."
        )
    table, bags = earlier.table, earlier.bags if earlier.has_whole_table else []
    return [TrainingSample(bag, table[table.bag == i]) for i, bag in enumerate(bags)]


def distinct(samples: Iterable[TrainingSample]) -> list[TrainingSample]:
    """Keep the last labels of a scan that comes twice: it would lie on both sides of a split."""
    latest: dict[str, TrainingSample] = {}
    for bag, rows, inputs in samples:
        key = bag.digest if len(rows) else f"{bag.table} {bag.name}"
        if key in latest:
            log.warning(f"{bag.name} is the same scan as {latest[key].bag.name}, and replaces it.")
        latest[key] = TrainingSample(bag, rows, inputs)
    return list(latest.values())


def fit_model(
    samples: list[TrainingSample],
    settings: Settings,
    gpu: bool,
    threads: int,
    show: bool = False,
    earlier: Repacker | None = None,
) -> Model:
    check_usable(samples)
    method = method_of(settings)
    trainer = TRAINERS[method](settings, gpu, threads, show)
    samples = trainer.prepare(samples, earlier)
    bags, table = [each.bag for each in samples], Table.join([each.rows for each in samples])
    voters = EnsembleTrainer(len(settings.labels.names), settings.predict, gpu, threads, show)
    ensemble, (rows, opinions) = voters.ensemble(table, every_row=method.is_fitted)
    own = table.is_original[rows]
    rows, opinions = rows[own], {name: opinion[own] for name, opinion in opinions.items()}
    target, predict, measured = table.target[rows], settings.predict, {}
    for name, opinion in fill_gated(opinions).items():
        measured[name] = scores(target, opinion)
        if predict.threshold is None and not method.is_fitted:
            threshold = threshold_at(predict.specificity, target, opinion)
            measured[name] = scores(target, opinion, threshold) | {"threshold": threshold}
    complete, electrical = table.originals, 1 - opinions[VOTE][:, 0]
    if method.is_fitted and not all(bag.complete for bag in bags):
        is_complete = np.array([bag.complete for bag in bags])[complete.bag]
        complete, electrical = complete[is_complete], electrical[is_complete]
    repacker = trainer.fit(complete, bags, electrical)
    bags = [replace(bag, out_of_fold=trainer.tallies.get(i, [])) for i, bag in enumerate(bags)]
    repacker = replace(repacker, threshold=measured[VOTE].get("threshold", repacker.threshold))
    return new_model(settings, ensemble, repacker, table, bags, measured)


def check_usable(samples: list[TrainingSample]) -> None:
    bags = [each.rows for each in samples]
    with_devices = sum(rows.target.any() for rows in bags)
    if not with_devices:
        raise SetupError(
            f"None of the {sum(map(len, bags))} segments is electrical. Check that the label "
            "volumes lie on their scans, that the voxel size is right, and that the devices are "
            "not smaller than the first of `unpack.scales`."
        )
    if all(rows.target.all() for rows in bags):
        raise SetupError("Every segment is electrical. Add bags that hold other things too.")
    if with_devices < 2:
        raise SetupError(
            "Only one bag has a device. The model is tuned on held-out bags: add more."
        )
    if sum(each.bag.complete and each.rows.target.any() for each in samples) < 2:
        raise SetupError(
            "A new model needs at least two bags with devices whose labels are complete. "
            "Complete more of them, or use --extend general."
        )
