"""Zarr folders, other folders of chunks, and VGStudio's pairs of files."""

import json
import shutil

import numpy as np
import pytest
import zarr

from tests.scans import scan_writers as w
from uxpr_gpu.errors import ScanError
from uxpr_gpu.labels.masks import read_labels
from uxpr_gpu.scans import Reading, find_scans, read_scan, read_source
from uxpr_gpu.scans.contents import read_unchanging

BAG = w.make_bag((12, 18, 21))


def ome(path, hu=BAG, version=3, leading="", **options):
    """Write an image of two levels, in micrometres, with a label volume."""
    axes = [{"name": name} for name in leading]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    group, datasets = zarr.open_group(path, mode="w", zarr_format=version), []
    for level in 0, 1:
        values = hu[:: level + 1, :: level + 1, :: level + 1][(None,) * len(leading)]
        chunks = (1,) * len(leading) + (4, 6, 7)
        group.create_array(f"s{level}", data=values, **{"chunks": chunks} | options)
        scale = [1] * len(leading) + [1000 * (level + 1) * mm for mm in w.SPACING_MM]
        steps = [{"type": "scale", "scale": scale}]
        datasets.append({"path": f"s{level}", "coordinateTransformations": steps})
    about = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    group.attrs.update({"ome": about} if version == 3 else about)
    group.create_group("labels").create_array("things", data=np.uint8(hu > 0))
    return path


def found(*inputs, **options):
    return {source.name: source for source in find_scans(inputs, Reading(**options)).sources}


@pytest.mark.parametrize(
    "options",
    [
        {"version": 2},
        {"version": 2, "leading": "tc", "chunk_key_encoding": {"name": "v2", "separator": "/"}},
        {"version": 2, "order": "F", "hu": BAG.astype(">i2")},
        {"leading": "c"},
        {"shards": (8, 12, 14)},
    ],
)
def test_an_image_is_one_scan_of_its_finest_level(tmp_path, options):
    path = ome(tmp_path / "bag.ome.zarr", **options)
    assert list(found(tmp_path)) == list(found(path)) == ["bag.ome.zarr"]
    scan = read_scan(path)
    np.testing.assert_array_equal(scan.hu, BAG, strict=True)
    assert scan.spacing_mm == pytest.approx(w.SPACING_MM)


@pytest.mark.parametrize("version", [2, 3])
def test_a_group_may_hold_many_bags(tmp_path, version):
    group = zarr.open_group(tmp_path / "night", mode="w", zarr_format=version)
    group.create_array("a", data=w.mhu(BAG), attributes={"spacing_mm": w.SPACING_MM})
    group.create_array("z", data=np.arange(12))
    ome(tmp_path / "night/b", version=version)
    sources = found(tmp_path)
    assert list(sources) == ["night/a", "night/b"]
    for source in sources.values():
        np.testing.assert_array_equal(read_source(source, Reading()).hu, BAG)


def test_the_sample_archive_holds_two_bags(sample_data):
    sources = found(sample_data / "hard_bags/zarr_archive")
    assert list(sources) == ["bag.ome.zarr", "other.nii.gz"]
    assert read_source(sources["bag.ome.zarr"], Reading()).spacing_mm == pytest.approx([5.2] * 3)


@pytest.mark.parametrize(("values", "fill"), [(BAG, 0), (BAG, -1024), (w.mhu(BAG), 0)])
@pytest.mark.parametrize("chunk", ["0/0/0", "2/1/1"])
def test_a_lost_chunk_fails_the_scan(tmp_path, values, fill, chunk):
    path = ome(tmp_path / "bag.zarr", values, fill_value=fill)
    (path / "s0/c" / chunk).unlink()
    with pytest.raises(ScanError, match="1 of its 27 chunks are missing"):
        read_scan(path)


def test_chunks_of_air_and_of_unlabelled_voxels_may_be_left_out(tmp_path):
    hu = np.pad(BAG, 9, constant_values=-1024)
    path = ome(tmp_path / "bag.zarr", w.mhu(hu))
    assert not (path / "s0/c/0/0/0").exists()
    np.testing.assert_array_equal((scan := read_scan(path)).hu, hu)
    zarr.create_array(tmp_path / "mask", data=np.uint8(hu > 0), chunks=(3, 3, 3))
    np.testing.assert_array_equal(read_labels(tmp_path / "mask", scan, Reading()), hu > 0)


