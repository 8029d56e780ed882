"""The network, against SciPy and finite differences, and on shapes that only it can tell apart."""

import numpy as np
import pytest
from scipy import ndimage, signal
from scipy.spatial.transform import Rotation

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.network import layers, patches
from uxpr_gpu.network.network import CLASSES, ODDS, REACHES, Network, as_reach_mm
from uxpr_gpu.scans import Scan
from uxpr_gpu.training.examples import make_example
from uxpr_gpu.training.network.augmentation import PatchAugmentation
from uxpr_gpu.training.network.fit import NetworkTraining, fit_network, interpolated, tune_network
from uxpr_gpu.training.samples import make_sample

SETTINGS = load_config("default").settings


@pytest.fixture
def case():
    """Weights, three patches and their descriptors."""
    rng = np.random.default_rng(0)
    weights = [m + rng.normal(0, 0.03, m.shape) for m in layers.initial_weights(9, rng)]
    shape = 3, np.prod(patches.CELLS), patches.CHANNELS
    return weights, rng.uniform(-0.5, 1.5, shape), rng.normal(0, 3, (3, 4))


def test_patches_are_scipys_interpolation():
    rng = np.random.default_rng(0)
    levels = np.pad(rng.integers(0, 256, (30, 41, 52), np.uint8), 1)
    small = Miniature(levels, np.array([-3.0, 8, 5]), np.array([2.5, 2, 1.5]))
    centre, axes = np.array([[30.0, 50, 40]]), Rotation.random(1, rng).as_matrix()
    (patch,) = patches.cut_patches([small], patches.Poses(centre, axes, np.ones((1, 2)), None))
    voxels = (centre + (axes[0] @ patches.POSITIONS).T - small.origin_mm) / small.spacing_mm
    sampled = ndimage.map_coordinates(levels, voxels.T, float, order=1)
    expected = np.column_stack((sampled.clip(max=80) / 40, (sampled - 80).clip(0) / 87.5)) - 0.5
    assert 0.1 < (sampled == 0).mean() < 0.9
    np.testing.assert_allclose(patch.reshape(-1, 2), expected, atol=0.07)


