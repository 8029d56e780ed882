"""Train a model such as `general` on simulated bags, of which only a few fit in memory.

The network is pretrained on bags of generated things, a few at a time. Then it and the classifiers
learn from those and a second series, of products. The repack learns from what they say of a third,
so nothing has to be fitted once for each fold. Last, it is extended with irregular things, as a
user would extend it. Bags and checkpoints are kept in the cache folder, so a training resumes.
"""

import hashlib
import logging
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.model.file import new_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.network.network import Network
from uxpr_gpu.predict.ensemble import Ensemble, Opinions
from uxpr_gpu.predict.fitting import LOWEST_GATE
from uxpr_gpu.predict.members import Member, fit_member
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import VOTE, XGBOOST, fill_gated, member_names, weigh
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.settings import Settings
from uxpr_gpu.simulate import simulate_bag, things
from uxpr_gpu.simulate.settings import Contents
from uxpr_gpu.system.files import writing
from uxpr_gpu.system.progress import progress_bar, tracked
from uxpr_gpu.training.data.examples import make_example
from uxpr_gpu.training.data.samples import make_sample
from uxpr_gpu.training.metrics import scores
from uxpr_gpu.training.network.fit import NetworkTraining, interpolated
from uxpr_gpu.training.repack.base import TrainingSample
from uxpr_gpu.training.repack.linked import LinkedTrainer, network_output
from uxpr_gpu.training.resources import Resources
from uxpr_gpu.training.tune import fine_tuned

_BAGS_IN_MEMORY, _STEPS_A_TURN, _BOOSTED_ROWS = 200, 400, 600_000
_COARSEST_MM = 4
_THRESHOLD, _NAMED_FROM = 0.45, 0.5  # chosen on the second generator's tuning half
#: By seed: what the bags of that series hold, in turn.
_CONTENTS: dict[int, tuple[Contents, ...]] = {
    100: ("generated",),
    102: ("crowded",),
    101: ("named", "varied", "crowded"),
    104: ("irregular",),
}
#: Beside the pretraining: the steps that follow it, and their learning rate.
_MORE_STEPS, _LATER_RATE = 1.5, 0.7

log = logging.getLogger(__name__)


class Series(NamedTuple):
    """The number of bags in each series."""

    generated: int = 800
    products: int = 1000
    for_the_repack: int = 240
    irregular: int = 80


def pretrain(settings: Settings, counts: Series, resources: Resources) -> Model:
    """Simulate four series of bags, and train a model of the repack method `linked` on them."""

    def work(n_series: int) -> Path:
        made_from = ascii((settings, *counts[:n_series])).encode()
        return resources.cache / hashlib.sha256(made_from).hexdigest()[:8]

    generated, products, last, irregular = (
        _simulated(seed, count, settings, resources)
        for seed, count in zip(_CONTENTS, counts, strict=True)
    )
    first, backend = [*generated, *products], make_backend(resources.backend, 1)
    network = _fit_network(backend, generated, settings, work(1) / "network.pickle")
    network = _fit_network(backend, first, settings, work(2) / "network.pickle", network)
    members, kept_rows = _kept(work(2) / "members.pickle", lambda: _fit_members(first, settings))

    with threadpool_limits(1, "blas"):
        samples = Parallel(resources.workers, prefer="threads")(
            delayed(_with_outputs)(backend, path, network) for path in last
        )
    table = SegmentTable.join([each.rows for each in samples])
    ensemble, opinions = _weighed(members, table, settings)
    held_out = {name: scores(table.target, opinion) for name, opinion in opinions.items()}

    trainer = LinkedTrainer(
        settings, gpu=False, threads=resources.workers, show=True, network=network
    )
    table = replace(table, features=table.features[:, :0].copy())
    repacker = trainer.fit(table, [each.bag for each in samples], opinions[VOTE][:, 1])
    log.info(
        "Out of fold, it finds {:.0%} of devices, at {:.2f} false a bag.".format(*repacker.reached)
    )
    bags = [replace(_load(path).bag, boxes=[], other_boxes=[]) for path in (*first, *last)]
    model = new_model(
        settings, ensemble, repacker, kept_rows, bags, held_out, has_whole_table=False
    )
    return _midway(model, fine_tuned(model, list(map(_load, irregular)), {}, resources))


def _save(path: Path, value: object) -> None:
    with writing(path, sync=False) as aside:
        aside.write_bytes(pickle.dumps(value))


