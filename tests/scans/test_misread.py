"""Values that are not what their header says are read rightly or refused by their cause."""

import gzip
import zlib

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from scipy import ndimage

from tests.scans import scan_writers as w
from tests.scans.test_scan_damage import refused_in_little_memory
from uxpr_gpu import ScanError, read_scan
from uxpr_gpu.simulate import simulate_bag

MM = dict(spacing_mm=(8, 8, 8))


@pytest.fixture(scope="module")
def hu():
    return simulate_bag(5, 1, 8).scan.hu


@pytest.mark.parametrize("units", ["auto", "hu", "mhu"])
@pytest.mark.parametrize("dtype", ["int16", "uint16", "int32", "float32"])
def test_swapped_bytes(hu, tmp_path, dtype, units):
    values = (w.mhu(hu) if dtype == "uint16" else hu).astype(dtype).byteswap()
    raw = w.bytes_file(tmp_path / "a.raw", values.tobytes())
    with pytest.raises(ScanError, match="--raw-byte-order big"):
        read_scan(raw, raw_shape=hu.shape, raw_dtype=dtype, units=units, **MM)
    with pytest.raises(ScanError, match="swapped"):
        read_scan(w.itk_file(tmp_path / "a.mha", values), units=units)


def test_signed_values_stored_as_unsigned_are_read(hu, tmp_path):
    np.testing.assert_array_equal(read_scan(w.itk_file(tmp_path / "a.mha", hu.view("u2"))).hu, hu)
    series = w.dicom_series(tmp_path / "b", hu.view("u2"), RescaleIntercept=0, RescaleType="HU")
    np.testing.assert_array_equal(read_scan(series).hu, hu)
    noisy = (hu + 1000).view("u2")  # air at 0, and its noise on either side
    np.testing.assert_array_equal(read_scan(w.itk_file(tmp_path / "c.mha", noisy)).hu, hu - 24)


@pytest.mark.parametrize("metal", [33000, 40000, 60000])
def test_metal_that_wrapped_around_is_refused(hu, tmp_path, metal):
    values = np.where(hu == 3071, metal, w.mhu(hu)).astype("u2").view("i2")
    values[:, :, :2] = -32768
    for converted in values, values.astype("f4"):
        with pytest.raises(ScanError, match="wrapped"):
            read_scan(w.itk_file(tmp_path / "a.mha", converted))


@pytest.mark.parametrize("units", [dict(RescaleIntercept=-1024), dict(RescaleType="MHU")])
def test_twelve_unsigned_bits_marked_as_signed_are_refused(hu, tmp_path, units):
    tags = dict(BitsStored=12, HighBit=11) | units
    with pytest.raises(ScanError, match="wrapped"):
        read_scan(w.dicom_series(tmp_path, w.mhu(hu).view("i2"), **tags))


def test_streaks_and_blurred_padding_are_not_wrapped_metal(hu, tmp_path):
    outside = np.hypot(*(np.indices(hu.shape[1:]) - 32)) > 30
    values = np.where(outside, -3024, np.where(hu == 3071, 25000, hu))
    values[30, 30, 10:50] = -1500 - np.random.default_rng(0).exponential(700, 40)
    values = ndimage.shift(values, (0, 0, 0.4), order=1, mode="nearest").astype("i2")
    assert read_scan(w.itk_file(tmp_path / "a.mha", values)).hu.min() > -1500


def test_twelve_bits_at_the_top_of_sixteen(hu, tmp_path):
    path = w.itk_file(tmp_path / "a.mha", 16 * w.mhu(hu))
    with pytest.raises(ScanError, match="multiplied by 16"):
        read_scan(path, units="mhu")
    np.testing.assert_array_equal(read_scan(path, rescale=(1 / 16, 0)).hu, hu)


@pytest.mark.parametrize("units", ["auto", "mhu"])
@pytest.mark.parametrize(
    "write",
    [
        lambda d, v: w.dicom_frames(d / "a.dcs", v, rescale=(1, 0, "ZEFF")),
        lambda d, v: w.dicom_frames(d / "a.dcs", v, ImageType=["ORIGINAL", "PHOTOELECTRIC"]),
        lambda d, v: w.dicom_series(d, v, RescaleType="EDW"),
        lambda d, v: w.dicom_series(d, v, ImageType=["DERIVED", "PRIMARY", "", "EFF_ATOMIC_NUM"]),
        lambda d, v: w.fits_file(d / "a.fits", v, BUNIT="Z_eff"),
        lambda d, v: w.fits_file(d / "a.fits", v, BUNIT="mg/ml"),
        lambda d, v: w.fits_file(d / "a.fits", v, EXTNAME="ZEFF"),
        lambda d, v: w.dicom_series(d, v, SeriesDescription="Z-effective 2 mm"),
        lambda d, v: w.imagej_file(d / "a.tif", v, {"vunit": "Zeff"}),
    ],
)
def test_a_map_of_another_quantity_is_never_taken_for_ct(tmp_path, write, units):
    with pytest.raises(ScanError, match="is a map of"):
        read_scan(write(tmp_path, w.mhu(w.make_bag())), units=units)


