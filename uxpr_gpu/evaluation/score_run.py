"""Score a finished run, or two, against what is known of their bags."""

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
from uxpr_gpu.labels.objects import LabelledBag
from uxpr_gpu.labels.table import read_objects
from uxpr_gpu.model.file import load_model, read_description
from uxpr_gpu.model.model import Model, describe_bags, scan_digest
from uxpr_gpu.predict.vote import VOTE
from uxpr_gpu.repack.findings import Candidate
from uxpr_gpu.results.hdf5 import (
    open_file,
    read_candidates,
    read_grid,
    read_probabilities,
    read_segments,
)
from uxpr_gpu.results.manifest import MODEL, model_in_use
from uxpr_gpu.results.matching import ScanFinder
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.system.files import printable
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.training.data.box_check import check_boxes_in_run
from uxpr_gpu.training.data.examples import boxes_of, numbered_things, outlines_of

_UNSCREENED, _UNCLEARED, _TRAINING = "not screened", "not cleared", "training bags"
#: A bag, and its outcome in each run.
_Listed = tuple[LabelledBag, list[Outcome]]


def score_runs(runs: Sequence[Run], table: Path) -> EvaluationReport:
    """Score one or two runs against a table of labels.

    Only bags of every run count. Devices are scored in those whose labels are complete.
    """
    scored = [_ScoredRun(run) for run in runs]
    kept: dict[str, _Listed] = {}
    left_out: dict[str, str] = {}
    for bag in read_objects(table, scans_may_be_away=True):
        outcomes = [each.finder.find(bag.name, table.parent, bag.content) for each in scored]
        if bag.content and not any(outcomes):
            left_out[bag.name] = "not the scan that was labelled"
            continue
        if not any(outcomes):
            raise SetupError(
                f"{table}: {runs[0].folder} has no scan '{bag.name}'. Use summary.csv's names."
            )
        scan = next(filter(None, outcomes)).scan
        reasons = (each.obstacle(outcome) for each, outcome in zip(scored, outcomes, strict=True))
        if bag.holds_device is None:
            left_out[scan] = "marked unsure" if bag.is_unsure else "not complete"
        elif reason := next(filter(None, reasons), ""):
            left_out[scan] = reason
        else:
            first = kept.setdefault(scan, (bag, [*filter(None, outcomes)]))[0]
            if (first.holds_device, first.objects) != (bag.holds_device, bag.objects):
                raise SetupError(f"{table}: {scan} is listed under two names. Keep one of them.")
    left_out = {scan: reason for scan, reason in left_out.items() if scan not in kept}
    reasons_given = list(left_out.values())
    if not kept:
        raise SetupError(f"{table}: {_why_none(reasons_given)}")

    every = list(kept.values())
    results = [runs[0].result_file(outcomes[0].scan) for _, outcomes in every]
    check_boxes_in_run(table, [bag for bag, _ in every], results)
    complete = [(bag, outcomes) for bag, outcomes in every if bag.complete]
    if not any(bag.devices or bag.masks for bag, _ in complete):
        complete = []
    kind = describe_bags([bag.simulated for bag, _ in every]) if complete else f"{len(kept)} bags"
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

    def add(experiment: str, bags: list[_Listed], truths: Sequence[Truth | bool]) -> None:
        names = ["model"] if len(runs) == 1 else [printable(run.folder) for run in runs]
        cases = [
            [each.case(of[k], truth) for (_, of), truth in zip(bags, truths, strict=True)]
            for k, each in enumerate(scored)
        ]
        for name, own in zip(names, cases, strict=True):
            report.add_bags(experiment, name, own)
        if len(runs) == 2 and experiment == "run":
            report.add_comparison(names, *cases)

    if complete:
        add("run", complete, _read_truths(complete, runs[0]))
    if len(complete) < len(every):
        add("verdicts" if complete else "run", every, [bool(b.holds_device) for b, _ in every])
    return report


def _why_none(reasons: list[str]) -> str:
    if _TRAINING in reasons:
        return "its scans are the model's training bags. Score others, or evaluate without --run."
    if _UNSCREENED in reasons or _UNCLEARED in reasons:
        return "none of its scans has been screened and cleared or flagged. See `uxpr status`."
    return "it says yes or no of no scan that was screened. Add some rows."


def _read_truths(bags: list[_Listed], run: Run) -> list[Truth]:
    def truth(bag: LabelledBag, outcomes: list[Outcome]) -> Truth:
        masked = [device for device in bag.devices if device.value not in bag.boxes]
        boxes = []  # Those of masks come first, as in `bag.devices`.
        if masked:
            boxes += [*boxes_of(outlines_of(numbered_things(bag.read(run.reading)[1], masked)))]
        if bag.boxes:
            with open_file(run.result_file(outcomes[0].scan)) as file:
                placed = bag.boxes_on(grid := read_grid(file))
            boxes += [placed[each.value].bounds(grid.shape) for each in bag.devices[len(masked) :]]
        return Truth([each.name for each in bag.devices], np.array(boxes, int).reshape(-1, 2, 3))

    with ThreadPoolExecutor(min(4, usable_cores())) as threads:
        try:
            read = threads.map(truth, *zip(*bags, strict=True))
            return list(tracked(read, "Reading labels", "bag", len(bags), show=True))
        finally:
            threads.shutdown(cancel_futures=True)


class _ScoredRun:
    def __init__(self, run: Run) -> None:
        self.run, self.finder = run, ScanFinder(run)
        self._learnt = {bag["digest"] for bag in read_description(run.folder / MODEL)["bags"]}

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
        if not isinstance(truth, Truth):
            return Case(outcome.scan, truth, outcome.score, outcome.devices)
        with open_file(path := self.run.result_file(outcome.scan)) as file:
            candidates = read_candidates(file) if "candidates" in file else self._repack(path)
            spacing_mm = file.attrs["spacing_mm"].tolist()
        segments = partial(_segments_in, path)
        return Case(
            outcome.scan,
            bool(truth.classes),
            outcome.score,
            outcome.devices,
            truth,
            candidates,
            spacing_mm,
            segments,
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