def test_a_chunk_that_arrives_during_the_reading_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("uxpr_gpu.scans.contents._QUIET_S", 0)
    last = ome(tmp_path / "bag.zarr") / "s0/c/2/2/2"
    last.rename(tmp_path / "aside")
    (source,) = found(tmp_path / "bag.zarr").values()
    with pytest.raises(ScanError, match="still being written"):
        read_unchanging(source, Reading(), lambda *_: (tmp_path / "aside").rename(last))


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: (path / "s0/0.0.0").write_bytes(b"cut"), "cannot be read"),
        (lambda path: (path / ".zattrs").write_text("{"), "cannot be read"),
        (lambda path: shutil.rmtree(path / "s0"), "No such file"),
        (lambda path: edit(path / "s0/.zarray", shape=[9000] * 3), "too large"),
        (lambda path: edit(path / "s0/.zarray", chunks=[9000] * 3), "chunks far larger"),
        (lambda path: edit(path / "s0/.zarray", shape=[900] * 3, chunks=[1] * 3), "larger ones"),
        (
            lambda path: edit(path / ".zattrs", multiscales=[{"datasets": [{"path": "../x"}]}]),
            "outside its own folder",
        ),
    ],
)
def test_a_damaged_image_is_one_failed_scan(tmp_path, damage, message):
    damage(ome(tmp_path / "bag.zarr", version=2))
    (source,) = found(tmp_path).values()
    with pytest.raises(ScanError, match=f"bag.zarr: .*{message}"):
        read_source(source, Reading())


def test_a_series_in_time_is_refused(tmp_path):
    zarr.create_array(tmp_path / "bag.zarr", data=np.stack((BAG, BAG)))
    with pytest.raises(ScanError, match="not one 3D volume"):
        read_scan(tmp_path / "bag.zarr")


@pytest.mark.parametrize("size", [10, 2**20])
@pytest.mark.parametrize("form", ["{}.0.0", "c/{}/0/0", "0/0/0/{}", "{}-64_0-64_0-64", "a{}.shard"])
def test_any_other_folder_of_chunks_is_one_failed_scan(tmp_path, form, size):
    for i in range(3):
        (chunk := tmp_path / "lane/bag" / form.format(i)).parent.mkdir(parents=True, exist_ok=True)
        chunk.write_bytes(b"x" * size)
    assert "holds chunks" in found(tmp_path)["lane/bag"].problem
    assert len(found(tmp_path)) == len(found(tmp_path / "lane/bag")) == 1


VGI = """{volume1}\r
[representation]\r
size = 21 18 12\r
datatype = unsigned integer\r
bitsperelement = 16\r
[file1]\r
SkipHeader = 6\r
Name = D:\\scans\\NAME\r
Datatype = float\r
BitsPerElement = 32\r
{volumeprimitive1}\r
[geometry]\r
resolution = 1.5 2 2.5\r
unit = mm\r
"""


@pytest.mark.parametrize(
    ("header", "data", "named"),
    [("a.vgi", "a.vol", "a.vol"), ("A.VGI", "A.VOL", "old.vol"), ("b.vgi", "a.dat", "a.dat")],
)
def test_a_vgi_file_describes_the_voxels_beside_it(tmp_path, header, data, named):
    (tmp_path / header).write_text(VGI.replace("NAME", named))
    (tmp_path / data).write_bytes(bytes(6) + BAG.astype("<f4").tobytes())
    for inputs in [tmp_path], [tmp_path / header], [tmp_path / header, tmp_path / data]:
        ((name, source),) = found(*inputs).items()
        scan = read_source(source, Reading())
        assert (name, scan.spacing_mm) == (data, w.SPACING_MM)
        np.testing.assert_array_equal(scan.hu, BAG)
    (tmp_path / data).unlink()
    assert f"'{named}' is missing" in found(tmp_path)[header].problem


def test_raw_options_serve_where_a_vgi_file_says_too_little(tmp_path):
    (tmp_path / "a.vgi").write_text("{volume1}\n")
    (tmp_path / "a.vol").write_bytes(BAG.tobytes())
    options = {"raw_shape": BAG.shape, "raw_dtype": "int16", "spacing_mm": w.SPACING_MM}
    np.testing.assert_array_equal(read_scan(tmp_path, **options).hu, BAG)


def test_an_array_that_has_lost_its_metadata_is_a_failed_scan(tmp_path):
    zarr.create_array(tmp_path / "bag", data=BAG, zarr_format=2, attributes={"units": "hu"})
    (tmp_path / "bag/.zarray").unlink()
    assert "metadata is missing" in found(tmp_path)["bag"].problem
