"""Every miss with the stage that lost it, every false detection, and a page that shows them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uxpr_gpu.evaluation.cases import FALSE, Case, boxes_in
from uxpr_gpu.geometry.boxes import LEAST_IOU, VOXEL_COLUMNS, intersections, iou, volumes
from uxpr_gpu.review.closeup import draw_closeup
from uxpr_gpu.system.files import printable, writing
from uxpr_gpu.system.progress import tracked

PAGE, PICTURES = "mistakes.html", "mistakes"
NO_SEGMENT, LOW_SCORE, MERGED, POOR_BOX = (
    "no segment",
    "low score",
    "merged with another",
    "poor box",
)
SECOND_REPORT, NO_DEVICE = "part of a device", "no device there"

_GREEN, _ORANGE = (0, 150, 60), (240, 120, 0)
_STYLE = """
body { font: 14px/1.4 system-ui, sans-serif; margin: 16px; color: #222; }
figure { display: inline-block; width: 600px; max-width: 100%; margin: 0 12px 14px 0; }
figure { vertical-align: top; overflow-wrap: anywhere; }
img { max-width: 100%; height: auto; }
"""


class Mistake(NamedTuple):
    case: Case
    kind: str  # "miss" or "false detection"
    cause: str
    name: str  # the true class of a miss, and the reported one of a false detection
    probability: float  # for a miss, that of the best candidate on it
    box: np.ndarray

    def row(self) -> dict[str, object]:
        about = {"scan": self.case.scan, "mistake": self.kind, "cause": self.cause}
        box = dict(zip(VOXEL_COLUMNS, self.box.ravel().tolist(), strict=True))
        return about | {"class": self.name, "probability": self.probability} | box


def find_mistakes(case: Case) -> Iterator[Mistake]:
    truth, reported = case.truth, boxes_in(case.devices)
    assert truth
    shared = intersections(reported, truth.boxes)
    covered, inside = shared / volumes(truth.boxes), shared / volumes(reported)[:, None]
    for i in case.missed:
        box, is_false = truth.boxes[i : i + 1], case.finds == FALSE
        near = iou(boxes_in(case.candidates), box)[:, 0] >= LEAST_IOU
        best = max(
            (c.probability for c, on in zip(case.candidates, near, strict=True) if on),
            default=math.nan,
        )
        takes_another = ~is_false | (np.delete(covered, i, axis=1) > 0.5).any(axis=1)
        if (takes_another & (covered[:, i] > 0.5)).any():
            cause = MERGED
        elif (is_false & (np.maximum(covered, inside)[:, i] > 0.5)).any():
            cause = POOR_BOX
        else:
            cause = LOW_SCORE if near.any() or _has_segment(case, box) else NO_SEGMENT
        yield Mistake(case, "miss", cause, truth.classes[i], best, box[0])
    for k in np.flatnonzero(case.finds == FALSE).tolist():
        on = np.maximum(covered[k], inside[k]) > 0.5
        cause = POOR_BOX if on[case.missed].any() else SECOND_REPORT if on.any() else NO_DEVICE
        device = case.devices[k]
        yield Mistake(case, "false detection", cause, device.kind, device.probability, reported[k])


def _has_segment(case: Case, box: np.ndarray) -> bool:
    """Whether one lies mostly within the box, or fits it as well as a detection must."""
    assert case.segments
    boxes = case.segments().scan_boxes
    within = intersections(boxes, box)[:, 0] > volumes(boxes) / 2
    return bool((within | (iou(boxes, box)[:, 0] >= LEAST_IOU)).any())


def write_page(folder: Path, data: str, mistakes: dict[str, Sequence[Mistake]]) -> list[str]:
    """Return the path of each mistake's picture, in order."""
    every = [mistake for own in mistakes.values() for mistake in own]
    paths = {id(each): f"{PICTURES}/{number:05}.jpg" for number, each in enumerate(every, 1)}
    shown = tracked(every, "Drawing mistakes", "picture", len(every), len(every) > 500)
    for case, own in groupby(shown, lambda mistake: mistake.case):
        assert case.segments and case.truth
        segments = case.segments()
        outlines = [(box, _GREEN) for box in case.truth.boxes]
        outlines += [(box, _ORANGE) for box in boxes_in(case.devices)]
        for mistake in own:
            with writing(folder / paths[id(mistake)], sync=False) as aside:
                aside.write_bytes(draw_closeup(segments, mistake.box, outlines))

    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Mistakes</title>'
        f'<link rel="icon" href="data:,"><style>{_STYLE}</style><h1>Mistakes</h1>'
        f"<p>Data: {escape(data)}. True devices are boxed in green, and reports in orange. "
        "The thick box is the mistake.</p>"
    ]
    for title, own_mistakes in mistakes.items():
        counts = Counter((mistake.kind, mistake.cause) for mistake in own_mistakes)
        parts.append(f"<h2>{escape(title)}: {len(own_mistakes)} mistakes</h2>")
        for kind, cause in sorted(counts, key=lambda pair: (pair[0] != "miss", -counts[pair])):
            parts.append(f"<h3>{kind.capitalize()}, {cause}: {counts[kind, cause]}</h3>")
            parts += [_figure(m, paths[id(m)]) for m in own_mistakes if m[1:3] == (kind, cause)]
    with writing(folder / PAGE) as aside:
        aside.write_text(printable("\n".join(parts)), "utf-8")
    return list(paths.values())


def _figure(mistake: Mistake, picture: str) -> str:
    probability = (
        "" if math.isnan(mistake.probability) else f", probability {mistake.probability:.2f}"
    )
    return (
        f'<figure><img src="{picture}" width="600" height="200" loading="lazy" alt="Three views">'
        f"<figcaption><b>{escape(mistake.name)}</b>{probability}, in {escape(mistake.case.scan)}"
        "</figcaption></figure>"
    )
