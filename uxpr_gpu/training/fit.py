"""Fit a model to labelled bags, to those of an earlier model, or to both."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from uxpr_gpu.backends.choose import Device, choose
from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.objects import LabelledBag, read_objects, shared_source
from uxpr_gpu.model.file import new_model
from uxpr_gpu.model.model import Model, TrainingBag, scan_digest
from uxpr_gpu.predict.fitting import EnsembleTrainer
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import VOTE, fill_gated
from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.learned.method import Learned
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.repack.votes import Votes
from uxpr_gpu.scans.geometry import spacing_of
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.files import printable
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.training.examples import Example, boxes_of, load_examples
from uxpr_gpu.training.fine_tuning import fine_tuned
from uxpr_gpu.training.learned import LearnedTrainer
from uxpr_gpu.training.linked import LinkedTrainer
from uxpr_gpu.training.metrics import scores, threshold_at
from uxpr_gpu.training.network import NetworkInputs
from uxpr_gpu.training.samples import TrainingSample, label_segments
from uxpr_gpu.training.trainer import RepackTrainer, VotesTrainer

TRAINERS: dict[type[Repacker], type[RepackTrainer]] = {
    Votes: VotesTrainer,
    Learned: LearnedTrainer,
    Linked: LinkedTrainer,
}

log = logging.getLogger(__name__)


def fit_table(
    objects: Path | None,
    config: Config,
    cache: Path,
    device: Device = "auto",
    earlier: Model | None = None,
) -> Model:
    samples = _samples_of(earlier, config) if earlier else []
    bags = read_objects(objects) if objects else []
    if not earlier and not any(bag.devices for bag in bags):
        raise SetupError(f"{objects}: no object is electrical. Label some devices.")
    if source := shared_source(bags):
        log.warning(
            f"{objects}: copies from {source} lie in several bags, so the held-out scores and the "
            "threshold will flatter the model. Check them with `uxpr evaluate --test`."
        )
    choice = choose(device)
    log.info(choice)
    if objects:
        examples = load_examples(bags, config, config.read, choice.name, cache)
        samples += labelled_samples(bags, examples, printable(objects.absolute()), config)
    if earlier and any(each.rows.names != earlier.ensemble.names for each in samples):
        raise SetupError(
            "The model has other features than this release. Train anew from all scans."
        )
    if earlier and not earlier.has_whole_table:
        return fine_tuned(earlier, distinct(samples), bool(choice.cards))
    how = bool(choice.cards), usable_cores(), True
    return fit_model(
        distinct(samples), config.settings, *how, earlier.repacker if earlier else None
    )


def labelled_samples(
    bags: Sequence[LabelledBag], examples: Iterable[Example], table: str, settings: Settings
) -> Iterator[TrainingSample]:
    for bag, example in zip(bags, examples, strict=True):
        for device, shared in zip(example.devices, example.shared.T, strict=False):
            if not shared.any():
                log.warning(
                    f"{bag.name}: no segment touches object {device.value} ({device.name})."
                )
        for caution in example.inspection.cautions:
            log.warning(f"{bag.name}: {caution}")
        yield make_sample(bag.name, bag.simulated, example, table, settings)


def make_sample(
    name: str, simulated: bool, example: Example, table: str, settings: Settings
) -> TrainingSample:
    segments, digest = example.segments, scan_digest(example.segments.histograms)
    classes = [device.name for device in example.devices]
    spacing_mm, n = segments.scan_spacing_mm, len(classes)
    boxes = (boxes_of(example.outlines) * spacing_mm).tolist()
    about = TrainingBag(
        name, table, digest, simulated, classes, boxes[:n], boxes[n:], example.inspection
    )
    inputs = None
    if segments.miniature:
        names = [thing.name for thing in example.things]
        outlines = (example.outlines + 0.5) * spacing_mm - np.divide(spacing_of(segments.affine), 2)
        inputs = NetworkInputs(segments.miniature, names, n, outlines)
    columns = TRAINERS[method_of(settings)].table_columns(example)
    return TrainingSample(about, replace(label_segments(example, settings), **columns), inputs)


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
    check_usable([each.rows for each in samples])
    method = method_of(settings)
    trainer = TRAINERS[method](settings, gpu, threads, show)
    samples = trainer.prepare(samples, earlier)
    bags, table = [each.bag for each in samples], Table.join([each.rows for each in samples])
    voters = EnsembleTrainer(len(settings.labels.names), settings.predict, gpu, threads, show)
    ensemble, (rows, opinions) = voters.ensemble(table, every_row=method.is_fitted)
    target, predict, measured = table.target[rows], settings.predict, {}
    for name, opinion in fill_gated(opinions).items():
        measured[name] = scores(target, opinion)
        if predict.threshold is None and not method.is_fitted:
            threshold = threshold_at(predict.specificity, target, opinion)
            measured[name] = scores(target, opinion, threshold) | {"threshold": threshold}
    repacker = trainer.fit(table, bags, 1 - opinions[VOTE][:, 0])
    repacker = replace(repacker, threshold=measured[VOTE].get("threshold", repacker.threshold))
    return new_model(settings, ensemble, repacker, table, bags, measured)


def check_usable(bags: list[Table]) -> None:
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
