"""`uxpr train`: fit a model to labelled bags, to those of an earlier model, or to both."""

import logging
from collections.abc import Iterable
from pathlib import Path

from uxpr_gpu.assembly.assembler import Assembler
from uxpr_gpu.assembly.linked import Linked
from uxpr_gpu.backends.choose import Device, choose
from uxpr_gpu.classifiers.committee import Fitter
from uxpr_gpu.classifiers.table import Table
from uxpr_gpu.classifiers.vote import VOTE, with_gate
from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.files import printable
from uxpr_gpu.machine import usable_cores
from uxpr_gpu.model import Model, TrainingBag, scan_digest, table_file
from uxpr_gpu.network.network import Network
from uxpr_gpu.objects import LabelledBag, read_objects, shared_source
from uxpr_gpu.scans.geometry import spacing_of
from uxpr_gpu.settings import Settings
from uxpr_gpu.training.examples import Example, boxes_of, load_examples
from uxpr_gpu.training.labels import Lesson, labelled
from uxpr_gpu.training.learned import fit_learned
from uxpr_gpu.training.linked import fit_linked, look_at_lessons
from uxpr_gpu.training.metrics import scores
from uxpr_gpu.training.network import Scene
from uxpr_gpu.training.ranking import Ranking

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
    network = (
        earlier.assembler.network if earlier and isinstance(earlier.assembler, Linked) else None
    )
    how = bool(choice.cards), usable_cores(), True
    return fit_model(distinct(lessons), config.settings, *how, network)


def lesson(bag: LabelledBag, example: Example, table: str, settings: Settings) -> Lesson:
    segments = example.segments
    for device, shared in zip(example.devices, example.shared.T, strict=False):
        if not shared.any():
            log.warning(f"{bag.name}: no segment touches object {device.value} ({device.name}).")
    digest = scan_digest(segments.histograms)
    classes = [device.name for device in example.devices]
    spacing_mm, n = spacing_of(segments.affine), len(classes)
    boxes = (boxes_of(example.outlines) * spacing_mm).tolist()
    about = TrainingBag(bag.name, table, digest, bag.simulated, classes, boxes[:n], boxes[n:])
    scene = None
    if segments.miniature:
        names = [thing.name for thing in example.things]
        scene = Scene(segments.miniature, names, n, example.outlines * spacing_mm)
    return Lesson(about, labelled(example, settings), scene)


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
    table = earlier.table
    return [Lesson(bag, table[table.bag == i]) for i, bag in enumerate(earlier.bags)]


def distinct(lessons: Iterable[Lesson]) -> list[Lesson]:
    """Keep the last labels of a scan that comes twice: it would lie on both sides of a split."""
    latest: dict[str, Lesson] = {}
    for bag, rows, scene in lessons:
        key = bag.digest if len(rows) else f"{bag.table} {bag.name}"
        if key in latest:
            log.warning(f"{bag.name} is the same scan as {latest[key].bag.name}, and replaces it.")
        latest[key] = Lesson(bag, rows, scene)
    return list(latest.values())


def fit_model(
    lessons: list[Lesson],
    settings: Settings,
    gpu: bool,
    threads: int,
    show: bool = False,
    earlier: Network | None = None,
) -> Model:
    check_usable([each.rows for each in lessons])
    method, ranking = settings.repack.method, Ranking(settings, gpu, threads, show)
    if method == "linked":
        network, lessons = look_at_lessons(lessons, earlier, ranking)
    bags, table = [each.bag for each in lessons], Table.join([each.rows for each in lessons])
    fitter = Fitter(len(settings.labels.names), settings.predict, gpu, threads, show)
    committee, (rows, opinions) = fitter.committee(table, every_row=method != "votes")
    measured = {name: scores(table.target[rows], p) for name, p in with_gate(opinions).items()}
    electrical = 1 - opinions[VOTE][:, 0]
    assembler: Assembler | None = None
    if method == "learned":
        assembler = fit_learned(table, bags, electrical, ranking)
    elif method == "linked":
        assembler = fit_linked(table, bags, electrical, network, ranking)
    return Model(settings, committee, assembler, table_file(table), bags, measured)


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
