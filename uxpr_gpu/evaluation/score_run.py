"""Score a finished run, or two, against what is known of their bags."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.errors import SetupError
from uxpr_gpu.evaluation.cases import Case, Truth
from uxpr_gpu.evaluation.report import EvaluationReport
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.labels.objects import LabelledBag, path_in, read_objects
from uxpr_gpu.model.file import load_model, read_description
from uxpr_gpu.model.model import Model, describe_bags, scan_digest
from uxpr_gpu.predict.vote import VOTE
from uxpr_gpu.repack.findings import Candidate
from uxpr_gpu.results.hdf5 import open_file, read_candidates, read_probabilities, read_segments
from uxpr_gpu.results.manifest import MODEL, model_in_use
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans import Reading
from uxpr_gpu.system.files import printable
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.system.tables import read_table
from uxpr_gpu.training.examples import boxes_of, numbered_things, outlines_of

_UNSCREENED, _UNCLEARED, _TRAINING = "not screened", "not cleared", "training bags"


def score_runs(runs: Sequence[Run], table: Path) -> EvaluationReport:
    """`table` is an objects.csv, or has a yes or no for each scan. Only bags of every run count."""
    scored, known = [_ScoredRun(run, table) for run in runs], _read_truth(table)
    kept: dict[str, tuple[LabelledBag | bool, list[Outcome]]] = {}
    left_out: dict[str, str] = {}
    for name, truth in known:
        outcomes = [each.find(name) for each in scored]
        if not any(outcomes):
            raise SetupError(
                f"{table}: {runs[0].folder} has no scan '{name}'. Use summary.csv's names."
            )
        scan = next(filter(None, outcomes)).scan
        reasons = (each.obstacle(outcome) for each, outcome in zip(scored, outcomes, strict=True))
        if reason := "marked unsure" if truth is None else next(filter(None, reasons), ""):
            left_out[scan] = reason
        elif (
            truth is not None
            and kept.setdefault(scan, (truth, [*filter(None, outcomes)]))[0] != truth
        ):
            raise SetupError(f"{table}: {scan} is listed as both yes and no. Remove one row.")
    left_out = {scan: reason for scan, reason in left_out.items() if scan not in kept}
    reasons_given = list(left_out.values())
    if not kept:
        raise SetupError(f"{table}: {_why_none(reasons_given)}")

    bags = [truth for truth, _ in kept.values() if isinstance(truth, LabelledBag)]
    kind = describe_bags([bag.simulated for bag in bags]) or f"{len(kept)} bags"
    if counts := [
        f"{reasons_given.count(reason)} {reason}" for reason in dict.fromkeys(reasons_given)
    ]:
        kind += f" (left out: {', '.join(counts)})"
    origins = " and on ".join(dict.fromkeys(run.manifest.trained_on for run in runs))
    unscreened = sum(reason in (_UNSCREENED, _UNCLEARED) for reason in reasons_given)
    report = EvaluationReport(f"trained on {origins}, tested on {kind}", unscreened)
    left_out |= dict.fromkeys(
        runs[0].outcomes.keys() - kept.keys() - left_out.keys(), "not in the table"
    )
    report.tables["left_out"] = [
        {"scan": k, "reason": reason} for k, reason in sorted(left_out.items())
    ]

    truths: Sequence[Truth | bool] = _read_boxes(bags, runs[0].reading)
    truths = truths or [bool(answer) for answer, _ in kept.values()]
    names = ["model"] if len(runs) == 1 else [printable(run.folder) for run in runs]
    cases = [
        [
            each.case(outcomes[k], truth)
            for (_, outcomes), truth in zip(kept.values(), truths, strict=True)
        ]
        for k, each in enumerate(scored)
    ]
    for name, own in zip(names, cases, strict=True):
        report.add_bags("run", name, own)
    if len(runs) == 2:
        report.add_comparison(names, *cases)
    return report


def _read_truth(table: Path) -> list[tuple[str, LabelledBag | bool | None]]:
    """None stands for unsure, which the report's reviewers can say."""
    rows = read_table(table, ("scan", "electrical"), optional=["labels"])
    if any(row["labels"] for row in rows):
        return [(bag.name, bag) for bag in read_objects(table)]
    return [
        (
            path_in(r["scan"]),
            None if r["electrical"].lower() == "unsure" else r.yes_or_no("electrical"),
        )
        for r in sorted(rows, key=lambda row: row["scan"])
    ]


def _why_none(reasons: list[str]) -> str:
    if _TRAINING in reasons:
        return "its scans are the model's training bags. Score others, or evaluate without --run."
    if _UNSCREENED in reasons or _UNCLEARED in reasons:
        return "none of its scans has been screened and cleared or flagged. See `uxpr status`."
    return "it says yes or no of no scan that was screened. Add some rows."


def _read_boxes(bags: list[LabelledBag], reading: Reading) -> list[Truth]:
    def truth(bag: LabelledBag) -> Truth:
        boxes = np.empty((0, 2, 3), int)
        if bag.devices:
            boxes = boxes_of(outlines_of(numbered_things(bag.read(reading)[1], bag.devices)))
        return Truth([device.name for device in bag.devices], boxes)

    with ThreadPoolExecutor(min(4, usable_cores())) as threads:
        try:
            return list(
                tracked(threads.map(truth, bags), "Reading labels", "bag", len(bags), bool(bags))
            )
        finally:
            threads.shutdown(cancel_futures=True)


class _ScoredRun:
    def __init__(self, run: Run, table: Path) -> None:
        self.run, self.table = run, table
        self._by_path = {os.path.realpath(o.source): o for o in run.outcomes.values() if o.source}
        self._learnt = {bag["digest"] for bag in read_description(run.folder / MODEL)["bags"]}

    def find(self, name: str) -> Outcome | None:
        """A scan goes by its path from the table, or by its name in the run."""
        path = printable(os.path.realpath(self.table.parent / name))
        return self._by_path.get(path) or self.run.outcomes.get(name)

    def obstacle(self, outcome: Outcome | None) -> str:
        """Why a bag cannot be scored, if so."""
        if outcome is None:
            return "in only one run"
        if outcome.error:
            return _UNCLEARED if outcome.has_result else _UNSCREENED
        with open_file(self.run.result_file(outcome.scan)) as file:
            histograms = file["segments/histogram"][()]
        return _TRAINING * bool(len(histograms) and scan_digest(histograms) in self._learnt)

    def case(self, outcome: Outcome, truth: Truth | bool) -> Case:
        assert outcome.score is not None
        about = outcome.score, outcome.devices
        if not isinstance(truth, Truth):
            return Case(outcome.scan, truth, *about)
        with open_file(path := self.run.result_file(outcome.scan)) as file:
            candidates = read_candidates(file) if "candidates" in file else self._repack(path)
            spacing_mm = file.attrs["spacing_mm"].tolist()
        segments = partial(_segments_in, path)
        return Case(
            outcome.scan, bool(truth.classes), *about, truth, candidates, spacing_mm, segments
        )

    @cached_property
    def _model(self) -> Model:
        return load_model(model_in_use(self.run.folder))

    def _repack(self, path: Path) -> list[Candidate]:
        """Formats 1 and 2 kept no candidates, so they are worked out again."""
        with open_file(path) as file:
            segments, electrical = read_segments(file), read_probabilities(file)[VOTE]
        vote, model = np.column_stack((1 - electrical, electrical)), self._model
        return model.repacker.repack(make_backend("cpu"), segments, vote, model.settings).candidates


def _segments_in(path: Path) -> Segments:
    with open_file(path) as file:
        return read_segments(file)
