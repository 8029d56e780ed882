"""Write a bag in every format, with libraries and not with the code under test."""

import gzip

import h5py
import imagecodecs
import nibabel
import nrrd
import numpy as np
import pydicom
import SimpleITK as sitk
import tifffile
from astropy.io import fits
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

SPACING_MM = (2.5, 2.0, 1.5)
ORIGIN_MM = (-10.0, -20.0, 30.0)
AFFINE = np.array([[0, 0, 1.5, -10], [0, 2.0, 0, -20], [2.5, 0, 0, 30], [0, 0, 0, 1]])


def make_bag(shape=(7, 18, 21), seed=0):
    """Noisy air, cloth in one corner and something dense in it, as 12-bit HU."""
    rng = np.random.default_rng(seed)
    z, y, x = shape
    hu = rng.integers(-1024, -980, shape, np.int16)
    for part, low, high in (
        (np.s_[: z - 1, 1 : y * 2 // 3, 2 : x * 3 // 4], -900, -300),
        (np.s_[: z // 2, 2 : y // 2, 3 : x // 2], 0, 3072),
    ):
        hu[part] = rng.integers(low, high, hu[part].shape, np.int16)
    return hu


def mhu(hu):
    return (hu + 1024).astype(np.uint16)


def dataset(**tags):
    item = Dataset()
    for keyword, value in tags.items():
        if value is not None:
            setattr(item, keyword, value)
    return item


_ENCODERS = {
    uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(
        a.view(np.uint16), lossless=True, predictor=1, bitspersample=16
    ),
    uid.JPEGLSLossless: lambda a: imagecodecs.jpegls_encode(a.view(np.uint16)),
    uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k"),
    uid.HTJ2KLossless: lambda a: imagecodecs.htj2k_encode(a, reversible=True),
}


def dicom_file(path, values, syntax=uid.ExplicitVRLittleEndian, **tags):
    defaults = dict(
        SOPClassUID=uid.CTImageStorage,
        SOPInstanceUID=uid.generate_uid(entropy_srcs=[str(path)]),
        Modality="CT",
        SeriesInstanceUID="1.2.3.1",
        SeriesNumber=1,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        Rows=values.shape[-2],
        Columns=values.shape[-1],
        BitsAllocated=8 * values.itemsize,
        BitsStored=8 * values.itemsize,
        HighBit=8 * values.itemsize - 1,
        PixelRepresentation=int(values.dtype.kind == "i"),
    )
    file = dataset(**defaults | tags)
    file.file_meta = pydicom.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = syntax
    if syntax in _ENCODERS:
        frames = values.reshape(-1, *values.shape[-2:])
        file.add_new("PixelData", "OB", encapsulate([_ENCODERS[syntax](f.copy()) for f in frames]))
    elif syntax == uid.RLELossless:
        file.compress(syntax, values, encoding_plugin="pydicom")
    else:
        order = ">" if syntax == uid.ExplicitVRBigEndian else "<"
        file.add_new("PixelData", "OW", values.astype(values.dtype.newbyteorder(order)).tobytes())
    path.parent.mkdir(parents=True, exist_ok=True)
    pydicom.dcmwrite(path, file, enforce_file_format=True)
    return path


def dicom_series(folder, stored, heights=None, each=None, prefix="I", **tags):
    """Slice k is in the file `prefix` + 7k mod 1009, so that names say nothing of the order."""
    heights = 30 + 2.5 * np.arange(len(stored)) if heights is None else heights
    for k, (values, height) in enumerate(zip(stored, heights, strict=True)):
        defaults = dict(
            ImagePositionPatient=[-10, -20, round(float(height), 6)],
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            PixelSpacing=[2.0, 1.5],
            SliceThickness=9,
            RescaleSlope=1,
            RescaleIntercept=-1024 if stored.dtype.kind == "u" else 0,
        )
        own = each(k) if each else {}
        dicom_file(folder / f"{prefix}{7 * k % 1009}", values, **defaults | tags | own)
    return folder


def dicom_frames(path, stored, order=None, rescale=(1, -1024, "HU"), each=None, **tags):
    def transform(slope, intercept, kind):
        return [dataset(RescaleSlope=slope, RescaleIntercept=intercept, RescaleType=kind)]

    order = list(range(len(stored)) if order is None else order)
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[dataset(PixelSpacing=[2.0, 1.5], SliceThickness=9)],
        PixelValueTransformationSequence=None if each else transform(*rescale),
    )
    own = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=[-10, -20, 30 + 2.5 * k])],
            PixelValueTransformationSequence=transform(*each(k)) if each else None,
        )
        for k in order
    ]
    defaults = dict(
        SOPClassUID=uid.EnhancedCTImageStorage,
        NumberOfFrames=len(order),
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=own,
    )
    return dicom_file(path, stored[order], **defaults | tags)


