"""Score a finished run against what is known of its bags."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.evaluation.detection import BagScore, score_bag
from uxpr_gpu.evaluation.report import EvaluationReport
from uxpr_gpu.labels.objects import LabelledBag, path_in, read_objects
from uxpr_gpu.model.file import read_description
from uxpr_gpu.model.model import describe_bags, scan_digest
from uxpr_gpu.results.hdf5 import open_file
from uxpr_gpu.results.manifest import MODEL
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.scans import Reading
from uxpr_gpu.system.files import printable
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.system.tables import read_table
from uxpr_gpu.training.examples import boxes_of, numbered_things, outlines_of

log = logging.getLogger(__name__)


def score_run(run: Run, truth: Path) -> EvaluationReport:
    """`truth` is an objects.csv, or a table with a yes or no for each scan."""
    rows = read_table(truth, ("scan", "electrical"), optional=["labels"])
    find = _finder(run, truth)
    if any(row["labels"] for row in rows):
        bags = read_objects(truth)
        pairs = [(bag, find(bag.name)) for bag in bags]
        screened = [pair for pair in pairs if not pair[1].error]
        shown = tracked(screened, "Reading labels", "bag", len(screened), show=True)
        bag_scores = [_against_labels(*pair, run.reading) for pair in shown]
        listed, kind = len(bags), describe_bags([bag.simulated for bag in bags])
    else:
        answers: dict[str, bool] = {}
        for row in rows:
            if row["electrical"].lower() == "unsure":  # as the report's reviewers can say
                continue
            name, answer = find(path_in(row["scan"])).scan, row.yes_or_no("electrical")
            if answers.setdefault(name, answer) != answer:
                raise row.error(f"{name} is listed as both yes and no. Remove one row.")
        known = ((run.outcomes[name], answer) for name, answer in sorted(answers.items()))
        bag_scores = [
            BagScore(outcome.scan, answer, outcome.score, len(outcome.devices))
            for outcome, answer in known
            if not outcome.error and outcome.score is not None
        ]
        listed, kind = len(answers), f"{len(answers)} bags"
    if not listed:
        raise SetupError(f"{truth}: it says yes or no of no scan. Add some rows.")
    if not bag_scores:
        raise SetupError(f"{truth}: {run.folder} has screened none of its scans. Finish the run.")
    if unscreened := listed - len(bag_scores):
        log.warning(f"{unscreened} of the {listed} scans were not screened, and are left out.")
        kind += f" ({unscreened} not screened)"
    learnt = _training_scans(run, [bag_score.scan for bag_score in bag_scores])
    if learnt:
        cause = f"{len(learnt)} of its scans, such as {min(learnt)}, are the model's training bags"
        if len(learnt) == len(bag_scores):
            raise SetupError(f"{truth}: {cause}. Score others, or evaluate without --run.")
        log.warning(f"{truth}: {cause}. They are left out.")
        bag_scores = [bag_score for bag_score in bag_scores if bag_score.scan not in learnt]
        kind += f" ({len(learnt)} training bags left out)"
    report = EvaluationReport(f"trained on {run.manifest.trained_on}, tested on {kind}", unscreened)
    report.add_bags("run", "model", bag_scores)
    return report


def _training_scans(run: Run, scans: list[str]) -> set[str]:
    digests, found = {bag["digest"] for bag in read_description(run.folder / MODEL)["bags"]}, set()
    for scan in scans:
        with open_file(run.result_file(scan)) as file:
            histograms = file["segments/histogram"][()]
        if len(histograms) and scan_digest(histograms) in digests:
            found.add(scan)
    return found


def _finder(run: Run, truth: Path) -> Callable[[str], Outcome]:
    """A scan goes by its path from the table, or by its name in the run."""
    by_path = {os.path.realpath(o.source): o for o in run.outcomes.values() if o.source}

    def find(name: str) -> Outcome:
        path = os.path.realpath(truth.parent / name)
        if found := by_path.get(printable(path)) or run.outcomes.get(name):
            return found
        for depth in range(1, len(parts := Path(path).parts)):  # A failed scan has only its name.
            if (found := run.outcomes.get("/".join(parts[depth:]))) and found.error:
                return found
        raise SetupError(f"{truth}: {run.folder} has no scan '{name}'. Use summary.csv's names.")

    return find


def _against_labels(bag: LabelledBag, outcome: Outcome, reading: Reading) -> BagScore:
    assert outcome.score is not None
    boxes = np.empty((0, 2, 3), int)
    if bag.devices:
        boxes = boxes_of(outlines_of(numbered_things(bag.read(reading)[1], bag.devices)))
    classes = [device.name for device in bag.devices]
    return score_bag(outcome.scan, classes, boxes, outcome.devices, outcome.score)
