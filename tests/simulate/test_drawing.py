"""Drawn solids against the formulas for their volumes."""

import numpy as np
import pytest
from scipy import ndimage

from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.settings import Grid
from uxpr_gpu.simulate.solids import bounds_mm, posed, to_solids
from uxpr_gpu.simulate.textures import random_field
from uxpr_gpu.simulate.things import DEVICES, OTHERS, class_name
from uxpr_gpu.simulate.things.materials import Material
from uxpr_gpu.simulate.things.parts import OPEN, Dice, box, egg, plate, rod, rotation, strand

WATER, OIL = Material(1000, 1000), Material(500, 500)
FIELD = random_field(np.random.default_rng(0))
ASKEW = rotation(23, 38, 67)


def draw(parts, spacing_mm=(2.0, 2.0, 2.0), turn=ASKEW):
    solids = posed(to_solids(parts, np.random.default_rng(0)), turn, (0.3, 0.1, 0.2))
    reach = np.abs(bounds_mm(solids)).max(0)
    canvas = Canvas.blank(Grid(tuple((2 * reach // spacing_mm + 5).astype(int)), spacing_mm))
    canvas.draw(solids, FIELD, 1)
    return canvas


@pytest.mark.parametrize("spacing_mm", [(1.0, 1.0, 1.0), (4.0, 4.0, 4.0), (3.0, 1.5, 1.5)])
@pytest.mark.parametrize(
    ("part", "volume_mm3"),
    [
        (box((60, 20, 40), WATER), 60 * 20 * 40),
        (box((90, 0.2, 70), WATER), 90 * 0.2 * 70),
        (plate((80, 10, 60), WATER, corner=20), 10 * (80 * 60 - (4 - np.pi) * 20**2)),
        (egg((60, 30, 44), WATER), np.pi / 6 * 60 * 30 * 44),
        (rod(200, 0.6, WATER), 200 * np.pi * 0.3**2),
        (rod(90, 50, WATER).hollow(0.2, OPEN), 90 * np.pi * (25**2 - 24.8**2)),
        (rod(90, 50, WATER).tapered(1, 1), 90 * np.pi * 25**2 / 3),
        (box((60, 30, 40), WATER).hollow(1), 60 * 30 * 40 - 58 * 28 * 38),
    ],
    ids=["box", "foil", "plate", "egg", "wire", "tube", "cone", "shell"],
)
def test_a_solid_keeps_its_mass_however_thin(part, volume_mm3, spacing_mm):
    drawn_mm3 = draw([part], spacing_mm).density.sum() / 1000 * np.prod(spacing_mm)
    assert drawn_mm3 == pytest.approx(volume_mm3, rel=0.05)


def test_a_later_part_replaces_an_earlier_one():
    density = draw([box((40, 40, 40), WATER), box((20, 20, 20), OIL)]).density
    assert density[tuple(n // 2 for n in density.shape)] == 500
    assert density.max() == 1000


def test_liquid_lies_level_and_the_label_covers_the_air_above_it():
    canvas = draw(egg((60, 60, 60), OIL).hollow(2).holding(WATER, 0.5))
    z, y, x = (n // 2 for n in canvas.density.shape)
    assert canvas.density[z - 8 : z + 8, y + 2, x].tolist() == [1000] * 16
    assert canvas.density[z - 8 : z + 8, y - 2, x].tolist() == [0] * 16
    assert canvas.labels.sum() * 8 == pytest.approx(np.pi / 6 * 60**3, rel=0.05)


def test_a_strand_runs_between_its_points():
    canvas = draw(strand([(0, 0, 0), (40, -20, 10)], 4, WATER), turn=np.eye(3))
    middle = (np.array(canvas.density.shape) - 1) / 2
    centre_mm = 2 * (ndimage.center_of_mass(canvas.density) - middle)
    assert centre_mm == pytest.approx((20, -10, 5), abs=0.6)


def test_the_catalogue_is_broad():
    devices, others = ({class_name(builder) for builder in table} for table in (DEVICES, OTHERS))
    assert len(devices) >= 18 and len(others) >= 30 and not devices & others
    assert {"phone", "laptop", "hard drive"} <= devices


def test_every_class_varies_and_has_parts_of_real_size():
    for builder in [*DEVICES, *OTHERS]:
        variants = [builder(Dice(np.random.default_rng(seed))) for seed in range(12)]
        assert len({tuple(part.size for part in parts) for parts in variants}) == 12, builder
        assert all(min(part.size) > 0 for parts in variants for part in parts), builder


@pytest.mark.parametrize("builder", DEVICES, ids=class_name)
def test_a_device_is_one_piece(builder):
    for seed in range(3):
        labels = draw(builder(Dice(np.random.default_rng(seed)))).labels
        assert ndimage.label(labels, np.ones((3, 3, 3)))[1] == 1
