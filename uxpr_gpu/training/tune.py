"""Extend a model that is too large to carry its training table, such as `general`.

XGBoost gains some trees and the network is tuned. Both are also held to their own earlier answers
on fresh simulated bags, which is distillation. What turns their answers into devices stays.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.model.file import new_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.predict.boosting import Boosted
from uxpr_gpu.predict.ensemble import Ensemble
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import XGBOOST
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.system.progress import progress_bar
from uxpr_gpu.training.comparison import HeldOut, change_on, tally
from uxpr_gpu.training.data.replay import simulated_examples
from uxpr_gpu.training.data.samples import make_sample
from uxpr_gpu.training.network.fit import tune_network
from uxpr_gpu.training.repack.base import TrainingSample
from uxpr_gpu.training.repack.ranking import reported_names
from uxpr_gpu.training.resources import Resources

_REPLAYED_BAGS, _COMPARED_BAGS = 20, 16
_ROUNDS, _MOST_ROWS = 40, 400_000
_STEPS_A_BAG, _STEPS = 30, (500, 6000)


def fine_tuned(
    earlier: Model,
    samples: list[TrainingSample],
    held_out: dict[str, HeldOut],
    resources: Resources,
) -> Model:
    """Return the tuned model, with a comparison of it and the earlier one.

    A second model is tuned without the bags that are `held_out`, only to be tested on those.
    """
    if not any(len(each.rows) for each in samples):
        return _as_file(earlier, samples)
    settings, known = earlier.settings, {bag.digest for bag in earlier.bags}
    examples = simulated_examples(_REPLAYED_BAGS + _COMPARED_BAGS, settings, resources)
    replayed = [make_sample("", True, each, "", settings) for each in examples[:_REPLAYED_BAGS]]
    fresh = [(example, True) for example in examples[_REPLAYED_BAGS:]]
    del examples
    held_out = {digest: bag for digest, bag in held_out.items() if digest not in known}
    plan = [("simulated", samples, fresh)]
    if held_out and (rest := [s for s in samples if len(s.rows) and s.bag.digest not in held_out]):
        plan.append(("new", rest, list(held_out.values())))

    gpu, steps = resources.gpu, sum(_steps(learnt) for _, learnt, _ in plan)
    threads = Parallel(1 if gpu else min(2, resources.workers), prefer="threads")
    with threadpool_limits(1, "blas"):
        with progress_bar("Tuning the network", "step", steps) as bar:
            models = threads(
                delayed(_tuned)(earlier, learnt, replayed, gpu, bar.update) for _, learnt, _ in plan
            )
        turns = [(model, tested) for model, (*_, tested) in zip(models, plan, strict=True)]
        with progress_bar("Comparing", "bag", 2 * sum(len(tested) for _, tested in turns)) as bar:
            tallies = threads(
                delayed(tally)(each, tested, gpu, bar.update)
                for model, tested in turns
                for each in (earlier, model)
            )
    changes = [
        change_on(kind, tested, before=tallies[2 * i], after=tallies[2 * i + 1])
        for i, (kind, _, tested) in enumerate(plan)
    ]
    return _as_file(models[0], samples).with_changes(changes[::-1])


def _steps(samples: list[TrainingSample]) -> int:
    return int(np.clip(_STEPS_A_BAG * len(samples), *_STEPS))


def _tuned(
    earlier: Model,
    samples: list[TrainingSample],
    replayed: list[TrainingSample],
    gpu: bool,
    progress: Callable[[], object],
) -> Model:
    """Return the tuned model. Its file is still the earlier one's."""
    repacker, settings = earlier.repacker, earlier.settings
    assert isinstance(repacker, Linked)
    new, old = ([(s.inputs, s.rows) for s in each if s.inputs] for each in (samples, replayed))
    backend = make_backend("gpu" if gpu else "cpu", 1)
    network = tune_network(backend, repacker.network, new, old, settings, _steps(samples), progress)
    names = reported_names([each.bag for each in samples])
    added = [names.get(name, "") for name in network.classes[len(repacker.classes) :]]
    repacker = replace(repacker, network=network, classes=repacker.classes + added)
    return replace(earlier, ensemble=_boosted(earlier, samples, replayed, gpu), repacker=repacker)


def _boosted(
    earlier: Model, samples: list[TrainingSample], replayed: list[TrainingSample], gpu: bool
) -> Ensemble:
    member, predict = earlier.ensemble.members[XGBOOST], earlier.settings.predict
    rng, tables = np.random.default_rng(predict.seed), []
    for i, sample in enumerate((*samples, *replayed)):
        rows = sample.rows.plain
        if i >= len(samples):
            shares: np.ndarray = member.probabilities(rows.features)[:, 1]
            rows = replace(rows, target=shares)
        tables.append(rows[rng.permutation(len(rows))[: _MOST_ROWS // len(samples)]])
    rows = Table.join(tables)
    boosted = Boosted.fit(
        rows.features,
        rows.target,
        settings=replace(predict.xgboost, rounds=_ROUNDS),
        seed=predict.seed,
        gpu=gpu,
        weight=rows.weight,
        names=rows.names,
        start=member.estimator,
    )
    members = earlier.ensemble.members | {XGBOOST: replace(member, estimator=boosted)}
    return replace(earlier.ensemble, members=members)


def _as_file(model: Model, samples: list[TrainingSample]) -> Model:
    bags = model.bags + [replace(each.bag, boxes=[], other_boxes=[]) for each in samples]
    return new_model(
        model.settings, model.ensemble, model.repacker, model.table, bags, {}, has_whole_table=False
    )
