"""Folders, lists, links, litter and names."""

import os

import h5py
import numpy as np
import pytest
from pydicom import uid

from tests.scans import scan_writers as w
from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.scans import Reading, find_scans, read_scan, read_source

BAG = w.make_bag()


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def find(*inputs, **options):
    return find_scans(inputs, Reading(), **options)


def names(*inputs, **options):
    return [source.name for source in find(*inputs, **options).sources]


def test_names_are_paths_below_the_common_folder(tmp_path, monkeypatch):
    touch(tmp_path, "a/1.nii", "a/deep/1.nii", "b/1.nii")
    monkeypatch.chdir(tmp_path)
    assert names("a") == ["1.nii", "deep/1.nii"]
    assert names("b/1.nii") == ["1.nii"]
    everything = ["a/1.nii", "a/deep/1.nii", "b/1.nii"]
    assert names("b", "a") == names(".", "a/deep", "b/1.nii") == everything
    assert find("b").sources[0].path == tmp_path / "b/1.nii"


@pytest.mark.parametrize("name", ["dicom", "tiff slices"])
def test_a_series_is_named_after_its_folder_however_it_is_given(tmp_path, name):
    folder = w.WRITERS[name](tmp_path, BAG)
    slices = sorted(folder.iterdir())
    for inputs in [tmp_path], [folder], slices, slices[:2]:
        (source,) = find(*inputs).sources
        assert (source.name, sorted(source.files)) == ("bag", slices)


def test_names_that_are_not_utf_8_are_spelt_out_and_may_clash(tmp_path):
    touch(tmp_path, os.fsdecode(b"caf\xe9.nii"))
    (source,) = find(tmp_path).sources
    assert source.name == r"caf\xe9.nii"
    with pytest.raises(ScanError, match=r"caf\\xe9"):
        read_source(source, Reading())
    touch(tmp_path, r"caf\xe9.nii")
    with pytest.raises(SetupError, match="both be named"):
        find(tmp_path)


def test_missing_inputs_and_inputs_without_scans(tmp_path):
    touch(tmp_path, "notes.md")
    with pytest.raises(SetupError, match=r"no scans found.*not a scan: 1"):
        find(tmp_path)
    with pytest.raises(SetupError, match="absent: no such file"):
        find(tmp_path, tmp_path / "absent")
    with pytest.raises(ScanError, match="absent: no such file"):
        read_scan(tmp_path / "absent")
    assert "not in a format" in find(tmp_path / "notes.md").sources[0].problem


