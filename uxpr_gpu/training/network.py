"""Fit the network to patches of labelled bags.

Naming each object and guessing its reach are learnt beside the question that matters. They teach
far more about shape than one bit a patch could.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.tree import principal_axes
from uxpr_gpu.predict.table import Table
from uxpr_gpu.repack.linked.network.layers import (
    Tape,
    Weights,
    backward,
    forward,
    initial_weights,
    quantised,
)
from uxpr_gpu.repack.linked.network.network import (
    CLASSES,
    ODDS,
    SMALLEST_MM3,
    Network,
    as_output,
)
from uxpr_gpu.repack.linked.network.patches import Poses, cut_patches
from uxpr_gpu.settings import Repacking
from uxpr_gpu.training.loss import Targets, loss_gradient
from uxpr_gpu.training.optimiser import Optimiser
from uxpr_gpu.training.patch_augmentation import PatchAugmentation

_BATCHES_A_DRAW = 20
_AT_ONCE = 16  # patches, so that their windows stay in the cache
_DEVICE_SHARE = 0.4  # of a batch


class NetworkInputs(NamedTuple):
    """What the network needs of a bag beside its rows of the table. No model keeps it."""

    miniature: Miniature
    classes: list[str]  # of its objects, the devices first
    n_devices: int
    outlines: np.ndarray  # [object, point, (z, y, x) in mm]: its outermost voxels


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
        n_outputs = CLASSES.start + 1 + len(self.classes)
        if start:
            self.weights = [matrix.copy() for matrix in start.weights]
            added = len(self.classes) - len(known)
            self.weights[-1] = np.pad(self.weights[-1], ((0, 0), (0, added)))
        else:
            self.weights = initial_weights(n_outputs, self.rng, settings.network_width)
        self.optimiser = Optimiser(self.weights, steps, rate)
        self._losses: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by set

    @property
    def network(self) -> Network:
        return Network(quantised(self.weights), self.classes)

    def learn(
        self,
        bags: Sequence[tuple[NetworkInputs, Table]],
        steps: int,
        progress: Callable[[], object] = lambda: None,
        set_number: int = 0,
    ) -> None:
        if not any((rows.tree["volume"] >= SMALLEST_MM3).any() for _, rows in bags):
            return
        sampler, rng = _PatchSampler(bags, self.classes), self.rng
        losses = self._losses.setdefault(set_number, (sampler.loss, sampler.loss_of_object))
        sampler.loss, sampler.loss_of_object = losses
        for step in range(steps):
            if step % _BATCHES_A_DRAW == 0:
                size = _BATCHES_A_DRAW, self.batch
                batches = rng.choice(len(sampler.object_id), size, p=sampler.chances())
            self.optimiser.step(
                _gradients(self.weights, sampler, batches[step % len(batches)], rng)
            )
            progress()


def fit_network(
    bags: Sequence[tuple[NetworkInputs, Table]],
    settings: Repacking,
    steps: int,
    seed: int,
    start: Network | None = None,
    progress: Callable[[], object] = lambda: None,
    rate: float = 1,
) -> Network:
    names = (name for inputs, _ in bags for name in inputs.classes)
    training = NetworkTraining(names, settings, steps, seed, start, rate)
    training.learn(bags, steps, progress)
    return training.network


def interpolated(old: Network, tuned: Network, share: float) -> Network:
    """The weights `share` of the way from a network to one that was started from it."""
    weights = [matrix * np.float32(share) for matrix in tuned.weights]
    for matrix, known in zip(weights, old.weights, strict=True):
        matrix[:, : known.shape[1]] += np.float32(1 - share) * known
    return Network(quantised(weights), tuned.classes)


def _large(rows: Table) -> Table:
    return replace(rows, features=rows.features[:, :0])[rows.tree["volume"] >= SMALLEST_MM3]


class _PatchSampler:
    """The segments to learn from. A bag's unlabelled matter counts as one more object."""

    def __init__(self, bags: Sequence[tuple[NetworkInputs, Table]], classes: list[str]) -> None:
        inputs_by_bag = [inputs for inputs, _ in bags]
        table = Table.join([_large(rows) for _, rows in bags])
        firsts = np.cumsum([0, *(len(inputs.classes) + 1 for inputs in inputs_by_bag)])
        numbers = {name: i for i, name in enumerate(classes, 1)}
        kinds = [
            k for inputs in inputs_by_bag for k in (0, *(numbers[name] for name in inputs.classes))
        ]
        self.miniatures = [inputs_by_bag[bag].miniature for bag in table.bag]
        self.outlines = np.concatenate(
            [np.pad(inputs.outlines, ((1, 0), (0, 0), (0, 0))) for inputs in inputs_by_bag]
        )
        self.object_id = firsts[table.bag] + table.object_id
        self.kind = np.array(kinds)[self.object_id]
        n_devices = np.array([inputs.n_devices for inputs in inputs_by_bag])[table.bag]
        self.n_devices = sum(inputs.n_devices for inputs in inputs_by_bag)
        self.electrical = (table.object_id > 0) & (table.object_id <= n_devices)
        self.poses, self.radii = Poses.of(table.tree), principal_axes(table.tree["spread"])[0]

        # Large and dense segments count more, but no object or class may drown the others.
        weight = (table.tree["volume"] / 1000) ** 0.25 * (table.tree["level"] + 1) / 128
        weight /= np.bincount(self.object_id, weight)[self.object_id] ** 0.7
        weight /= np.bincount(self.kind, weight)[self.kind] ** (0.3 * self.electrical)
        unclear = (table.in_devices > 0.25) & ~self.electrical
        self.weight = np.where(unclear, 0.3 * weight, weight)
        self.loss, self.loss_of_object = np.full(len(table), 0.3), np.full(firsts[-1], 0.3)

    def chances(self) -> np.ndarray:
        """What the network still gets wrong is drawn more often."""
        chance = self.weight * (0.03 + (self.loss + self.loss_of_object[self.object_id]) / 2)
        side = self.electrical.astype(int)
        chance *= (
            np.array([1 - _DEVICE_SHARE, _DEVICE_SHARE])[side] / np.bincount(side, chance)[side]
        )
        return chance / chance.sum()

    def record_loss(self, batch: np.ndarray, odds: np.ndarray) -> None:
        loss = np.logaddexp(0, np.where(self.electrical[batch], -odds, odds)).clip(max=1)
        self.loss[batch] += 0.5 * (loss - self.loss[batch])
        objects = self.object_id[batch]
        self.loss_of_object[objects] += 0.2 * (loss - self.loss_of_object[objects])

    def jittered(self, batch: np.ndarray, rng: np.random.Generator) -> Poses:
        """Mirrored at random, and slightly moved, turned, stretched and made denser."""
        poses, n = self.poses.rows(batch), len(batch)
        shift = rng.normal(0, 0.12, (n, 3)) * (self.radii[batch] + 2)
        turn = Rotation.from_rotvec(rng.normal(0, 0.08, (n, 3))).as_matrix()
        stretch = np.exp(rng.uniform(-0.1, 0.1, (n, 1, 1)) + rng.uniform(-0.06, 0.06, (n, 1, 3)))
        return Poses(
            poses.centre + np.einsum("nij,nj->ni", poses.axes, shift),
            poses.axes @ turn * stretch * rng.choice([-1, 1], (n, 1, 3)),
            np.exp(rng.uniform(-0.1, 0.1, (n, 2))),
            poses.descriptors + rng.normal(0, 0.4, poses.descriptors.shape),
        )


