"""Box regression: place the faces of a device's box, which its segments may overshoot or miss."""

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.extract.columns import named, prefixed, single_precision
from uxpr_gpu.geometry.boxes import volumes
from uxpr_gpu.predict.members import Member
from uxpr_gpu.repack.linked.groups import Groups, boxes_around, shares

_OUTWARDS = np.array([[-1], [1]])


class BoxFeatures:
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
        tight, guess = groups.tight[which], groups.guess[which]
        estimates = {
            "tight": tight,
            "guess": guess,
            "linked_guess": np.tensordot(shares(linked**2 * parts.sized), parts.guesses, 1),
            "bulk": self._bulk(by_volume),
            "linked_bulk": self._bulk(shares(linked**2 * parts.volume)),
            **{
                f"links_over_{least}": boxes_around(firmest | (linked > least), parts.boxes)
                for least in (0.1, 0.3, 0.6)
            },
            "inner_links": boxes_around(firmest | inside & (linked > 0.5), parts.boxes),
        }
        boxes = np.array(list(estimates.values()))
        self.middle = (by_core @ parts.tree["centre"])[:, None]
        distances = (boxes - self.middle) * _OUTWARDS
        self.first = distances[:2].mean(axis=0).clip(5)

        deviation = np.sqrt((np.tensordot(by_core, parts.guesses**2, 1) - guess**2).clip(0))
        sides, sizes = self.first.sum(axis=1, keepdims=True), np.log1p(volumes(boxes))
        ratios = dict(zip(estimates, distances / self.first, strict=True))
        of_face = {
            **prefixed("face", ratios),
            **{f"opposite_face_{name}": ratio[:, ::-1] for name, ratio in ratios.items()},
            "first_estimate": self.first,
            "guess_deviation": deviation / self.first,
            "side_over_longest": sides / sides.max(axis=2, keepdims=True),
        }
        of_group = {
            "log_tight_volume": sizes[0],
            **named("log_volume_ratio", list(estimates)[1:], (sizes[1:] - sizes[0]).T),
            "box_filling": members @ parts.volume / volumes(tight),
            "self_link": by_volume @ groups.links.diagonal(),
            "mean_probability": by_volume @ parts.electrical,
            "mean_level": by_volume @ parts.tree["level"],
            "link_of_members": (by_volume * linked).sum(axis=1),
            "parts_inside": inside.sum(axis=1),
        }
        every = of_face | {name: column[:, None, None] for name, column in of_group.items()}
        self.features = single_precision(
            {name: np.broadcast_to(each, self.first.shape).ravel() for name, each in every.items()}
        )

    def _bulk(self, weights: np.ndarray) -> np.ndarray:
        """Two standard deviations each way from the parts' mean, which ignores thin arms."""
        centre, spread = self.parts.tree["centre"], self.parts.tree["spread"]
        mean, square = weights @ centre, weights @ (centre**2 + spread.diagonal(0, 1, 2))
        return mean[:, None] + 2 * _OUTWARDS * np.sqrt((square - mean**2).clip(0))[:, None]

    def targets(self, boxes: np.ndarray) -> np.ndarray:
        """The regression targets for true boxes: shares whose odds scale the first estimate."""
        distances = ((boxes - self.middle) * _OUTWARDS).clip(1)
        return (distances / (distances + self.first)).reshape(-1)

    def predict(self, box_regressor: Member) -> np.ndarray:
        """Return boxes. A regressor that had nothing to learn from leaves the first estimates."""
        share = box_regressor.predict(self.features)[:, 1] if box_regressor.estimator else 0.5
        odds = np.broadcast_to(share / (1 - share), self.first.size)
        return self.middle + _OUTWARDS * self.first * odds.reshape(-1, 2, 3)
