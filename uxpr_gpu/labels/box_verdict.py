"""Refuse a table whose boxes, or some of them, fit their scans in another convention."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.box_fit import BoxFit

#: Natural log odds: what refuses a table, and how much more if the review page wrote the rows.
_ENOUGH, _MORE_IF_REVIEWED = 4.5, 3.0
_DOUBT = 0.5  # taken from each box's evidence, so that many weak signs do not add up

_IN_VOXELS = "Count voxels (z, y, x) from the scan's first, as devices.csv does"
_ADVICE = {
    "voxels": _IN_VOXELS,
    "mm": "Give the scanner's (LPS) mm, as devices.csv does",
    "ROI": "Draw on a scan from `uxpr export`, or give voxels in the table",
    "threat": "Check that the report is of this scan, or give voxels in the table",
}


class _Finding(NamedTuple):
    evidence: float  # beyond what is enough
    rarity: float
    convention: str
    boxes: list[BoxFit]  # those that gain by it, the clearest first


def refuse_misplaced(table: Path, fits: Sequence[BoxFit]) -> None:
    """Raise `SetupError` for boxes in another convention, outside their scan, or on air.

    Boxes of one kind are weighed together, so a table shows what no single row could.
    """
    for kind, advice in _ADVICE.items():
        alike = [fit for fit in fits if fit.source.kind == kind]
        findings, faulty = list(_findings(alike)), [fit for fit in alike if fit.fault]
        if clear := [finding for finding in findings if finding.evidence > 0]:
            raise SetupError(f"{_explain(table, _likeliest(clear), len(alike))} {advice}.")
        if faulty:
            box = faulty[0]
            likely = [f for f in findings if f.evidence > -_ENOUGH and box in f.boxes]
            likely = likely or [f for f in _findings([box]) if f.boxes and f.evidence > -_ENOUGH]
            hint = f" It would fit if {_likeliest(likely).convention}." if likely else ""
            raise SetupError(
                f"{box.source.where}: its box in {box.bag} {box.fault}.{hint} {advice}."
            )


def _findings(fits: list[BoxFit]) -> Iterator[_Finding]:
    """Weigh each convention as that of all the boxes, of half the devices, and of one device."""
    for convention in dict.fromkeys(name for fit in fits for name in fit.others):
        boxes = [fit for fit in fits if convention in fit.others]
        rarity = boxes[0].others[convention].rarity
        others = np.array([box.others[convention].fit for box in boxes])
        gains = others - [box.fit for box in boxes]
        is_reviewed = np.array([box.source.is_reviewed for box in boxes])
        evidence = gains - _DOUBT * (gains != 0)
        of_all = evidence.sum() - _MORE_IF_REVIEWED * is_reviewed.all()
        # Boxes that fit badly either way say nothing for the other convention.
        of_all = min(of_all, _ENOUGH + rarity + others.sum() - 1)
        typed = np.array([box.is_device for box in boxes]) & ~is_reviewed & (others > 1)
        rest = np.minimum(evidence, 0)
        of_half = np.logaddexp(0, np.where(typed, evidence, rest)).sum() - len(boxes) * math.log(2)
        of_one = evidence[typed].max(initial=-math.inf) - math.log(len(fits))
        gaining = [boxes[i] for i in np.argsort(-gains) if gains[i] > 1]
        if gaining:
            best = max(of_all, of_half - 1, of_one)
            yield _Finding(best - rarity - _ENOUGH, rarity, convention, gaining)


def _likeliest(findings: list[_Finding]) -> _Finding:
    """Return the commonest of the conventions that fit about equally well."""
    best = max(finding.evidence for finding in findings)
    close = [finding for finding in findings if finding.evidence >= best - 0.1 * abs(best)]
    return min(close, key=lambda finding: (finding.rarity, -finding.evidence))


def _explain(table: Path, finding: _Finding, total: int) -> str:
    box = finding.boxes[0]
    place = box.others[finding.convention].place
    if len(finding.boxes) == 1:
        return (
            f"{box.source.where}: its box does not fit {box.bag}, but would if "
            f"{finding.convention}. It would then lie at {place}."
        )
    return (
        f"{table}: its boxes are in another convention: {len(finding.boxes)} of {total} would fit "
        f"their scans better if {finding.convention}. That of {box.source.where} would then lie "
        f"at {place} of {box.bag}."
    )