def itk_image(values):
    image = sitk.GetImageFromArray(values)
    image.SetSpacing(SPACING_MM[::-1])
    image.SetOrigin(ORIGIN_MM)
    return image


def itk_file(path, values, compress=False):
    sitk.WriteImage(itk_image(values), str(path), compress)
    return path


def nibabel_file(path, values, kind=nibabel.Nifti1Image, dtype=None, order="<"):
    to_ras = np.array([[-1.5, 0, 0, 10], [0, -2.0, 0, 20], [0, 0, 2.5, 30], [0, 0, 0, 1]])
    header = kind.header_class(endianness=order)
    kind(values.T, to_ras, header, dtype=dtype or values.dtype).to_filename(path)
    return path


def pynrrd_file(path, values, encoding):
    header = {
        "space": "right-anterior-superior",
        "space directions": np.diag([-1.5, -2.0, 2.5]),
        "space origin": [10, 20, 30],
        "encoding": encoding,
    }
    nrrd.write(str(path), values, header, index_order="C")
    return path


def fits_file(path, values, compression=None, **cards):
    header = fits.Header(dict(CDELT1=0.15, CUNIT1="cm", CDELT2=2.0, CDELT3=2.5) | cards)
    if compression:
        fits.CompImageHDU(values, header, compression_type=compression).writeto(path)
    else:
        fits.PrimaryHDU(values, header).writeto(path)
    return path


def imagej_file(path, values, notes=None, **options):
    metadata = {"axes": "ZYX", "spacing": 2.5, "unit": "mm"} | (notes or {})
    resolution = (1 / 1.5, 1 / 2.0)
    tifffile.imwrite(path, values, imagej=True, resolution=resolution, metadata=metadata, **options)
    return path


def ome_file(path, values):
    sizes = {"PhysicalSizeZ": 2500, "PhysicalSizeY": 2000, "PhysicalSizeX": 1500}
    tifffile.imwrite(path, values, ome=True, metadata={"axes": "ZYX", **sizes})
    return path


def tiff_file(path, values, **options):
    tifffile.imwrite(path, values, photometric="minisblack", **options)
    return path


def tiff_slices(folder, values, name="slice {}_v2.tif"):
    folder.mkdir(exist_ok=True)
    for k, plane in enumerate(values):
        tifffile.imwrite(folder / name.format(k + 7), plane)
    return folder


