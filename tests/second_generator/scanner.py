"""From attenuation to CT numbers: projection errors, kernel, noise and calibration."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .artefacts import reconstruction_error
from .materials import WATER

DENSE_HU = 300
FLOOR_HU = -1024


@dataclass(frozen=True)
class Scanner:
    """A scanner's parameters. Change them with `dataclasses.replace`."""

    voxel_mm: tuple[float, float, float] = (2.0, 2.0, 2.0)  # z (along the belt), y (down), x
    blur: float = 0.8  # the kernel's standard deviation in mm, on top of the voxel's own width
    overshoot: float = 0.0  # weight of the kernel's unsharp mask within a slice
    noise: float = 20.0  # standard deviation in HU before gain; long, dense paths add to it
    streaks: float = 0.5  # share of the artefacts that is left outside dense things
    energy_kev: float = 80.0  # effective energy; a lower one makes metals brighter
    gain: float = 1.0  # multiplies HU + 1000, so air stays where it is
    dense_gain: float = 1.0  # multiplies the excess over DENSE_HU
    ceiling_hu: int = 32767

    def __post_init__(self):
        if len(self.voxel_mm) != 3 or min(*self.voxel_mm, self.gain, self.dense_gain) <= 0:
            raise ValueError(f"{self}: give three positive voxel sizes and positive gains.")
        if min(self.blur, self.noise, self.streaks) < 0 or not 0 < self.ceiling_hu <= 32767:
            raise ValueError(f"{self}: keep blur, noise and streaks >= 0, the ceiling in 1..32767.")


SCANNERS = {
    "medical": Scanner(
        (2.5, 1.4, 1.4), 0.7, overshoot=0.9, noise=14, streaks=0.7, energy_kev=70, ceiling_hu=3071
    ),
    "checkpoint": Scanner(
        (1.8, 1.8, 1.8), 0.8, overshoot=0.3, noise=24, streaks=0.3, gain=1.03, ceiling_hu=12000
    ),
    "hold": Scanner((3.0, 2.2, 2.2), 1.4, noise=38, streaks=0.5, energy_kev=92, gain=0.96),
}


def scan(compton, photoelectric, scanner: Scanner, rng: np.random.Generator) -> np.ndarray:
    """Return int16 HU from the two attenuations at 80 keV. Both inputs are overwritten."""
    weight = (80 / scanner.energy_kev) ** 2.8
    water = WATER.compton_per_mm + weight * WATER.photoelectric_per_mm
    photoelectric *= weight
    total = np.add(compton, photoelectric, out=compton)
    # Calibration on water cancels the hardening of all but the excess over water's share.
    photoelectric -= total * (weight * WATER.photoelectric_per_mm / water)
    error = reconstruction_error(total, photoelectric, scanner.voxel_mm, scanner.noise, rng)
    error *= scanner.streaks + (1 - scanner.streaks) * np.clip(total / (2 * water) - 0.6, 0, 1)
    image = (total + error) * (1000 / water)

    overshoots = (0, scanner.overshoot, scanner.overshoot)
    kernels = [
        _kernel(scanner.blur / v, o) for v, o in zip(scanner.voxel_mm, overshoots, strict=True)
    ]
    white = scanner.noise / float(np.prod([np.linalg.norm(kernel) for kernel in kernels]))
    image += white * rng.standard_normal(image.shape, np.float32)
    for axis, kernel in enumerate(kernels):
        ndimage.correlate1d(image, kernel, axis, output=image)

    image += (scanner.dense_gain - 1) * np.maximum(image - (1000 + DENSE_HU), 0)
    return np.rint(np.clip(image * scanner.gain - 1000, FLOOR_HU, scanner.ceiling_hu)).astype("i2")


def _kernel(sigma_voxels, overshoot):
    wide = sigma_voxels + 0.6
    offsets = np.arange(-int(3 * wide), int(3 * wide) + 1)
    sharp, soft = (np.exp(-0.5 * (offsets / max(s, 1e-3)) ** 2) for s in (sigma_voxels, wide))
    return (1 + overshoot) * sharp / sharp.sum() - overshoot * soft / soft.sum()
