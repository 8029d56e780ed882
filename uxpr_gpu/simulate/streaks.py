"""The errors of a reconstruction: beam hardening, metal streaks and photon noise.

Each slice is projected along parallel rays. What a real detector would read differs from the true
line integrals, and filtered back projection of that difference gives the error in the image.
Slices are handled in batches, with the slice as the last axis, so that the loops vectorise.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import fft

from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.settings import Scanner

Array = NDArray[np.float32]

_BATCH = 64
_MAX_SIDE = 256  # Finer scans get their errors from a grid of half their resolution.
_ATTENUATION_PER_MM = 1.9e-5  # of a density of 1
#: Three bands of the spectrum: their share of the photons, and how strongly heavy materials
#: absorb them. The weighted mean is 1, so that thin metal reads true.
_BANDS = ((0.3, 1.5), (0.4, 0.925), (0.3, 0.6))
_SCATTER = 1e-4  # the share of the beam that reaches the detector whatever is in the way
_PHOTONS_PER_MM2 = 1.2e7  # summed over the views


def add_streaks(canvas: Canvas, scanner: Scanner, noise: float, rng: np.random.Generator) -> None:
    """Add the errors to `canvas.density`. `noise` is a multiple of the usual."""
    slices, side, _ = canvas.density.shape
    halve = side > _MAX_SIDE
    slice_mm, pixel_mm = canvas.spacing_mm[0], canvas.spacing_mm[1] * (1 + halve)
    pixels = (side + 1) // 2 if halve else side
    angles = np.linspace(0, np.pi, round(scanner.views * pixels), endpoint=False)
    spread = noise / math.sqrt(_PHOTONS_PER_MM2 * slice_mm * pixel_mm / len(angles))
    per_pixel = np.float32(_ATTENUATION_PER_MM * pixel_mm)
    for at in range(0, slices, _BATCH):
        density, heavy = canvas.density[at : at + _BATCH], canvas.heavy[at : at + _BATCH]
        total, metal = (
            _project(_as_batch(volume, halve), angles) * per_pixel for volume in (density, heavy)
        )
        reading = _read_detector(total, metal)
        error = (reading - total) * scanner.streaks
        error += rng.standard_normal(error.shape, np.float32) * np.exp(reading / 2) * spread
        image = _back_project(_ramp_filter(error), angles, pixels)
        image *= np.pi / len(angles) / per_pixel
        planes = np.ascontiguousarray(image.transpose(2, 0, 1))
        density += _doubled(_doubled(planes, 1), 2)[:, :side, :side] if halve else planes


def _read_detector(total: Array, metal: Array) -> Array:
    """Attenuation as measured with a broad spectrum, after the usual correction for water."""
    passed = sum(share * np.exp(metal * (1 - strength) - total) for share, strength in _BANDS)
    return -np.log((passed + _SCATTER) / (1 + _SCATTER))


def _as_batch(planes: Array, halve: bool) -> Array:
    if halve:
        odd = planes.shape[1] % 2
        planes = np.pad(planes, ((0, 0), (0, odd), (0, odd))) if odd else planes
        planes = planes[:, ::2] + planes[:, 1::2]
        planes = (planes[:, :, ::2] + planes[:, :, 1::2]) / 4
    return np.ascontiguousarray(planes.transpose(1, 2, 0))


def _doubled(planes: Array, axis: int) -> Array:
    """Interpolate linearly to twice the resolution along one axis."""
    doubled = planes.repeat(2, axis)
    lines = doubled.swapaxes(0, axis)
    step = (lines[2::2] - lines[1:-1:2]) / 4
    lines[1:-1:2] += step
    lines[2::2] -= step
    return doubled


def _ramp_filter(sinogram: Array) -> Array:
    """Shepp and Logan's filter, softened so that the few views leave little aliasing."""
    bins = sinogram.shape[1]
    size = fft.next_fast_len(2 * bins, real=True)
    response = fft.rfft(2 / (np.pi**2 * (1 - 4 * fft.fftfreq(size, 1 / size) ** 2))).real
    response *= 0.65 + 0.35 * np.cos(2 * np.pi * fft.rfftfreq(size))
    spectrum = fft.rfft(sinogram, size, axis=1)
    spectrum *= response.astype(np.float32)[:, None]
    return np.ascontiguousarray(fft.irfft(spectrum, size, axis=1)[:, :bins])


@njit(cache=True, inline="always")
def _chord(y: int, side: int) -> tuple[int, int]:
    """The pixels of a row that lie in the round field."""
    middle = (side - 1) / 2
    half = math.sqrt(max((side / 2) ** 2 - (y - middle) ** 2, 0.0))
    return math.ceil(middle - half), math.floor(middle + half) + 1


@njit(cache=True, inline="always")
def _bin(y: int, x: int, side: int, sin: float, cos: float) -> tuple[int, np.float32]:
    """The detector bin before a pixel's shadow, and the next bin's share of it."""
    middle = (side - 1) / 2
    position = (y - middle) * sin + (x - middle) * cos + middle + 1
    return int(position), np.float32(position - int(position))


# The inner loops use flat arrays and unsigned indices: otherwise Numba does not vectorise them.
@njit(cache=True, fastmath=True)
def _project(batch: Array, angles: NDArray[np.float64]) -> Array:
    side, _, slices = batch.shape
    sinogram = np.zeros((len(angles), side + 2, slices), np.float32)
    pixels, bins, n = batch.ravel(), sinogram.ravel(), np.uint64(slices)
    sines, cosines = np.sin(angles), np.cos(angles)
    for y in range(side):
        low, high = _chord(y, side)
        busy = np.array([x for x in range(low, high) if batch[y, x].any()], np.int64)
        for view in range(len(angles)):
            for x in busy:
                at, share = _bin(y, x, side, sines[view], cosines[view])
                pixel, near = np.uint64(y * side + x) * n, np.uint64(view * (side + 2) + at) * n
                for k in range(n):
                    bins[near + k] += (np.float32(1) - share) * pixels[pixel + k]
                for k in range(n):
                    bins[near + n + k] += share * pixels[pixel + k]
    return sinogram


@njit(cache=True, fastmath=True)
def _back_project(sinogram: Array, angles: NDArray[np.float64], side: int) -> Array:
    batch = np.zeros((side, side, sinogram.shape[2]), np.float32)
    pixels, bins, n = batch.ravel(), sinogram.ravel(), np.uint64(sinogram.shape[2])
    sines, cosines = np.sin(angles), np.cos(angles)
    for y in range(side):
        low, high = _chord(y, side)
        for view in range(len(angles)):
            for x in range(low, high):
                at, share = _bin(y, x, side, sines[view], cosines[view])
                pixel, near = np.uint64(y * side + x) * n, np.uint64(view * (side + 2) + at) * n
                for k in range(n):
                    before = bins[near + k]
                    pixels[pixel + k] += before + share * (bins[near + n + k] - before)
    return batch