def test_the_layers_are_scipys_correlations(case):
    weights, cells, descriptors = case
    x = cells[0].reshape(*patches.CELLS, -1)
    for matrix, (width, stride, _) in zip(weights, layers._CONVOLUTIONS, strict=False):
        padded = np.pad(x, [(width // 2,) * 2] * 3 + [(0, 0)])
        kernels = matrix[:-1].T.reshape(-1, width, width, width, x.shape[-1])
        x = np.concatenate([signal.correlate(padded, k, "valid") for k in kernels], axis=-1)
        x = (x[::stride, ::stride, ::stride] + matrix[-1]).clip(0)
    x = np.append(x, descriptors[0])
    for matrix in weights[-3:]:
        x = (output := np.append(x, 1) @ matrix).clip(0)
    np.testing.assert_allclose(
        layers.forward(weights, cells, descriptors, [])[0], output, atol=1e-9
    )


def test_gradients_are_finite_differences(case):
    (weights, *inputs), rng, tape = case, np.random.default_rng(1), []
    at_outputs = rng.normal(size=layers.forward(weights, *inputs, tape).shape)
    for layer, gradient in enumerate(layers.backward(weights, tape, at_outputs)):
        nudge = rng.normal(0, 1e-8, gradient.shape)
        up, down = (
            layers.forward(
                [m + s * nudge if m is weights[layer] else m for m in weights], *inputs, []
            )
            for s in (1, -1)
        )
        assert (at_outputs * (up - down)).sum() / 2 == pytest.approx((gradient * nudge).sum(), 1e-4)


@pytest.mark.parametrize("width", [3, 8, 13, 24])
def test_gradients_are_scattered_whatever_a_layers_width(width):
    rng = np.random.default_rng(width)
    gradient, cells = rng.normal(size=(2, 9, width)), rng.integers(-1, 4, 9)
    sums, expected = np.zeros((3, 4, width)), np.zeros((3, 5, width))  # The third must stay empty.
    layers._scatter(gradient, cells, sums[:2])
    np.add.at(expected[:2], (slice(None), cells), gradient)
    np.testing.assert_allclose(sums, expected[:, :4])


def test_single_precision_is_exact_so_every_machine_agrees(case):
    weights, cells, descriptors = (
        layers.quantised(case[0]),
        np.float32(case[1]),
        np.float32(case[2]),
    )
    single = layers.forward([np.float32(matrix) for matrix in weights], cells, descriptors)
    assert single.dtype == np.float32
    np.testing.assert_array_equal(single, layers.forward(weights, np.float64(cells), descriptors))
    np.testing.assert_allclose(single, layers.forward(weights, cells, descriptors, []), atol=0.2)


def test_only_devices_are_spliced_and_each_keeps_its_middle():
    rng, electrical = np.random.default_rng(0), np.arange(200) % 2 == 0
    numbered = np.float32(np.arange(200)[:, None, None] * np.ones((768, patches.CHANNELS)))
    augmentation = PatchAugmentation(electrical, rng, 50)
    changed = (augmentation.splice(numbered) != numbered).reshape(200, -1, 2).any(axis=2)
    assert changed.any(axis=1).sum() > 10
    assert not changed[~electrical].any()
    assert (changed.mean(axis=1) <= 0.5).all()


def test_a_reshaped_views_hints_follow_its_new_size():
    rng, n = np.random.default_rng(0), 2000
    plain = np.zeros((n, 3)), np.tile(np.eye(3), (n, 1, 1)), np.ones((n, 2)), np.zeros((n, 4))
    augmentation = PatchAugmentation(np.ones(n, bool), rng, 50)
    poses = augmentation.reshape(patches.Poses(*plain))
    for old, new in zip(plain, poses.rows(~augmentation.reshaped), strict=True):
        np.testing.assert_array_equal(new, old[~augmentation.reshaped])
    # Longer steps between samples make a thing look smaller.
    size, hint = -np.log(poses.axes[:, 1, 1]), poses.descriptors[:, 1] / patches.DESCRIPTOR_SCALE
    assert np.polyfit(size, hint, 1)[0] == pytest.approx(1, abs=0.1)


def slabs(seed):
    """Two light slabs, turned at random, with equal cores: one as a stripe and one as two."""
    rng, hu = np.random.default_rng(seed), np.full((60, 60, 120), -1000, np.int16)
    labels = np.zeros(hu.shape, np.uint8)
    for number, middle in enumerate(rng.permutation([60, 180]), 1):
        offsets = 2 * np.indices(hu.shape).T - [60, 60, middle]
        thin, wide, long = abs(offsets @ Rotation.random(None, rng).as_matrix()).T
        slab = (thin < 7) & (wide < 22) & (long < 45)
        core = (wide < 8) if number == 1 else abs(wide - 14) < 4
        hu[slab], labels[slab] = 0, number
        hu[slab & core & (thin < 4) & (long < 30)] = 2500
    things = [Labelled(1, "phone", True), Labelled(2, "box", False)]
    scan = Scan.from_array(hu, (2, 2, 2))
    example = make_example(make_backend("cpu"), scan, labels, things, SETTINGS)
    return make_sample("", True, example, "", SETTINGS)


def test_it_learns_a_pattern_and_a_reach_in_any_pose():
    network = fit_network(
        [(bag.inputs, bag.rows) for bag in map(slabs, range(3))], SETTINGS.repack, 160, 0
    )
    for _, rows, inputs in map(slabs, (10, 11)):
        large = rows.tree["volume"] > 1500
        seen, classes = (x[large] for x in network.predict(inputs.miniature, rows.tree, large))
        of_phone = rows.object_id[large] == 1
        assert of_phone.any()
        np.testing.assert_array_equal(seen[:, ODDS] > 0, of_phone)
        np.testing.assert_array_equal(classes.argmax(axis=1), 1 + of_phone)
        sides = as_reach_mm(seen[of_phone][:, REACHES]).reshape(-1, 2, 3).sum(axis=1)
        np.testing.assert_allclose(sides.mean(axis=0), [14, 44, 90], atol=7)  # mm


def test_an_added_class_takes_no_segment_from_the_known_ones(case):
    weights, *inputs = case
    weights[-1][-1, CLASSES] -= 30  # which changes no probability
    known = Network(layers.quantised(weights), ["phone"])
    extended = NetworkTraining(["kettle"], SETTINGS.repack, 1, 0, known).network
    before = layers.forward(known.weights, *inputs)[:, CLASSES].argmax(axis=1)
    for network in extended, interpolated(known, extended, 0.5):
        assert network.classes == ["phone", "kettle"]
        after = layers.forward(network.weights, *inputs)[:, CLASSES].argmax(axis=1)
        np.testing.assert_array_equal(after, before)


def test_a_few_bags_move_a_network_less_than_many(monkeypatch):
    _, rows, inputs = slabs(0)
    bags = [(inputs, rows)]
    start, moved = fit_network(bags, SETTINGS.repack, 5, 0), []
    for enough in 1, 4:
        monkeypatch.setattr("uxpr_gpu.training.network.fit._ENOUGH_BAGS", enough)
        tuned = tune_network(start, bags, bags, SETTINGS, 40, lambda: None)
        moved.append(np.linalg.norm(tuned.weights[1] - start.weights[1]))
    assert moved[1] == pytest.approx(moved[0] / 4, rel=0.25) and moved[1] > 0
