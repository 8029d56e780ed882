"""Fit and test each split. Finished ones are kept, so that an evaluation resumes fold by fold."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from uxpr_gpu.classifiers.table import Features, Table
from uxpr_gpu.evaluation.cache import key_of, remembered
from uxpr_gpu.evaluation.splits import Split
from uxpr_gpu.machine import usable_cores
from uxpr_gpu.model import load_model, save_model
from uxpr_gpu.predict import Opinions, predict
from uxpr_gpu.progress import tracked
from uxpr_gpu.settings import Settings
from uxpr_gpu.training.fit import fit_model
from uxpr_gpu.training.labels import Lesson


class Trial(NamedTuple):
    split: Split
    model: Path
    opinions: Opinions  # of the test rows

    @property
    def target(self) -> np.ndarray:
        return np.concatenate([rows.target for _, rows, _ in self.split.test])


def run_trials(splits: list[Split], gpu: bool, cache: Path) -> list[Trial]:
    paths = [_paths(split, cache) for split in splits]
    left = [i for i, (_, answers) in enumerate(paths) if not answers.exists()]
    processes = 1 if gpu else max(1, min(usable_cores(), len(left)))
    how = gpu, usable_cores() // processes
    jobs = (
        delayed(_try)(splits[i].train, splits[i].settings, _asked(splits[i]), *paths[i], *how)
        for i in left
    )
    done = Parallel(processes, return_as="generator_unordered", max_nbytes=None, batch_size=1)(jobs)
    for _ in tracked(done, "Evaluating", "fold", len(left), show=bool(left)):
        pass
    return [
        Trial(split, model, remembered(answers, dict))
        for split, (model, answers) in zip(splits, paths, strict=True)
    ]


def _asked(split: Split) -> Features:
    return np.concatenate([rows.features for _, rows, _ in split.test])


def _paths(split: Split, cache: Path) -> tuple[Path, Path]:
    """Where a split's model and opinions are kept."""
    table = Table.join([rows for _, rows, _ in split.train])
    truth = [(bag.boxes, scene and scene.classes) for bag, _, scene in split.train]
    key = key_of(split.settings, truth, *table.columns.values())
    return cache / f"{key}.uxpr", cache / f"{key_of(key, _asked(split))}.npz"


def _try(
    lessons: list[Lesson],
    settings: Settings,
    asked: Features,
    model_path: Path,
    answers: Path,
    gpu: bool,
    threads: int,
) -> None:
    if not model_path.exists():
        save_model(fit_model(lessons, settings, gpu, threads), model_path)
    remembered(answers, lambda: predict(load_model(model_path), asked))
