"""What the classifiers see of each segment. All of it is in physical units or shares.

A row opens with curves, which the time series classifiers read, and goes on with single measures.
"""

import numpy as np

from uxpr_gpu.backends.base import BINS, DIRECTIONS, REACHES
from uxpr_gpu.classifiers.table import Features
from uxpr_gpu.extract import Segments
from uxpr_gpu.layout import Layout, centre_and_spread, gathered, lay_out, radii
from uxpr_gpu.settings import Predicting, Settings

_AROUND_FROM = [1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 18, 20, 23, 26, 29, 31]  # bins of 8 levels
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.999)


def curve_length(settings: Predicting) -> int:
    if "histogram" in settings.features:
        return 256
    return BINS + REACHES * len(_AROUND_FROM) * ("surroundings" in settings.features)


def describe(segments: Segments, settings: Settings) -> Features:
    wanted = settings.predict.features
    blocks = []
    if wanted != ("histogram",):
        measures = _Measures(segments)
        blocks += [measures.denser] if "levels" in wanted else []
        for name in ("surroundings", "levels", "shape", "family"):
            blocks += getattr(measures, name)() if name in wanted else []
        blocks = [np.column_stack(blocks).astype(np.float32)]
    if "histogram" in wanted:  # In reference voxels, and not normalised: size is a feature.
        scale = segments.voxel_mm3 / settings.unpack.reference_voxel_mm3
        blocks.insert(0, segments.histograms * scale)
    return np.column_stack(blocks)


def _from_the_top(counts: np.ndarray) -> np.ndarray:
    """Cumulative counts, which a slight shift in level changes only slightly."""
    return counts[..., ::-1].cumsum(axis=-1)[..., ::-1]


class _Measures:
    def __init__(self, segments: Segments) -> None:
        self.segments, self.layout = segments, lay_out(segments)
        self.volume, self.radii = self.layout["volume"], radii(self.layout["spread"])
        self.filling = self.volume / self.radii.prod(axis=1)

        shares = segments.histograms / segments.voxels[:, None]
        self.denser, below = _from_the_top(shares)[:, ::8], shares.cumsum(axis=1)
        self.quantiles = np.column_stack([(below < q).sum(axis=1) for q in _QUANTILES])
        self.pooled = shares.reshape(-1, 16, 16).sum(axis=2)
        self.entropy = -(self.pooled * np.log(self.pooled + 1e-9)).sum(axis=1)

        outside, probes = segments.around[..., :BINS], DIRECTIONS * segments.moments[:, :1, 0]
        n_outside = outside.sum(axis=2, dtype=np.float64)
        self.outside = outside / n_outside.clip(1)[..., None]
        self.exposed = n_outside / probes
        self.roughness = segments.around[..., BINS] / (probes - n_outside + 1)
        self.level_outside = self.outside @ (8 * np.arange(BINS) + 4)

    def levels(self) -> list[np.ndarray]:
        dense_mm3 = self.denser[:, 10::3] * self.volume[:, None]
        statistics = [self.layout["level"], self.layout["deviation"], self.quantiles, self.entropy]
        return [self.volume, dense_mm3, self.pooled, *statistics]

    def surroundings(self) -> list[np.ndarray]:
        curves = _from_the_top(self.outside)[..., _AROUND_FROM]
        contrast = self.layout["level"][:, None] - self.level_outside
        return [*curves.transpose(1, 0, 2), self.level_outside, contrast]

    def shape(self) -> list[np.ndarray]:
        """Its outline and surface, how rough it is inside, and where its densest parts lie."""
        own, (centre, spread) = self.radii, centre_and_spread(self.segments, dense=True)
        off_centre = np.linalg.norm(centre - self.layout["centre"], axis=1) / own[:, 2]
        outline = [own, own[:, [0, 1, 0]] / own[:, [1, 2, 2]], self.filling]
        surface = [self.exposed, self.exposed[:, 0] * own[:, 0]]
        texture = [self.roughness, self.roughness / (self.layout["deviation"][:, None] + 1)]
        return [*outline, *surface, *texture, radii(spread), radii(spread) / own, off_centre]

    def family(self) -> list[np.ndarray]:
        """Sketches of the segments around it and of the largest ones inside it."""
        layout, volume, parent = self.layout, self.volume, self.layout["parent"]
        levels = layout["level"], layout["deviation"], self.quantiles[:, ::2], self.denser[:, -1]
        others = self.filling, self.roughness[:, :2], self.level_outside[:, 1], self.entropy
        sketch = np.column_stack((volume, *levels, self.radii, *others))
        sketches = np.pad(sketch, ((0, 1), (0, 0)))  # Row -1 stands for nobody.
        up, down = np.append(parent, -1), _largest_child(layout)
        relatives = parent, up[parent], up[up[up[parent]]], down[:-1], down[down[:-1]]
        ratios = [sketches[kin][:, [0, 3, 9]] / (sketch[:, [0, 3, 9]] + 1) for kin in relatives]

        children = np.bincount(parent + 1, minlength=len(layout) + 1)[1:]
        covered = np.bincount(parent + 1, volume, len(layout) + 1)[1:] / volume
        is_peak = (children == 0)[:, None] & (self.quantiles[:, 4:5] >= [0, 120, 180, 248])
        peaks = gathered(layout, is_peak.astype(np.float64))
        inside = [children, covered, peaks, peaks / volume[:, None]]
        return [*(sketches[kin] for kin in relatives), *ratios, *inside]


def _largest_child(layout: Layout) -> np.ndarray:
    """-1 for none. One more entry, also -1, follows."""
    order = np.argsort(-layout["volume"], kind="stable")
    parents, first = np.unique(layout["parent"][order], return_index=True)
    largest = np.full(len(layout) + 1, -1)
    largest[parents] = order[first]
    largest[-1] = -1
    return largest