def test_air_overrules_no_statement(tmp_path):
    bag = w.make_bag()
    path = w.dicom_frames(tmp_path / "a.dcm", w.mhu(bag), rescale=(1, 0, "DENSITY"))
    with pytest.raises(ScanError, match=r"'DENSITY'.*--units"):
        read_scan(path)
    np.testing.assert_array_equal(read_scan(path, units="mhu").hu, bag)
    with pytest.raises(ScanError, match="states MHU"):
        read_scan(w.dicom_frames(path, w.mhu(bag), rescale=(1, -1024, "MHU")))


def test_an_identity_affine_is_no_voxel_size(hu, tmp_path):
    nibabel.Nifti1Image(hu.T, np.eye(4)).to_filename(tmp_path / "a.nii")
    with pytest.raises(ScanError, match="--spacing-mm"):
        read_scan(tmp_path)
    assert read_scan(tmp_path, **MM).spacing_mm == (8, 8, 8)


def test_imagej_leaves_out_a_step_of_1(hu, tmp_path):
    about = {"axes": "ZYX", "unit": "mm"}
    tifffile.imwrite(tmp_path / "a.tif", w.mhu(hu), imagej=True, resolution=(2, 2), metadata=about)
    assert read_scan(tmp_path).spacing_mm == (1, 0.5, 0.5)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("slices", [6, 3])
def test_fits_that_holds_more_than_it_says(tmp_path, pack, slices):
    path, card = w.fits_file(tmp_path / "a.fits", w.make_bag()), b"NAXIS3  = %20d"
    path.write_bytes(pack(path.read_bytes().replace(card % 7, card % slices)))
    with pytest.raises(ScanError, match="more data than its header"):
        read_scan(path)


def test_fits_may_have_tables_and_spare_padding(tmp_path):
    bag = w.make_bag()
    padded, with_table = (w.fits_file(tmp_path / f"{name}.fits", bag) for name in "ab")
    padded.write_bytes(padded.read_bytes() + bytes(2880))
    fits.append(with_table, np.zeros(3, [("kv", "f4")]))
    for path in padded, with_table:
        np.testing.assert_array_equal(read_scan(path).hu, bag)


@pytest.mark.parametrize("method", ["GZIP_1", "GZIP_2", "HCOMPRESS_1", "PLIO_1", "NOCOMPRESS"])
def test_fits_tiles_of_any_method(tmp_path, method):
    bag = w.make_bag((7, 30, 41)) + 1024
    np.testing.assert_array_equal(
        read_scan(w.fits_file(tmp_path / "a.fz", bag, method)).hu + 1024, bag
    )


@pytest.mark.parametrize("size", [2**25, 7 * 64 * 64])
def test_a_fits_tile_of_another_size(tmp_path, size):
    noise = np.random.default_rng(0).integers(-(2**15), 2**15, (7, 64, 64), np.int16)
    path, tile = tmp_path / "a.fits", gzip.compress(bytes(size))
    fits.CompImageHDU(noise, compression_type="GZIP_1", tile_shape=noise.shape).writeto(path)
    data = bytearray(path.read_bytes())
    start = data.index(b"\x1f\x8b\x08")
    data[start - 8 : start - 4], data[start : start + len(tile)] = len(tile).to_bytes(4), tile
    refused_in_little_memory(w.bytes_file(path, data), "stated size", **MM)


@pytest.mark.parametrize(
    "options",
    [
        dict(chunks=(3, 7, 8)),
        dict(chunks=(2, 5, 21), compression="gzip", shuffle=True, fletcher32=True),
        dict(compression="lzf", shuffle=True),
        dict(compression="szip"),
        dict(compression="gzip", scaleoffset=0),
    ],
)
@pytest.mark.parametrize("dtype", ["<i2", ">i4"])
def test_hdf5_chunks_of_any_filter(tmp_path, options, dtype):
    path = w.hdf5_file(tmp_path / "a.h5", w.make_bag().astype(dtype), **options)
    with h5py.File(path, locking=False) as file:
        np.testing.assert_array_equal(read_scan(path).hu, file["ct/volume"])


@pytest.mark.parametrize("size", [100, 2**25])
def test_an_hdf5_chunk_of_another_size(tmp_path, size):
    path = w.hdf5_file(tmp_path / "a.h5", w.make_bag(), chunks=(1, 18, 21), compression="gzip")
    with h5py.File(path, "r+") as file:
        file["ct/volume"].id.write_direct_chunk((3, 0, 0), zlib.compress(bytes(size)))
    refused_in_little_memory(path, "stated size")


def test_nrrd_headers(tmp_path):
    bag = w.make_bag()
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 21 18 7\nspacings: 1 1 1\n"
    skipping = f"{header}endian: little\nencoding: gzip\nbyte skip: -1\n\n".encode()
    path = w.bytes_file(tmp_path / "a.nrrd", skipping + gzip.compress(b"before" + bag.tobytes()))
    np.testing.assert_array_equal(read_scan(path).hu, bag)
    for text, cause in (
        ("NRRD0004\ntype: short\ndimension: 2\nsizes: 2 1\nencoding: ascii\n\n1 2", "is 'ascii'"),
        (f"{header}encoding: raw\n\n", "no 'endian'"),
        (f"{header}\n", "no 'encoding'"),
    ):
        with pytest.raises(ScanError, match=cause):
            read_scan(w.bytes_file(path, text.encode()))
