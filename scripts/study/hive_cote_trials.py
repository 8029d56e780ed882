"""What share of the vote would other members of HIVE-COTE, or other curves, earn in `default`?

Each learns from the segments that pass XGBoost's gate, and is mixed with XGBoost on other bags.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.classification.interval_based import DrCIFClassifier, TimeSeriesForestClassifier
from aeon.classification.shapelet_based import RDSTClassifier
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from study.tables import short, table
from study.workspace import Study
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.evaluation.dataset import Dataset
from uxpr_gpu.extract.features import curve_length
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import build_tree
from uxpr_gpu.network.patches import CELLS, Patches, Poses
from uxpr_gpu.predict.fitting import LOWEST_GATE, EnsembleTrainer
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import VOTE, XGBOOST, combine, weigh
from uxpr_gpu.system.machine import usable_cores

TODAYS = "Levels and surroundings"


def members(size: int) -> dict[str, Callable[[], Any]]:
    linear = {"estimator": LogisticRegression(C=0.01, max_iter=1000), "random_state": 0}
    return {
        "Time Series Forest": lambda: TimeSeriesForestClassifier(n_estimators=size, random_state=0),
        "DrCIF": lambda: DrCIFClassifier(n_estimators=max(2, size // 5), random_state=0),
        "MiniRocket": lambda: MiniRocketClassifier(20 * size + 84, **linear),
        "RDST": lambda: RDSTClassifier(10 * size, **linear),
    }


def unseen_curves(segments: Segments, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Those that XGBoost is not given, as [segment, channel, place]."""
    tree, ancestors = build_tree(segments), [rows]
    for _ in range(15):
        ancestors.append(np.where((up := tree["parent"][ancestors[-1]]) >= 0, up, ancestors[-1]))
    chain = tree[np.transpose(ancestors)]

    assert segments.miniature
    cutter = Patches(make_backend("cpu", 1), [segments.miniature])
    cuts = cutter.locate(Poses.of(tree).rows(rows), np.zeros(len(rows), int))
    patches = cutter.cut(cuts).transpose(1, 0, 2)
    cubes = patches.reshape(-1, *CELLS, 2, 2, 2, 2).sum(axis=-1).transpose(0, 1, 4, 2, 5, 3, 6)
    cubes = cubes.reshape(-1, *(2 * cells for cells in CELLS))
    through = cubes[:, :, 6:10, 10:14].mean((2, 3)), cubes[:, 6:10, :, 10:14].mean((1, 3))
    profiles = [*through, cubes[:, 6:10, 6:10].mean((1, 2))]
    return {
        "All 256 levels": np.sqrt(segments.histograms / segments.voxels[:, None])[rows, None],
        "Level and size through the scales": np.stack(
            (chain["level"] / 64, np.log(chain["volume"]) / 3, chain["deviation"] / 32), axis=1
        ),
        "Density along its three axes": np.hstack(profiles)[:, None],
    }


def curves_of(bags: Dataset, every: Table, passed: np.ndarray) -> dict[str, np.ndarray]:
    rows = (np.flatnonzero(passed[every.bag == i]) for i in range(len(bags.bags)))
    each = [
        unseen_curves(e.segments, r) for e, r in zip(bags.examples, rows, strict=True) if len(r)
    ]
    todays = every.features[passed, None, : curve_length(bags.config.predict)]
    return {TODAYS: todays} | {name: np.concatenate([e[name] for e in each]) for name in each[0]}


def tried(member: Any, train: np.ndarray, target: np.ndarray, asked: np.ndarray) -> tuple:
    """Its opinion, and the milliseconds that it takes for a segment."""
    member.fit(train.astype(np.float64), target).predict_proba(asked[:2].astype(np.float64))
    started = time.process_time()
    opinion = member.predict_proba(asked.astype(np.float64))
    return opinion, 1000 * (time.process_time() - started) / len(asked)


def trials(bags: Dataset, others: Dataset, size: int) -> Iterator[list[str]]:
    settings = replace(bags.config.predict, classifiers=("xgboost", "random_forest"))
    train, test = (
        Table.join([s.rows.originals.plain for s in each.segments]) for each in (bags, others)
    )
    fitted, _, learnt = EnsembleTrainer(2, settings, threads=usable_cores()).fit_gate(train)
    first = fitted[XGBOOST].probabilities(test.features)
    asked = first[:, 1] >= LOWEST_GATE
    ours, theirs = curves_of(bags, train, learnt), curves_of(others, test, asked)
    first, target = first[asked], test.target[asked]
    some = np.random.default_rng(0).permutation(learnt.sum())[: 20 * size]

    def precision(opinion: np.ndarray) -> str:
        return short(average_precision_score(target, opinion[:, 1]), 3)

    yield ["XGBoost alone", "", precision(first), "", "", ""]
    plan = [(name, TODAYS) for name in members(size)]
    plan += [(name, c) for c in list(ours)[1:] for name in ("Time Series Forest", "MiniRocket")]
    results = Parallel(usable_cores() if size > 10 else 1)(
        delayed(tried)(members(size)[name](), ours[c][some], train.target[learnt][some], theirs[c])
        for name, c in plan
    )
    for (name, curve), (opinion, ms) in zip(plan, results, strict=True):
        opinions = {XGBOOST: first, "random_forest": opinion}  # It takes that one's place.
        weights = weigh(opinions, target, settings)
        share = weights[VOTE]["random_forest"] / sum(weights[VOTE].values())
        vote = combine(opinions, weights)[VOTE]
        yield [name, curve, precision(opinion), f"{share:.0%}", precision(vote), f"{ms:.1f}"]


def hive_cote_trials(study: Study) -> str:
    bags, others = (study.dataset(name, "default") for name in ("train", "tune"))
    header = ["Member", "Curves", "Alone", "Share of the vote", "The vote", "ms a segment"]
    return table(header, trials(bags, others, 3 if study.small else 100))
