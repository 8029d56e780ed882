"""One scan's findings, as a run holds them."""

from functools import cached_property
from pathlib import Path

import numpy as np

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.repack.findings import describe_findings
from uxpr_gpu.results.hdf5 import open_file, read_segments
from uxpr_gpu.results.outcome import Outcome


class StoredResult:
    """A stored scan's findings, like those of `screen_scan`. Volumes are read on first use."""

    def __init__(self, path: Path, outcome: Outcome, trained_on: str) -> None:
        assert outcome.score is not None
        self.path, self.scan, self.trained_on = path, outcome.scan, trained_on
        self.devices, self.score, self.caution = outcome.devices, outcome.score, outcome.caution
        self.flagged = bool(outcome.devices)

    def __repr__(self) -> str:
        findings = describe_findings(self.devices, self.score, self.trained_on, self.caution)
        return f"<Result of {self.scan}: {findings}>"

    @cached_property
    def rating(self) -> np.ndarray:
        with open_file(self.path) as file:
            return file["rating"][()]

    @cached_property
    def device_labels(self) -> np.ndarray:
        with open_file(self.path) as file:
            return file["device_labels"][()]

    @cached_property
    def segments(self) -> Segments:
        with open_file(self.path) as file:
            return read_segments(file)
