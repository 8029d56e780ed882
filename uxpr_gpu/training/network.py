"""Fit the network to patches of labelled bags.

Naming each object and guessing its reach are learnt beside the question that matters. They teach
far more about shape than one bit a patch could.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit, softmax

from uxpr_gpu.classifiers.table import Table
from uxpr_gpu.layout import frames
from uxpr_gpu.miniature import Miniature
from uxpr_gpu.network.layers import Tape, Weights, backward, forward, initial_weights, settled
from uxpr_gpu.network.network import CLASSES, ODDS, REACHES, SMALLEST_MM3, Network, as_output
from uxpr_gpu.network.patches import Views, cut_patches
from uxpr_gpu.training.novelty import Novelty
from uxpr_gpu.training.optimiser import Optimiser

_BATCH, _BATCHES_A_DRAW = 48, 20
_DEVICE_SHARE = 0.4  # of a batch
_REACH_WEIGHT, _CLASS_WEIGHT = 0.5, 0.2  # in the loss. A device's reach counts twice.
_DOUBT = 0.005  # pulls the log odds towards 0, so that nothing unfamiliar is ruled out for certain


class Scene(NamedTuple):
    """What the network needs of a bag beside its rows of the table. No model keeps it."""

    miniature: Miniature
    classes: list[str]  # of its objects, the devices first
    n_devices: int
    outlines: np.ndarray  # [object, point, (z, y, x) in mm]: its outermost voxels


def fit_network(
    bags: Sequence[tuple[Scene, Table]],
    steps: int,
    seed: int,
    start: Network | None = None,
    progress: Callable[[], object] = lambda: None,
) -> Network:
    rng, classes = np.random.default_rng(seed), start.classes if start else []
    classes = classes + sorted({n for scene, _ in bags for n in scene.classes} - set(classes))
    weights = initial_weights(CLASSES.start + 1 + len(classes), rng)
    for matrix, known in zip(weights, start.weights if start else (), strict=False):
        matrix[:, : known.shape[1]] = known
    if not any((rows.layout["volume"] >= SMALLEST_MM3).any() for _, rows in bags):
        return Network(settled(weights), classes)

    cases, optimiser = _Cases(bags, classes), Optimiser(weights, steps)
    for step in range(steps):
        if step % _BATCHES_A_DRAW == 0:
            batches = rng.choice(len(cases.thing), (_BATCHES_A_DRAW, _BATCH), p=cases.chances())
        optimiser.step(_gradients(weights, cases, batches[step % _BATCHES_A_DRAW], rng))
        progress()
    return Network(settled(weights), classes)


def blended(old: Network, tuned: Network, share: float) -> Network:
    """The weights `share` of the way from a network to one that was started from it."""
    weights = [matrix * np.float32(share) for matrix in tuned.weights]
    for matrix, known in zip(weights, old.weights, strict=True):
        matrix[:, : known.shape[1]] += np.float32(1 - share) * known
    return Network(settled(weights), tuned.classes)


class _Cases:
    """The segments to learn from. A bag's unlabelled matter counts as one more object."""

    def __init__(self, bags: Sequence[tuple[Scene, Table]], classes: list[str]) -> None:
        scenes = [scene for scene, _ in bags]
        table = Table.join([rows[rows.layout["volume"] >= SMALLEST_MM3] for _, rows in bags])
        firsts = np.cumsum([0, *(len(scene.classes) + 1 for scene in scenes)])
        numbers = {name: i for i, name in enumerate(classes, 1)}
        kinds = [k for scene in scenes for k in (0, *(numbers[name] for name in scene.classes))]
        self.miniatures = [scenes[bag].miniature for bag in table.bag]
        self.outlines = np.concatenate(
            [np.pad(scene.outlines, ((1, 0), (0, 0), (0, 0))) for scene in scenes]
        )
        self.thing = firsts[table.bag] + table.thing
        self.kind = np.array(kinds)[self.thing]
        n_devices = np.array([scene.n_devices for scene in scenes])[table.bag]
        self.electrical = (table.thing > 0) & (table.thing <= n_devices)
        self.views, self.radii = Views.of(table.layout), frames(table.layout["spread"])[0]

        # Large and dense segments count more, but no object or class may drown the others.
        weight = (table.layout["volume"] / 1000) ** 0.25 * (table.layout["level"] + 1) / 128
        weight /= np.bincount(self.thing, weight)[self.thing] ** 0.7
        weight /= np.bincount(self.kind, weight)[self.kind] ** (0.3 * self.electrical)
        unclear = (table.in_devices > 0.25) & ~self.electrical
        self.weight = np.where(unclear, 0.3 * weight, weight)
        self.loss, self.loss_of_thing = np.full(len(table), 0.3), np.full(firsts[-1], 0.3)

    def chances(self) -> np.ndarray:
        """What the network still gets wrong is drawn more often."""
        chance = self.weight * (0.03 + (self.loss + self.loss_of_thing[self.thing]) / 2)
        side = self.electrical.astype(int)
        chance *= (
            np.array([1 - _DEVICE_SHARE, _DEVICE_SHARE])[side] / np.bincount(side, chance)[side]
        )
        return chance / chance.sum()

    def note(self, batch: np.ndarray, odds: np.ndarray) -> None:
        loss = np.logaddexp(0, np.where(self.electrical[batch], -odds, odds)).clip(max=1)
        self.loss[batch] += 0.5 * (loss - self.loss[batch])
        things = self.thing[batch]
        self.loss_of_thing[things] += 0.2 * (loss - self.loss_of_thing[things])

    def varied(self, batch: np.ndarray, rng: np.random.Generator) -> Views:
        """Mirrored at random, and slightly moved, turned, stretched and made denser."""
        views, n = self.views.rows(batch), len(batch)
        shift = rng.normal(0, 0.12, (n, 3)) * (self.radii[batch] + 2)
        turn = Rotation.from_rotvec(rng.normal(0, 0.08, (n, 3))).as_matrix()
        stretch = np.exp(rng.uniform(-0.1, 0.1, (n, 1, 1)) + rng.uniform(-0.06, 0.06, (n, 1, 3)))
        return Views(
            views.centre + np.einsum("nij,nj->ni", views.axes, shift),
            views.axes @ turn * stretch * rng.choice([-1, 1], (n, 1, 3)),
            np.exp(rng.uniform(-0.1, 0.1, (n, 2))),
            views.hints + rng.normal(0, 0.4, views.hints.shape),
        )


