"""The network, against SciPy and finite differences, and on shapes that only it can tell apart."""

import numpy as np
import pytest
from scipy import ndimage, signal
from scipy.spatial.transform import Rotation

from uxpr_gpu import load_model
from uxpr_gpu.backends.base import map_arrays
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.extract.miniature import Miniature
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.network import layers, patches
from uxpr_gpu.network.network import CLASSES, ODDS, REACHES, Network, as_reach_mm
from uxpr_gpu.scans import Scan
from uxpr_gpu.training.data.examples import make_example
from uxpr_gpu.training.data.samples import make_sample
from uxpr_gpu.training.network.augmentation import PatchAugmentation, splice
from uxpr_gpu.training.network.fit import NetworkTraining, fit_network, interpolated, tune_network

SETTINGS, CPU = load_config("default").settings, make_backend("cpu")


class InDoublePrecision:
    """The definition of what the layers ask of a backend, exact enough for finite differences."""

    xp, upload = np, staticmethod(np.asarray)

    def sum_products(self, a, b, picks, bias=None, transposed=False):
        a = np.concatenate((a, np.zeros_like(a[:1])), dtype=float)  # for the pick -1
        a = a.transpose(0, 2, 1) if transposed else a
        sums = [np.tensordot(a[row], b, ((0, 2), (0, 1))) for row in picks]
        return np.array(sums) + (0 if bias is None else bias)


DOUBLE = InDoublePrecision()


@pytest.fixture
def case():
    """Weights, three patches and their descriptors."""
    rng = np.random.default_rng(0)
    weights = [m + rng.normal(0, 0.03, m.shape) for m in layers.initial_weights(9, rng)]
    shape = np.prod(patches.CELLS), 3, patches.CHANNELS
    case = weights, rng.uniform(-0.5, 1.5, shape), rng.normal(0, 3, (3, 4))
    return map_arrays(np.float32, case)


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (3, 7, 5, 9), (2, 33, 24, 16), (2, 5, 70, 130)])
@pytest.mark.parametrize("transposed", [False, True])
def test_sums_of_products_are_numpys_and_alike_on_both_backends(backend, shape, transposed):
    rng, (taps, rows, inner, columns) = np.random.default_rng(0), shape
    a = rng.normal(size=(4, inner, rows) if transposed else (4, rows, inner)).astype("f")
    b, bias = rng.normal(size=(taps, inner, columns)).astype("f"), rng.random(columns, "f")
    picks = np.vstack((rng.integers(-1, 4, (4, taps)), [-1] * taps), dtype=np.int32)
    for arguments in [a, b, picks], [a, b, picks, bias]:
        uploaded = map_arrays(backend.upload, arguments)
        (sums,) = backend.download(backend.sum_products(*uploaded, transposed=transposed))
        expected = DOUBLE.sum_products(*arguments, transposed=transposed)
        np.testing.assert_allclose(sums, expected, atol=1e-4)
        np.testing.assert_array_equal(sums, CPU.sum_products(*arguments, transposed=transposed))


def test_patches_are_scipys_interpolation(backend):
    rng = np.random.default_rng(0)
    miniatures = [
        Miniature(np.pad(rng.integers(0, 256, shape, np.uint8), 1), origin, np.array([2.5, 2, 1.5]))
        for shape, origin in (((9, 50, 20), np.zeros(3)), ((30, 41, 52), np.array([-3.0, 8, 5])))
    ]
    centres, axes = np.array([[30.0, 50, 40], [9, 40, 20]]), Rotation.random(2, rng).as_matrix()
    poses, which = patches.Poses(centres, axes, np.ones((2, 2)), None), np.array([1, 0])
    cutter = patches.Patches(backend, miniatures)
    (cut,) = backend.download(cutter.cut(map_arrays(backend.upload, cutter.locate(poses, which))))
    for i, small in enumerate(miniatures[::-1]):
        voxels = (centres[i] + (axes[i] @ patches.POSITIONS).T - small.origin_mm) / small.spacing_mm
        sampled = ndimage.map_coordinates(small.levels, voxels.T, float, order=1)
        expected = np.column_stack((sampled.clip(max=80) / 40, (sampled - 80).clip(0) / 87.5)) - 0.5
        assert 0.1 < (sampled == 0).mean() < 0.95
        np.testing.assert_allclose(cut[:, i].reshape(-1, 2), expected, atol=0.07)


