"""Place the six faces of a device's box, which its segments may overshoot or not reach."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.assembly.groups import Groups, boxes_around, shares
from uxpr_gpu.boxes import volumes

if TYPE_CHECKING:
    from uxpr_gpu.classifiers.members import Member

_OUTWARDS = np.array([[-1], [1]])


class Faces:
    """Several estimates of each face of some groups. A face is a row of `features`.

    All are distances from the middle of the group's core, in terms of a first estimate, so that
    one booster serves every side, axis and size.
    """

    def __init__(self, groups: Groups, which: NDArray[np.int64]) -> None:
        self.parts = parts = groups.parts
        core, linked = groups.core[which], groups.linked[which]
        members, inside = groups.members[which], groups.inside[which]
        by_core, by_volume = groups.trust[which], shares(members * parts.volume)
        firmest = core == core.max(axis=1, keepdims=True)
        near = [linked > 0.1, linked > 0.3, linked > 0.6, inside & (linked > 0.5)]
        tight, guess = groups.tight[which], groups.guess[which]
        estimates = [
            *(tight, guess, np.tensordot(shares(linked**2 * parts.sized), parts.guesses, 1)),
            *(self._bulk(by) for by in (by_volume, shares(linked**2 * parts.volume))),
            *(boxes_around(firmest | mask, parts.boxes) for mask in near),
        ]
        self.middle = (by_core @ parts.layout["centre"])[:, None]
        distances = (np.array(estimates) - self.middle) * _OUTWARDS
        self.first = distances[:2].mean(axis=0).clip(5)

        doubt = np.sqrt((np.tensordot(by_core, parts.guesses**2, 1) - guess**2).clip(0))
        sides, sizes = self.first.sum(axis=1, keepdims=True), np.log1p(volumes(np.array(estimates)))
        of_group = [
            *(sizes[0], *(sizes[1:] - sizes[0]), members @ parts.volume / volumes(tight)),
            *(by_volume @ x for x in (groups.links.diagonal(), parts.electrical)),
            *(by_volume @ parts.layout["level"], (by_volume * linked).sum(axis=1)),
            inside.sum(axis=1),
        ]
        ratios = distances / self.first
        columns = np.broadcast_arrays(
            *(*ratios, *ratios[:, :, ::-1], self.first, doubt / self.first),
            sides / sides.max(axis=2, keepdims=True),
            *(column[:, None, None] for column in of_group),
        )
        self.features = np.stack(columns, axis=-1, dtype=np.float32).reshape(-1, len(columns))

    def _bulk(self, weights: np.ndarray) -> np.ndarray:
        """Two standard deviations each way from the parts' mean, which ignores thin arms."""
        centre, spread = self.parts.layout["centre"], self.parts.layout["spread"]
        mean, square = weights @ centre, weights @ (centre**2 + spread.diagonal(0, 1, 2))
        return mean[:, None] + 2 * _OUTWARDS * np.sqrt((square - mean**2).clip(0))[:, None]

    def targets(self, boxes: np.ndarray) -> np.ndarray:
        """What `placed` must be told to give these: shares whose odds scale the first estimate."""
        distances = ((boxes - self.middle) * _OUTWARDS).clip(1)
        return (distances / (distances + self.first)).reshape(-1)

    def placed(self, framer: "Member") -> np.ndarray:
        """A framer that had nothing to learn from leaves the first estimates."""
        told = framer.probabilities(self.features)[:, 1] if framer.estimator else 0.5
        odds = np.broadcast_to(told / (1 - told), len(self.features))
        return self.middle + _OUTWARDS * self.first * odds.reshape(-1, 2, 3)
