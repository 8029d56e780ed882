"""Fit the repack `linked`. Each step learns from what the last said of bags it had not seen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from uxpr_gpu.assembly.faces import Faces
from uxpr_gpu.assembly.groups import Groups
from uxpr_gpu.assembly.linked import Linked, propose_groups
from uxpr_gpu.assembly.parts import Parts, select_parts
from uxpr_gpu.boxes import overlap
from uxpr_gpu.classifiers.table import Table, deal
from uxpr_gpu.model import TrainingBag
from uxpr_gpu.network.network import SMALLEST_MM3, Network
from uxpr_gpu.progress import progress_bar, tracked
from uxpr_gpu.settings import Boosting
from uxpr_gpu.training.decoys import WEIGHT, Decoys
from uxpr_gpu.training.labels import Lesson
from uxpr_gpu.training.network import blended, fit_network
from uxpr_gpu.training.ranking import Ranking, candidate_table, reported_names

_FOLDS = 3  # for the network and the linker, which are slow to fit
_GOOD_FIT = 0.65
_PAIRS_AN_OBJECT, _MOST_OTHERS = 200, 1000


def look_at_lessons(
    lessons: Sequence[Lesson], earlier: Network | None, ranking: Ranking
) -> tuple[Network, list[Lesson]]:
    """Fit the network, and fill in each row's `seen` from one that has not seen its bag.

    An earlier model's bags have no scene, and keep what was seen of them. Its network is trained
    on with the new bags, and then moved part of the way back, so that it does not forget the old.
    """
    settings, new = ranking.settings, [i for i, each in enumerate(lessons) if each.scene]
    bags = [(each.scene, each.rows) for each in lessons if each.scene]
    devices = np.array([len(each.bag.classes) for each in lessons])
    share = float(devices[new].sum() / devices.sum()) ** 0.5 if earlier else 1
    steps = round(share * settings.repack.network_steps)
    folds = deal(devices[new] > 0, _FOLDS, settings.predict.seed)
    turns, seen = [-1, *np.unique(folds).tolist()], dict[int, np.ndarray]()

    def fit(fold: int) -> Network:
        taught = [bag for bag, its in zip(bags, folds, strict=True) if its != fold]
        network = fit_network(taught, steps, settings.predict.seed, earlier, bar.update)
        network = blended(earlier, network, share) if earlier else network
        for i in np.flatnonzero(folds == fold):
            scene, rows = bags[i]
            large = rows.layout["volume"] >= SMALLEST_MM3
            seen[new[i]] = network.look(scene.miniature, rows.layout, large).seen
        return network

    # With one thread for each product, the sums and so the weights come out the same every time.
    with (
        threadpool_limits(1, "blas"),
        progress_bar("Fitting the network", "step", steps * len(turns), ranking.show) as bar,
    ):
        network, *_ = Parallel(ranking.threads, prefer="threads")(map(delayed(fit), turns))
    return network, [
        Lesson(bag, replace(rows, seen=seen.get(i, rows.seen)))
        for i, (bag, rows, _) in enumerate(lessons)
    ]


def fit_linked(
    table: Table,
    bags: Sequence[TrainingBag],
    electrical: np.ndarray,
    network: Network,
    ranking: Ranking,
) -> Linked:
    """`electrical` is the held-out vote on every row of the table."""
    predict, join_parts = ranking.settings.predict, ranking.settings.repack.join_parts
    rounds, rng = predict.xgboost.rounds, np.random.default_rng(predict.seed)
    numbers, firsts = np.unique(table.bag, return_index=True)
    each = [
        (bags[number], table[rows], electrical[rows])
        for number, rows in zip(numbers, np.split(np.arange(len(table)), firsts[1:]), strict=True)
    ]
    has_device = np.array([bool(bag.classes) for bag, *_ in each])

    pairs = Table.join([_pairs(*own, rng) for own in each])
    folds = deal(has_device, _FOLDS, predict.seed)
    how = Boosting(max(1, 2 * rounds // 3), 6, min(1, 30 / rounds), 0.3, 0.5, 48)
    linkers = ranking.boosters("Fitting links", pairs, folds[pairs.bag], how, folds)

    found, tables, faces, decoys = [], [], [], Decoys(each, predict.seed)
    turns = zip(each, folds.tolist(), strict=True)
    for (bag, rows, vote), fold in tracked(turns, "Grouping", "bag", len(each), ranking.show):
        group = partial(propose_groups, rows.layout, linker=linkers[fold], join_parts=join_parts)
        found.append(groups := group(vote, rows.seen))
        own = [candidate_table(groups, bag.device_boxes, _GOOD_FIT)]
        faces.append(_faces(groups, bag, rows))
        for *opinions, boxes in decoys.versions(bag, rows, vote):
            version = candidate_table(groups := group(*opinions), boxes, _GOOD_FIT)
            faces.append(_faces(groups, bag, rows))
            own.append(replace(version, weight=WEIGHT * version.weight))
        tables.append(Table.join(own))

    candidates, dealt = Table.join(tables), deal(has_device, predict.folds, predict.seed)
    how = Boosting(max(1, 4 * rounds // 3), 5, min(1, 15 / rounds), 0.15, 0.7, 48)
    ranker, scores = ranking.scorer("Fitting devices", candidates, dealt[candidates.bag], how)

    # Only a group that could be picked needs a box.
    sides = Table.join(faces)
    weight = sides.weight * (candidates.weight * scores * (scores > 0.1)).repeat(6)
    sides = replace(sides, bag=candidates.bag.repeat(6), weight=weight)[weight > 0]
    how = Boosting(max(1, 2 * rounds // 3), 5, min(1, 24 / rounds), 0.4, 0.5, 48)
    framers, picks = ranking.boosters("Fitting boxes", sides, folds[sides.bag], how, folds), []
    for i, (groups, (bag, *_)) in enumerate(zip(found, each, strict=True)):
        chosen, left = groups.choose(scores[candidates.bag == i][: len(groups.boxes)])
        boxes = Faces(groups, chosen).placed(framers[folds[i]])
        picks.append((left, overlap(boxes, bag.device_boxes)))
    reported = reported_names(bags)
    classes = [reported.get(name, "") for name in network.classes]
    operating = ranking.operating(picks, bags)
    return Linked(ranker, classes, join_parts, *operating, network, linkers[-1], framers[-1])


def _faces(groups: Groups, bag: TrainingBag, rows: Table) -> Table:
    """A group should have the box of the object that its core lies in. If none, it weighs 0."""
    boxes = np.array([np.zeros((2, 3)), *bag.boxes, *bag.other_boxes])
    owner, owned = rows.owner[groups.parts.rows], rows.owned[groups.parts.rows]
    claims = groups.core * owned @ np.eye(len(boxes))[owner]
    faces, clear = Faces(groups, np.arange(len(claims))), claims.max(axis=1).repeat(6) > 0.4
    target = faces.targets(boxes[claims.argmax(axis=1)])
    return Table(faces.features, target, np.zeros(len(target), int), clear)


def _pairs(bag: TrainingBag, rows: Table, vote: np.ndarray, rng: np.random.Generator) -> Table:
    """A sample of the pairs whose answer is known. Objects that are no devices teach it too."""
    layout, n_devices = rows.layout, len(bag.classes)
    of_device = (rows.thing > 0) & (rows.thing <= n_devices)
    of_use = of_device | (rows.thing > 0) & (layout["level"] > 70)
    others = rng.permutation(np.flatnonzero(of_use & (layout["volume"] >= SMALLEST_MM3)))
    chosen = np.union1d(select_parts(layout, vote, rows.seen), others[:_MOST_OTHERS])
    parts = Parts(layout, chosen, vote, rows.seen)
    thing, of_device = rows.thing[chosen], of_device[chosen]

    weight = (parts.volume / 1000) ** 0.25
    weight /= np.where(thing > 0, np.bincount(thing, weight)[thing], 20) ** 0.8
    weight *= np.where(of_device, 1, 0.4)
    known = (thing > 0) | (rows.in_devices[chosen] > 0.3)
    a, b = parts.near_pairs()
    two_devices = of_device[a] & of_device[b] & (thing[a] != thing[b])
    weight = (
        _PAIRS_AN_OBJECT * weight[a] * weight[b] * (known[a] | known[b]) * (1 + 2 * two_devices)
    )
    drawn = rng.random(len(weight)) < weight
    a, b = a[drawn], b[drawn]
    same = (thing[a] == thing[b]) & (thing[a] > 0)
    return Table(
        parts.compare(a, b), same.astype(int), np.zeros(len(a), int), weight[drawn].clip(1)
    )
