"""Augmentation for the network: patches of kinds of device that no training bag holds.

A few dozen devices are soon learnt by heart, and any other kind is then taken for harmless. So many
device patches are given other proportions, or have one side replaced. A few harmless ones are
stretched too, or looking stretched would be all that the network learnt from it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.backends.base import CELL_SAMPLES, Array
from uxpr_gpu.network.patches import DESCRIPTOR_SCALE, Poses

_RESHAPED, _SPLICED = (0.08, 0.4), (0, 0.2)  # shares of the harmless patches, and of the devices'
_FEW_DEVICES = 400  # With more, those shares fall in proportion.


class Splices(NamedTuple):
    which: Array  # the patches to change
    other: Array  # the patch that each then shows in part
    planes: Array  # [4, splice]: a normal, and the distance from the middle in mm


class PatchAugmentation:
    """Which of some patches are changed, and the changes."""

    def __init__(
        self, electrical: NDArray[np.bool_], rng: np.random.Generator, n_devices: int
    ) -> None:
        self.rng, need = rng, _FEW_DEVICES / max(n_devices, _FEW_DEVICES)
        self.reshaped, self.spliced = (
            rng.random(len(electrical)) < need * np.take(share, electrical)
            for share in (_RESHAPED, _SPLICED)
        )

    def reshape(self, poses: Poses) -> Poses:
        """Return poses with sides up to twice or half as long, and densities off by a fifth."""
        rng, n, amount = self.rng, len(self.reshaped), self.reshaped[:, None]
        stretch = amount * (rng.uniform(-0.5, 0.5, (n, 3)) + rng.uniform(-0.3, 0.3, (n, 1)))
        descriptors = poses.descriptors + amount * rng.normal(0, 1, poses.descriptors.shape)
        descriptors[:, :3] -= DESCRIPTOR_SCALE * stretch
        gain = poses.gain * np.exp(amount * rng.uniform(-0.2, 0.2, (n, 2)))
        return Poses(poses.centre, poses.axes * np.exp(stretch)[:, None], gain, descriptors)

    def splices(self, some: slice) -> Splices:
        """Draw the splices of some patches, among themselves."""
        which = np.flatnonzero(self.spliced[some])
        normals = self.rng.normal(size=(3, len(which)))
        normals /= np.linalg.norm(normals, axis=0)
        planes = np.vstack((normals, self.rng.uniform(0, 15, len(which))), dtype=np.float32)
        return Splices(which, self.rng.integers(len(self.spliced[some]), size=len(which)), planes)


def splice(xp: Any, patches: Array, positions: Array, splices: Splices) -> None:
    """Make some patches show another beyond a plane near their middle, in place."""
    if not len(splices.which):
        return
    by_cell = positions.reshape(3, len(patches), 1, CELL_SAMPLES, 1)
    planes = splices.planes[:, None, :, None, None]
    beyond = (by_cell * planes[:3]).sum(axis=0) > planes[3]
    samples = patches.reshape(*patches.shape[:2], CELL_SAMPLES, -1)
    own, other = samples[:, splices.which], samples[:, splices.other]
    samples[:, splices.which] = xp.where(beyond, other, own)