def hdf5_file(path, values, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("ct/volume", data=values, **options).attrs["spacing_mm"] = SPACING_MM
    return path


def npy_file(path, values):
    np.save(path, values)
    return path


def bytes_file(path, data):
    path.write_bytes(data)
    return path


def gzipped(path):
    data = path.read_bytes()
    path.unlink()
    # Two members, as parallel gzip tools write them.
    members = gzip.compress(data[:500], 1) + gzip.compress(data[500:], 1)
    return bytes_file(path.with_name(path.name + ".gz"), members)


def _series_in(syntax):
    return lambda d, hu: dicom_series(d / "bag", hu, syntax=syntax, RescaleType="HU")


#: `write(folder, hu)` returns the path to read. These files say where the bag lies.
PLACED = {
    "dicom": lambda d, hu: dicom_series(d / "bag", mhu(hu)),
    "dicom implicit": _series_in(uid.ImplicitVRLittleEndian),
    "dicom big-endian": _series_in(uid.ExplicitVRBigEndian),
    "dicom deflated": _series_in(uid.DeflatedExplicitVRLittleEndian),
    "dicom rle": _series_in(uid.RLELossless),
    "dicom jpeg": _series_in(uid.JPEGLosslessSV1),
    "dicom jpeg-ls": _series_in(uid.JPEGLSLossless),
    "dicom jpeg 2000": _series_in(uid.JPEG2000Lossless),
    "dicom htj2k": _series_in(uid.HTJ2KLossless),
    "enhanced ct": lambda d, hu: dicom_frames(d / "bag.dcm", mhu(hu)),
    "enhanced ct gzipped": lambda d, hu: gzipped(dicom_frames(d / "bag.dcm", mhu(hu))),
    "enhanced ct jpeg-ls": lambda d, hu: dicom_frames(
        d / "bag.dcm", mhu(hu), syntax=uid.JPEGLSLossless
    ),
    "dicos": lambda d, hu: dicom_frames(
        d / "bag.dcs", mhu(hu), rescale=(1, 0, "MHU"), SOPClassUID=uid.DICOSCTImageStorage
    ),
    "nifti": lambda d, hu: itk_file(d / "bag.nii", hu),
    "nifti gzipped": lambda d, hu: itk_file(d / "bag.nii.gz", hu),
    "nifti pair": lambda d, hu: itk_file(d / "bag.hdr", hu),
    "nifti float": lambda d, hu: nibabel_file(d / "bag.nii", hu + np.float32(0.3)),
    "nifti scaled": lambda d, hu: nibabel_file(d / "bag.nii", hu.astype(float), dtype="u2"),
    "nifti-2 big-endian": lambda d, hu: nibabel_file(
        d / "bag.nii", hu, nibabel.Nifti2Image, order=">"
    ),
    "nrrd": lambda d, hu: itk_file(d / "bag.nrrd", hu, compress=True),
    "nrrd detached": lambda d, hu: itk_file(d / "bag.nhdr", mhu(hu)),
    "nrrd ras bzip2": lambda d, hu: pynrrd_file(d / "bag.nrrd", hu.astype(">i4"), "bzip2"),
    "metaimage": lambda d, hu: itk_file(d / "bag.mha", hu),
    "metaimage detached": lambda d, hu: itk_file(d / "bag.mhd", mhu(hu), compress=True),
}
#: These give only the voxel size.
SIZED = {
    "fits": lambda d, hu: fits_file(d / "bag.fits", hu),
    "fits unsigned gzipped": lambda d, hu: fits_file(d / "bag.fits.gz", mhu(hu)),
    "fits tiles": lambda d, hu: fits_file(d / "bag.fits.fz", mhu(hu), "RICE_1"),
    "fits tiles gzipped": lambda d, hu: gzipped(fits_file(d / "bag.fits", hu, "GZIP_2")),
    "imagej": lambda d, hu: imagej_file(d / "bag.tif", mhu(hu), byteorder=">"),
    "imagej one header": lambda d, hu: imagej_file(d / "bag.tif", mhu(hu), truncate=True),
    "imagej signed": lambda d, hu: imagej_file(
        d / "bag.tif", (hu.astype(int) + 32768).astype("u2"), dict(cf=0, c0=-32768, c1=1)
    ),
    "ome-tiff": lambda d, hu: ome_file(d / "bag.ome.tif", hu),
    "hdf5": lambda d, hu: hdf5_file(d / "bag.h5", hu),
    "hdf5 gzip": lambda d, hu: hdf5_file(d / "bag.h5", mhu(hu)[None], compression="gzip"),
}
#: These need `options`.
BARE = {
    "tiff": lambda d, hu: tiff_file(d / "bag.tif", hu),
    "tiff lzw": lambda d, hu: tiff_file(d / "bag.tif", hu, compression="lzw", metadata=None),
    "tiff slices": lambda d, hu: tiff_slices(d / "bag", mhu(hu)),
    "npy": lambda d, hu: npy_file(d / "bag.npy", hu),
    "npy signed mhu": lambda d, hu: npy_file(d / "bag.npy", hu + 1024),
    "npy fortran": lambda d, hu: npy_file(d / "bag.npy", np.asfortranarray(hu, ">f8")),
    "raw": lambda d, hu: bytes_file(d / "bag.raw", mhu(hu).astype("<u2").tobytes()),
    "raw gzipped": lambda d, hu: gzipped(BARE["raw"](d, hu)),
}
WRITERS = PLACED | SIZED | BARE


def options(name, shape):
    """What a user would have to say to read a file of `WRITERS`."""
    if name.startswith("raw"):
        return dict(spacing_mm=SPACING_MM, raw_shape=shape, raw_dtype="uint16")
    return dict(spacing_mm=SPACING_MM) if name in BARE else {}
