"""What became of one scan of a run."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal, Self

from uxpr_gpu.repack.findings import Device
from uxpr_gpu.results.hdf5 import open_file, read_devices
from uxpr_gpu.scans.clearance import not_cleared

Status = Literal["flagged", "not_flagged", "failed"]

_LONGEST_PART_BYTES = 200


@dataclass(frozen=True)
class Outcome:
    scan: str
    error: str = ""  # why it was not screened, or cannot be cleared
    score: float | None = None  # None if it has no result
    devices: list[Device] = field(default_factory=list)
    source: str = ""
    fingerprint: str = ""  # of the source
    recipe: str = ""  # see `recipe`
    stamp: list[int] = field(default_factory=list)  # the result file's size and time
    timings_s: dict[str, float] = field(default_factory=dict)
    caution: str = ""  # as in `Result`

    @property
    def has_result(self) -> bool:
        return self.score is not None

    @property
    def status(self) -> Status:
        if self.error:
            return "failed"
        return "flagged" if self.devices else "not_flagged"

    @classmethod
    def from_json(cls, line: bytes) -> Self:
        values: dict[str, Any] = json.loads(line)
        return cls(devices=[Device(**device) for device in values.pop("devices")], **values)

    def to_json(self) -> bytes:
        return json.dumps(self, default=vars).encode()

    @classmethod
    def from_result(cls, path: Path) -> Self:
        with open_file(path) as file:
            about, devices = file.attrs, read_devices(file)
            caution = about.get("caution", "")
            return cls(
                about["scan"],
                not_cleared(about["source"], caution) if caution and not devices else "",
                score=float(about["score"]),
                devices=devices,
                caution=caution,
                source=about["source"],
                fingerprint=about["source_fingerprint"],
                recipe=recipe(about["source_fingerprint"], about["config"], about["model"]),
                stamp=stamp(path),
                timings_s=json.loads(about["timings_s"]),
            )


def recipe(source_fingerprint: str, config: str, model: str) -> str:
    """A digest of all that a result depends on."""
    return hashlib.sha256(f"{source_fingerprint} {config} {model}".encode()).hexdigest()[:32]


def stamp(path: Path) -> list[int]:
    stat = path.stat()
    return [stat.st_size, stat.st_mtime_ns]


def result_path(scan: str) -> str:
    """Where in a run the result of a scan goes: `scans/<name>.h5`, unless that could not work."""
    *folders, name = PurePosixPath(scan).parts
    # A folder called `a.h5` would collide with the result of a scan called `a`.
    folders = [_fitting(part, ".h5" in part.lower() or part in ("..", "/")) for part in folders]
    return "/".join(("scans", *folders, f"{_fitting(name, False)}.h5"))


def _fitting(part: str, troublesome: bool) -> str:
    if not troublesome and len(part.encode()) <= _LONGEST_PART_BYTES:
        return part
    return f"{part.strip('/')[:40]}-{hashlib.sha256(part.encode()).hexdigest()[:16]}"
