"""The paper's packing from a pool."""

import numpy as np
import pytest

from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.scans.scan import Scan
from uxpr_gpu.simulate.pool import cut_objects, pack_pool

OBJECTS = [Labelled(3, "phone", True), Labelled(700, "book", False), Labelled(9, "lost", False)]
HU = {3: 2000, 700: -100}
VOLUME_MM3 = {3: 120 * 24 * 60, 700: 180 * 40 * 120}


@pytest.fixture
def pool():
    hu, labels = np.full((40, 30, 50), 55, np.int16), np.zeros((40, 30, 50), np.uint16)
    labels[2:22, 1:7, 3:18], labels[5:35, 7:17, 10:40] = 3, 700
    for value, level in HU.items():
        hu[labels == value] = level
    return cut_objects(Scan.from_array(hu, (6, 4, 4)), labels, OBJECTS, "bag A")


def test_cutouts_hold_only_their_own_voxels(pool):
    assert [(cutout.original, cutout.shape) for cutout in pool] == [
        (OBJECTS[0], (20, 6, 15)),
        (OBJECTS[1], (30, 10, 30)),
    ]


@pytest.mark.parametrize(("voxel_mm", "spacing_mm"), [(None, (6, 4, 4)), (5, (5, 5, 5))])
def test_copies_keep_their_size_values_and_source(pool, voxel_mm, spacing_mm):
    scan, labels, objects = pack_pool(pool, np.random.default_rng(0), voxel_mm)
    assert scan.spacing_mm == pytest.approx(spacing_mm)
    assert 15 <= len(objects) <= 20
    assert (scan.hu[labels == 0] == -1000).all()
    for copy in objects:
        hu = scan.hu[labels == copy.value]
        assert (copy.source, copy.electrical) == ("bag A", copy.source_value == 3)
        assert (hu == HU[copy.source_value]).all()
        assert hu.size * scan.voxel_mm3 == pytest.approx(VOLUME_MM3[copy.source_value], rel=0.02)


def test_objects_that_find_no_room_are_dropped(pool):
    assert 20 < len(pack_pool(pool[1:], np.random.default_rng(0), 12, count=80).objects) < 80


def test_an_empty_pool_is_refused():
    with pytest.raises(SetupError, match="pool is empty"):
        pack_pool([], np.random.default_rng(0))
