"""Fit and test each split. Finished ones are kept, so that an evaluation resumes fold by fold."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from uxpr_gpu.evaluation.cache import cached, key_of
from uxpr_gpu.evaluation.splits import Split
from uxpr_gpu.model.file import load_model
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.predict.table import Features, Table
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.training.fit import fit_model
from uxpr_gpu.training.repack.base import TrainingSample


class FoldResult(NamedTuple):
    split: Split
    model: Path
    opinions: Opinions  # of the test rows

    @property
    def target(self) -> np.ndarray:
        return np.concatenate([rows.target for _, rows, _ in self.split.test])


def run_folds(splits: list[Split], gpu: bool, cache: Path) -> list[FoldResult]:
    paths = [_paths(split, cache) for split in splits]
    left = [i for i, (_, predictions) in enumerate(paths) if not predictions.exists()]
    processes = 1 if gpu else max(1, min(usable_cores(), len(left)))
    threads = usable_cores() // processes
    jobs = (
        delayed(_fit_and_predict)(
            splits[i].train, splits[i].settings, _test_features(splits[i]), *paths[i], gpu, threads
        )
        for i in left
    )
    done = Parallel(processes, return_as="generator_unordered", max_nbytes=None, batch_size=1)(jobs)
    for _ in tracked(done, "Evaluating", "fold", len(left), show=bool(left)):
        pass
    return [
        FoldResult(split, model, cached(predictions, dict))
        for split, (model, predictions) in zip(splits, paths, strict=True)
    ]


def _test_features(split: Split) -> Features:
    return np.concatenate([rows.features for _, rows, _ in split.test])


def _paths(split: Split, cache: Path) -> tuple[Path, Path]:
    """Where a split's model and opinions are kept."""
    table = Table.join([rows for _, rows, _ in split.train])
    truth = [(bag.boxes, inputs and inputs.classes) for bag, _, inputs in split.train]
    key = key_of(split.settings, truth, *table.columns.values())
    return cache / f"{key}.uxpr", cache / f"{key_of(key, _test_features(split))}.npz"


def _fit_and_predict(
    samples: list[TrainingSample],
    settings: Settings,
    test_features: Features,
    model_path: Path,
    predictions: Path,
    gpu: bool,
    threads: int,
) -> None:
    if not model_path.exists():
        fit_model(samples, settings, gpu, threads).save(model_path)
    cached(predictions, lambda: load_model(model_path).ensemble.predict(test_features))
