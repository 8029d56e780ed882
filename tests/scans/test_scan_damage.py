"""Damaged and lying files are refused, quickly and in little memory."""

import gzip
import os
import struct
import tracemalloc
import zlib

import h5py
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from pydicom import uid

from tests.scans import scan_writers as w
from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans import Reading, find_scans, peek_source, read_scan, read_source

BAG = w.make_bag((7, 30, 41))


def refused_in_little_memory(path, message, **options):
    with pytest.raises(ScanError):  # loads the library outside the measurement
        read_scan(path, **options)
    tracemalloc.start()
    try:
        with pytest.raises(ScanError, match=message):
            read_scan(path, **options)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def metaimage(path, sizes="41 30 7", data_file="LOCAL", data=b"", compressed=False):
    header = (
        f"NDims = 3\nDimSize = {sizes}\nElementType = MET_SHORT\nElementSpacing = 1 1 1\n"
        f"CompressedData = {compressed}\nElementDataFile = {data_file}\n"
    )
    return w.bytes_file(path.with_suffix(".mha"), header.encode() + data)


def nrrd(path, sizes="41 30 7", data_file=None, data=b"", compressed=False):
    header = (
        f"NRRD0004\ntype: short\ndimension: 3\nsizes: {sizes}\nspacings: 1 1 1\nendian: little\n"
        f"encoding: {'gzip' if compressed else 'raw'}\n"
    ) + (f"data file: {data_file}\n" if data_file else "\n")
    return w.bytes_file(path.with_suffix(".nrrd"), header.encode() + data)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", w.WRITERS)
def test_a_truncated_file_never_gives_a_wrong_scan(tmp_path, name):
    w.WRITERS[name](tmp_path, BAG)
    reading = Reading(**w.options(name, BAG.shape))
    path = max((p for p in tmp_path.rglob("*") if p.is_file()), key=lambda p: p.stat().st_size)
    whole = path.read_bytes()
    for size in [0, 3, 100, *np.linspace(200, len(whole) - 1, 12, dtype=int)]:
        path.write_bytes(whole[:size])
        for source in find_scans([tmp_path], reading).sources:
            try:
                hu = read_source(source, reading).hu
            except ScanError as error:
                assert "bag" in str(error)
            else:  # only padding or a trailer was lost
                np.testing.assert_array_equal(hu, BAG)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", w.WRITERS)
def test_a_garbled_header_raises_nothing_but_scan_errors(tmp_path, name):
    w.WRITERS[name](tmp_path, BAG)
    reading = Reading(**w.options(name, BAG.shape))
    path = min(p for p in tmp_path.rglob("*") if p.is_file())
    whole, rng = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for _ in range(10):
        garbled = whole.copy()
        garbled[rng.integers(4, min(len(whole), 600), 3)] = rng.integers(0, 256, 3)
        garbled.tofile(path)
        for source in find_scans([tmp_path], reading).sources:
            try:
                read_source(source, reading)
            except ScanError as error:
                str(error).encode()


@pytest.mark.parametrize("name", ["nifti gzipped", "nrrd", "fits unsigned gzipped", "dicom rle"])
def test_a_compressed_file_that_ends_early_shows_without_a_full_read(tmp_path, name):
    w.WRITERS[name](tmp_path, BAG)
    path = min(p for p in tmp_path.rglob("*") if p.is_file())
    os.truncate(path, path.stat().st_size - 1000)
    with pytest.raises(ScanError, match="truncated"):
        peek_source(find_scans([tmp_path], Reading()).sources[0], Reading())


def test_a_wrong_checksum_is_noticed(tmp_path):
    path = w.PLACED["nifti gzipped"](tmp_path, BAG)
    data = bytearray(path.read_bytes())
    data[-6] ^= 1
    path.write_bytes(data)
    with pytest.raises(ScanError, match="checksum"):
        read_scan(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("sizes", "message"),
    [((1024, 1024, 2048), "truncated"), ((1024, 1024, 2049), "too large"), ((41, 30, 6), "more")],
)
def test_lying_headers(tmp_path, pack, sizes, message):
    data = bytearray(w.PLACED["nifti"](tmp_path, BAG).read_bytes())
    struct.pack_into("<3h", data, 42, *sizes)
    refused_in_little_memory(w.bytes_file(tmp_path / "bag.nii", pack(data)), message)
    for write in metaimage, nrrd:
        text = " ".join(map(str, sizes))
        path = write(tmp_path / "a", text, data=pack(BAG.tobytes()), compressed=pack is not bytes)
        refused_in_little_memory(path, message)


def test_the_largest_scan_is_accepted(tmp_path):
    path = w.bytes_file(tmp_path / "bag.raw", b"")
    os.truncate(path, 2**32)
    reading = Reading(**w.options("raw", (2048, 1024, 1024)))
    assert peek_source(find_scans([path], reading).sources[0], reading).voxels == 2**31


def test_decompression_bombs(tmp_path):
    data = BAG.tobytes() + bytes(2**26)
    for write, pack in (metaimage, zlib.compress), (nrrd, gzip.compress):
        refused_in_little_memory(write(tmp_path / "a", data=pack(data), compressed=True), "more")


