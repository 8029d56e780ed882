"""What the classifiers see of each segment. All of it is in physical units or shares.

A row opens with curves, which the time series classifiers read, and goes on with single measures.
"""

from itertools import product

import numpy as np

from uxpr_gpu.backends.base import BINS, DIRECTIONS, REACHES
from uxpr_gpu.extract.columns import AXES, Columns, named, single_precision, stack
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree, build_tree, centre_and_spread, radii, subtree_totals
from uxpr_gpu.settings import Predicting, Settings

HISTOGRAM_NAMES = tuple(f"count_at_level_{level}" for level in range(256))

_AROUND_FROM = [1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 18, 20, 23, 26, 29, 31]  # bins of 8 levels
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.999)
_REACHES = ("near", "middle", "far")
_PEAK_LEVELS = (0, 120, 180, 248)


def curve_length(settings: Predicting) -> int:
    if "histogram" in settings.features:
        return 256
    return BINS + REACHES * len(_AROUND_FROM) * ("surroundings" in settings.features)


def segment_features(segments: Segments, settings: Settings) -> Columns:
    wanted, columns = settings.predict.features, Columns()
    if wanted != ("histogram",):
        measures = _Measures(segments)
        if "levels" in wanted:
            columns |= named("share_from_level", range(0, 256, 8), measures.denser)
        for block in ("surroundings", "levels", "shape", "family"):
            columns |= getattr(measures, block)() if block in wanted else {}
        columns = single_precision(columns)
    if "histogram" in wanted:  # In reference voxels, and not normalised: size is a feature.
        scale = segments.voxel_mm3 / settings.unpack.reference_voxel_mm3
        columns = dict(zip(HISTOGRAM_NAMES, (segments.histograms * scale).T, strict=True)) | columns
    return columns


def _from_the_top(counts: np.ndarray) -> np.ndarray:
    """Cumulative counts, which a slight shift in level changes only slightly."""
    return counts[..., ::-1].cumsum(axis=-1)[..., ::-1]


class _Measures:
    def __init__(self, segments: Segments) -> None:
        self.segments, self.tree = segments, build_tree(segments)
        self.volume, self.radii = self.tree["volume"], radii(self.tree["spread"])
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

    def levels(self) -> Columns:
        dense_mm3 = self.denser[:, 10::3] * self.volume[:, None]
        return {
            "volume": self.volume,
            **named("volume_from_level", range(80, 256, 24), dense_mm3),
            **named("share_in_16_levels_from", range(0, 256, 16), self.pooled),
            "level": self.tree["level"],
            "level_deviation": self.tree["deviation"],
            **named("level_quantile", _QUANTILES, self.quantiles),
            "level_entropy": self.entropy,
        }

    def surroundings(self) -> Columns:
        curves, columns = _from_the_top(self.outside)[..., _AROUND_FROM], Columns()
        for reach, curve in zip(_REACHES, curves.transpose(1, 0, 2), strict=True):
            columns |= named(f"outside_{reach}_from_level", [8 * b for b in _AROUND_FROM], curve)
        return {
            **columns,
            **named("level_outside", _REACHES, self.level_outside),
            **named("contrast", _REACHES, self.tree["level"][:, None] - self.level_outside),
        }

    def shape(self) -> Columns:
        """Return the features of a segment's outline, surface, roughness and densest parts."""
        own, (centre, spread) = self.radii, centre_and_spread(self.segments, dense=True)
        thin, middle, long = own.T
        deviation = self.tree["deviation"][:, None]
        return {
            **named("radius", AXES, own),
            "thin_over_middle": thin / middle,
            "middle_over_long": middle / long,
            "thin_over_long": thin / long,
            "filling": self.filling,
            **named("exposed_share", _REACHES, self.exposed),
            "exposed_share_times_thin": self.exposed[:, 0] * thin,
            **named("roughness", _REACHES, self.roughness),
            **named("roughness_over_deviation", _REACHES, self.roughness / (deviation + 1)),
            **named("dense_radius", AXES, radii(spread)),
            **named("dense_radius_ratio", AXES, radii(spread) / own),
            "dense_offset": np.linalg.norm(centre - self.tree["centre"], axis=1) / long,
        }

    def family(self) -> Columns:
        """Summaries of the segments around it and of the largest ones inside it."""
        tree, volume, parent = self.tree, self.volume, self.tree["parent"]
        summary = {
            "volume": volume,
            "level": tree["level"],
            "level_deviation": tree["deviation"],
            **named("level_quantile", _QUANTILES[::2], self.quantiles[:, ::2]),
            "share_from_level_248": self.denser[:, -1],
            **named("radius", AXES, self.radii),
            "filling": self.filling,
            **named("roughness", _REACHES[:2], self.roughness[:, :2]),
            "level_outside_middle": self.level_outside[:, 1],
            "level_entropy": self.entropy,
        }
        summaries = np.pad(stack(summary), ((0, 1), (0, 0)))  # Row -1 stands for no segment.
        up, down = np.append(parent, -1), _largest_child(tree)
        relatives = {
            "parent": parent,
            "grandparent": up[parent],
            "fourth_ancestor": up[up[up[parent]]],
            "child": down[:-1],
            "grandchild": down[down[:-1]],
        }
        columns = Columns()
        for relative, rows in relatives.items():
            columns |= named(relative, summary, summaries[rows])
        for relative, name in product(relatives, ("volume", "level_quantile_0.05", "radius_long")):
            columns[f"{relative}_{name}_ratio"] = columns[f"{relative}_{name}"] / (
                summary[name] + 1
            )

        children = np.bincount(parent + 1, minlength=len(tree) + 1)[1:]
        is_peak = (children == 0)[:, None] & (self.quantiles[:, 4:5] >= _PEAK_LEVELS)
        peaks = subtree_totals(tree, is_peak.astype(np.float64))
        return {
            **columns,
            "children": children,
            "share_in_children": np.bincount(parent + 1, volume, len(tree) + 1)[1:] / volume,
            **named("peaks_from_level", _PEAK_LEVELS, peaks),
            **named("peak_density_from_level", _PEAK_LEVELS, peaks / volume[:, None]),
        }


def _largest_child(tree: SegmentTree) -> np.ndarray:
    """-1 for none. One more entry, also -1, follows."""
    order = np.argsort(-tree["volume"], kind="stable")
    parents, first = np.unique(tree["parent"][order], return_index=True)
    largest = np.full(len(tree) + 1, -1)
    largest[parents] = order[first]
    largest[-1] = -1
    return largest
