"""Notice one device that is boxed several times, which would count as several devices."""

from itertools import combinations

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.geometry.boxes import iou
from uxpr_gpu.labels.boxes import Box
from uxpr_gpu.labels.objects import LabelledBag

#: Boxes that overlap this much are of one device: if their classes are the same, and if not.
_SAME_IOU, _SAME_IOU_OF_TWO_CLASSES = 0.65, 0.8
_UNIT_BOX = np.array([[[-1] * 3, [1] * 3]])


def refuse_repeats(bag: LabelledBag, boxes: dict[int, Box]) -> None:
    """Raise if a device has two boxes, or one for each slice. `boxes` are in the scan's voxels."""
    sources = bag.box_sources
    devices = [d for d in bag.devices if d.value in boxes and not sources[d.value].is_reviewed]
    if len(devices) < 2:
        return
    ends = np.array([boxes[device.value].ends for device in devices])
    if stack := _stack(ends):
        raise SetupError(
            f"{sources[devices[stack[0]].value].where}: this and {len(stack) - 1} more boxes of "
            f"{bag.name} are slices of one device, and would each count as a device. Give one box "
            "around them all: the lowest of their starts, and the highest of their stops."
        )
    for one, other in combinations(devices, 2):
        least = _SAME_IOU if one.name == other.name else _SAME_IOU_OF_TWO_CLASSES
        if (overlap := _overlap(boxes[one.value], boxes[other.value])) >= least:
            raise SetupError(
                f"{sources[other.value].where}: its box nearly equals that of "
                f"{sources[one.value].where} (IoU {overlap:.2f}), so one device would count as "
                "two. Remove one. If there are two devices, give them tighter boxes, or masks."
            )


def _overlap(one: Box, other: Box) -> float:
    """Return the IoU of two boxes, along the axes of the first, which may be turned."""
    inverse = np.linalg.pinv(one.half_edges)
    offset = np.subtract(other.centre, one.centre)
    within = Box.of(inverse @ offset, inverse @ other.half_edges, "voxels")
    return float(iou(_UNIT_BOX, within.ends[None])[0, 0])


def _stack(ends: np.ndarray) -> list[int]:
    """Find equally thin boxes that lie one above another. Thicker ones must be more."""
    for axis in range(3):
        faces, thickness = ends.copy(), np.ptp(ends[:, :, axis], axis=1).round().clip(1)
        faces[:, :, axis] = 0, 1
        starts = ends[:, 0, axis]
        is_alike = (iou(faces, faces) > 0.25) & (thickness == thickness[:, None])
        for i, alike in enumerate(is_alike):
            steps = np.diff(np.sort(starts[alike]))
            if (steps > 0.8 * thickness[i]).sum() > thickness[i]:
                return np.flatnonzero(alike).tolist()
    return []
