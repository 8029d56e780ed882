"""Run experiments on labelled bags, or on a ready table, and gather what they show."""

import logging
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from uxpr_gpu.backends.choose import Device, choose, make_backend
from uxpr_gpu.classifiers.members import QUICK
from uxpr_gpu.classifiers.vote import VOTE, member_names, with_gate
from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.evaluation.collection import Collection
from uxpr_gpu.evaluation.detection import Verdict, judge
from uxpr_gpu.evaluation.ready import ready_splits
from uxpr_gpu.evaluation.sheet import Sheet
from uxpr_gpu.evaluation.splits import Design, Split
from uxpr_gpu.evaluation.trials import Trial, run_trials
from uxpr_gpu.files import printable
from uxpr_gpu.model import describe_bags, load_model
from uxpr_gpu.objects import shared_source
from uxpr_gpu.repack import repack

_FOLDS = 5

log = logging.getLogger(__name__)


def evaluate(
    table: Path,
    config: Config,
    cache: Path,
    experiments: Sequence[str],
    *,
    test: Path | None = None,
    folds: int | None = None,
    packed_bags: int = 100,
    device: Device = "auto",
) -> Sheet:
    """`folds` of 0 leaves one bag out. None does so only if every classifier is quick to fit."""
    choice = choose(device)
    log.info(choice)
    if table.suffix.lower() == ".ts":
        splits = ready_splits(table, test, _FOLDS if folds is None else folds, config.settings)
        sheet = Sheet(printable(" and ".join(path.name for path in (table, test) if path)))
    else:
        bags = Collection(table, config, choice.name, cache)
        held_out = Collection(test, config, choice.name, cache) if test else None
        for collection in filter(None, (bags, held_out)):
            if not any(bag.devices for bag in collection.bags):
                raise SetupError(f"{collection.path}: no object is electrical. Label some devices.")
        _refuse_copies(bags, held_out)
        if folds is None and not set(member_names(config.predict)) <= set(QUICK):
            folds = _FOLDS
        design = Design(bags, held_out, folds or None, packed_bags)
        splits = [split for name in experiments for split in design.splits(name)]
        kinds = [describe_bags([bag.simulated for bag in c.bags]) for c in (bags, held_out) if c]
        sheet = Sheet("trained on {}, tested on {}".format(*kinds) if held_out else kinds[0])

    trials = run_trials(_possible(table, splits), bool(choice.cards), cache)
    for experiment, its_trials in groupby(trials, lambda trial: trial.split.experiment):
        _gather(sheet, experiment, list(its_trials))
    return sheet


def _refuse_copies(bags: Collection, held_out: Collection | None) -> None:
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


def _possible(table: Path, splits: list[Split]) -> list[Split]:
    obstacles = {split.experiment: split.obstacle for split in splits if split.obstacle}
    causes = [f"{table}: `{name}` is left out: {obstacle}." for name, obstacle in obstacles.items()]
    possible = [split for split in splits if split.experiment not in obstacles]
    if not possible:
        raise SetupError(causes[0])
    for cause in causes:
        log.warning(cause)
    return possible


def _gather(sheet: Sheet, experiment: str, trials: list[Trial]) -> None:
    pooled = {n: np.concatenate([t.opinions[n] for t in trials]) for n in trials[0].opinions}
    sheet.add_cases(
        experiment, np.concatenate([trial.target for trial in trials]), with_gate(pooled)
    )
    for fold, trial in enumerate(trials, 1):
        for side, lessons in (("train", trial.split.train), ("test", trial.split.test)):
            about = {"experiment": experiment, "fold": fold, "side": side}
            sheet.tables["splits"] += [about | {"scan": bag.name} for bag, *_ in lessons]
    if trials[0].split.examples:
        settings = trials[0].split.settings
        # A learned repack is fitted to the vote. The paper's can count any classifier's answers.
        apart = settings.repack.method == "votes" and len(settings.predict.classifiers) > 1
        for name in (*settings.predict.classifiers * apart, VOTE):
            sheet.add_bags(experiment, name, [v for t in trials for v in _verdicts(t, name)])


def _verdicts(trial: Trial, classifier: str) -> list[Verdict]:
    split, backend = trial.split, make_backend("cpu")
    ends = np.cumsum([len(rows) for _, rows, _ in split.test])[:-1]
    opinions, verdicts = with_gate(trial.opinions)[classifier], []
    learned = split.settings.repack.method != "votes"
    assembler = load_model(trial.model).assembler if learned else None
    for (bag, *_), example, opinion in zip(
        split.test, split.examples, np.split(opinions, ends), strict=True
    ):
        found = repack(backend, example.segments, opinion, split.settings, assembler)
        truth = [device.name for device in example.devices], example.boxes
        verdicts.append(judge(bag.name, *truth, found.devices, found.score, split.classes))
    return verdicts
