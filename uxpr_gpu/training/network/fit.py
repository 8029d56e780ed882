"""Fit the network to patches of labelled bags.

Naming each object and guessing its reach are learnt beside the question that matters. They teach
far more about shape than one bit a patch could.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from uxpr_gpu.backends.base import Array, Backend
from uxpr_gpu.network.layers import Weights, backward, forward, initial_weights, quantised
from uxpr_gpu.network.network import CLASSES, ODDS, Network
from uxpr_gpu.settings import Repacking, Settings
from uxpr_gpu.training.network.loss import distillation_gradient, loss_gradient
from uxpr_gpu.training.network.optimiser import Optimiser
from uxpr_gpu.training.network.sampler import Bags, Chunk, PatchSampler, has_patches

#: For tuning: the share of the usual learning rate, and the patches a step of each kind.
_TUNING_RATE, _TUNING_BATCH = 0.2, 32
#: Augmentation is then as mild as if the bags had so many devices.
_TUNING_DEVICES = 2000
#: Fewer bags are learnt by heart, so they move the network only part of the way.
_ENOUGH_BAGS = 10


class _Source(NamedTuple):
    """Where a step's patches come from."""

    sampler: PatchSampler
    teacher: Weights | None = None  # Its answers stand in for the labels.


class NetworkTraining:
    """A network on its way through `steps` steps. It may be given one set of bags after another."""

    def __init__(
        self,
        backend: Backend,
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
            weights = _extended(start, self.classes)
        else:
            n_outputs = CLASSES.start + 1 + len(self.classes)
            weights = initial_weights(n_outputs, self.rng, settings.network_width)
        self.backend, self.optimiser = backend, Optimiser(backend, weights, steps, rate)
        self._losses: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by set

    @property
    def network(self) -> Network:
        return Network(quantised(self.backend.download(*self.optimiser.weights)), self.classes)

    def learn(
        self,
        bags: Bags,
        steps: int,
        progress: Callable[[], object] = lambda: None,
        set_number: int = 0,
    ) -> None:
        if not has_patches(bags):
            return
        sampler = PatchSampler(self.backend, bags, self.classes)
        losses = self._losses.setdefault(set_number, (sampler.loss, sampler.loss_of_object))
        sampler.loss, sampler.loss_of_object = losses
        self.take_steps([_Source(sampler)], self.batch, steps, progress)

    def take_steps(
        self, sources: Sequence[_Source], size: int, steps: int, progress: Callable[[], object]
    ) -> None:
        """Take steps, each along the sum of the mean gradients of a batch from every source."""

        def step(chunks_by_source: list[list[Chunk]], rates: Array) -> Array:
            weights, odds = self.optimiser.weights, self.backend.xp.empty(size * len(sources), "f")
            total, at = None, 0
            for source, chunks in zip(sources, chunks_by_source, strict=True):
                for chunk in chunks:
                    outputs, gradient = _gradient(self.backend, weights, source, chunk, size)
                    odds[at : (at := at + len(outputs))] = outputs[:, ODDS]
                    total = gradient if total is None else operator.iadd(total, gradient)
            self.optimiser.step(total, rates)
            return odds.reshape(len(sources), size)

        repeated = self.backend.repeated(step)
        drawn = zip(*(source.sampler.batches(size, self.rng) for source in sources), strict=True)
        for batches in islice(drawn, steps):
            odds = repeated([batch.chunks for batch in batches], self.optimiser.next_rates())
            for i, (source, batch) in enumerate(zip(sources, batches, strict=True)):
                source.sampler.record(batch, odds[i])
            progress()


def _gradient(
    backend: Backend, weights: Weights, source: _Source, chunk: Chunk, batch_size: int
) -> tuple[Array, Array]:
    """Return a chunk's outputs, and its share of the batch's mean gradient at the weights."""
    patches = source.sampler.cut(chunk)
    outputs, tape = forward(backend, weights, patches, chunk.descriptors)
    if source.teacher:
        taught, _ = forward(backend, source.teacher, patches, chunk.descriptors)
        at_outputs = distillation_gradient(backend.xp, outputs, taught)
    else:
        at_outputs = loss_gradient(backend.xp, outputs, chunk.targets)
    return outputs, backward(backend, weights, tape, at_outputs / batch_size)


def fit_network(
    backend: Backend,
    bags: Bags,
    settings: Repacking,
    steps: int,
    seed: int,
    start: Network | None = None,
    progress: Callable[[], object] = lambda: None,
) -> Network:
    names = (name for inputs, _ in bags for name in inputs.classes)
    training = NetworkTraining(backend, names, settings, steps, seed, start)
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
    backend: Backend,
    start: Network,
    bags: Bags,
    replayed: Bags,
    settings: Settings,
    steps: int,
    progress: Callable[[], object],
) -> Network:
    """Learn the labels of `bags`, and keep to what `start` says of the `replayed` ones."""
    if not has_patches(bags):
        return start
    names = (name for inputs, _ in (*bags, *replayed) for name in inputs.classes)
    training = NetworkTraining(
        backend, names, settings.repack, steps, settings.predict.seed, start, _TUNING_RATE
    )
    teacher = [matrix.copy() for matrix in training.optimiser.weights]
    new, old = (PatchSampler(backend, each, training.classes) for each in (bags, replayed))
    new.n_devices = old.n_devices = _TUNING_DEVICES
    training.take_steps([_Source(new), _Source(old, teacher)], _TUNING_BATCH, steps, progress)
    return interpolated(start, training.network, min(1, len(bags) / _ENOUGH_BAGS))
