#!/usr/bin/env python3
"""Time `read_scan` on one bag in every format, against the bare library call.

Each read runs in a fresh process, with its imports done and the file in the page cache. Memory is
the growth of the peak resident size, as a multiple of the int16 volume. Needs Linux and the `test`
extra.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pydicom
import SimpleITK as sitk
import tifffile
from astropy.io import fits
from checkout import from_tests

from uxpr_gpu.scans import read_scan

scan_writers = from_tests("scans.scan_writers")


def _dicom_series(folder: Path) -> np.ndarray:
    slices = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda s: s.ImagePositionPatient[2])
    return np.stack([one.pixel_array for one in slices])


def _itk_series(folder: Path) -> sitk.Image:
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def _nibabel(path: Path) -> np.ndarray:
    return np.asarray(nibabel.load(path, mmap=False).dataobj)


BARE = {
    "dicom": _dicom_series,
    "dicom jpeg": _itk_series,  # pydicom alone cannot decode it
    "dicos": lambda path: pydicom.dcmread(path).pixel_array,
    "nifti": _nibabel,
    "nifti gzipped": _nibabel,
    "nifti float": _nibabel,
    "nrrd": lambda path: nrrd.read(str(path)),
    "metaimage": lambda path: sitk.ReadImage(str(path)),
    "fits": lambda path: fits.getdata(path, memmap=False),
    "fits unsigned gzipped": lambda path: fits.getdata(path, memmap=False),
    "fits tiles": lambda path: fits.getdata(path, memmap=False),
    "tiff": tifffile.imread,
    "tiff slices": lambda folder: tifffile.imread(sorted(folder.iterdir()), ioworkers=1),
    "hdf5": lambda path: h5py.File(path)["ct/volume"][...],
    "hdf5 gzip": lambda path: h5py.File(path)["ct/volume"][...],
    "npy": np.load,
    "raw": lambda path: np.fromfile(path, np.uint16),
}


def _status_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def _measure(name: str, bare: bool, bags: list[tuple[Path, tuple[int, ...]]]) -> list[float]:
    """Return wall time, CPU time and memory for the last bag. The first one warms up."""
    for path, shape in bags:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = time.perf_counter(), time.process_time(), _status_bytes("VmRSS")
        volume = BARE[name](path) if bare else read_scan(path, **scan_writers.options(name, shape))
        after = time.perf_counter(), time.process_time(), _status_bytes("VmHWM")
        del volume
    return np.subtract(after, before).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(BARE), help=f"of: {', '.join(BARE)}")
    parser.add_argument("--side", type=int, default=512)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    volumes = [scan_writers.make_bag((side,) * 3) for side in (16, args.side)]
    print(f"{args.side}^3 voxels, medians of {args.repeats}, with the range of our wall time\n")
    print("| Format | Wall s | Bare s | Wall ratio | CPU ratio | Memory | Bare memory |")
    print("|---|---|---|---|---|---|---|")
    fresh = ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1)
    for name in args.formats:
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            bags = [
                (scan_writers.WRITERS[name](Path(folder), hu), hu.shape)
                for folder, hu in zip((small, large), volumes, strict=True)
            ]
            runs = np.array(
                [
                    [fresh.submit(_measure, name, bare, bags).result() for bare in (False, True)]
                    for _ in range(args.repeats)
                ]
            )
        (wall, cpu, memory), (bare_wall, bare_cpu, bare_memory) = np.median(runs, axis=0)
        print(
            f"| {name} | {wall:.2f} ({runs[:, 0, 0].min():.2f}-{runs[:, 0, 0].max():.2f}) "
            f"| {bare_wall:.2f} | {wall / bare_wall:.2f} | {cpu / bare_cpu:.2f} "
            f"| {memory / volumes[1].nbytes:.2f}x | {bare_memory / volumes[1].nbytes:.2f}x |",
            flush=True,
        )
    fresh.shutdown()


if __name__ == "__main__":
    main()
