"""What a CT scanner makes of a packed bag: blur, correlated noise and 12-bit saturation."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

_BLUR_VOXELS = 0.6
_NOISE_HU = 22.0


def scan_density(density: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.int16]:
    """Return the scan in HU. `density` is used as scratch space."""
    impulse = np.pad(np.ones((1, 1, 1)), 3)
    noise_gain = np.linalg.norm(ndimage.gaussian_filter(impulse, _BLUR_VOXELS))
    # Noise goes in before the blur, which then correlates it as a reconstruction filter does.
    for plane in density:
        plane += rng.standard_normal(plane.shape, np.float32) * float(_NOISE_HU / noise_gain)
    ndimage.gaussian_filter(density, _BLUR_VOXELS, output=density)
    density -= 1000
    return np.rint(density.clip(-1024, 3071, out=density), out=density).astype(np.int16)
