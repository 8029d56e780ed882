"""The shipped model. These bags are easy to lose, so a change that costs accuracy shows here."""

import numpy as np
import pytest

import uxpr_gpu
from tests.batch.inline import Inline
from tests.second_generator import SCANNERS, make_bag
from tests.toys import here, rows_of, toy_bag, write_labelled
from uxpr_gpu.config import load_config
from uxpr_gpu.evaluation.cases import Case, Truth
from uxpr_gpu.evaluation.measures.detection import measures
from uxpr_gpu.geometry.boxes import iou
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.model import file
from uxpr_gpu.model.pickles import pickling_versions
from uxpr_gpu.pipeline import examine, general
from uxpr_gpu.simulate import Scanner, simulate_bag
from uxpr_gpu.training import tune
from uxpr_gpu.training.data.examples import boxes_of, numbered_things, outlines_of


def case(scan, labels, objects, model=None):
    devices, found = [o for o in objects if o.electrical], examine(scan, model or general(), "cpu")
    boxes = boxes_of(outlines_of(numbered_things(labels, devices)))
    truth = Truth([device.name for device in devices], boxes)
    return Case("", bool(devices), found.score, found.devices, truth, found.candidates)


def test_it_is_small_and_says_what_it_has_seen():
    assert file.GENERAL.stat().st_size < 10**7
    assert general().settings == load_config("general").settings
    assert "simulated bags. Its findings on real scans have not been validated" in general().notice


def test_it_finds_the_devices_of_fresh_bags_on_other_scanners():
    scanners = Scanner(slice_mm=2), Scanner(dense_drift=-0.2, ceiling_hu=20000), Scanner(drift=0.2)
    cases = [case(*simulate_bag(8, i, 3, scanners[i % 3])) for i in range(12)]
    assert sum(len(each.truth.classes) for each in cases) == 13
    assert measures(cases)["average_precision_0.25"].value > 0.9
    assert sum(each.errors for each in cases) <= 4


def test_it_finds_the_devices_of_the_second_generator():
    cases = []
    for index in range(12):
        hu, labels, spacing_mm, objects = make_bag(8, index, "tuning", SCANNERS["hold"])
        things = [Labelled(*each) for each in objects]
        cases.append(case(uxpr_gpu.Scan.from_array(hu, spacing_mm), labels, things))
    assert measures(cases)["average_precision_0.25"].value > 0.85


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1), (1, 0, 2)])
def test_it_finds_the_backpacks_device_whichever_way_it_lies(sample_data, axes):
    scan = uxpr_gpu.read_scan(sample_data / "backpack.nii.gz")
    turned = uxpr_gpu.Scan.from_array(scan.hu.transpose(axes), np.take(scan.spacing_mm, axes))
    boxes = np.array([device.box_voxels for device in uxpr_gpu.screen_scan(turned).devices])
    known = np.array([[[104, 157, 83], [133, 183, 135]]])[..., list(axes)]
    assert 1 <= len(boxes) <= 2 and iou(boxes, known).max() > 0.25


def test_it_clears_scans_of_every_scale_that_it_has_seen():
    assert 1000 < general().training_range.least_ceiling_hu < 0.7 * (3071 + 1000) - 1000


def test_it_reports_nothing_in_real_things_without_a_device(sample_data):
    for name in "no_device/engine.nii.gz", "no_device/teapot.nii.gz", "formats/dicom/philips_study":
        assert not examine(uxpr_gpu.read_scan(sample_data / name), general(), "cpu").devices, name


def test_it_judges_alike_under_other_library_versions(monkeypatch, caplog):
    scan = simulate_bag(8, 1, 4).scan
    expected = examine(scan, general(), "cpu")
    assert not general().refitted_file
    monkeypatch.setitem(pickling_versions(), "aeon", "next")
    refitted = uxpr_gpu.load_model("General")
    assert refitted.refitted_file and refitted.digest == general().digest and not caplog.text
    assert examine(scan, refitted, "cpu").score == pytest.approx(expected.score, abs=0.02)


def test_a_new_run_gets_it_and_an_old_one_keeps_its_own(tmp_path, model, monkeypatch):
    site = Inline(tmp_path, model, monkeypatch)
    site.put("a.nii", 1)
    site.screen()
    for run, expected in (site.run, model), (tmp_path / "new", general()):
        assert here("screen", site.archive, "-o", run, "--device", "cpu") in (0, 3)
        assert rows_of(run / "summary.csv")[0]["trained_on"] == expected.origin


def test_it_learns_new_things_without_its_table_and_keeps_the_old(tmp_path, monkeypatch):
    for name, value in ("_REPLAYED_BAGS", 4), ("_COMPARED_BAGS", 2), ("_STEPS", (200, 200)):
        monkeypatch.setattr(tune, name, value)
    table = write_labelled(tmp_path, range(12), origin="")
    assert here("train", table, "--extend", "general", "-o", tmp_path / "ours") == 0
    ours, (toy, _) = uxpr_gpu.load_model(tmp_path / "ours"), toy_bag(50, 2)
    assert ours.origin == f"12 labelled bags and {general().origin}"
    assert [change[:2] for change in ours.changes] == [("new", 4), ("simulated", 2)]
    before, after = (examine(toy, each, "cpu") for each in (general(), ours))
    assert len(after.devices) == 2 and after.score > before.score
    bag = simulate_bag(8, 1, 3)
    assert len(case(*bag, ours).missed) <= len(case(*bag).missed) + 1
