import numpy as np

import uxpr_gpu
from tests.toys import SLOTS, segments_of, toy_bag
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.extract.columns import stack
from uxpr_gpu.extract.features import segment_features
from uxpr_gpu.pipeline import find_segments
from uxpr_gpu.settings import Settings
from uxpr_gpu.unpack.working_grid import to_working_grid

cpu = make_backend("cpu")


def test_the_same_bag_at_two_voxel_sizes_gives_the_same_features():
    scan, settings = toy_bag(5, 2)[0], Settings()
    fine_hu = np.kron(scan.hu, np.ones((2, 2, 2), np.int16))
    coarse, fine = (
        find_segments(cpu, to_working_grid(s, settings.unpack), settings)
        for s in (scan, uxpr_gpu.Scan.from_array(fine_hu, (2.0, 2.0, 2.0)))
    )
    assert len(coarse) >= 2 * len(SLOTS)
    np.testing.assert_allclose(*(stack(segment_features(s, settings)) for s in (coarse, fine)))


def test_features_of_one_object_are_alike_at_1_and_2_mm():
    def features(voxel_mm):
        z, y, x = (np.indices(3 * [int(120 / voxel_mm)]) + 0.5) * voxel_mm - 60
        shell, cell = (z / 45) ** 2 + (y / 20) ** 2 + (x / 30) ** 2 < 1, z**2 + y**2 + x**2 < 150
        segments = segments_of((70 * shell + 150 * cell).astype(np.uint8), 3 * [voxel_mm])
        assert len(segments) == 2
        return segment_features(segments, load_config("default").settings)

    fine, coarse = features(1), features(2)
    # A step of 2.5 mm is rounded to whole voxels, and few samples fall in the small dense core.
    rough = {"exposed_share_times_thin", "roughness_near", "parent_roughness_near"}
    rough |= {"dense_radius_thin", "dense_radius_ratio_thin"}
    for name in fine:
        tolerance = 0.35 if name in rough else 0.1
        np.testing.assert_allclose(fine[name], coarse[name], tolerance, atol=0.05, err_msg=name)
