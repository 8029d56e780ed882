import io
import re
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tests.toys import here, segments_of
from uxpr_gpu.extract.tree import build_tree
from uxpr_gpu.review import device_views
from uxpr_gpu.review.device_views import HEIGHT, draw_device
from uxpr_gpu.review.picture import PANEL


def test_a_projection_has_true_proportions_and_orange_on_the_device(morning):
    with h5py.File(morning / "run/scans/lane1/bag1.nii.h5") as file:
        picture = np.array(Image.open(io.BytesIO(file["picture"][()].tobytes()))).astype(int)
    along_z = picture[PANEL:, :PANEL]
    where = np.argwhere(along_z[..., 0] - along_z[..., 2] > 80)
    per_voxel = (PANEL - 40) / 40  # The bag is 40 voxels wide and 28 high.
    expected = (np.array([[3, 3], [11, 12]]) - [14, 20]) * per_voxel + PANEL / 2
    np.testing.assert_allclose([where.min(axis=0), where.max(axis=0)], expected, atol=4)


def test_the_report_is_rebuilt_from_the_results_alone(run):
    def undated():
        files = (run / "report").rglob("*.*")
        return {
            path.name: re.sub(rb'"written": ?"[^"]*"', b"", path.read_bytes()) for path in files
        }

    before = undated()
    shutil.rmtree(run / "report")
    assert here("report", run) == 0
    assert undated() == before


@pytest.mark.parametrize("seed", range(3))
def test_a_closeup_shows_a_slab_face_on_however_it_lies_and_its_metal_apart(seed):
    places = (np.moveaxis(np.indices((80,) * 3), 0, -1) - 40.0) * 2
    own = places @ Rotation.random(random_state=seed).as_matrix()
    levels = 90 * (abs(own) < [5, 25, 55]).all(axis=-1).astype(np.uint8)
    levels[(abs(own - [0, 0, 30]) < [4, 10, 10]).all(axis=-1)] = 250
    segments, voxels = segments_of(levels), np.argwhere(levels)
    box = np.array([voxels.min(axis=0), voxels.max(axis=0) + 1])
    sheet = np.array(Image.open(io.BytesIO(draw_device(segments, build_tree(segments), box))))

    def first_shape(half):
        shapes = ndimage.label(half[: HEIGHT - 20] < 215)[0]
        window = ndimage.find_objects(shapes)[np.bincount(shapes.flat)[1:].argmax()]
        return np.array(shapes[window].shape), (shapes[window] > 0).mean()

    (face, filled), (metal, _) = map(first_shape, np.split(sheet, 2))
    assert face[1] > 350 and filled > 0.9
    assert face[1] / face[0] == pytest.approx(110 / 50, rel=0.1)
    assert metal / face == pytest.approx([20 / 50, 20 / 110], rel=0.15)


def test_a_closeups_voxels_are_scipys_interpolation():
    rng, ours = np.random.default_rng(0), np.zeros((9, 14, 20), np.float32)
    levels = np.pad(rng.integers(0, 256, (8, 9, 10), np.uint8), 1)
    steps, first = 0.7 * np.eye(3) + rng.normal(0, 0.2, (3, 3)), rng.normal(0, 1, 3)
    device_views._interpolate(levels, steps, first, ours)
    expected = ndimage.affine_transform(levels, steps, first, ours.shape, np.float32, order=1)
    assert 0.1 < (expected > 0).mean() < 0.9
    np.testing.assert_allclose(ours, expected, atol=1e-3)
