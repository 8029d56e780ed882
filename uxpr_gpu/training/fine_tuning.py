"""Extend a model that is too large to carry its training table, such as `general`.

XGBoost gains some trees and the network is tuned. Both are also held to their own earlier answers
on fresh simulated bags, which is distillation. What turns their answers into devices stays.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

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
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import progress_bar
from uxpr_gpu.training.comparison import HeldOut, change_on, tally
from uxpr_gpu.training.network.fit import tune_network
from uxpr_gpu.training.ranking import reported_names
from uxpr_gpu.training.replay import simulated_examples
from uxpr_gpu.training.samples import make_sample
from uxpr_gpu.training.trainer import TrainingSample

_REPLAYED_BAGS, _COMPARED_BAGS = 20, 16
_ROUNDS, _MOST_ROWS = 40, 400_000
_STEPS_A_BAG, _STEPS = 30, (500, 6000)


def fine_tuned(
    earlier: Model,
    samples: list[TrainingSample],
    held_out: dict[str, HeldOut],
    cache: Path,
    gpu: bool,
) -> Model:
    """A second model is tuned without the bags that are `held_out`, only to be tested on those."""
    if not any(len(each.rows) for each in samples):
        return _as_file(earlier, samples)
    settings, known = earlier.settings, {bag.digest for bag in earlier.bags}
    examples = simulated_examples(_REPLAYED_BAGS + _COMPARED_BAGS, settings, cache)
    replayed = [make_sample("", True, each, "", settings) for each in examples[:_REPLAYED_BAGS]]
    fresh = [(example, True) for example in examples[_REPLAYED_BAGS:]]
    del examples
    held_out = {digest: bag for digest, bag in held_out.items() if digest not in known}
    plan = [("simulated", samples, fresh)]
    if held_out and (rest := [s for s in samples if len(s.rows) and s.bag.digest not in held_out]):
        plan.append(("new", rest, list(held_out.values())))

    def tune_and_test(kind: str, learnt: list[TrainingSample], tested: list[HeldOut]) -> tuple:
        model = _tuned(earlier, learnt, replayed, gpu, bar.update)
        return model, change_on(
            kind, tested, tally(earlier, tested, gpu), tally(model, tested, gpu)
        )

    steps = sum(_steps(learnt) for _, learnt, _ in plan)
    with threadpool_limits(1, "blas"), progress_bar("Tuning the network", "step", steps) as bar:
        done = Parallel(1 if gpu else min(2, usable_cores()), prefer="threads")(
            delayed(tune_and_test)(*each) for each in plan
        )
    return _as_file(done[0][0], samples).with_changes([change for _, change in done[::-1]])


def _steps(samples: list[TrainingSample]) -> int:
    return int(np.clip(_STEPS_A_BAG * len(samples), *_STEPS))


def _tuned(
    earlier: Model,
    samples: list[TrainingSample],
    replayed: list[TrainingSample],
    gpu: bool,
    progress: Callable[[], object],
) -> Model:
    """Its file is still the earlier model's."""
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
    for i, (_, rows, _) in enumerate((*samples, *replayed)):
        rows = Table(rows.features, rows.target, rows.bag, rows.weight, names=rows.names)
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
    parts = model.settings, model.ensemble, model.repacker, model.table
    return new_model(*parts, bags, {}, has_whole_table=False)
