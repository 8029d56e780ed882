"""Pile things in a case: try random poses, and slide the first free one until it touches."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from . import materials as m
from .luggage import CORNER_MM
from .parts import Thing, bounds, moved, rotation
from .voxelize import jit, voxelize

PITCH_MM = 3.0
SPACING_MM = (PITCH_MM,) * 3
ORIENTATIONS = 24
POSITIONS = 40


class Packer:
    """The occupied cells of a case whose interior has `size` and is centred on the origin."""

    def __init__(self, size: np.ndarray, hardware: np.ndarray, rng: np.random.Generator):
        self.size, self.rng = size, rng
        self.centres = [rng.uniform(-0.3, 0.3, 3) * size]
        self.shape = np.ceil(size / PITCH_MM).astype(int)
        self.occupied = np.ones(self.shape, bool)
        interior = Thing(rng)
        interior.box(m.WATER, size, r=CORNER_MM)
        patch = self._voxelize(interior.parts())
        self.occupied[patch.where] = patch.envelope < 0.45
        patch = self._voxelize(hardware)
        self.occupied[patch.where] |= patch.compton > 0.4 * m.WATER.compton_per_mm

    def place(self, parts: np.ndarray) -> np.ndarray | None:
        """Return the parts in their place, or None if no room was found."""
        surface = self.rng.permutation(_surface(parts))
        for attempt in range(ORIENTATIONS):
            turn = self._orientation(parts, attempt)
            points = surface @ turn.T + self.size / 2
            low, high = -points.min(0), self.size - points.max(0)
            if (low > high).any():
                continue
            for start in self.rng.uniform(low, high, (POSITIONS, 3)):
                if _is_free(self.occupied, points, start):
                    shift = self._settle(points, start)
                    self.centres.append(shift)
                    parts = moved(parts, turn, shift)
                    patch = self._voxelize(parts)
                    self.occupied[patch.where] |= patch.mask()
                    return parts
        return None

    def _orientation(self, parts, attempt):
        """Any orientation at first; then lying ever flatter and squarer, as large things must."""
        if attempt < 2:
            return Rotation.from_quat(self.rng.normal(size=4)).as_matrix()
        low, high = bounds(parts)
        flat = np.eye(3)[np.argsort(low - high)]
        flat[2] *= np.linalg.det(flat)
        tilt = Rotation.from_rotvec(self.rng.normal(size=3) * (1, 1, 3) / attempt**1.3).as_matrix()
        quarter, flip = 90 * self.rng.integers(4), 180 * self.rng.integers(2)
        return tilt @ rotation(2, quarter) @ rotation(0, flip) @ flat

    def _settle(self, points, shift):
        """Sink some way into the clothes, then move up against a thing packed earlier."""
        sunk = shift - (0, 0, self.rng.uniform(0, self.size[2]))
        for target in (sunk, self.centres[self.rng.integers(len(self.centres))]):
            path = np.linspace(shift, target, 2 + int(np.linalg.norm(target - shift) / 1.5))
            for step in path[1:]:
                if not _is_free(self.occupied, points, step):
                    break
                shift = step
        return shift

    def _voxelize(self, parts):
        return voxelize(moved(parts, np.eye(3), self.size / 2), SPACING_MM, self.shape)


def _surface(parts):
    low, high = bounds(parts)
    shape = np.ceil((high - low) / PITCH_MM).astype(int)
    mask = voxelize(moved(parts, np.eye(3), -low), SPACING_MM, shape).mask()
    return (np.argwhere(mask & ~ndimage.binary_erosion(mask)) + 0.5) * PITCH_MM + low


@jit
def _is_free(occupied, points, shift):
    for index in range(len(points)):
        i = (points[index, 0] + shift[0]) / PITCH_MM
        j = (points[index, 1] + shift[1]) / PITCH_MM
        k = (points[index, 2] + shift[2]) / PITCH_MM
        inside = i < occupied.shape[0] and j < occupied.shape[1] and k < occupied.shape[2]
        if min(i, j, k) < 0 or not inside or occupied[int(i), int(j), int(k)]:
            return False
    return True
