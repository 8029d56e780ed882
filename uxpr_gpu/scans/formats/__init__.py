"""One module for each file format, with `open_volume(files, reading) -> Stored`.

A module imports its library inside its functions, so that finding scans loads only what it needs.
"""

from importlib import import_module

from uxpr_gpu.scans.options import Reading
from uxpr_gpu.scans.scan import Source
from uxpr_gpu.scans.stored import Stored


def open_source(source: Source, reading: Reading) -> Stored:
    module = "dicom" if source.format == "dicos" else source.format
    return import_module(f"{__name__}.{module}").open_volume(source.files, reading)
