"""Labels without masks: boxes in tables, ROI files and threat reports, lists and verdicts."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import uxpr_gpu
from tests.toys import OUTER, SLOTS, here, rows_of, segments_of, write_labelled
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import MM_COLUMNS, VOXEL_COLUMNS, iou
from uxpr_gpu.labels.boxes import Box, Grid, read_boxes
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.labels.table import read_objects, unused
from uxpr_gpu.results.hdf5 import open_file, read_grid
from uxpr_gpu.scans.checks.inspection import inspect_geometry
from uxpr_gpu.scans.geometry import upright_affine
from uxpr_gpu.training.data.examples import label_example
from uxpr_gpu.training.data.samples import make_sample

HEADER = f"scan,class,electrical,{','.join(VOXEL_COLUMNS)},complete"
GRID = Grid((20, 30, 40), upright_affine((2, 2, 2)))


def bags_of(folder, *lines, header=HEADER):
    (folder / "t.csv").write_text("\n".join((header, *lines)))
    return read_objects(folder / "t.csv", scans_may_be_away=True)


def bounds(bag, grid=GRID):
    return [box.bounds(grid.shape).tolist() for box in bag.boxes_on(grid).values()]


def test_each_kind_of_row_says_what_it_can(tmp_path):
    bags = bags_of(
        tmp_path,
        *("a,Phone,yes,1,2,3,4,5,99", "a,,yes", "b", "c,,no", "d,book,no", "e,,yes", "f,,unsure"),
        *("g,,no,1,2,3,4,5,6,no", "h,phone,yes,1,2,3,4,5,6", "h,torch,yes", "i,,,,,,,,,no"),
    )
    assert [bag.name for bag in bags if bag.complete] == [*"abcd"]
    assert [bag.holds_device for bag in bags] == [1, 0, 0, 0, 1, None, None, 1, None]
    assert bags[0].objects == [Labelled(1, "phone", True)]
    assert bounds(bags[0]) == [[[1, 2, 3], [4, 5, 40]]]
    assert bags[6].objects == [Labelled(1, "other thing", False)]
    assert unused(bags) == (
        "1 bag(s) with a device but no box; 2 bag(s) unsure or not complete, with no box; "
        "1 device(s) without a box, whose bags count as not complete"
    )


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["a,phone,yes,1,2,3,4,5"], "line 2: 'x_stop' is ''"),
        (["a,phone,yes,1,2,3,4,5,nan"], "'x_stop' is 'nan'"),
        (["a,phone,yes,4,2,3,1,5,6"], "'z_stop' must be above 'z_start'"),
        (["a,phone,,1,2,3,4,5,6"], "'electrical' is ''"),
        (["a,phone,yes,1,2,3,4,5,6,partly"], "'complete' is 'partly'"),
        (["a,phone,yes,1,2,3,4,5,6", "a,,no"], "line 3: a is listed as both yes and no"),
        (["a,phone,yes,1,2,3,4,5,6", "a,phone,no,1,2,3,4,5,6"], "described twice"),
        (["a,phone,yes,25,2,3,28,5,6"], "lies outside the scan"),
    ],
)
def test_a_bad_row_is_named(tmp_path, lines, cause):
    with pytest.raises(SetupError, match=cause):
        bounds(*bags_of(tmp_path, *lines))


def test_a_column_may_be_typed_in_words_but_not_misspelt(tmp_path):
    header = "Scan,Electrical,X min (mm),Y Min mm,z-min-mm,x_max_mm,y_max_mm,z_max_mm"
    assert bounds(*bags_of(tmp_path, "a,yes,1,3,5,7,9,11", header=header)) == [
        [[3, 2, 1], [6, 5, 4]]
    ]
    with pytest.raises(SetupError, match="Did you mean 'complete'"):
        bags_of(tmp_path, "a,no,no", header="scan,electrical,compelte")


@pytest.mark.parametrize(
    ("cell", "is_complete"), [("yes", True), ("no", False), ("", True), ("2026-05-01", True)]
)
def test_a_column_named_completed_is_taken(tmp_path, cell, is_complete):
    (bag,) = bags_of(tmp_path, f"a,no,{cell}", header="scan,electrical,Completed")
    assert bag.complete == is_complete


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("xmin,ymin,zmin,xmax,ymax,zmax", "1,2,3,4,5,6"),
        ("x0,y0,z0,x1,y1,z1", "1,2,3,4,5,6"),
        ("x,y,z,width,height,depth", "1,2,3,4,5,6"),
        ("z_start,y_start,x_start,z_end,y_end,x_end", "1,2,3,4,5,6"),
        ("Center X,Center Y,Center Z,Size X,Size Y,Size Z", "1,2,3,4,5,6"),
        ("left,top,right,bottom,first slice,last slice", "1,2,3,4,5,6"),
        ("bbox", '"[1,2,3,4,5,6]"'),
    ],
)
def test_a_box_under_other_names_is_not_dropped(tmp_path, columns, cells):
    with pytest.raises(SetupError, match=r"line 2: the columns .* seem to hold a box"):
        bags_of(tmp_path, f"a,yes,{cells}", header=f"scan,electrical,{columns}")


def test_other_columns_of_numbers_are_left_alone(tmp_path):
    header = "scan,electrical,width,height,depth,row,spacing_x,spacing_y,spacing_z"
    assert bags_of(tmp_path, "a,yes,1,2,3,4,5,6,7", header=header)[0].holds_device


def test_a_blank_verdict_is_not_a_no(tmp_path):
    with pytest.raises(SetupError, match="line 3: 'electrical' is ''"):
        bags_of(tmp_path, "a,yes", "b,", header="scan,electrical")


def test_an_empty_threat_report_does_not_overrule_a_yes(morning, tmp_path):
    how = "lane0/bag0.nii", "--format", "dicos", "-o", tmp_path / "r.dcs"
    assert here("export", morning / "run", *how) == 0
    bags = bags_of(tmp_path, "a,r.dcs,yes", "b,r.dcs,", header="scan,labels,electrical")
    assert [(bag.holds_device, bag.complete) for bag in bags] == [(True, False), (False, True)]


def test_millimetres_and_threat_reports_give_back_the_devices_of_a_run(morning, tmp_path):
    run, header = uxpr_gpu.open_run(morning / "run"), f"scan;electrical;{';'.join(MM_COLUMNS)}"
    for name in "lane0/bag2.nii", "frames.dcm", "flipped.nii", "tilted":
        devices = run.result(name).devices
        with open_file(run.result_file(name)) as file:
            grid, true = read_grid(file), np.array([device.box_voxels for device in devices])
        cells = (";".join(map(str, np.ravel(d.box_mm))).replace(".", ",") for d in devices)
        (bag,) = bags_of(tmp_path, *(f"a;yes;{ends}" for ends in cells), header=header)
        least = (
            0.25 if name in ("flipped.nii", "tilted") else 1
        )  # Their axes are not the scanner's.
        assert iou(np.array(bounds(bag, grid)), true).diagonal().min() >= least

        how = "--format", "dicos", "--overwrite", "-o", tmp_path / "r.dcs"
        assert here("export", run.folder, name, *how) == 0
        (bag,) = bags_of(tmp_path, "a,r.dcs,yes", header="scan,labels,electrical")
        assert bounds(bag, grid) == true.tolist()
        assert [thing.name for thing in bag.objects] == [device.kind for device in devices]
    with pytest.raises(SetupError, match="box 2 has no row"):
        bags_of(tmp_path, "a,r.dcs,1,yes", header="scan,labels,object,electrical")


def test_a_threat_report_of_another_program(sample_data):
    boxes = read_boxes(sample_data / "formats/dicos/tdr_minimal_by_deletion.dcs")
    assert boxes and all(np.linalg.det(each.box.half_edges) > 0 for each in boxes.values())


@given(seed=st.integers(0, 99), system=st.sampled_from(["LPS", "RAS"]))
def test_a_turned_roi_holds_its_corners(tmp_path_factory, seed, system):
    axes, size = Rotation.random(random_state=seed).as_matrix(), np.array([4, 10, 24])
    flip, centre = np.array([-1, -1, 1] if system == "RAS" else [1, 1, 1]), np.array([40, 30, 20])
    roi = {"type": "ROI", "coordinateSystem": system, "size": size.tolist()}
    roi |= {"center": (flip * centre).tolist(), "orientation": [*(flip[:, None] * axes).flat]}
    path = tmp_path_factory.getbasetemp() / "R.mrk.json"
    path.write_text(json.dumps({"markups": [roi]}))
    box = read_boxes(path)[1].box.in_voxels(GRID)
    corner_mm = centre + axes @ (size / 2)
    assert box.centre + np.sum(box.half_edges, axis=1) == pytest.approx(corner_mm[::-1] / 2 + 0.5)


@pytest.mark.parametrize("text", ["{", "[]", '{"markups": [{"type": "Fiducial"}]}'])
def test_another_json_file_is_refused(tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(SetupError, match=r"r\.json: cannot be read as a file of 3D Slicer"):
        read_boxes(tmp_path / "r.json")


def test_a_rough_box_teaches_its_device_and_not_the_clutter():
    levels = np.zeros((40, 40, 70), np.uint8)
    levels[10:30, 10:18, 10:34], levels[14:24, 12:16, 14:24] = 100, 200  # a case and its cell
    levels[10:14, 20:24, 20:65], levels[10:14, 20:24, 24:32] = 90, 220  # a rod through the box
    levels[30:38, 30:38, 50:60] = 150
    segments, box = segments_of(levels), Box.between((7, 7, 6), (33, 26, 38))
    about = segments, inspect_geometry(levels.shape, (2, 2, 2)), [Labelled(1, "phone", True)]
    example = label_example(make_backend("cpu"), "a", *about, {1: box})
    settings, of_device = load_config("default").settings, segments.boxes[:, 0, 1] < 18
    whole, partial = (make_sample("a", False, example, "", settings, c).rows for c in (True, False))
    assert 2 <= of_device.sum() <= len(segments) - 3
    assert (whole.target == of_device).all() and whole.weight[of_device].all()
    assert partial.target.tolist() == [1] * of_device.sum()
    on_air = {1: Box.between((0, 30, 0), (5, 35, 5))}
    assert label_example(make_backend("cpu"), "a", *about, on_air).doubtful.all()


def test_a_model_is_trained_on_boxes_masks_and_unfinished_bags(tmp_path, caplog):
    rows = [f"labels,object,{HEADER}"]
    for row in rows_of(write_labelled(tmp_path, range(15))):
        seed, corner = int(row["scan"][6:-4]), np.array(SLOTS[int(row["object"]) - 1])
        about = f"{row['scan']},{row['class']},{row['electrical']}"
        if seed < 3:
            rows.append(f"{row['labels']},{row['object']},{about}")
        elif seed > 10 and row["object"] == "1":  # A second device is left out.
            rows.append(f",,{about},{','.join(map(str, [*corner - 1, *corner + OUTER + 1]))},no")
        elif seed <= 10 and row["electrical"] == "yes":
            rows.append(f",,{about},{','.join(map(str, [*corner - 1, *corner + OUTER + 1]))}")
        elif seed <= 10:
            rows.append(f",,{about}")
    (table := tmp_path / "mixed.csv").write_text("\n".join(rows))
    model = uxpr_gpu.train(table, config="ci", device="cpu")
    assert [bag.complete for bag in model.bags].count(False) == 4
    for seed, count in (12, 0), (13, 1), (14, 2):
        scan = uxpr_gpu.read_scan(tmp_path / f"scans/{seed}.nii")
        assert len(uxpr_gpu.screen_scan(scan, model, device="cpu").devices) == count
    with pytest.raises(SetupError, match="The others need masks"):
        uxpr_gpu.evaluate(table, experiments="objects", config="ci")
    assert "4 bag(s) are left out" in caplog.text
