"""Rebuild the shipped model `general` from seeds. Run it again to resume.

The network is pretrained on bags of generated things, a few at a time. Then it and the classifiers
learn from those and a second series, of products. The repack learns from what they say of a third,
so nothing has to be fitted once for each fold. Last, it is extended with irregular things, as a
user would extend it.
"""

import argparse
import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import choose, make_backend
from uxpr_gpu.cli.train import describe
from uxpr_gpu.config import load_config
from uxpr_gpu.model.file import GENERAL, new_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.network.network import Network
from uxpr_gpu.predict.ensemble import Ensemble
from uxpr_gpu.predict.fitting import LOWEST_GATE
from uxpr_gpu.predict.members import Member, fit_member
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import VOTE, XGBOOST, fill_gated, member_names, weigh
from uxpr_gpu.settings import Settings
from uxpr_gpu.simulate import simulate_bag, things
from uxpr_gpu.simulate.settings import Contents
from uxpr_gpu.system.files import writing
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import progress_bar, tracked
from uxpr_gpu.training.examples import make_example
from uxpr_gpu.training.fine_tuning import fine_tuned
from uxpr_gpu.training.linked import LinkedTrainer, network_output
from uxpr_gpu.training.metrics import scores
from uxpr_gpu.training.network.fit import NetworkTraining, interpolated
from uxpr_gpu.training.samples import make_sample
from uxpr_gpu.training.trainer import TrainingSample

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


@cache
def _backend() -> Backend:
    """Return the network's backend, which is the card if there is one."""
    return make_backend(choose("auto").name, 1)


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
    bag = simulate_bag(seed, index, _COARSEST_MM, "random", contents)
    example = make_example(make_backend("cpu", 1), *bag, settings)
    _save(path, make_sample(str(index), True, example, f"seed {seed}", settings))


def simulated(folder: Path, seed: int, count: int, settings: Settings) -> list[Path]:
    paths = [folder / f"{seed}/{index}.pickle" for index in range(count)]
    left = [(path, seed, i, settings) for i, path in enumerate(paths) if not path.exists()]
    done = Parallel(usable_cores(), return_as="generator")(delayed(_write_sample)(*j) for j in left)
    list(tracked(done, "Simulating", "bag", len(left), show=bool(left)))
    return paths


def fit_network(
    paths: Sequence[Path], settings: Settings, checkpoint: Path, start: Network | None = None
) -> Network:
    steps = round(settings.repack.network_steps * (_MORE_STEPS if start else 1))
    tables = things.CATALOGUES["crowded" if start else "generated"]
    names = [things.class_name(builder) for table in tables for builder in table]
    how = settings.repack, steps, int(bool(start)), start, _LATER_RATE if start else 1
    training = _kept(checkpoint, lambda: NetworkTraining(_backend(), names, *how))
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


def fit_members(paths: Sequence[Path], settings: Settings) -> tuple[dict[str, Member], Table]:
    """Also return the rows that HIVE-COTE learnt from, to be fitted again under other libraries."""
    rng, predict, drawn = np.random.default_rng(0), settings.predict, []
    for path in paths:
        rows = _load(path).rows
        some = rng.permutation(len(rows))[: _BOOSTED_ROWS // len(paths)]
        drawn.append(
            Table(rows.features, rows.target, rows.bag, rows.weight, names=rows.names)[some]
        )
    table = Table.join(drawn)
    members = {XGBOOST: fit_member(XGBOOST, table, 2, predict, gpu=False)}
    table = table[rng.permutation(len(table))[:20_000]]
    passed = np.flatnonzero(members[XGBOOST].probabilities(table.features)[:, 1] >= LOWEST_GATE)
    table = table[passed[: predict.most_segments]]
    for name in sorted({*member_names(predict)} - {XGBOOST}):
        members[name] = fit_member(name, table, 2, predict, gpu=False)
    return members, table


def _with_outputs(path: Path, network: Network) -> TrainingSample:
    bag, rows, inputs = _load(path)
    return TrainingSample(
        bag, replace(rows, network_output=network_output(_backend(), network, inputs, rows))
    )


def build(folder: Path, settings: Settings, counts: Sequence[int]) -> Model:
    def work(n_series: int) -> Path:
        made_from = ascii((settings, *counts[:n_series])).encode()
        return folder / hashlib.sha256(made_from).hexdigest()[:8]

    generated, products, last, irregular = (
        simulated(folder, seed, count, settings)
        for seed, count in zip(_CONTENTS, counts, strict=True)
    )
    first = [*generated, *products]
    network = fit_network(generated, settings, work(1) / "network.pickle")
    network = fit_network(first, settings, work(2) / "network.pickle", network)
    members, kept_rows = _kept(work(2) / "members.pickle", lambda: fit_members(first, settings))

    with threadpool_limits(1, "blas"):
        samples = Parallel(usable_cores(), prefer="threads")(
            delayed(_with_outputs)(path, network) for path in last
        )
    table = Table.join([each.rows for each in samples])
    ensemble = Ensemble(members, {}, LOWEST_GATE, table.names)
    gated = ensemble.predict_first(table.features)
    rest = ensemble.predict_rest(table.features[gated.passed])
    on_passed = rest | {XGBOOST: gated.opinions[XGBOOST][gated.passed]}
    ensemble = replace(
        ensemble, weights=weigh(on_passed, table.target[gated.passed], settings.predict)
    )
    opinions = fill_gated(ensemble.combine(gated, rest))
    held_out = {name: scores(table.target, opinion) for name, opinion in opinions.items()}

    trainer = LinkedTrainer(settings, False, usable_cores(), True)
    trainer.network, table = network, replace(table, features=table.features[:, :0].copy())
    repacker = trainer.fit(table, [each.bag for each in samples], opinions[VOTE][:, 1])
    bags = [replace(_load(path).bag, boxes=[], other_boxes=[]) for path in (*first, *last)]
    model = new_model(
        settings, ensemble, repacker, kept_rows, bags, held_out, has_whole_table=False
    )
    describe(model)
    return midway(model, fine_tuned(model, list(map(_load, irregular)), {}, folder, gpu=False))


def midway(old: Model, tuned: Model) -> Model:
    """The mean of the two networks does better than either."""
    network = interpolated(old.repacker.network, tuned.repacker.network, 0.5)
    repacker = replace(
        tuned.repacker, network=network, threshold=_THRESHOLD, named_from=_NAMED_FROM
    )
    parts = tuned.settings, tuned.ensemble, repacker, tuned.table, tuned.bags, old.held_out
    return new_model(*parts, has_whole_table=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="for the bags, at 10 MB each, and checkpoints")
    add("-o", "--output", type=Path, default=GENERAL, help="default: the package's own file")
    add("-c", "--config", default="general")
    add(
        "--bags",
        type=int,
        nargs=4,
        default=(800, 1000, 240, 80),
        metavar="N",
        help="in each series",
    )
    args = parser.parse_args()
    build(args.folder, load_config(args.config).settings, args.bags).save(args.output)


if __name__ == "__main__":
    main()
