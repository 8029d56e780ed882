"""Boxes are checked against their scans. Each mistake is written here from its own definition."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import uxpr_gpu
from tests.batch.inline import Inline
from tests.toys import OUTER, ROOT, SLOTS, here
from uxpr_gpu import SetupError
from uxpr_gpu.geometry.boxes import MM_COLUMNS, VOXEL_COLUMNS
from uxpr_gpu.labels.box_fit import Alternative, BoxFit
from uxpr_gpu.labels.box_verdict import refuse_misplaced
from uxpr_gpu.labels.boxes import BoxSource
from uxpr_gpu.labels.objects import LabelledBag
from uxpr_gpu.labels.table import read_objects
from uxpr_gpu.scans import Reading
from uxpr_gpu.scans.geometry import affine_from
from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.training.data.box_check import check_boxes

VOXELS, MM = ",".join(VOXEL_COLUMNS), ",".join(MM_COLUMNS)
VOXEL_MM, ORIGIN_MM = 6, np.array([-200, -240, 40])
SHAPE = np.array([85, 80, 76])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Three simulated bags and their run. Return the folder, and each object's scan and box."""
    folder, things = tmp_path_factory.mktemp("boxes"), {"yes": [], "no": []}
    with pytest.MonkeyPatch.context() as monkeypatch:
        inline = Inline(folder, "general", monkeypatch)
        for index in 1, 2, 4:
            scan, labels, objects = simulate_bag(5, index, VOXEL_MM)
            window, name = tuple(map(slice, SHAPE)), f"archive/{index}.nii"
            write_nifti(
                folder / name, scan.hu[window], affine_from(VOXEL_MM * np.eye(3), ORIGIN_MM)
            )
            for thing, found in zip(objects, ndimage.find_objects(labels[window]), strict=False):
                if found:
                    box = np.transpose([(axis.start, axis.stop) for axis in found])
                    things["yes" if thing.electrical else "no"].append((name, box))
        inline.screen()
    return folder, things


def written(folder, things, columns=VOXELS, electrical="yes", name="t.csv"):
    rows = (f"{scan},{electrical},{','.join(map(str, np.ravel(box)))}" for scan, box in things)
    (folder / name).write_text("\n".join((f"scan,electrical,{columns}", *rows)))
    return folder / name


def against_scans(table):
    check_boxes(table, read_objects(table), Reading(), table.parent / "cache")


def against_run(table):
    return uxpr_gpu.evaluate(table, run=table.parent / "run")


def mirrored(box, *axes):
    return np.where(np.isin(range(3), axes), SHAPE - box[::-1], box)


def lps(box):
    return (box[:, ::-1] - 0.5) * VOXEL_MM + ORIGIN_MM


MISTAKES = [
    (VOXELS, lambda box: mirrored(box, 1), "if y were mirrored"),
    (VOXELS, lambda box: mirrored(box, 0, 2), "if z and x were mirrored"),
    (VOXELS, lambda box: box[:, ::-1], r"order \(x, y, z\)\."),
    (VOXELS, lambda box: box[:, [1, 2, 0]], r"order \(y, x, z\)\."),
    (VOXELS, lambda box: 100 * box / SHAPE, "percent"),
    (VOXELS, lambda box: box / SHAPE, "fractions"),
    (VOXELS, lambda box: box * VOXEL_MM, "mm from the scan's corner"),
    (VOXELS, lambda box: box / 2, "half the resolution"),
    (VOXELS, lambda box: [box[0], box[1] - box[0]], "size"),
    (MM, lambda box: np.sort(lps(box) * [-1, -1, 1], axis=0), "RAS"),
    (MM, lambda box: lps(box) - ORIGIN_MM, "from the scan's corner"),
    (MM, lambda box: lps(box) / 10, "were cm"),
    (MM, lambda box: box[:, ::-1], "were voxels"),
]


