"""What became of one scan of a run."""

import hashlib
import json
import os
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.hdf5 import damage_to, open_file, read_devices
from uxpr_gpu.results.trace import Trace
from uxpr_gpu.scans import Reading
from uxpr_gpu.scans.checks.clearance import not_cleared

Status = Literal["flagged", "not_flagged", "failed"]

PENDING = "Not screened yet. Run the same command again to go on."

_LONGEST_PART_BYTES, _LONGEST_PATH_BYTES = 200, 4096 - 40  # with room for a temporary name


@dataclass(frozen=True)
class Outcome:
    scan: str
    error: str = ""  # why it was not screened, or cannot be cleared
    score: float | None = None  # None if it has no result
    devices: list[Device] = field(default_factory=list)
    caution: str = ""  # as in `Result`
    timings_s: dict[str, float] = field(default_factory=dict)

    # The scan, as last seen
    source: str = ""  # where it lies
    anchor: str = ""  # as in `Source`
    gone: bool = False  # from the inputs
    fingerprint: str = ""
    size: int = 0
    trace: Trace | None = None  # not before format 4

    # What its result was made from
    digest: str = ""  # of the scan's bytes; not before format 3
    read: dict[str, Any] = field(default_factory=dict)  # see `Reading.changes`
    placed: bool = False  # as in `Scan`
    model: str = ""
    run: str = ""  # see `Manifest.id`
    recipe: str = ""  # see `recipe`
    stamp: list[int] = field(default_factory=list)  # the result file's size and times

    @property
    def has_result(self) -> bool:
        return self.score is not None

    @property
    def content(self) -> str:
        """What marks belong to. Results of formats 1 and 2 have no digest."""
        return (self.digest or self.fingerprint) + (self.read.get("dataset") or "")

    @property
    def status(self) -> Status:
        if self.error:
            return "failed"
        return "flagged" if self.devices else "not_flagged"

    def without_result(self, error: str) -> "Outcome":
        seen = {
            name: getattr(self, name)
            for name in ("source", "anchor", "gone", "fingerprint", "size", "trace", "digest")
        }
        return Outcome(self.scan, error, **seen)

    def as_known(self, known: "Outcome") -> Self:
        """A result's file says where its scan lay then, and the run where it lies now."""
        is_same = known.has_result and self.is_of_same_scan(known)
        return replace(
            self,
            source=known.source or self.source,
            anchor=known.anchor,
            gone=known.gone,
            trace=known.trace,
            fingerprint=known.fingerprint if is_same else self.fingerprint,
        )

    def is_of_same_scan(self, other: "Outcome") -> bool:
        has_same_bytes = self.fingerprint == other.fingerprint or "" != self.digest == other.digest
        return has_same_bytes and self.read == other.read

    @classmethod
    def from_result(cls, path: Path) -> Self:
        with damage_to(path), open_file(path) as file:
            about, devices = dict(file.attrs), read_devices(file)
            caution = about.get("caution", "")
            return cls(
                about["scan"],
                not_cleared(about["source"], caution) if caution and not devices else "",
                float(about["score"]),
                devices,
                caution,
                {sys.intern(k): round(s, 6) for k, s in json.loads(about["timings_s"]).items()},
                source=about["source"],
                fingerprint=about["source_fingerprint"],
                size=int(about.get("source_bytes", 0)),
                digest=about.get("source_digest", ""),
                read=Reading.from_json(json.loads(about["config"])["read"]).changes,
                placed=bool(about["placed"]),
                model=about["model"],
                run=about.get("run", ""),
                recipe=recipe(about["source_fingerprint"], about["config"], about["model"]),
                stamp=stamp(path),
            )


def recipe(source_fingerprint: str, config: str, model: str) -> str:
    """A digest that tells one result of a scan from another."""
    return hashlib.sha256(f"{source_fingerprint} {config} {model}".encode()).hexdigest()[:32]


def stamp(path: Path) -> list[int]:
    stat = path.stat()
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def result_path(run: Path, scan: str) -> str:
    """Where in a run the result of a scan goes: `scans/<name>.h5`, unless that could not work."""
    *folders, name = filter(None, scan.split("/"))
    # A folder called `a.h5` would collide with the result of a scan called `a`.
    folders = [_fitting(part, ".h5" in part.lower() or part == "..") for part in folders]
    path = "/".join(("scans", *folders, f"{_fitting(name, False)}.h5"))
    if len(path) > _LONGEST_PART_BYTES / 4:
        short = f"scans/{name[:40]}-{hashlib.sha256(scan.encode()).hexdigest()[:16]}.h5"
        if len(os.fsencode(f"{run.absolute()}/{path}")) > _LONGEST_PATH_BYTES or (
            len(path) > _LONGEST_PART_BYTES and (run / short).exists()
        ):
            return short
    return path


def _fitting(part: str, troublesome: bool) -> str:
    if not troublesome and len(part.encode()) <= _LONGEST_PART_BYTES:
        return part
    return f"{part[:40]}-{hashlib.sha256(part.encode()).hexdigest()[:16]}"
