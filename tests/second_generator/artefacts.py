"""Beam hardening, scatter and photon starvation, by parallel projection of every slice.

Only the difference between the measured and the ideal sinogram is reconstructed. Filtered back
projection is linear, so that is the image's error, and few views are enough for it.
"""

import numpy as np
from scipy import linalg, ndimage

from .voxelize import jit

VIEWS = 128
FINEST_MM = 1.7  # finer grids are binned
SLICES_AT_ONCE = 64
# The spectrum in three bins: share of photons, and photoelectric attenuation over its mean.
SPECTRUM = ((0.25, 2.0), (0.45, 0.85), (0.3, 0.39))
SCATTER = 4e-4  # share of the open beam that reaches every detector
LARGEST_LOSS = 6  # of a line integral; scanners repair rays that are starved beyond this


def reconstruction_error(total, excess, voxel_mm, noise_hu, rng) -> np.ndarray:
    """Return what the scanner adds to `total`. `excess` is its part that hardens the beam."""
    shape, factors = total.shape, [max(1, round(FINEST_MM / size + 0.3)) for size in voxel_mm]
    total, excess = _bin(total, factors), _bin(excess, factors)
    pitch_y, pitch_x = np.multiply(voxel_mm, factors)[1:].tolist()
    pitch = max(pitch_y, pitch_x)
    y, x = (np.indices(total.shape[1:]).reshape(2, -1).T - np.divide(total.shape[1:], 2)).T
    angles = (np.arange(VIEWS)[:, None] + rng.uniform()) * np.pi / VIEWS
    rays = (y * pitch_y * np.sin(angles) + x * pitch_x * np.cos(angles)) / pitch
    rays = (rays - rays.min() + 1).astype(np.float32)  # each pixel's detector in each view
    ramp = _ramp_filter(int(rays.max()) + 3) * (np.pi / VIEWS / pitch)
    error = np.empty(total.shape, np.float32)
    for start in range(0, len(total), SLICES_AT_ONCE):
        block = slice(start, start + SLICES_AT_ONCE)
        ideal, hardening = (
            _project(_slices_last(field[block]), rays, len(ramp)) * (pitch_y * pitch_x / pitch)
            for field in (total, excess)
        )
        difference = np.maximum(_measure(ideal, hardening, noise_hu, rng) - ideal, -LARGEST_LOSS)
        error[block] = _back_project(ramp @ difference, rays).T.reshape(error[block].shape)
    for axis, factor in enumerate(factors):
        if factor > 1:
            error = ndimage.uniform_filter1d(error.repeat(factor, axis), factor | 1, axis)
    return error[tuple(map(slice, shape))]


def _measure(ideal, hardening, noise_hu, rng):
    beam = sum(
        share * np.exp(-np.minimum(ideal + (ratio - 1) * hardening, 30))
        for share, ratio in SPECTRUM
    )
    beam = (beam + SCATTER) / (1 + SCATTER)
    quantum = (rng.random(beam.shape, np.float32) - 0.5) * (6e-4 * noise_hu)
    return -np.log(np.maximum(beam + quantum * np.sqrt(beam), SCATTER / 2))


def _bin(field, factors):
    for axis, factor in enumerate(factors):
        if factor > 1:
            starts = np.arange(0, field.shape[axis], factor)
            field = sum(field.take(starts + i, axis, mode="clip") for i in range(factor)) / factor
    return field


def _slices_last(block):
    return np.ascontiguousarray(block.reshape(len(block), -1).T)


def _ramp_filter(detectors):
    """The Shepp-Logan filter as a matrix."""
    return linalg.toeplitz(2 / np.pi**2 / (1 - 4 * np.arange(detectors) ** 2)).astype(np.float32)


@jit
def _project(image, rays, detectors):
    sinogram = np.zeros((len(rays), detectors, image.shape[1]), np.float32)
    pixels = np.nonzero(np.abs(image).sum(1))[0]
    for view in range(len(rays)):
        for pixel in pixels:
            left = int(rays[view, pixel])
            weight = rays[view, pixel] - np.float32(left)
            for z in range(image.shape[1]):
                sinogram[view, left, z] += (np.float32(1) - weight) * image[pixel, z]
            for z in range(image.shape[1]):
                sinogram[view, left + 1, z] += weight * image[pixel, z]
    return sinogram


@jit
def _back_project(sinogram, rays):
    image = np.zeros((rays.shape[1], sinogram.shape[2]), np.float32)
    for view in range(len(rays)):
        for pixel in range(len(image)):
            left = int(rays[view, pixel])
            weight = rays[view, pixel] - np.float32(left)
            for z in range(image.shape[1]):
                near = sinogram[view, left, z]
                image[pixel, z] += near + weight * (sinogram[view, left + 1, z] - near)
    return image