@pytest.mark.parametrize(("columns", "mistake", "cause"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_another_convention_is_named(site, columns, mistake, cause):
    folder, things = site
    with pytest.raises(SetupError, match=cause):
        against_run(written(folder, [(scan, mistake(box)) for scan, box in things["yes"]], columns))


@pytest.mark.parametrize("check", [against_scans, against_run])
def test_rough_boxes_pass_on_devices_and_on_harmless_things(site, check):
    (folder, things), rng = site, np.random.default_rng(0)
    for electrical, exact in things.items():
        rough = [
            (scan, box + [[-1], [1]] * rng.uniform(-0.1, 0.3, (2, 3)) * np.ptp(box, axis=0))
            for scan, box in exact[:12]
        ]
        check(written(folder, rough, electrical=electrical))
    check(written(folder, [(scan, lps(box)) for scan, box in things["yes"]], MM))


def test_a_light_device_passes_beside_dense_things(site, tmp_path):
    folder, things = site
    for name, box in things["yes"]:
        scan = uxpr_gpu.read_scan(folder / name)
        window = tuple(map(slice, *box))
        scan.hu[window] = scan.hu[window].clip(max=-100)
        write_nifti(tmp_path / "light.nii", scan.hu, scan.affine)
        against_scans(written(tmp_path, [("light.nii", b) for n, b in things["yes"] if n == name]))


def test_one_wrong_row_among_right_ones_is_named(site):
    folder, things = site
    _, (scan, box), *others = things["yes"]
    with pytest.raises(SetupError, match=rf"line {len(others) + 2}: .*if z were mirrored"):
        against_run(written(folder, [*others, (scan, mirrored(box, 0))]))


def test_train_and_evaluate_refuse_before_they_sieve(site, tmp_path, capsys):
    folder, things = site
    wrong = [(folder / scan, mirrored(box, 1)) for scan, box in things["yes"]]
    for table in written(tmp_path, wrong), written(folder / "run", wrong):
        for command in "train", "evaluate":
            how = ["--extend", "general"] if command == "train" else ["-c", "ci"]
            assert here(command, table, "-o", tmp_path / command, *how) == 2
            assert "if y were mirrored" in capsys.readouterr().err
    assert not [*tmp_path.rglob("*.h5")]


def test_a_checked_scan_is_not_read_again(site, monkeypatch):
    folder, things = site
    table = written(folder, [(scan, mirrored(box, 1)) for scan, box in things["yes"]])
    with pytest.raises(SetupError) as first:
        against_scans(table)
    monkeypatch.delattr(LabelledBag, "read_scan")
    with pytest.raises(SetupError) as second:
        against_scans(table)
    assert str(first.value) == str(second.value)


def test_only_a_reviewer_may_put_a_device_on_air(site):
    folder, things = site
    (scan, _), on_air = things["yes"][0], [1, 1, 1, 4, 4, 4]
    with pytest.raises(SetupError, match=r"line 2: .*holds only air"):
        against_run(written(folder, [(scan, on_air)]))
    against_run(written(folder, [(scan, on_air)], electrical="no"))
    digest = uxpr_gpu.open_run(folder / "run").outcomes[Path(scan).name].content
    against_run(written(folder, [(scan, [*on_air, digest])], f"{VOXELS},scan_digest"))


def test_reviewed_rows_that_were_all_mirrored_are_refused(site):
    folder, things = site
    outcomes = uxpr_gpu.open_run(folder / "run").outcomes
    rows = [
        (scan, [*mirrored(box, 1).flat, outcomes[Path(scan).name].content])
        for scan, box in things["yes"]
    ]
    with pytest.raises(SetupError, match="if y were mirrored"):
        against_run(written(folder, rows, f"{VOXELS},scan_digest"))


def test_a_table_shows_what_no_row_does():
    def fits(count, own, other):
        others = {"it were so": Alternative(0, other, "")}
        return [BoxFit(BoxSource("row", "voxels"), "bag", True, own, "", others)] * count

    refuse_misplaced(Path("t"), fits(1, 0, 2.5))
    refuse_misplaced(Path("t"), fits(3, 0, 2.5) + fits(100, 2.5, -2))
    refuse_misplaced(Path("t"), fits(100, -4, -2))  # They fit badly either way.
    for table in fits(4, 0, 2.5), fits(20, 0, 2.5) + fits(20, 2.5, -2):
        with pytest.raises(SetupError, match="in another convention"):
            refuse_misplaced(Path("t"), table)


def test_one_device_in_several_boxes_is_refused(site):
    folder, things = site
    scan, box = max(things["yes"], key=lambda each: np.ptp(each[1], axis=0).min())
    with pytest.raises(SetupError, match=r"line 3: its box nearly equals that of .*line 2"):
        against_run(written(folder, [(scan, box), (scan, box + np.eye(2, 3, 1))]))
    for axis, step in (0, 1), (2, 1), (0, 3):
        slices = [
            (scan, np.where(np.arange(3) == axis, [[start], [start + 1]], box))
            for start in range(*box[:, axis], step)
        ]
        with pytest.raises(SetupError, match="slices of one device"):
            against_run(written(folder, slices))


def test_voxels_and_mm_must_agree(site):
    folder, things = site
    (scan, box), both = things["yes"][0], f"{VOXELS},{MM}"
    against_run(written(folder, [(scan, [box, lps(box).round()])], both))
    with pytest.raises(SetupError, match="its voxels and its mm disagree"):
        against_run(written(folder, [(scan, [box, lps(box + 2)])], both))


def test_a_runs_own_devices_pass_on_turned_and_tilted_scans(run):
    devices = uxpr_gpu.open_run(run).devices.assign(electrical="yes")
    devices.to_csv(table := run.parent / "t.csv", index=False)
    uxpr_gpu.evaluate(table, run=run)


def test_rois_in_other_units_are_placed_or_refused(site):
    folder, things = site
    scan, box = things["yes"][0]
    (table := folder / "t.csv").write_text(f"scan,electrical,labels\n{scan},yes,r.mrk.json")

    def found(ends, centre_key="center", **more):
        centre = np.mean(ends, axis=0).tolist()
        roi = {"type": "ROI", "size": np.ptp(ends, axis=0).tolist(), **more}
        roi[centre_key] = centre if centre_key == "center" else [{"position": centre}]
        (folder / "r.mrk.json").write_text(json.dumps({"markups": [roi]}))
        (bag,) = read_objects(table)
        against_scans(table)
        return bag.boxes_on(bag.read_scan(Reading()))[1].bounds(SHAPE).tolist()

    assert found(lps(box), "controlPoints") == box.tolist()
    assert found(lps(box) * 1000, coordinateUnits="um") == box.tolist()
    assert found(lps(box) / 10, coordinateUnits=["cm", "UCUM", "centimeter"]) == box.tolist()
    for ends, more, cause in (
        (lps(box), {"coordinateUnits": "px"}, "'px' is not a known unit"),
        (lps(box), {"insideOut": True}, "inside out"),
        (box[:, ::-1] - 0.5, {}, "voxels were 1 mm"),
    ):
        with pytest.raises(SetupError, match=cause):
            found(ends, **more)


@pytest.mark.parametrize("name", ["format1/run", "format2/run", "format2/paper"])
def test_right_boxes_pass_on_a_released_run(tmp_path, name):
    run = uxpr_gpu.open_run(shutil.copytree(ROOT / "tests/fixtures" / name, tmp_path / "run"))
    scan = [*run.outcomes][1]
    boxes = [(scan, np.array([corner, np.add(corner, OUTER)])) for corner in SLOTS[:2]]
    assert against_run(written(tmp_path, boxes)).bags.missed.tolist() == [""]


def test_the_sample_tables(sample_data, tmp_path, monkeypatch):
    causes = {
        "box_y_flipped": "if y were mirrored",
        "box_axes_swapped": r"order \(x, y, z\)",
        "box_ras_mm": "RAS",
        "box_percent": "percent",
        "box_fractions": "fractions",
        "box_unknown_columns": "columns x_min, y_min",
        "box_near_duplicate": "nearly equals",
        "box_per_slice": "slices of one device",
        "box_voxels_and_mm_disagree": "disagree",
        "roi_tiff_1mm": "1 mm",
        "tdr_other_bag": "is not a report of",
        "tdr_second_section": "section",
    }
    inline, folder = Inline(tmp_path, "general", monkeypatch), sample_data / "boxes"
    inline.screen(*(folder / name for name in ("bag.nii.gz", "bag.tif", "centred.nii.gz", "dicos")))
    tables = sorted(folder.glob("*.csv"))
    assert len(tables) == 14
    for table in tables:
        if cause := causes.get(table.stem):
            with pytest.raises(SetupError, match=cause):
                uxpr_gpu.evaluate(table, run=inline.run)
            with pytest.raises(SetupError, match=cause):
                check_boxes(table, read_objects(table), Reading(), tmp_path / "cache")
        else:
            assert uxpr_gpu.evaluate(table, run=inline.run).bags.missed.tolist() == [""]


def test_a_box_in_a_real_bag(sample_data, tmp_path):
    scan, box = sample_data / "backpack.nii.gz", np.array([[104, 157, 83], [133, 183, 135]])
    against_scans(written(tmp_path, [(scan, box)]))
    box[:, 1] = 256 - box[::-1, 1]
    with pytest.raises(SetupError, match="if y were mirrored"):
        against_scans(written(tmp_path, [(scan, box)]))
