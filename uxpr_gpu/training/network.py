"""Fit the network to patches of labelled bags.

Naming each object and guessing its reach are learnt beside the question that matters. They teach
far more about shape than one bit a patch could.
"""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from uxpr_gpu.repack.linked.network.layers import (
    Tape,
    Weights,
    backward,
    forward,
    initial_weights,
    quantised,
)
from uxpr_gpu.repack.linked.network.network import CLASSES, ODDS, Network
from uxpr_gpu.settings import Repacking, Settings
from uxpr_gpu.training.loss import Targets, distillation_gradient, loss_gradient
from uxpr_gpu.training.optimiser import Optimiser
from uxpr_gpu.training.patch_sampler import Bags, PatchSampler, has_patches

_AT_ONCE = 16  # patches, so that their windows stay in the cache
#: For tuning: the share of the usual learning rate, and the patches a step of each kind.
_TUNING_RATE, _TUNING_BATCH, _REPLAYED_WEIGHT = 0.2, 32, 1
#: Augmentation is then as mild as if the bags had so many devices.
_TUNING_DEVICES = 2000
#: Fewer bags are learnt by heart, so they move the network only part of the way.
_ENOUGH_BAGS = 10


class NetworkTraining:
    """A network on its way through `steps` steps. It may be given one set of bags after another."""

    def __init__(
        self,
        names: Iterable[str],
        settings: Repacking,
        steps: int,
        seed: int,
        start: Network | None = None,
        rate: float = 1,
    ) -> None:
        self.rng, known = np.random.default_rng(seed), start.classes if start else []
        self.classes, self.batch = known + sorted({*names} - {*known}), settings.network_batch
        if start:
            self.weights = _extended(start, self.classes)
        else:
            n_outputs = CLASSES.start + 1 + len(self.classes)
            self.weights = initial_weights(n_outputs, self.rng, settings.network_width)
        self.optimiser = Optimiser(self.weights, steps, rate)
        self._losses: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by set

    @property
    def network(self) -> Network:
        return Network(quantised(self.weights), self.classes)

    def learn(
        self,
        bags: Bags,
        steps: int,
        progress: Callable[[], object] = lambda: None,
        set_number: int = 0,
    ) -> None:
        if not has_patches(bags):
            return
        sampler = PatchSampler(bags, self.classes)
        losses = self._losses.setdefault(set_number, (sampler.loss, sampler.loss_of_object))
        sampler.loss, sampler.loss_of_object = losses
        for rows in islice(sampler.batches(self.batch, self.rng), steps):
            self.optimiser.step(_gradients(self.weights, sampler, rows, self.rng))
            progress()


def fit_network(
    bags: Bags,
    settings: Repacking,
    steps: int,
    seed: int,
    start: Network | None = None,
    progress: Callable[[], object] = lambda: None,
) -> Network:
    names = (name for inputs, _ in bags for name in inputs.classes)
    training = NetworkTraining(names, settings, steps, seed, start)
    training.learn(bags, steps, progress)
    return training.network


def _extended(network: Network, classes: list[str]) -> Weights:
    """A copy of its weights with an output for each added class, which starts as the mean of the
    known ones. Their logits can all be far below 0, so an output of 0 would outweigh every one."""
    *hidden, last = (matrix.copy() for matrix in network.weights)
    mean = last[:, CLASSES].mean(axis=1, keepdims=True)
    return [*hidden, np.hstack((last, mean.repeat(len(classes) - len(network.classes), axis=1)))]


def interpolated(old: Network, tuned: Network, share: float) -> Network:
    """The weights `share` of the way from a network to one that was started from it."""
    pairs = zip(_extended(old, tuned.classes), tuned.weights, strict=True)
    return Network(quantised([a + np.float32(share) * (b - a) for a, b in pairs]), tuned.classes)


def tune_network(
    start: Network,
    bags: Bags,
    replayed: Bags,
    settings: Settings,
    steps: int,
    progress: Callable[[], object],
) -> Network:
    """It learns the labels of `bags`, and keeps to what `start` says of the `replayed` ones."""
    if not has_patches(bags):
        return start
    names = (name for inputs, _ in (*bags, *replayed) for name in inputs.classes)
    how = settings.repack, steps, settings.predict.seed, start, _TUNING_RATE
    training = NetworkTraining(names, *how)
    weights, rng, teacher = training.weights, training.rng, [m.copy() for m in training.weights]
    new, old = (PatchSampler(each, training.classes) for each in (bags, replayed))
    new.n_devices = old.n_devices = _TUNING_DEVICES
    batches = zip(*(each.batches(_TUNING_BATCH, rng) for each in (new, old)), strict=True)
    for new_rows, old_rows in islice(batches, steps):
        learning = _gradients(weights, new, new_rows, rng)
        keeping = _gradients(weights, old, old_rows, rng, teacher)
        training.optimiser.step(
            [a + _REPLAYED_WEIGHT * b for a, b in zip(learning, keeping, strict=True)]
        )
        progress()
    return interpolated(start, training.network, min(1, len(bags) / _ENOUGH_BAGS))


def _gradients(
    weights: Weights,
    sampler: PatchSampler,
    rows: np.ndarray,
    rng: np.random.Generator,
    teacher: Weights | None = None,
) -> Weights:
    """A `teacher`'s answers stand in for the labels."""
    patches, descriptors, targets, familiar = sampler.cut(rows, rng)
    totals, odds = [np.zeros_like(matrix) for matrix in weights], np.empty(len(rows))
    for at in range(0, len(rows), _AT_ONCE):
        some, tape = slice(at, at + _AT_ONCE), Tape()
        outputs = forward(weights, patches[some], descriptors[some], tape)
        odds[some] = outputs[:, ODDS]
        if teacher:
            taught = forward(teacher, patches[some], descriptors[some], Tape())
            gradient = distillation_gradient(outputs, taught)
        else:
            gradient = loss_gradient(outputs, Targets._make(column[some] for column in targets))
        gradient *= len(outputs) / len(rows)
        for total, own in zip(totals, backward(weights, tape, gradient), strict=True):
            total += own
    sampler.record_loss(rows[familiar], odds[familiar])
    return totals
