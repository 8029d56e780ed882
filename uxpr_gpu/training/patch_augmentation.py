"""Augmentation for the network: patches of kinds of device that no training bag holds.

A few dozen devices are soon learnt by heart, and any other kind is then taken for harmless. So many
device patches are given other proportions, or have one side replaced. A few harmless ones are
stretched too, or looking stretched would be all that the network learnt from it.
"""

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.repack.linked.network.layers import Array
from uxpr_gpu.repack.linked.network.patches import DESCRIPTOR_SCALE, POSITIONS, Poses

_RESHAPED, _SPLICED = (0.08, 0.4), (0, 0.2)  # shares of the harmless patches, and of the devices'
_FEW_DEVICES = 400  # With more, those shares fall in proportion.


class PatchAugmentation:
    """Which patches of a batch are changed, and the changes."""

    def __init__(
        self, electrical: NDArray[np.bool_], rng: np.random.Generator, n_devices: int
    ) -> None:
        self.rng, need = rng, _FEW_DEVICES / max(n_devices, _FEW_DEVICES)
        self.reshaped, self.spliced = (
            rng.random(len(electrical)) < need * np.take(share, electrical)
            for share in (_RESHAPED, _SPLICED)
        )

    def reshape(self, poses: Poses) -> Poses:
        """Each side becomes up to about twice or half as long, and densities change by a fifth."""
        rng, n, amount = self.rng, len(self.reshaped), self.reshaped[:, None]
        stretch = amount * (rng.uniform(-0.5, 0.5, (n, 3)) + rng.uniform(-0.3, 0.3, (n, 1)))
        descriptors = poses.descriptors + amount * rng.normal(0, 1, poses.descriptors.shape)
        descriptors[:, :3] -= DESCRIPTOR_SCALE * stretch
        gain = poses.gain * np.exp(amount * rng.uniform(-0.2, 0.2, (n, 2)))
        return Poses(poses.centre, poses.axes * np.exp(stretch)[:, None], gain, descriptors)

    def splice(self, patches: Array) -> Array:
        """Beyond a plane near its middle, a patch shows any other of the batch."""
        samples = patches.reshape(len(patches), POSITIONS.shape[1], -1)
        spliced = samples.copy()
        for i in np.flatnonzero(self.spliced):
            normal, other = self.rng.normal(size=3), self.rng.integers(len(patches))
            beyond = normal @ POSITIONS > np.linalg.norm(normal) * self.rng.uniform(0, 15)
            np.copyto(spliced[i], samples[other], where=beyond[:, None])
        return spliced.reshape(patches.shape)
