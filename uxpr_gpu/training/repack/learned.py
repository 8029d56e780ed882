"""Fit the repack `learned`. Each step learns from the out-of-fold output of the one before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uxpr_gpu.extract.tree import build_tree
from uxpr_gpu.geometry.boxes import LEAST_IOU, iou
from uxpr_gpu.labels.objects import OTHER_DEVICE
from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.predict.members import fit_booster
from uxpr_gpu.predict.table import Table, bag_folds
from uxpr_gpu.repack.learned.candidates import propose
from uxpr_gpu.repack.learned.method import Learned, nms
from uxpr_gpu.training.data.examples import Example
from uxpr_gpu.training.repack.base import RepackTrainer
from uxpr_gpu.training.repack.ranking import candidate_table, reported_names

_GOOD_FIT = 0.7


class LearnedTrainer(RepackTrainer):
    @staticmethod
    def table_columns(example: Example) -> dict[str, Any]:
        ious = iou(example.segments.scan_boxes, example.boxes) * (example.device_shares > 0.2)
        return {"box_iou": ious.max(axis=1, initial=0), "tree": build_tree(example.segments)}

    def fit(
        self, table: SegmentTable, bags: Sequence[TrainingBag], electrical: np.ndarray
    ) -> Learned:
        predict, join_parts = self.settings.predict, self.settings.repack.join_parts
        folds, how = bag_folds(table, predict.folds, predict.seed), self.boosting
        fits = Table(table.features, table.box_iou, table.bag, names=table.names)
        iou_regressor, predicted = self.cross_fit(
            "Fitting outlines", fits, folds, how.iou_regressor
        )

        present = [bags[number] for number in np.unique(table.bag)]
        rows = [np.flatnonzero(table.bag == number) for number in np.unique(table.bag)]
        found = [propose(table.tree[r], electrical[r], predicted[r], join_parts) for r in rows]
        pairs = list(zip(found, present, strict=True))
        ious = [iou(own.boxes, bag.device_boxes) for own, bag in pairs]
        candidates = Table.join(
            [candidate_table(c, bag.device_boxes, _GOOD_FIT) for c, bag in pairs]
        )
        folds = np.array([folds[r[0]] for r in rows])[candidates.bag]
        ranker, out_of_fold = self.cross_fit(
            "Fitting devices", candidates, folds, how.candidate_ranker
        )
        scores = [out_of_fold[candidates.bag == number] for number in range(len(found))]
        kept = map(nms, (table.tree[r] for r in rows), found, scores)
        detections = [(own[i], o[i]) for own, o, i in zip(scores, ious, kept, strict=True)]
        operating = self.calibrate(table, detections, bags)

        reported = reported_names(bags)
        names = np.array(
            [
                reported[bag.classes[row.argmax()]] if row.max(initial=0) >= LEAST_IOU else ""
                for bag, own in zip(present, ious, strict=True)
                for row in own
            ]
        )
        classes, target = np.unique(
            names[names != ""].tolist() or [OTHER_DEVICE], return_inverse=True
        )
        matched = replace(candidates[names != ""], target=target)
        return Learned(
            **operating,
            ranker=ranker,
            classes=classes.tolist(),
            join_parts=join_parts,
            iou_regressor=iou_regressor,
            class_predictor=fit_booster(
                matched, len(classes), how.class_predictor, predict.seed, False
            ),
        )