def test_the_layers_are_scipys_correlations(case):
    weights, cells, descriptors = case
    x = cells[:, 1].reshape(*patches.CELLS, -1)
    for matrix, (width, stride, _) in zip(weights, layers._CONVOLUTIONS, strict=False):
        padded = np.pad(x, [(width // 2,) * 2] * 3 + [(0, 0)])
        kernels = matrix[:-1].T.reshape(-1, width, width, width, x.shape[-1])
        x = np.concatenate([signal.correlate(padded, k, "valid") for k in kernels], axis=-1)
        x = (x[::stride, ::stride, ::stride] + matrix[-1]).clip(0)
    x = np.append(x, descriptors[1])
    for matrix in weights[-3:]:
        x = (output := np.append(x, 1) @ matrix).clip(0)
    np.testing.assert_allclose(layers.forward(CPU, *case)[0][1], output, atol=1e-4)


def test_gradients_are_finite_differences(backend, case):
    (weights, *inputs), rng = case, np.random.default_rng(1)
    at_outputs = rng.normal(size=(3, 9)).astype("f")
    on_backend = map_arrays(backend.upload, case)
    _, tape = layers.forward(backend, *on_backend)
    vector = layers.backward(backend, on_backend[0], tape, backend.upload(at_outputs))
    gradients = layers.as_matrices(*backend.download(vector), [m.shape for m in weights])
    for layer, gradient in enumerate(gradients):
        nudge = rng.normal(0, 1e-8, gradient.shape)
        up, down = (
            layers.forward(
                DOUBLE, [m + s * nudge if m is weights[layer] else m for m in weights], *inputs
            )[0]
            for s in (1, -1)
        )
        assert (at_outputs * (up - down)).sum() / 2 == pytest.approx((gradient * nudge).sum(), 1e-3)


def test_screening_asks_about_a_patch_and_its_mirror_image(case):
    weights, cells, descriptors = layers.quantised(case[0]), *case[1:]
    mirrored = cells.reshape(len(cells), 3, -1, 2)[::-1, :, ::-1].reshape(cells.shape).copy()
    one, other = layers.both_ways(CPU, weights, cells.copy(), descriptors)
    np.testing.assert_array_equal(other, layers.both_ways(CPU, weights, mirrored, descriptors)[0])
    np.testing.assert_allclose(one, layers.forward(CPU, weights, cells, descriptors)[0], atol=0.2)


def test_the_shipped_weights_give_both_backends_the_same_bits(cupy):
    network, (_, rows, inputs) = load_model("general").repacker.network, slabs(0)
    wanted = rows.tree["volume"] > 1500
    wanted &= wanted.cumsum() <= 3
    ours, theirs = (
        np.hstack(network.predict(backend, inputs.miniature, rows.tree, wanted))
        for backend in (make_backend("gpu"), CPU)
    )
    assert ours[wanted].all()
    np.testing.assert_array_equal(ours, theirs)


def test_only_devices_are_spliced_and_each_keeps_its_middle():
    rng, electrical = np.random.default_rng(0), np.arange(200) % 2 == 0
    numbered = np.float32(np.arange(200)[:, None] * np.ones((768, 1, patches.CHANNELS)))
    splices = PatchAugmentation(electrical, rng, 50).splices(slice(None))
    splice(np, spliced := numbered.copy(), patches.POSITIONS, splices)
    changed = (spliced != numbered).transpose(1, 0, 2).reshape(200, -1)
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
    example = make_example(CPU, scan, labels, things, SETTINGS)
    return make_sample("", True, example, "", SETTINGS)


def test_it_learns_a_pattern_and_a_reach_in_any_pose():
    network = fit_network(
        CPU, [(bag.inputs, bag.rows) for bag in map(slabs, range(3))], SETTINGS.repack, 160, 0
    )
    for _, rows, inputs in map(slabs, (10, 11)):
        large = rows.tree["volume"] > 1500
        seen, classes = (x[large] for x in network.predict(CPU, inputs.miniature, rows.tree, large))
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
    extended = NetworkTraining(CPU, ["kettle"], SETTINGS.repack, 1, 0, known).network
    before = layers.forward(CPU, known.weights, *inputs)[0][:, CLASSES].argmax(axis=1)
    for network in extended, interpolated(known, extended, 0.5):
        assert network.classes == ["phone", "kettle"]
        after = layers.forward(CPU, network.weights, *inputs)[0][:, CLASSES].argmax(axis=1)
        np.testing.assert_array_equal(after, before)


def test_a_few_bags_move_a_network_less_than_many(monkeypatch):
    _, rows, inputs = slabs(0)
    bags = [(inputs, rows)]
    start, moved = fit_network(CPU, bags, SETTINGS.repack, 5, 0), []
    for enough in 1, 4:
        monkeypatch.setattr("uxpr_gpu.training.network.fit._ENOUGH_BAGS", enough)
        tuned = tune_network(CPU, start, bags, bags, SETTINGS, 40, lambda: None)
        moved.append(np.linalg.norm(tuned.weights[1] - start.weights[1]))
    assert moved[1] == pytest.approx(moved[0] / 4, rel=0.25) and moved[1] > 0
