import json
from dataclasses import replace

import h5py
import numpy as np
import pytest

import uxpr_gpu
from tests.conftest import CHOICE
from tests.toys import OUTER, SPACING_MM, toy_bag
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.results.hdf5 import open_file, read_devices, read_segments, write_result
from uxpr_gpu.review.details import draw_pictures

cpu = make_backend("cpu")


def screened(hu, model):
    scan = uxpr_gpu.Scan.from_array(np.asarray(hu).astype(np.int16), SPACING_MM)
    return uxpr_gpu.screen_scan(scan, model, device="cpu")


@pytest.mark.parametrize("devices", [0, 1, 2])
def test_devices_are_counted_and_placed(model, devices):
    scan, labels = toy_bag(100, devices)
    result = uxpr_gpu.screen_scan(scan, model)
    assert len(result.devices) == devices
    assert result.flagged == (devices > 0) == (result.score >= model.threshold)
    found = [np.bincount(labels[result.device_labels == d.number]) for d in result.devices]
    assert sorted(counts.argmax() for counts in found) == [i + 1 for i in range(devices)]
    assert all(counts.max() == counts.sum() == np.prod(OUTER) for counts in found)
    for device in result.devices:
        inside = result.device_labels == device.number
        where = np.argwhere(inside)
        assert device.box_voxels == [where.min(0).tolist(), (where.max(0) + 1).tolist()]
        np.testing.assert_allclose(device.box_mm, 4 * (np.array(device.box_voxels)[:, ::-1] - 0.5))
        assert device.volume_mm3 == pytest.approx(64 * inside.sum())
    assert result.trained_on == "24 simulated bags"


def test_kernels_give_the_result_of_the_cpu(model, cupy):
    scan, _ = toy_bag(101, 2)
    on_gpu, on_cpu = (uxpr_gpu.screen_scan(scan, model, device=d) for d in ("gpu", "cpu"))
    assert (on_gpu.backend, on_cpu.backend) == ("gpu", "cpu")
    assert on_gpu.segments == on_cpu.segments
    slack = 1e-4 if CHOICE.cards else 0  # XGBoost adds in another order on a card.
    for found, expected in zip(on_gpu.devices, on_cpu.devices, strict=True):
        assert abs(found.probability - expected.probability) <= slack
        assert found == replace(expected, probability=found.probability)
    np.testing.assert_array_equal(on_gpu.rating, on_cpu.rating)


def test_a_bag_without_segments_is_a_result(model, tmp_path):
    hu = np.full((20, 20, 20), -1000)
    hu[5:8, 5:8, 5:8] = -700
    result = screened(hu, model)
    assert (len(result.segments), result.devices, result.score) == (0, [], 0)
    write_result(tmp_path / "r.h5", result, draw_pictures(result), {})
    with open_file(tmp_path / "r.h5") as file:
        assert not file["rating"][()].any()
        assert read_segments(file) == result.segments


@pytest.mark.parametrize("kind", ["air", "water", "noisy air", "air with specks", "saturated"])
def test_a_blank_scan_is_a_failure(model, kind):
    noise = np.random.default_rng(0).normal(0, 40, (20, 20, 20))
    hu = {
        "air": 0 * noise - 1000,
        "water": 0 * noise,
        "noisy air": noise - 1000,
        "air with specks": np.where(noise > 100, 2000, -1000),
        "saturated": noise + 9000,
    }[kind]
    with pytest.raises(uxpr_gpu.ScanError, match="blank"):
        screened(hu, model)


def test_a_result_opens_whole_in_plain_h5py(model, tmp_path):
    scan, _ = toy_bag(102, 2)
    result = screened(np.pad(scan.hu, ((0, 3), (20, 1), (0, 0)), constant_values=-1000), model)
    write_result(tmp_path / "r.h5", result, [b"picture"], {"scan": "x"})
    with h5py.File(tmp_path / "r.h5") as file:
        np.testing.assert_array_equal(file["rating"], result.rating)
        np.testing.assert_array_equal(file["device_labels"], result.device_labels)
        assert file["rating"][()].max() == 2
        assert read_devices(file) == result.devices
        assert read_segments(file) == result.segments
        assert {"xgboost", "hive_cote", "vote"} <= set(file["segments/probability"])
        assert "unpack" in json.loads(file.attrs["timings_s"])
        filters = set()
        file.visititems(lambda _, item: filters.add(getattr(item, "compression", None)))
        assert filters == {None, "gzip"}