def test_what_is_ignored_is_counted(tmp_path):
    w.dicom_series(tmp_path / "bag", w.mhu(BAG))
    w.dicom_file(tmp_path / "bag/I900", BAG[0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    report = dict(SOPClassUID=uid.XRayRadiationDoseSRStorage, Modality="SR", Rows=None)
    w.dicom_file(tmp_path / "bag/I901", BAG[0], **report)
    touch(tmp_path, ".DS_Store", "bag/._I7", "bag/Thumbs.db", "__MACOSX/a.nii", "bag/notes.txt")
    touch(tmp_path, "old/uxpr-run.json", "old/export.nii", "new/export.nii")
    os.mkfifo(tmp_path / "pipe")
    with h5py.File(tmp_path / "copied.h5", "w") as file:
        file.attrs["uxpr_format"] = 1
    archive = find(tmp_path, exclude=[tmp_path / "new"])
    assert [(source.name, source.problem) for source in archive.sources] == [("bag", "")]
    assert archive.ignored_counts == {
        "desktop litter": 4,
        "not a scan": 2,
        "run folder": 2,
        "localizer": 1,
        "DICOM file without an image": 1,
        "result of an earlier run": 1,
    }


def test_links_may_loop(tmp_path):
    touch(tmp_path, "archive/lane/1.nii", "elsewhere/2.nii", "beside.nii")
    archive = tmp_path / "archive"
    (archive / "alias").symlink_to("lane")
    (archive / "lane/up").symlink_to("../..")
    (archive / "more").symlink_to("../elsewhere")
    (archive / "more/back").symlink_to(archive)
    assert names(archive) == ["lane/1.nii", "more/2.nii"]


def test_whatever_could_be_a_scan_is_a_failed_one(tmp_path):
    touch(tmp_path, "a.dcm", "b.h5", "c.tif", "d.mhd", "e.nii.gz", "f.raw", "g.zip", "h.mnc")
    touch(tmp_path, *(f"pictures/{k}.png" for k in range(20)))
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "loop.nii").symlink_to("loop.nii")
    (tmp_path / "lump").write_bytes(bytes(2**20))
    os.mkfifo(tmp_path / "pipe.nii")
    archive = find(tmp_path)
    assert (len(archive.sources), archive.ignored) == (13, [])
    for source in archive.sources:
        assert source.fingerprint()
        with pytest.raises(ScanError, match=source.name):
            read_source(source, Reading())


def test_an_unreadable_folder_is_a_failed_scan(tmp_path, monkeypatch):
    # Permissions would not stop the root user, who runs the tests in a container.
    def listdir(folder, real=os.listdir):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(folder)

    touch(tmp_path, "locked/1.nii")
    monkeypatch.setattr(os, "listdir", listdir)
    (source,) = find(tmp_path).sources
    assert "locked: Permission denied" in source.problem


def test_the_fingerprint_follows_every_file(tmp_path):
    w.PLACED["nrrd detached"](tmp_path, BAG)
    (source,) = find(tmp_path).sources
    before = source.fingerprint()
    (tmp_path / "bag.raw").write_bytes(b"")
    assert source.fingerprint() != before


def test_tiff_slices_of_two_bags_in_one_folder(tmp_path):
    w.tiff_slices(tmp_path / "t", BAG, "bag1_{:03}.tif")
    w.tiff_slices(tmp_path / "t", BAG + 1, "bag2_{:03}.tif")
    assert names(tmp_path) == ["t#bag1_N.tif", "t#bag2_N.tif"]
    scan = read_scan(tmp_path / "t/bag2_009.tif", spacing_mm=w.SPACING_MM)
    np.testing.assert_array_equal(scan.hu, BAG + 1)


def test_a_missing_tiff_slice_fails_the_scan(tmp_path):
    (w.tiff_slices(tmp_path, BAG, "{}.tif") / "10.tif").unlink()
    with pytest.raises(ScanError, match=r"11\.tif follows 9\.tif"):
        read_scan(tmp_path, spacing_mm=w.SPACING_MM)


@pytest.mark.parametrize(
    "text",
    [
        "lane/a, b.nii\nlane/c.nii",
        "\ufeff# tonight\r\n\r\n  lane\\a, b.nii \r\n./lane/c.nii\r\n",
        '"lane/a, b.nii",\n,\n"lane/c.nii",late\n',
        "Tonight;\nid;Scan\n1;lane/a, b.nii\n2;lane/c.nii\n;\n",
        'note,scan\n"two\nlines; one\ttab","lane/a, b.nii"\n,lane/c.nii\n',
        "path\tnote\nlane\tall of it\n",
        '#,path\n# tonight\n#1041,"lane/a, b.nii"\n#N/A,lane/c.nii\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lists_as_editors_and_spreadsheets_save_them(tmp_path, text, encoding):
    touch(tmp_path, "lane/a, b.nii", "lane/c.nii")
    (tmp_path / "list.txt").write_text(text.lstrip("\ufeff" * (encoding == "utf-16")), encoding)
    assert names(tmp_path / "list.txt") == ["a, b.nii", "c.nii"]


def test_a_listed_scan_that_is_missing_is_a_failed_one(tmp_path):
    touch(tmp_path, "a.nii")
    (tmp_path / "list.txt").write_text("a.nii\ngone/b.nii\n")
    assert ["missing" in s.problem for s in find(tmp_path / "list.txt").sources] == [False, True]
    (tmp_path / "list.txt").write_text("gone/b.nii\n")
    with pytest.raises(SetupError, match="lists no file"):
        find(tmp_path / "list.txt")
