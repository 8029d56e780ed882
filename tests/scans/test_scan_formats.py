"""One bag gives the same scan in every format."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.scans import scan_writers as w
from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.scans import Reading, find_scans, peek_source, read_scan, read_source
from uxpr_gpu.scans.write import write_nifti

BAG = w.make_bag()


@pytest.mark.parametrize("name", w.WRITERS)
@settings(max_examples=5)
@given(
    shape=st.tuples(st.integers(2, 9), st.integers(10, 17), st.integers(18, 33)),
    seed=st.integers(0, 1000),
)
def test_every_format_gives_the_same_bag(tmp_path_factory, name, shape, seed):
    folder, hu = tmp_path_factory.mktemp("bag"), w.make_bag(shape, seed)
    path = w.WRITERS[name](folder, hu)
    reading = Reading(**w.options(name, shape))
    (source,) = pickle.loads(pickle.dumps(find_scans([folder], reading).sources))
    for scan in read_source(source, reading), read_scan(path, **w.options(name, shape)):
        np.testing.assert_array_equal(scan.hu, hu, strict=True)
        assert scan.hu.flags.c_contiguous and scan.hu.flags.writeable
        assert scan.spacing_mm == pytest.approx(w.SPACING_MM)
        assert scan.placed == (name in w.PLACED)
        if scan.placed:
            np.testing.assert_allclose(scan.affine, w.AFFINE, atol=1e-6)
    header = peek_source(source, reading)
    assert (header.shape, header.spacing_mm) == (shape, scan.spacing_mm)


@pytest.mark.parametrize("rename", [str.upper, lambda name: "valise n\u00b0 \u00e9"])
@pytest.mark.parametrize(
    "name",
    ["dicos", "nifti gzipped", "nrrd", "metaimage", "fits tiles", "imagej", "hdf5", "npy", "raw"],
)
def test_extensions_may_be_upper_case_or_absent(tmp_path, name, rename):
    path = w.WRITERS[name](tmp_path, BAG)
    path.rename(path.with_name(rename(path.name)))
    np.testing.assert_array_equal(read_scan(tmp_path, **w.options(name, BAG.shape)).hu, BAG)


@pytest.mark.parametrize("extension", ["nii", "nrrd", "mha"])
def test_oblique_axes_place_voxels_where_itk_does(tmp_path, extension):
    image = w.itk_image(BAG)
    image.SetDirection(Rotation.from_euler("xyz", [0.2, -0.5, 2.0]).as_matrix().ravel().tolist())
    sitk.WriteImage(image, str(tmp_path / f"bag.{extension}"))
    position = read_scan(tmp_path).affine @ [5, 3, 11, 1]
    assert position[:3] == pytest.approx(image.TransformIndexToPhysicalPoint([11, 3, 5]), abs=1e-4)


def test_written_nifti_is_reproducible_and_keeps_tilt(tmp_path):
    tilted = w.AFFINE.copy()
    tilted[1, 0] = 0.75
    for name in "a.nii.gz", "b.nii.gz", "c.nii":
        write_nifti(tmp_path / name, BAG, tilted)
        scan = read_scan(tmp_path / name)
        np.testing.assert_array_equal(scan.hu, BAG)
        np.testing.assert_array_equal(scan.affine, tilted)
    assert (tmp_path / "a.nii.gz").read_bytes() == (tmp_path / "b.nii.gz").read_bytes()


def test_itk_reads_written_nifti(tmp_path):
    write_nifti(tmp_path / "bag.nii.gz", BAG, w.AFFINE)
    image = sitk.ReadImage(str(tmp_path / "bag.nii.gz"))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), BAG)
    assert image.TransformIndexToPhysicalPoint([1, 1, 1]) == (-8.5, -18, 32.5)


@pytest.mark.parametrize("name", w.BARE)
def test_unknown_voxel_size_names_the_option(tmp_path, name):
    path = w.BARE[name](tmp_path, BAG)
    with pytest.raises(ScanError, match="--spacing-mm"):
        read_scan(path, **w.options(name, BAG.shape) | {"spacing_mm": None})


@pytest.mark.parametrize("size", [0, 1, 0.001])
def test_nifti_without_a_real_voxel_size_is_not_taken_for_1_mm(tmp_path, size):
    image = nibabel.Nifti1Image(BAG.T, None)
    image.header["pixdim"][1:4] = size
    image.to_filename(tmp_path / "bag.nii")
    with pytest.raises(ScanError, match="--spacing-mm"):
        read_scan(tmp_path)


def test_nifti_in_metres(tmp_path):
    image = nibabel.Nifti1Image(BAG.T, np.diag([0.0015, 0.002, 0.0025, 1]))
    image.header.set_xyzt_units("meter")
    image.to_filename(tmp_path / "bag.nii")
    assert read_scan(tmp_path).spacing_mm == pytest.approx(w.SPACING_MM)


def test_a_stated_voxel_size_is_replaced_only_on_request(tmp_path):
    w.PLACED["nifti"](tmp_path, BAG)
    scan = read_scan(tmp_path, spacing_mm=(1, 2, 3))
    assert scan.spacing_mm == w.SPACING_MM
    assert "--override-spacing" in scan.notes[0]
    assert read_scan(tmp_path, spacing_mm=(1, 2, 3), override_spacing=True).spacing_mm == (1, 2, 3)


def test_raw_with_a_header_and_big_endian_values(tmp_path):
    path = w.bytes_file(tmp_path / "bag.vol", bytes(100) + BAG.astype(">i2").tobytes())
    with pytest.raises(ScanError, match="--raw-shape"):
        read_scan(path)
    options = w.options("raw", BAG.shape) | dict(raw_dtype="int16", raw_offset_bytes=100)
    np.testing.assert_array_equal(read_scan(path, raw_byte_order="big", **options).hu, BAG)
    with pytest.raises(ScanError, match="--raw-byte-order big"):
        read_scan(path, **options)


def test_hdf5_with_several_volumes_needs_a_choice(tmp_path):
    path = w.hdf5_file(tmp_path / "bag.h5", BAG)
    with h5py.File(path, "a") as file:
        file["mask"] = BAG > 0
    with pytest.raises(ScanError, match=r"ct/volume, mask.*--dataset"):
        read_scan(path)
    with pytest.raises(ScanError, match="Did you mean 'ct/volume'"):
        read_scan(path, dataset="ct/volum")
    np.testing.assert_array_equal(read_scan(path, dataset="/ct/volume").hu, BAG)


def test_hdf5_after_a_user_block(tmp_path):
    with h5py.File(tmp_path / "bag.h5", "w", userblock_size=512) as file:
        file["ct"] = BAG.astype(">i2")
        file.attrs["element_size_um"] = 2500, 2000, 1500
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.hu, BAG)
    assert scan.spacing_mm == w.SPACING_MM


def test_reading_in_threads(tmp_path):
    bags = [w.make_bag(seed=seed) for seed in range(len(w.WRITERS))]
    for (name, write), hu in zip(w.WRITERS.items(), bags, strict=True):
        (tmp_path / name).mkdir()
        write(tmp_path / name, hu)
    with ThreadPoolExecutor(4) as pool:
        scans = pool.map(lambda n: read_scan(tmp_path / n, **w.options(n, BAG.shape)), w.WRITERS)
        np.testing.assert_array_equal([scan.hu for scan in scans], bags)


@pytest.mark.parametrize(
    "bad",
    [
        dict(units="hounsfield"),
        dict(spacing_mm=(1, 1)),
        dict(spacing_mm=(1, 0, 1)),
        dict(spacing_mm=(1, float("nan"), 1)),
        dict(rescale=(0, 1)),
        dict(raw_shape=(4, 0, 4)),
        dict(raw_dtype="short"),
        dict(raw_offset_bytes=-1),
    ],
)
def test_bad_options_are_named(tmp_path, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Reading(**bad)
    with pytest.raises(SetupError):
        read_scan(tmp_path, **bad)


def test_libraries_load_only_when_needed():
    code = """
import sys
import uxpr_gpu.cli.check
assert "numpy" not in sys.modules
from uxpr_gpu.labels.masks import read_labels
from uxpr_gpu.scans import find_scans, read_scan
assert not {"astropy", "h5py", "nibabel", "nrrd", "pydicom", "scipy", "tifffile"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", code], check=True)
