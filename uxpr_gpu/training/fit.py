"""`uxpr train`: fit a model to labelled bags, to those of an earlier model, or to both."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from uxpr_gpu.backends.choose import Device, choose
from uxpr_gpu.classifiers.committee import Fitter
from uxpr_gpu.classifiers.table import Table
from uxpr_gpu.classifiers.vote import VOTE, with_gate
from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.files import printable
from uxpr_gpu.machine import usable_cores
from uxpr_gpu.model import Model, TrainingBag, scan_digest, table_file
from uxpr_gpu.objects import LabelledBag, read_objects, shared_source
from uxpr_gpu.scans.geometry import spacing_of
from uxpr_gpu.settings import Settings
from uxpr_gpu.training.assembly import fit_assembler
from uxpr_gpu.training.examples import Example, load_examples
from uxpr_gpu.training.labels import labelled
from uxpr_gpu.training.metrics import scores

#: A bag's description, and its rows of the training table.
Lesson = tuple[TrainingBag, Table]

log = logging.getLogger(__name__)


def train(
    objects: Path | None,
    config: Config,
    cache: Path,
    device: Device = "auto",
    earlier: Model | None = None,
) -> Model:
    lessons = _lessons_of(earlier, config) if earlier else []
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
        listed = zip(bags, examples, strict=True)
        lessons += [lesson(*pair, printable(objects.absolute()), config) for pair in listed]
    return fit_model(distinct(lessons), config.settings, bool(choice.cards), usable_cores(), True)


def lesson(bag: LabelledBag, example: Example, table: str, settings: Settings) -> Lesson:
    segments = example.segments
    for device, shared in zip(example.devices, example.shared.T, strict=True):
        if not shared.any():
            log.warning(f"{bag.name}: no segment touches object {device.value} ({device.name}).")
    digest = scan_digest(segments.histograms)
    classes = [device.name for device in example.devices]
    boxes = (example.boxes * spacing_of(segments.affine)).tolist()
    about = TrainingBag(bag.name, table, digest, bag.simulated, classes, boxes)
    return about, labelled(example, settings)


def _lessons_of(earlier: Model, config: Config) -> list[Lesson]:
    old = earlier.settings
    changed = old.differ(config, "unpack", "extract", "labels")
    changed += ["predict.features"] * (old.predict.features != config.predict.features)
    changed += ["repack.method"] * (old.repack.method != config.repack.method)
    if changed:
        raise SetupError(
            f"The config's `{changed[0]}` differs from the model's, whose old scans are not at "
            "hand. Leave it out, or train anew from all the scans."
        )
    return [(bag, earlier.table[earlier.table.bag == i]) for i, bag in enumerate(earlier.bags)]


def distinct(lessons: Iterable[Lesson]) -> list[Lesson]:
    """Keep the last labels of a scan that comes twice: it would lie on both sides of a split."""
    latest: dict[str, Lesson] = {}
    for bag, rows in lessons:
        key = bag.digest if len(rows) else f"{bag.table} {bag.name}"
        if key in latest:
            log.warning(f"{bag.name} is the same scan as {latest[key][0].name}, and replaces it.")
        latest[key] = bag, rows
    return list(latest.values())


def fit_model(
    lessons: list[Lesson], settings: Settings, gpu: bool, threads: int, show: bool = False
) -> Model:
    table = Table.join([rows for _, rows in lessons])
    check_usable(table)
    bags, learned = [bag for bag, _ in lessons], settings.repack.method == "learned"
    fitter = Fitter(len(settings.labels.names), settings.predict, gpu, threads, show)
    committee, (rows, opinions) = fitter.committee(table, every_row=learned)
    measured = {name: scores(table.target[rows], p) for name, p in with_gate(opinions).items()}
    assembler = None
    if learned:
        electrical = 1 - opinions[VOTE][:, 0]
        assembler = fit_assembler(table, bags, electrical, settings, gpu, threads, show)
    return Model(settings, committee, assembler, table_file(table), bags, measured)


def check_usable(table: Table) -> None:
    if not table.target.any():
        raise SetupError(
            f"None of the {len(table)} segments is electrical. Check that the label volumes lie on "
            "their scans, that the voxel size is right, and that the devices are not smaller than "
            "the first of `unpack.scales`."
        )
    if table.target.all():
        raise SetupError("Every segment is electrical. Add bags that hold other things too.")
    if len(np.unique(table.bag[table.target > 0])) < 2:
        raise SetupError(
            "Only one bag has a device. The model is tuned on held-out bags: add more."
        )