def _gradients(
    weights: Weights, sampler: _PatchSampler, batch: np.ndarray, rng: np.random.Generator
) -> Weights:
    electrical, kind = sampler.electrical[batch], sampler.kind[batch]
    augmentation = PatchAugmentation(electrical, rng, sampler.n_devices)
    poses = augmentation.reshape(sampler.jittered(batch, rng))
    patches = augmentation.splice(cut_patches([sampler.miniatures[i] for i in batch], poses))
    offsets = sampler.outlines[sampler.object_id[batch]] - poses.centre[:, None]
    outline = offsets @ np.linalg.inv(poses.axes).transpose(0, 2, 1)
    reaches = as_output(np.hstack((-outline.min(axis=1), outline.max(axis=1))))
    targets = Targets(electrical, reaches, kind, intact=~augmentation.spliced)

    totals, odds = [np.zeros_like(matrix) for matrix in weights], np.empty(len(batch))
    for at in range(0, len(batch), _AT_ONCE):
        some, tape = slice(at, at + _AT_ONCE), Tape()
        outputs = forward(weights, patches[some], poses.descriptors[some].astype(np.float32), tape)
        odds[some] = outputs[:, ODDS]
        gradient = loss_gradient(outputs, Targets._make(column[some] for column in targets))
        gradient *= len(outputs) / len(batch)
        for total, own in zip(totals, backward(weights, tape, gradient), strict=True):
            total += own
    familiar = ~(augmentation.reshaped | augmentation.spliced)
    sampler.record_loss(batch[familiar], odds[familiar])
    return totals
