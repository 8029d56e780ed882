"""Fit a model anew to labelled bags."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.model.file import new_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.predict.fitting import EnsembleTrainer
from uxpr_gpu.predict.vote import VOTE, fill_gated
from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.settings import Settings
from uxpr_gpu.training.data.labelled import distinct, read_labelled
from uxpr_gpu.training.metrics import scores, threshold_at
from uxpr_gpu.training.repack.base import TrainingSample
from uxpr_gpu.training.repack.registry import TRAINERS
from uxpr_gpu.training.resources import Resources


def fit_table(table: Path, config: Config, resources: Resources) -> Model:
    """Fit a new model to the bags of a table of labels."""
    samples = distinct(read_labelled(table, config, resources).samples)
    return fit_model(
        samples, config.settings, gpu=resources.gpu, threads=resources.workers, show=True
    )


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
    bags, table = [each.bag for each in samples], SegmentTable.join([each.rows for each in samples])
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
