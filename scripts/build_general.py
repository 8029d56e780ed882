"""Rebuild the shipped model `general` from seeds. Run it again to resume.

The classifiers and the network learn from one series of bags, a few at a time. The repack learns
from what they say of a second series, so nothing has to be fitted once for each fold.
"""

import argparse
import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.cli.train import describe
from uxpr_gpu.config import load_config
from uxpr_gpu.model.file import GENERAL, new_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.predict.ensemble import Ensemble
from uxpr_gpu.predict.fitting import LOWEST_GATE
from uxpr_gpu.predict.members import Member, fit_member
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import VOTE, XGBOOST, fill_gated, member_names, weigh
from uxpr_gpu.repack.linked.network.network import Network
from uxpr_gpu.settings import Settings
from uxpr_gpu.simulate import simulate_bag, things
from uxpr_gpu.system.files import writing
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import progress_bar, tracked
from uxpr_gpu.training.examples import make_example
from uxpr_gpu.training.fit import make_sample
from uxpr_gpu.training.linked import LinkedTrainer, network_output
from uxpr_gpu.training.metrics import scores
from uxpr_gpu.training.network import NetworkTraining
from uxpr_gpu.training.samples import TrainingSample

T = TypeVar("T")

_BAGS_IN_MEMORY, _STEPS_A_TURN, _BOOSTED_ROWS = 200, 400, 600_000
_COARSEST_MM = 4
#: By seed: what the bags of that series hold, in turn.
_CONTENTS = {100: ("crowded",), 101: ("named", "varied", "crowded")}


def _save(path: Path, value: object) -> None:
    with writing(path, sync=False) as aside:
        aside.write_bytes(pickle.dumps(value))


def _load(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _kept(path: Path, make: Callable[[], T]) -> T:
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


def fit_network(paths: Sequence[Path], settings: Settings, checkpoint: Path) -> Network:
    steps, n_sets = settings.repack.network_steps, -(-len(paths) // _BAGS_IN_MEMORY)
    tables = things.DEVICES, things.OTHERS, things.GENERATED_DEVICES, things.GENERATED_OTHERS
    names = [things.class_name(builder) for table in tables for builder in table]
    training = _kept(checkpoint, lambda: NetworkTraining(names, settings.repack, steps, 0))
    left = steps - training.optimiser.done
    with threadpool_limits(1, "blas"), progress_bar("Fitting the network", "step", left) as bar:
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
    return TrainingSample(bag, replace(rows, network_output=network_output(network, inputs, rows)))


def build(folder: Path, settings: Settings, n_first: int, n_second: int) -> Model:
    first, second = (
        simulated(folder, seed, count, settings)
        for seed, count in zip(_CONTENTS, (n_first, n_second), strict=True)
    )
    work = folder / hashlib.sha256(ascii((settings, n_first)).encode()).hexdigest()[:8]
    network = fit_network(first, settings, work / "network.pickle")
    members, kept_rows = _kept(work / "members.pickle", lambda: fit_members(first, settings))

    with threadpool_limits(1, "blas"):
        samples = Parallel(usable_cores(), prefer="threads")(
            delayed(_with_outputs)(path, network) for path in second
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
    bags = [replace(_load(path).bag, boxes=[], other_boxes=[]) for path in (*first, *second)]
    return new_model(settings, ensemble, repacker, kept_rows, bags, held_out, has_whole_table=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="for the bags, at 10 MB each, and checkpoints")
    add("-o", "--output", type=Path, default=GENERAL, help="default: the package's own file")
    add("-c", "--config", default="general")
    add("--bags", type=int, nargs=2, default=(800, 210), metavar="N", help="in each series")
    args = parser.parse_args()
    model = build(args.folder, load_config(args.config).settings, *args.bags)
    describe(model)
    model.save(args.output)


if __name__ == "__main__":
    main()