def _gradients(
    weights: Weights, cases: _Cases, batch: np.ndarray, rng: np.random.Generator
) -> Weights:
    """Of the log loss for the odds and the class, and Huber's loss for the reaches."""
    electrical, kind = cases.electrical[batch], cases.kind[batch]
    novelty, tape = Novelty(electrical, rng), Tape()
    views = novelty.reshape(cases.varied(batch, rng))
    patches = novelty.splice(cut_patches([cases.miniatures[i] for i in batch], views))
    outputs = forward(weights, patches, views.hints.astype(np.float32), tape)
    familiar = ~(novelty.reshaped | novelty.spliced)
    cases.note(batch[familiar], outputs[familiar, ODDS])

    offsets = cases.outlines[cases.thing[batch]] - views.centre[:, None]
    outline = offsets @ np.linalg.inv(views.axes).transpose(0, 2, 1)
    miss = outputs[:, REACHES] - as_output(np.hstack((-outline.min(axis=1), outline.max(axis=1))))
    counts = _REACH_WEIGHT * (kind > 0) * (1 + electrical)

    slope = np.empty_like(outputs)
    slope[:, ODDS] = expit(outputs[:, ODDS]) - electrical + _DOUBT * outputs[:, ODDS]
    slope[:, REACHES] = counts[:, None] * (10 * miss).clip(-1, 1)
    slope[:, CLASSES] = _CLASS_WEIGHT * softmax(outputs[:, CLASSES], axis=1)
    slope[np.arange(len(batch)), CLASSES.start + kind] -= _CLASS_WEIGHT
    slope[novelty.spliced, REACHES.start :] = 0  # It has no true reach or class.
    slope /= len(batch)
    return backward(weights, tape, slope)
