"""The stages of a scan in a run: those of the pipeline, between reading and writing."""

import errno
import json
from pathlib import Path

from uxpr_gpu.batch.messages import Cause, ScanState, ScanTask, TaskFailure
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.pipeline import STAGES, Result, Screener, Stage
from uxpr_gpu.results.hdf5 import damage_to, open_file, read_inspection, read_segments, write_result
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.review.details import draw_pictures
from uxpr_gpu.scans import Scan, read_source
from uxpr_gpu.scans.checks.inspection import Inspection
from uxpr_gpu.scans.contents import read_unchanging

#: The attributes of a result that stay true when its segments are predicted anew.
_OF_UNPACKING = {
    *("source_digest", "source_bytes", "units", "placed", "notes", "tags", "instances"),
    *("itk_affine", "backend", "hardware", "device_bytes"),
}


def _read(_screener: Screener, bag: ScanState) -> Scan:
    assert not isinstance(bag.task.source, Path)
    scan, contents = read_unchanging(bag.task.source, bag.reading, read_source)
    bag.about |= zip(("source_fingerprint", "source_digest", "source_bytes"), contents, strict=True)
    bag.about |= {"units": scan.units, "placed": scan.placed, "notes": "\n".join(scan.notes)}
    bag.about["tags"], bag.voxels = json.dumps(scan.tags), scan.hu.size
    bag.about["instances"] = json.dumps(scan.instances)
    if scan.itk_affine is not None:
        bag.about["itk_affine"] = scan.itk_affine
    return scan


def _read_stored(_screener: Screener, bag: ScanState) -> tuple[Segments, Inspection]:
    result = bag.task.source
    assert isinstance(result, Path)
    with damage_to(result), open_file(result) as file:
        bag.about |= {name: file.attrs[name] for name in _OF_UNPACKING & file.attrs.keys()}
        bag.voxels = int(file.attrs["shape"].prod())
        return read_segments(file), read_inspection(file)


def _draw(_screener: Screener, result: Result) -> list[bytes]:
    return draw_pictures(result)


def _write(
    _screener: Screener, bag: ScanState, result: Result, pictures: list[bytes]
) -> Outcome | TaskFailure:
    path = bag.task.result
    try:
        about = bag.task.about | bag.about | {"libraries": json.dumps(bag.libraries)}
        write_result(path, result, pictures, about)
        return Outcome.from_result(path)
    except OSError as error:
        cause = f"{path}: cannot be written ({error.strerror or error})"
        if error.errno in (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ):
            return TaskFailure(Cause.SCAN, f"{cause}. Give the scan a shorter, plainer name.")
        return TaskFailure(Cause.RUN, cause)


READ = Stage("read", "host", _read, ("bag",), ("scan",))
_READ_STORED = Stage("read", "host", _read_stored, ("bag",), ("measured", "inspection"))
_LAST = (
    Stage("draw", "host", _draw, ("result",), ("pictures",)),
    Stage("write", "host", _write, ("bag", "result", "pictures"), ("outcome",)),
)
#: Beside a card, it runs for several scans at once, on any machine.
BATCHED = next(stage for stage in STAGES if stage.name == "hive_cote")
_FROM_SEGMENTS = next(i for i, stage in enumerate(STAGES) if "measured" in stage.takes)


def route(task: ScanTask) -> tuple[Stage, ...]:
    """Return a scan's stages. An earlier result's segments stand in for the first few."""
    if isinstance(task.source, Path):
        return _READ_STORED, *STAGES[_FROM_SEGMENTS:], *_LAST
    return READ, *STAGES, *_LAST
