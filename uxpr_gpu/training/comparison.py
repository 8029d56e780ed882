"""How a model did before and after it was extended, on bags that neither learnt from."""

from collections.abc import Callable, Sequence

import numpy as np

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.geometry.boxes import LEAST_IOU, iou, match
from uxpr_gpu.model.model import Change, Model, TrainingBag
from uxpr_gpu.predict.vote import VOTE
from uxpr_gpu.repack.ranked import RankedRepacker
from uxpr_gpu.training.data.examples import Example

#: A bag's example, and whether its labels are complete.
HeldOut = tuple[Example, bool]


def tally(
    model: Model,
    bags: Sequence[HeldOut],
    gpu: bool = False,
    progress: Callable[[], object] = lambda: None,
) -> np.ndarray:
    """Count the devices that a model finds in some bags, and its false detections.

    Where labels are not complete, a detection is false only if it fits a harmless object.
    """
    totals, backend = np.zeros(2, int), make_backend("gpu" if gpu else "cpu", 1)
    for example, is_complete in bags:
        vote = model.ensemble.predict(model.features(example.segments))[VOTE]
        devices = model.repacker.repack(backend, example.segments, vote, model.settings).devices
        boxes = np.array([device.box_voxels for device in devices]).reshape(-1, 2, 3)
        harmless = example.thing_boxes[len(example.devices) :]
        is_false = is_complete | (iou(boxes, harmless).max(axis=1, initial=0) >= LEAST_IOU)
        is_false[found := match(iou(boxes, example.boxes))[0]] = False
        totals += len(found), is_false.sum()
        progress()
    return totals


def change_on(kind: str, bags: Sequence[HeldOut], before: np.ndarray, after: np.ndarray) -> Change:
    found, false = np.transpose([before, after]).tolist()
    return Change(kind, len(bags), sum(len(each.devices) for each, _ in bags), found, false)


def out_of_fold_changes(earlier: Model, new: Model, examples: dict[str, HeldOut]) -> list[Change]:
    """Compare two models by their out-of-fold detections.

    The new one must have been fitted anew, with every bag held out. `examples` go by digest.
    """
    if not isinstance(earlier.repacker, RankedRepacker):
        return []
    known, changes = {bag.digest for bag in earlier.bags}, []
    scored = [bag for bag in new.bags if bag.out_of_fold]
    if added := [bag for bag in scored if bag.digest in examples.keys() - known]:
        held_out = [examples[bag.digest] for bag in added]
        changes.append(change_on("new", held_out, tally(earlier, held_out), _total(added)))
    if old := [bag for bag in scored if bag.digest in known]:
        devices, (share, false_per_bag) = sum(len(b.classes) for b in old), earlier.repacker.reached
        found, false = _total(old).tolist()
        before = round(share * devices), round(false_per_bag * len(old))
        changes.append(Change("earlier", len(old), devices, [before[0], found], [before[1], false]))
    return changes


def _total(bags: Sequence[TrainingBag]) -> np.ndarray:
    return np.sum([bag.out_of_fold for bag in bags], axis=0)
