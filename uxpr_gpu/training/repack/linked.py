"""Fit the repack `linked`. Each step learns from the out-of-fold output of the one before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.extract.tree import build_tree
from uxpr_gpu.geometry.boxes import intersections, iou, volumes
from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.network.network import SMALLEST_MM3, Network
from uxpr_gpu.predict.table import Table, stratified_folds
from uxpr_gpu.repack.linked.box_regression import BoxFeatures
from uxpr_gpu.repack.linked.groups import Groups
from uxpr_gpu.repack.linked.method import Linked, propose_groups
from uxpr_gpu.repack.linked.parts import Parts, select_parts
from uxpr_gpu.system.progress import progress_bar, tracked
from uxpr_gpu.training.data.examples import Example
from uxpr_gpu.training.network.fit import fit_network, interpolated
from uxpr_gpu.training.network.sampler import NetworkInputs
from uxpr_gpu.training.repack.base import RepackTrainer, TrainingSample
from uxpr_gpu.training.repack.ranker_augmentation import WEIGHT, RankerAugmentation
from uxpr_gpu.training.repack.ranking import candidate_table, reported_names

_FOLDS = 3  # for the network and the linker, which are slow to fit
_GOOD_FIT = 0.65
_PAIRS_AN_OBJECT, _MOST_OTHERS = 200, 1000


@dataclass
class LinkedTrainer(RepackTrainer):
    network: Network | None = None  # `prepare` fits it, unless it is pretrained

    @staticmethod
    def table_columns(example: Example) -> dict[str, Any]:
        segments, boxes = example.segments, example.segments.scan_boxes
        margin = np.divide(segments.scan_shape, segments.regions.shape) * [[-2], [2]]
        boxed = intersections(boxes, example.thing_boxes + margin) / volumes(boxes)[:, None]
        owned = np.pad(example.shared / segments.voxels[:, None] * boxed, ((0, 0), (1, 0)))
        return {
            "tree": build_tree(segments),
            "owner": owned.argmax(axis=1),
            "owned": owned.max(axis=1),
            "in_devices": example.device_shares.sum(axis=1),
        }

    def prepare(self, samples: list[TrainingSample], earlier: Any) -> list[TrainingSample]:
        """Fit the network, and fill in each row's out-of-fold `network_output`.

        An earlier model's bags have no voxels, and keep their outputs. Its network is fine-tuned on
        the new bags, and then moved part of the way back, so that it does not forget the old.
        """
        earlier = earlier and earlier.network
        settings, new = self.settings, [i for i, each in enumerate(samples) if each.inputs]
        bags = [(each.inputs, each.rows) for each in samples if each.inputs]
        devices = np.array([len(each.bag.classes) for each in samples])
        share = float(devices[new].sum() / devices.sum()) ** 0.5 if earlier else 1
        steps = round(share * settings.repack.network_steps)
        folds = stratified_folds(devices[new] > 0, _FOLDS, settings.predict.seed)
        turns, outputs = [-1, *np.unique(folds).tolist()], dict[int, np.ndarray]()
        backend, threads = make_backend("gpu" if self.gpu else "cpu", 1), self.fits_at_once

        def fit(fold: int) -> Network:
            training = [bag for bag, its in zip(bags, folds, strict=True) if its != fold]
            network = fit_network(
                backend,
                training,
                settings.repack,
                steps,
                settings.predict.seed,
                earlier,
                bar.update,
            )
            network = interpolated(earlier, network, share) if earlier else network
            for i in np.flatnonzero(folds == fold):
                outputs[new[i]] = network_output(backend, network, *bags[i])
            return network

        with progress_bar("Fitting the network", "step", steps * len(turns), self.show) as bar:
            self.network, *_ = Parallel(threads, prefer="threads")(map(delayed(fit), turns))
        return [
            TrainingSample(bag, replace(rows, network_output=outputs.get(i, rows.network_output)))
            for i, (bag, rows, _) in enumerate(samples)
        ]

    def fit(
        self, table: SegmentTable, bags: Sequence[TrainingBag], electrical: np.ndarray
    ) -> Linked:
        assert self.network
        predict, join_parts = self.settings.predict, self.settings.repack.join_parts
        how, rng = self.boosting, np.random.default_rng(predict.seed)
        numbers, firsts = np.unique(table.bag, return_index=True)
        each = [
            (bags[number], table[rows], electrical[rows])
            for number, rows in zip(
                numbers, np.split(np.arange(len(table)), firsts[1:]), strict=True
            )
        ]
        has_device = np.array([bool(bag.classes) for bag, *_ in each])

        pairs = Table.join([_pairs(*own, rng) for own in each])
        folds = stratified_folds(has_device, _FOLDS, predict.seed)
        linkers = self.fit_by_fold("Fitting links", pairs, folds[pairs.bag], how.linker, folds)

        found, tables, faces, augmentation = [], [], [], RankerAugmentation(each, predict.seed)
        turns = zip(each, folds.tolist(), strict=True)
        for (bag, rows, vote), fold in tracked(turns, "Grouping", "bag", len(each), self.show):
            group = partial(propose_groups, rows.tree, linker=linkers[fold], join_parts=join_parts)
            found.append(groups := group(vote, rows.network_output))
            own = [candidate_table(groups, bag.device_boxes, _GOOD_FIT)]
            faces.append(_faces(groups, bag, rows))
            for *opinions, boxes in augmentation.versions(bag, rows, vote):
                version = candidate_table(groups := group(*opinions), boxes, _GOOD_FIT)
                faces.append(_faces(groups, bag, rows))
                assert version.weight is not None
                own.append(replace(version, weight=WEIGHT * version.weight))
            tables.append(Table.join(own))

        candidates, ranker_folds = (
            Table.join(tables),
            stratified_folds(has_device, predict.folds, predict.seed),
        )
        ranker, scores = self.cross_fit(
            "Fitting devices", candidates, ranker_folds[candidates.bag], how.group_ranker
        )

        # Only a group that could be detected needs a box.
        sides = Table.join(faces)
        weight = sides.weight * (candidates.weight * scores * (scores > 0.1)).repeat(6)
        sides = replace(sides, bag=candidates.bag.repeat(6), weight=weight)[weight > 0]
        box_regressors, detections = (
            self.fit_by_fold("Fitting boxes", sides, folds[sides.bag], how.box_regressor, folds),
            [],
        )
        for i, (groups, (bag, *_)) in enumerate(zip(found, each, strict=True)):
            chosen, left = groups.soft_nms(scores[candidates.bag == i][: len(groups.boxes)])
            boxes = BoxFeatures(groups, chosen).predict(box_regressors[folds[i]])
            detections.append((left, iou(boxes, bag.device_boxes)))
        reported = reported_names(bags)
        classes = [reported.get(name, "") for name in self.network.classes]
        return Linked(
            **self.calibrate(table, detections, bags),
            ranker=ranker,
            classes=classes,
            join_parts=join_parts,
            network=self.network,
            linker=linkers[-1],
            box_regressor=box_regressors[-1],
        )


def network_output(
    backend: Backend, network: Network, inputs: NetworkInputs, rows: SegmentTable
) -> np.ndarray:
    wanted = (rows.tree["volume"] >= SMALLEST_MM3) & rows.is_original
    return network.predict(backend, inputs.miniature, rows.tree, wanted).values


def _faces(groups: Groups, bag: TrainingBag, rows: SegmentTable) -> Table:
    """A group should have the box of the object that its core lies in. If none, it weighs 0."""
    boxes = np.array([np.zeros((2, 3)), *bag.boxes, *bag.other_boxes])
    owner, owned = rows.owner[groups.parts.rows], rows.owned[groups.parts.rows]
    claims = groups.core * owned @ np.eye(len(boxes))[owner]
    faces, clear = BoxFeatures(groups, np.arange(len(claims))), claims.max(axis=1).repeat(6) > 0.4
    target = faces.targets(boxes[claims.argmax(axis=1)])
    return Table.of(faces.features, target, clear)


def _pairs(
    bag: TrainingBag, rows: SegmentTable, vote: np.ndarray, rng: np.random.Generator
) -> Table:
    """A sample of the pairs whose answer is known. Objects that are no devices teach it too."""
    tree, n_devices = rows.tree, len(bag.classes)
    of_device = (rows.object_id > 0) & (rows.object_id <= n_devices)
    of_use = of_device | (rows.object_id > 0) & (tree["level"] > 70)
    others = rng.permutation(np.flatnonzero(of_use & (tree["volume"] >= SMALLEST_MM3)))
    chosen = np.union1d(select_parts(tree, vote, rows.network_output), others[:_MOST_OTHERS])
    parts = Parts(tree, chosen, vote, rows.network_output)
    object_id, of_device = rows.object_id[chosen], of_device[chosen]

    weight = (parts.volume / 1000) ** 0.25
    weight /= np.where(object_id > 0, np.bincount(object_id, weight)[object_id], 20) ** 0.8
    weight *= np.where(of_device, 1, 0.4)
    known = (object_id > 0) | (rows.in_devices[chosen] > 0.3)
    a, b = parts.near_pairs()
    two_devices = of_device[a] & of_device[b] & (object_id[a] != object_id[b])
    weight = (
        _PAIRS_AN_OBJECT * weight[a] * weight[b] * (known[a] | known[b]) * (1 + 2 * two_devices)
    )
    drawn = rng.random(len(weight)) < weight
    a, b = a[drawn], b[drawn]
    same = (object_id[a] == object_id[b]) & (object_id[a] > 0)
    return Table.of(parts.compare(a, b), same.astype(int), weight[drawn].clip(1))