def _load(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _kept[T](path: Path, make: Callable[[], T]) -> T:
    if not path.exists():
        _save(path, make())
    return _load(path)


def _write_sample(path: Path, seed: int, index: int, settings: Settings) -> None:
    contents = _CONTENTS[seed][index % len(_CONTENTS[seed])]
    scan, labels, objects = simulate_bag(seed, index, _COARSEST_MM, "random", contents)
    example = make_example(make_backend("cpu", 1), scan, labels, list(objects), settings)
    _save(path, make_sample(str(index), True, example, f"seed {seed}", settings))


def _simulated(seed: int, count: int, settings: Settings, resources: Resources) -> list[Path]:
    paths = [resources.cache / f"{seed}/{index}.pickle" for index in range(count)]
    left = [index for index, path in enumerate(paths) if not path.exists()]
    done = Parallel(resources.workers, return_as="generator")(
        delayed(_write_sample)(paths[index], seed, index, settings) for index in left
    )
    list(tracked(done, "Simulating", "bag", len(left), show=bool(left)))
    return paths


def _fit_network(
    backend: Backend,
    paths: Sequence[Path],
    settings: Settings,
    checkpoint: Path,
    start: Network | None = None,
) -> Network:
    steps = round(settings.repack.network_steps * (_MORE_STEPS if start else 1))
    tables = things.CATALOGUES["crowded" if start else "generated"]
    names = [things.class_name(builder) for table in tables for builder in table]
    seed, rate = (1, _LATER_RATE) if start else (0, 1)
    training = _kept(
        checkpoint,
        lambda: NetworkTraining(backend, names, settings.repack, steps, seed, start, rate),
    )
    n_sets = -(-len(paths) // _BAGS_IN_MEMORY)
    left = steps - training.optimiser.done
    with progress_bar("Fitting the network", "step", left) as bar:
        while (done := training.optimiser.done) < steps:
            number = done // _STEPS_A_TURN % n_sets
            bags = [(each.inputs, each.rows) for each in map(_load, paths[number::n_sets])]
            training.learn(bags, min(_STEPS_A_TURN, steps - done), bar.update, number)
            del bags
            _save(checkpoint, training)
    return training.network


def _fit_members(paths: Sequence[Path], settings: Settings) -> tuple[dict[str, Member], Table]:
    """Return the classifiers, and the rows to fit HIVE-COTE to again under other libraries."""
    rng, predict, drawn = np.random.default_rng(0), settings.predict, []
    for path in paths:
        rows = _load(path).rows
        some = rng.permutation(len(rows))[: _BOOSTED_ROWS // len(paths)]
        drawn.append(rows.plain[some])
    table = Table.join(drawn)
    members = {XGBOOST: fit_member(XGBOOST, table, 2, predict, gpu=False)}
    table = table[rng.permutation(len(table))[:20_000]]
    passed = np.flatnonzero(members[XGBOOST].probabilities(table.features)[:, 1] >= LOWEST_GATE)
    table = table[passed[: predict.most_segments]]
    for name in sorted({*member_names(predict)} - {XGBOOST}):
        members[name] = fit_member(name, table, 2, predict, gpu=False)
    return members, table


def _with_outputs(backend: Backend, path: Path, network: Network) -> TrainingSample:
    bag, rows, inputs = _load(path)
    return TrainingSample(
        bag, replace(rows, network_output=network_output(backend, network, inputs, rows))
    )


def _weighed(
    members: dict[str, Member], table: Table, settings: Settings
) -> tuple[Ensemble, Opinions]:
    """Weigh classifiers by their opinions of rows that they have not seen, and return those too."""
    ensemble = Ensemble(members, {}, LOWEST_GATE, table.names)
    gated = ensemble.predict_first(table.features)
    rest = ensemble.predict_rest(table.features[gated.passed])
    on_passed = rest | {XGBOOST: gated.opinions[XGBOOST][gated.passed]}
    weights = weigh(on_passed, table.target[gated.passed], settings.predict)
    ensemble = replace(ensemble, weights=weights)
    return ensemble, fill_gated(ensemble.combine(gated, rest))


def _midway(old: Model, tuned: Model) -> Model:
    """Return the tuned model with the mean of both networks, which does better than either."""
    assert isinstance(old.repacker, Linked) and isinstance(tuned.repacker, Linked)
    network = interpolated(old.repacker.network, tuned.repacker.network, 0.5)
    return new_model(
        tuned.settings,
        tuned.ensemble,
        replace(tuned.repacker, network=network, threshold=_THRESHOLD, named_from=_NAMED_FROM),
        tuned.table,
        tuned.bags,
        old.held_out,
        has_whole_table=False,
    )
