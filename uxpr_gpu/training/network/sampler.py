"""Draw the patches that the network learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from uxpr_gpu.backends.base import Array, Backend, Cuts, map_arrays
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.extract.tree import principal_axes
from uxpr_gpu.model.table import SegmentTable
from uxpr_gpu.network.layers import batches
from uxpr_gpu.network.network import SMALLEST_MM3, as_output
from uxpr_gpu.network.patches import Patches, Poses
from uxpr_gpu.training.network.augmentation import PatchAugmentation, Splices, splice
from uxpr_gpu.training.network.loss import Targets

_BATCHES_A_DRAW = 20
_DEVICE_SHARE = 0.4  # of a batch


class NetworkInputs(NamedTuple):
    """What the network needs of a bag beside its rows of the table. No model keeps it."""

    miniature: Miniature
    classes: list[str]  # of its objects, the devices first
    n_devices: int
    outlines: np.ndarray  # [object, point, (z, y, x) in mm]: its outermost voxels
    coarse: Miniature | None = None  # of its coarse copy


Bags = Sequence[tuple[NetworkInputs, SegmentTable]]


class Chunk(NamedTuple):
    """The part of a batch that a backend takes at once. Its patches are yet to be cut."""

    cuts: Cuts
    splices: Splices
    descriptors: Array
    targets: Targets


class Batch(NamedTuple):
    chunks: list[Chunk]
    rows: NDArray[np.int64]
    familiar: NDArray[np.bool_]  # neither reshaped nor spliced


def has_patches(bags: Bags) -> bool:
    return any((rows.tree["volume"] >= SMALLEST_MM3).any() for _, rows in bags)


def _large(rows: SegmentTable) -> SegmentTable:
    return replace(rows, features=rows.features[:, :0])[rows.tree["volume"] >= SMALLEST_MM3]


class PatchSampler:
    """The segments to learn from. A bag's unlabelled matter counts as one more object."""

    def __init__(self, backend: Backend, bags: Bags, classes: list[str]) -> None:
        inputs_by_bag = [inputs for inputs, _ in bags]
        table = SegmentTable.join([_large(rows) for _, rows in bags])
        firsts = np.cumsum([0, *(len(inputs.classes) + 1 for inputs in inputs_by_bag)])
        numbers = {name: i for i, name in enumerate(classes, 1)}
        kinds = [
            k for inputs in inputs_by_bag for k in (0, *(numbers[name] for name in inputs.classes))
        ]
        each = [(inputs.miniature, inputs.coarse) for inputs in inputs_by_bag]
        self.backend, self.patches = backend, Patches(backend, [*filter(None, chain(*each))])
        has_coarse = np.array([coarse is not None for _, coarse in each])
        before = np.cumsum(1 + has_coarse) - 1 - has_coarse
        self.miniature = before[table.bag] + (has_coarse[table.bag] & ~table.is_original)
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
        if table.weight is not None:
            self.weight = self.weight * (table.weight > 0) + 1e-30
        self.loss, self.loss_of_object = np.full(len(table), 0.3), np.full(firsts[-1], 0.3)
        self._answered: list[tuple[Batch, Array]] = []

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Draw batches without end. A card works on one draw while the next is prepared."""
        while True:
            rows = rng.choice(len(self.object_id), _BATCHES_A_DRAW * size, p=self._chances())
            drawn = self._prepare(rows, size, rng)
            self._update_losses()
            yield from drawn

    def cut(self, chunk: Chunk) -> Array:
        """Return a chunk's patches. It is in the backend's memory."""
        patches = self.patches.cut(chunk.cuts)
        splice(self.backend.xp, patches, self.patches.positions, chunk.splices)
        return patches

    def record(self, batch: Batch, odds: Array) -> None:
        """Note the network's answers, which stay in the backend's memory until the next draw."""
        self._answered.append((batch, odds))

    def _chances(self) -> np.ndarray:
        """What the network still gets wrong is drawn more often."""
        chance = self.weight * (0.03 + (self.loss + self.loss_of_object[self.object_id]) / 2)
        side = self.electrical.astype(int)
        chance *= (
            np.array([1 - _DEVICE_SHARE, _DEVICE_SHARE])[side] / np.bincount(side, chance)[side]
        )
        return chance / chance.sum()

    def _prepare(self, rows: np.ndarray, size: int, rng: np.random.Generator) -> list[Batch]:
        electrical, kind = self.electrical[rows], self.kind[rows]
        augmentation = PatchAugmentation(electrical, rng, self.n_devices)
        poses = augmentation.reshape(self._jittered(rows, rng))
        offsets = self.outlines[self.object_id[rows]] - poses.centre[:, None]
        outline = np.linalg.inv(poses.axes) @ offsets.transpose(0, 2, 1)
        reaches = as_output(np.hstack((-outline.min(axis=2), outline.max(axis=2))))
        targets = Targets(electrical, reaches.astype(np.float32), kind, ~augmentation.spliced)
        cuts = self.patches.locate(poses, self.miniature[rows])
        descriptors = poses.descriptors.astype(np.float32)
        familiar = ~(augmentation.reshaped | augmentation.spliced)

        def chunk(some: slice) -> Chunk:
            own_cuts, own_targets = map_arrays(lambda column: column[some], (cuts, targets))
            return Chunk(own_cuts, augmentation.splices(some), descriptors[some], own_targets)

        return [
            Batch(
                [chunk(some) for some in batches(self.backend, at, at + size)],
                rows[at : at + size],
                familiar[at : at + size],
            )
            for at in range(0, len(rows), size)
        ]

    def _update_losses(self) -> None:
        answered, self._answered = self._answered, []
        every = self.backend.download(*(odds for _, odds in answered))
        for (batch, _), odds in zip(answered, every, strict=True):
            rows, odds = batch.rows[batch.familiar], odds[batch.familiar]
            loss = np.logaddexp(0, np.where(self.electrical[rows], -odds, odds)).clip(max=1)
            self.loss[rows] += 0.5 * (loss - self.loss[rows])
            objects = self.object_id[rows]
            self.loss_of_object[objects] += 0.2 * (loss - self.loss_of_object[objects])

    def _jittered(self, batch: np.ndarray, rng: np.random.Generator) -> Poses:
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
