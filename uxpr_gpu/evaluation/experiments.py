"""Run experiments on labelled bags, or on a `.ts` dataset, and gather what they show."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from uxpr_gpu.backends.choose import Device, choose, make_backend
from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.evaluation.cases import Case, Truth
from uxpr_gpu.evaluation.dataset import Dataset
from uxpr_gpu.evaluation.folds import FoldResult, run_folds
from uxpr_gpu.evaluation.names import OF_SEGMENTS
from uxpr_gpu.evaluation.report import EvaluationReport
from uxpr_gpu.evaluation.splits import Split, SplitDesign
from uxpr_gpu.evaluation.ts_dataset import ts_splits
from uxpr_gpu.labels.objects import shared_source
from uxpr_gpu.model.file import load_model, read_description
from uxpr_gpu.model.model import Model, describe_bags
from uxpr_gpu.predict.members import QUICK
from uxpr_gpu.predict.vote import VOTE, fill_gated, member_names
from uxpr_gpu.repack.methods import method_of
from uxpr_gpu.system.files import printable

_FOLDS = 5
#: In place of a classifier, they show the most that the repack could make of the segments.
TRUE_LABELS = "true labels"

log = logging.getLogger(__name__)


def run_experiments(
    table: Path,
    config: Config,
    cache: Path,
    experiments: Sequence[str],
    *,
    test: Path | None = None,
    folds: int | None = None,
    packed_bags: int = 100,
    device: Device = "auto",
) -> EvaluationReport:
    """Run the paper's experiments on a table of labelled bags.

    `folds` of 0 leaves one bag out. None does so only if every classifier is quick to fit.
    """
    choice = choose(device)
    log.info(choice)
    if table.suffix.lower() == ".ts":
        splits = ts_splits(table, test, _FOLDS if folds is None else folds, config.settings)
        report = EvaluationReport(
            printable(" and ".join(path.name for path in (table, test) if path))
        )
    else:
        bags = Dataset(table, config, choice.name, cache)
        held_out = Dataset(test, config, choice.name, cache) if test else None
        for dataset in filter(None, (bags, held_out)):
            if not any(bag.devices for bag in dataset.bags):
                raise SetupError(f"{dataset.path}: no object is electrical. Label some devices.")
        _refuse_copies(bags, held_out)
        if any(bag.boxes for each in (bags, held_out) if each for bag in each.bags):
            experiments = _without_masks(table, experiments)
        if folds is None and not set(member_names(config.predict)) <= set(QUICK):
            folds = _FOLDS
        design = SplitDesign(bags, held_out, folds or None, packed_bags)
        splits = [split for name in experiments for split in design.splits(name)]
        kinds = [describe_bags([bag.simulated for bag in c.bags]) for c in (bags, held_out) if c]
        report = EvaluationReport(
            "trained on {}, tested on {}".format(*kinds) if held_out else kinds[0]
        )

    results = run_folds(_possible(table, splits), bool(choice.cards), cache)
    for experiment, its_results in groupby(results, lambda result: result.split.experiment):
        _gather(report, experiment, list(its_results))
    return report


def _refuse_copies(bags: Dataset, held_out: Dataset | None) -> None:
    """Bags from `uxpr simulate --from` share objects with each other and with their sources."""
    if held_out:
        ours, theirs = ({s for bag in c.bags for s in bag.packed_from} for c in (bags, held_out))
        names = [{bag.name for bag in c.bags} for c in (bags, held_out)]
        if shared := ours & (theirs | names[1]) | theirs & names[0]:
            log.warning(
                f"Both tables hold objects from a '{min(shared)}'. "
                "If that is one and the same bag, the scores are void."
            )
    elif source := shared_source(bags.bags):
        raise SetupError(
            f"{bags.path}: copies from {source} would lie on both sides of a split. Evaluate the "
            "source bags with `--experiments packed`, which splits them first."
        )


def _without_masks(table: Path, experiments: Sequence[str]) -> list[str]:
    possible = [name for name in experiments if name in OF_SEGMENTS]
    cause = f"{table}: only `{'` and `'.join(OF_SEGMENTS)}` can use boxes. The others need masks."
    if not possible:
        raise SetupError(cause)
    if len(possible) < len(experiments):
        log.warning(cause)
    return possible


def _possible(table: Path, splits: list[Split]) -> list[Split]:
    obstacles = {split.experiment: split.obstacle for split in splits if split.obstacle}
    causes = [f"{table}: `{name}` is left out: {obstacle}." for name, obstacle in obstacles.items()]
    possible = [split for split in splits if split.experiment not in obstacles]
    if not possible:
        raise SetupError(causes[0])
    for cause in causes:
        log.warning(cause)
    return possible


def _gather(report: EvaluationReport, experiment: str, results: list[FoldResult]) -> None:
    pooled = {n: np.concatenate([r.opinions[n] for r in results]) for n in results[0].opinions}
    held_out = [read_description(result.model)["held_out"] for result in results]
    sizes = [len(result.target) for result in results]
    thresholds = {
        name: np.repeat([scores[name]["threshold"] for scores in held_out], sizes)
        for name in pooled
        if "threshold" in held_out[0][name]
    }
    target = np.concatenate([result.target for result in results])
    report.add_cases(experiment, target, fill_gated(pooled), thresholds)
    for fold, result in enumerate(results, 1):
        for side, samples in (("train", result.split.train), ("test", result.split.test)):
            about = {"experiment": experiment, "fold": fold, "side": side}
            report.tables["splits"] += [about | {"scan": bag.name} for bag, *_ in samples]
    if results[0].split.examples:
        settings, names = results[0].split.settings, [VOTE]
        if not method_of(settings).is_fitted:  # The paper's repack can count anyone's answers.
            classifiers = settings.predict.classifiers
            names = [*classifiers * (len(classifiers) > 1), VOTE, TRUE_LABELS]
        folds = [(result, load_model(result.model)) for result in results]
        for name in names:
            cases = [case for fold in folds for case in _cases(*fold, name)]
            report.add_bags(experiment, name, cases, in_detail=name == VOTE)


def _cases(result: FoldResult, model: Model, classifier: str) -> Iterator[Case]:
    split, backend, repacker = result.split, make_backend("cpu"), model.repacker
    if classifier == TRUE_LABELS:
        opinions = np.eye(len(split.settings.labels.names))[result.target]
    else:
        opinions = fill_gated(result.opinions)[classifier]
        threshold = model.held_out[classifier].get("threshold", repacker.threshold)
        repacker = replace(repacker, threshold=threshold)
    ends = np.cumsum([len(rows) for _, rows, _ in split.test])[:-1]
    for (bag, *_), example, opinion in zip(
        split.test, split.examples, np.split(opinions, ends), strict=True
    ):
        found = repacker.repack(backend, example.segments, opinion, split.settings)
        truth = Truth([device.name for device in example.devices], example.boxes, split.classes)
        yield Case(
            scan=bag.name,
            electrical=bool(truth.classes),
            score=found.score,
            devices=found.devices,
            truth=truth,
            candidates=found.candidates,
            spacing_mm=example.segments.scan_spacing_mm.tolist(),
            segments=partial(getattr, example, "segments"),
        )
