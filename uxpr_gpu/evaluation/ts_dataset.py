"""Datasets of histograms, in aeon's `.ts` format."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.evaluation.splits import Split, for_histograms
from uxpr_gpu.extract.features import HISTOGRAM_NAMES
from uxpr_gpu.model.model import TrainingBag
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.predict.table import stratified_folds
from uxpr_gpu.settings import Settings
from uxpr_gpu.system.files import printable
from uxpr_gpu.training.repack.base import TrainingSample

log = logging.getLogger(__name__)


def ts_splits(path: Path, held_out: Path | None, folds: int, settings: Settings) -> list[Split]:
    """The commonest label is "not electrical", and all others are "electrical"."""
    settings = for_histograms(settings, "two")
    histograms, labels = _read(path)
    ((usual, _),) = Counter(labels.tolist()).most_common(1)
    log.info(
        f"{path}: taking the commonest label, '{usual}', for segments that are not electrical."
    )
    samples = _samples(path, histograms, labels != usual)
    if held_out:
        histograms, labels = _read(held_out)
        return [Split("table", settings, samples, _samples(held_out, histograms, labels != usual))]
    log.warning(f"{path} names no bags, so one bag's rows may lie on both sides of a split.")
    assigned = stratified_folds(labels != usual, folds or len(labels), settings.predict.seed)
    pairs = list(zip(samples, assigned, strict=True))
    return [
        Split("table", settings, [x for x, f in pairs if f != k], [x for x, f in pairs if f == k])
        for k in np.unique(assigned)
    ]


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    from aeon.datasets import load_from_ts_file

    try:
        series, labels = load_from_ts_file(str(path), return_type="numpy3d")
        histograms = np.asarray(series, np.float64)
    except Exception as error:  # aeon's parser raises many kinds.
        raise SetupError(f"{path}: not a .ts table ({error}). See docs/training.md.") from None
    if histograms.shape[1:] != (1, 256) or len(labels) != len(histograms):
        raise SetupError(f"{path}: give each row one series of 256 counts, and a class label.")
    if not (np.isfinite(histograms).all() and histograms.min() >= 0):
        raise SetupError(f"{path}: it has missing or negative values. Give plain counts.")
    return histograms[:, 0], labels


def _samples(path: Path, histograms: np.ndarray, electrical: np.ndarray) -> list[TrainingSample]:
    """Each row stands for a bag of its own."""
    table = SegmentTable(
        histograms,
        electrical.astype(np.int64),
        np.zeros(len(histograms), int),
        names=HISTOGRAM_NAMES,
    )
    return [
        TrainingSample(
            TrainingBag(f"row {i + 1}", printable(path), "", False, []), table[np.array([i])]
        )
        for i in range(len(table))
    ]
