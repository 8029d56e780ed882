"""A shaded view of regions, seen from above at a slant."""

from itertools import product

import numpy as np
from PIL import Image
from scipy import ndimage

from uxpr_gpu.geometry.regions import Regions

_TURN, _TILT = np.radians(32), np.radians(42)
#: From (z, y, x), where y points down, to the picture's (down, right, depth).
_VIEW = np.array(
    [
        [-np.sin(_TILT) * np.cos(_TURN), np.cos(_TILT), np.sin(_TILT) * np.sin(_TURN)],
        [np.sin(_TURN), 0, np.cos(_TURN)],
        [np.cos(_TILT) * np.cos(_TURN), np.sin(_TILT), -np.cos(_TILT) * np.sin(_TURN)],
    ]
)
_LIGHT = np.array([0.45, 0.35, 0.82])


class Camera:
    """Frames a box in a square of `size` pixels. Regions may lie on any of a scan's grids."""

    def __init__(self, box_mm: np.ndarray, sides_mm: np.ndarray, size: int) -> None:
        self.size, self.sides_mm = size, sides_mm
        corners = np.array(list(product(*box_mm.T))) @ _VIEW.T
        self.centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
        self.width_mm = float(np.ptp(corners[:, :2], axis=0).max())

    def place(self, zyx: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
        """Turn rows of z, y and x into rows of down, right and depth, from 0 to 1."""
        matrix = (_VIEW * spacing_mm / self.width_mm).astype(np.float32)
        shift = (0.5 - self.centre / self.width_mm).astype(np.float32)
        return np.einsum("ij,jk->ik", matrix, zyx.astype(np.float32)) + shift[:, None]

    def paint(
        self, image: Image.Image, regions: Regions, palette: np.ndarray, coarseness: float = 1
    ) -> None:
        """Draw the regions' nearest surface. `palette` has a colour for each brightness."""
        spacing_mm = self.sides_mm / regions.shape
        pixel_mm = max(coarseness * self.width_mm / self.size, 0.8 * spacing_mm.mean())
        n = max(2, round(self.width_mm / pixel_mm))
        strides = np.rint(pixel_mm / spacing_mm).astype(int).clip(1)
        places = n * self.place(regions.sample(strides), spacing_mm)
        if not places.size:
            return
        # Each point is widened to cover the gaps to its neighbours.
        widening = int(np.ceil(1.2 * (strides * spacing_mm).max() / pixel_mm))
        pixels = places[:2].astype(np.int32).clip(0, n - 1)
        low = (pixels.min(axis=1) - widening - 2).clip(0)
        high = (pixels.max(axis=1) + widening + 3).clip(max=n)
        nearest = np.full(high - low, np.inf, np.float32)
        flat = (pixels[0] - low[0]) * nearest.shape[1] + pixels[1] - low[1]
        np.minimum.at(nearest.reshape(-1), flat, places[2])
        nearest = ndimage.minimum_filter(nearest, widening)
        covered = np.isfinite(nearest)
        smooth, share = (
            ndimage.gaussian_filter(np.where(covered, value, np.float32(0)), 0.7 * widening)
            for value in (nearest, np.float32(1))
        )
        slopes = np.gradient(smooth / share.clip(1e-6))
        facing = _LIGHT[0] * slopes[0] + _LIGHT[1] * slopes[1] + _LIGHT[2]
        lit = (facing / np.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2)).clip(0, 1)
        corner, end = (np.rint(each[::-1] * self.size / n).astype(int) for each in (low, high))
        light, cover = (
            Image.fromarray((255 * layer).astype(np.uint8)).resize((end - corner).tolist())
            for layer in (0.25 + 0.75 * lit, covered)
        )
        light.putpalette(palette.tobytes())
        image.paste(light, tuple(corner.tolist()), cover)
