"""Choose a bag's contents, pack them and scan them."""

from typing import NamedTuple

import numpy as np

from . import held_things, luggage, tuning_things
from .packing import Packer
from .parts import Thing, bounds, build, moved, rotation
from .scanner import Scanner, scan
from .voxelize import voxelize

HALVES = {"tuning": tuning_things, "held": held_things}
MARGIN_MM = 12
TO_ZYX = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # from (length, width, height)


class Contents(NamedTuple):
    """Parts in millimetres from the corner of the scanned volume."""

    extent_mm: np.ndarray
    clothes: np.ndarray
    case_and_carrier: np.ndarray
    filling: list[np.ndarray]
    things: list[tuple[str, bool, np.ndarray]]  # class name, electrical, parts


def make_bag(seed: int, index: int, half: str, scanner: Scanner):
    """Return int16 HU, uint8 labels, the spacing in mm, all (z, y, x), and the objects.

    An object is (label value, class name, electrical). The scanner has no say in the contents.
    """
    contents_seed, noise_seed = np.random.SeedSequence([seed, index, *half.encode()]).spawn(2)
    contents = pack_bag(HALVES[half], np.random.default_rng(contents_seed))
    spacing_mm = tuple(float(size) for size in scanner.voxel_mm)
    compton, photoelectric, labels = _sample(contents, spacing_mm)
    hu = scan(compton, photoelectric, scanner, np.random.default_rng(noise_seed))
    objects = [(value, *thing[:2]) for value, thing in enumerate(contents.things, 1)]
    return hu, labels, spacing_mm, objects


def pack_bag(half, rng: np.random.Generator) -> Contents:
    size = rng.uniform((350, 250, 150), (530, 385, 275))
    case, clothes = _fitted(luggage.case, size, rng), _fitted(luggage.clothes, size, rng)
    packer = Packer(size, case, rng)
    devices = _pack(half.DEVICES, rng.integers(1, 5) * (rng.uniform() > 1 / 3), packer, rng)
    filling = _pack(luggage.FILLING, rng.integers(1, 5), packer, rng)
    look_alikes = _pack(half.LOOK_ALIKES, rng.integers(8, 21), packer, rng)

    turn = rotation(2, rng.uniform(-4, 4) + 180 * rng.integers(2))
    turn = turn @ rotation(0, 180 * (rng.uniform() < 0.25))
    low, high = bounds(moved(case, turn, 0))
    extent_mm = np.abs(TO_ZYX) @ (high - low + 2 * MARGIN_MM)
    carrier = moved(_fitted(luggage.carrier, high - low, rng), TO_ZYX, extent_mm / 2)
    pose = (TO_ZYX @ turn, extent_mm / 2 - TO_ZYX @ (low + high) / 2)
    things = [
        (design.__name__.replace("_", " "), design in half.DEVICES, moved(parts, *pose))
        for design, parts in devices + look_alikes
    ]
    outside = np.concatenate([carrier, moved(case, *pose)])
    filling = [moved(parts, *pose) for _, parts in filling]
    return Contents(extent_mm, moved(clothes, *pose), outside, filling, things)


def _fitted(design, size, rng):
    thing = Thing(rng)
    design(thing, size)
    return thing.parts()


def _pack(designs, count, packer, rng):
    """Pack `count` things, and draw another in place of one that finds no room."""
    packed = []
    for _ in range(20 * count):
        design = designs[rng.integers(len(designs))]
        if (parts := packer.place(build(design, rng))) is not None:
            packed.append((design, parts))
        if len(packed) == count:
            break
    return packed


def _sample(contents, spacing_mm):
    """Return the two attenuations and the labels. A shared voxel goes to what fills it most."""
    shape = np.ceil(contents.extent_mm / spacing_mm).astype(int)
    compton, photoelectric, taken = np.zeros((3, *shape), np.float32)
    labels = np.zeros(shape, np.uint8)

    def add(patch, share=1):
        compton[patch.where] += share * patch.compton
        photoelectric[patch.where] += share * patch.photoelectric

    for value, (_, _, parts) in enumerate(contents.things, 1):
        add(patch := voxelize(parts, spacing_mm, shape))
        free = (labels[patch.where] == 0) | (patch.envelope > taken[patch.where])
        labels[patch.where][patch.mask() & free] = value
        taken[patch.where] += patch.envelope
    for parts in contents.filling:
        add(patch := voxelize(parts, spacing_mm, shape))
        taken[patch.where] += patch.envelope
    add(voxelize(contents.case_and_carrier, spacing_mm, shape))
    clothes = voxelize(contents.clothes, spacing_mm, shape)
    add(clothes, np.maximum(1 - taken[clothes.where], 0))
    if len(np.unique(labels[labels > 0])) < len(contents.things):
        raise ValueError(f"Voxels of {spacing_mm} mm lose an object. Choose smaller ones.")
    return compton, photoelectric, labels
