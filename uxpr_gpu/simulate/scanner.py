"""What a CT scanner makes of a packed bag."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.settings import AIR_HU, Scanner
from uxpr_gpu.simulate.streaks import add_streaks
from uxpr_gpu.simulate.things.parts import Dice

_LOWEST_HU = -1024
_FOCUS_MM = 0.45
_INTERPOLATION_VOXELS = 0.3
_GRAIN_HU = 22.0  # in voxels of 1 mm³: the noise that does not depend on what the rays cross


def scan_canvas(canvas: Canvas, scanner: Scanner, rng: np.random.Generator) -> NDArray[np.int16]:
    """Return the scan in HU. `canvas.density` is used up."""
    # No two scans share quite the same calibration, dose and sharpness.
    gain = rng.normal(1, 0.01) * (1 + scanner.drift)
    air_hu = rng.uniform(_LOWEST_HU, AIR_HU)
    noise = rng.uniform(0.75, 1.3) * scanner.noise
    blur = rng.uniform(0.8, 1.25) * scanner.blur
    if scanner.dense_drift:
        for density, heavy in zip(canvas.density, canvas.heavy, strict=True):
            density += scanner.dense_drift * heavy
            heavy *= 1 + scanner.dense_drift
    if noise or scanner.streaks:
        add_streaks(canvas, scanner, noise, rng)

    across_slices, in_plane = (_blur_taps(blur, step) for step in canvas.spacing_mm[:2])
    grain = float(noise * _GRAIN_HU / np.prod(canvas.spacing_mm) ** 0.4 / (in_plane**2).sum())
    if scanner.sharpening:
        in_plane = np.convolve(in_plane, [0, 1, 0] + np.array([-1, 2, -1]) * scanner.sharpening / 4)
    slices, side, _ = canvas.density.shape
    offset = np.arange(side) - (side - 1) / 2
    outside = np.hypot(offset, offset[:, None]) > side / 2
    hu = np.empty(canvas.density.shape, np.int16)
    for z in range(slices):
        # The grain goes in before the blur, which correlates it as a reconstruction filter does.
        plane = rng.standard_normal((side, side), np.float32) * grain
        for near, weight in enumerate(across_slices.tolist(), z - len(across_slices) // 2):
            plane += weight * canvas.density[min(max(near, 0), slices - 1)]
        for axis in (0, 1):
            plane = ndimage.correlate1d(plane, in_plane, axis)
        plane = plane * gain + air_hu
        plane[outside] = _LOWEST_HU
        hu[z] = np.rint(plane.clip(_LOWEST_HU, scanner.ceiling_hu))
    return hu


def random_scanner(r: Dice, coarsest_mm: float) -> tuple[float, Scanner]:
    """Return its voxel size in the plane too. Fine grids, which cost most, are drawn less often."""
    is_fine = r.chance(0.2)
    voxel_mm = r.spread(0.7, 1.3) if is_fine else r.spread(1.3, coarsest_mm)
    anisotropy = 1 if r.chance(0.15 * (voxel_mm > 0.95) if is_fine else 0.5) else r(1.2, 3)
    drift, dense_drift = (k * r(-0.3, 0.3) for k in r.pick((1, 0), (0, 1), (0.3, 0.3)))
    rescaled_hu = round((3071 - AIR_HU) * (1 + drift)) + AIR_HU  # A wrong slope moves it too.
    return voxel_mm, Scanner(
        slice_mm=min(anisotropy * voxel_mm, coarsest_mm),
        noise=r.spread(0.3, 3),
        drift=drift,
        streaks=r.pick(0, r(0, 0.7), r(0.5, 1.4)),
        blur=r.spread(0.4, 2),
        sharpening=r.chance(0.3) * r(0.2, 1.5),
        dense_drift=dense_drift,
        ceiling_hu=r.pick(3071, 3071, rescaled_hu, round(r.spread(3071, 30000)), 2**15 - 1),
        views=r(0.3, 0.55),
    )


def _blur_taps(blur: float, step_mm: float) -> NDArray[np.float64]:
    """The discrete Gaussian, which keeps its variance even when narrower than a voxel."""
    sigma = blur * np.hypot(_FOCUS_MM / step_mm, _INTERPOLATION_VOXELS)
    reach = int(np.ceil(3 * sigma))
    taps = special.ive(np.abs(np.arange(-reach, reach + 1)), sigma**2)
    return taps / taps.sum()