@pytest.mark.parametrize(
    "syntax", [uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless]
)
def test_compressed_frames_larger_than_stated(tmp_path, syntax):
    path = w.dicom_frames(tmp_path / "bag.dcm", w.mhu(BAG), syntax=syntax)
    rows = b"\x28\0\x10\0US\2\0"
    path.write_bytes(path.read_bytes().replace(rows + b"\x1e\0", rows + b"\x10\0"))
    refused_in_little_memory(path, "bag.dcm")


def test_dicom_that_claims_more_than_it_holds(tmp_path):
    path = w.dicom_frames(tmp_path / "a.dcm", w.mhu(BAG), Rows=8000, Columns=8000)
    refused_in_little_memory(path, "bytes of pixel data")
    path = w.dicom_frames(tmp_path / "a.dcm", w.mhu(BAG), syntax=uid.ImplicitVRLittleEndian)
    modality = b"\x08\0\x60\0"
    path.write_bytes(path.read_bytes().replace(modality + b"\2\0\0\0", modality + b"\0\0\0\x70"))
    refused_in_little_memory(path, "claims")


def test_fits_tiles_that_do_not_fill_the_stated_shape(tmp_path):
    path = w.fits_file(tmp_path / "bag.fits", BAG, "RICE_1")
    card = b"ZNAXIS3 = %20d"
    path.write_bytes(path.read_bytes().replace(card % 7, card % 30000))
    refused_in_little_memory(path, "tiles")


def test_a_second_volume_is_not_overlooked(tmp_path):
    path = w.fits_file(tmp_path / "bag.fits", BAG)
    fits.append(path, BAG)
    with pytest.raises(ScanError, match="several volumes"):
        read_scan(path)
    path = w.imagej_file(tmp_path / "bag.tif", np.stack([w.mhu(BAG)] * 2), {"axes": "TZYX"})
    with pytest.raises(ScanError, match="several channels or times"):
        read_scan(path)


def test_tiff_pages_appended_later_are_not_overlooked(tmp_path):
    for part in BAG[:5], BAG[5:]:
        w.tiff_file(tmp_path / "parts.tif", part, append=True)
    with pytest.raises(ScanError, match="7 pages"):
        read_scan(tmp_path / "parts.tif", spacing_mm=w.SPACING_MM)
    for plane in BAG:
        tifffile.imwrite(tmp_path / "pages.tif", plane, append=True)
    np.testing.assert_array_equal(read_scan(tmp_path / "pages.tif", spacing_mm=(1, 1, 1)).hu, BAG)


def test_colour_tiff_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 8, 8, 3), np.uint8))
    with pytest.raises(ScanError, match="colour"):
        read_scan(tmp_path)


def test_hdf5_that_was_never_filled(tmp_path):
    with h5py.File(tmp_path / "bag.h5", "w") as file:
        file.create_dataset("ct", (2048, 1024, 1024), "u2", chunks=(7, 32, 64))[0, 0, 0] = 1
    refused_in_little_memory(tmp_path, "never written")


@pytest.mark.parametrize("write", [metaimage, nrrd])
def test_headers_cannot_reach_outside_their_folder(tmp_path, write):
    outside = w.bytes_file(tmp_path / "other.raw", BAG.tobytes())
    archive = tmp_path / "archive"
    (archive / "data").mkdir(parents=True)
    (archive / "link").symlink_to(outside)
    for name in outside, "../other.raw", "data/../../other.raw", "link":
        with pytest.raises(ScanError, match="outside its own folder"):
            read_scan(write(archive / "bag", data_file=name))
    outside.rename(archive / "data/sac \u00e9.raw")
    (archive / "link").unlink()
    write(archive / "bag", data_file="data/sac \u00e9.raw")
    np.testing.assert_array_equal(read_scan(archive).hu, BAG)


@pytest.mark.parametrize("way", ["link", "virtual", "external"])
def test_hdf5_cannot_reach_other_files(tmp_path, way):
    other = str(w.hdf5_file(tmp_path / "other.h5", BAG))
    with h5py.File(tmp_path / "bag.h5", "w") as file:
        if way == "link":
            file["ct"] = h5py.ExternalLink(other, "ct/volume")
        elif way == "virtual":
            layout = h5py.VirtualLayout(BAG.shape, BAG.dtype)
            layout[...] = h5py.VirtualSource(other, "ct/volume", BAG.shape)
            file.create_virtual_dataset("ct", layout)
        else:
            file.create_dataset("ct", BAG.shape, BAG.dtype, external=[(other, 0, BAG.nbytes)])
    with pytest.raises(ScanError, match=r"links are not followed|other files"):
        read_scan(tmp_path / "bag.h5", dataset="ct", spacing_mm=w.SPACING_MM)


def test_running_out_of_memory_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    def full(*args):
        raise MemoryError

    path = w.PLACED["nifti"](tmp_path, BAG)
    monkeypatch.setattr("uxpr_gpu.scans.read.read_hu", full)
    with pytest.raises(MemoryError):
        read_scan(path)
