"""Ask whether a scan can be cleared by a model, given the scans that the model was trained on."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from uxpr_gpu.scans.checks.inspection import BIN_EDGES_HU, Inspection
from uxpr_gpu.scans.units import AIR_HU

_COARSER = 4  # times the usual training voxel
_CEILING_SHARE = 0.85  # of the density that training scans reach
_ENOUGH_SCANS = 30  # with a ceiling as low, or else a tenth of them
#: For a model with no record of its scans. Cells read higher, and signed 12-bit files reach 2047.
_LEAST_CEILING_HU = 2000
#: Of the logarithm of a bag's median density: its spread between bags, and between scanners.
_BAG_SPREAD, _LEAST_TOLERANCE = 0.18, 0.18


class TrainingRange(NamedTuple):
    """What a model has seen. The defaults serve one that has no record of that."""

    usual_voxel_mm: float = np.inf
    least_ceiling_hu: float = _LEAST_CEILING_HU

    @classmethod
    def of(cls, trained_on: Sequence[Inspection], top_level_hu: int) -> Self:
        """The model sees nothing above `top_level_hu`, so a ceiling there costs it nothing."""
        if not trained_on:
            return cls()
        ceilings = [scan.highest_hu or 0 for scan in trained_on if scan.clipped]
        highest = max(scan.highest_hu or 0 for scan in trained_on)
        share = min(0.1, _ENOUGH_SCANS / len(trained_on))
        reach_hu = min(float(np.quantile(ceilings or [highest], share)), top_level_hu)
        sizes_mm = [scan.voxel_mm for scan in trained_on]
        usual_mm = max(float(np.median(sizes_mm)), max(sizes_mm) / _COARSER)
        return cls(usual_mm, _CEILING_SHARE * (reach_hu - AIR_HU) + AIR_HU)

    def caution(self, scan: Inspection) -> str:
        """Return every reason why a scan cannot be cleared, each with its next step, or ""."""
        cautions = list(scan.cautions)
        if scan.voxel_mm > _COARSER * self.usual_voxel_mm * 1.01:
            cautions.append(
                f"Its voxels of {scan.voxel_mm:.3g} mm are far coarser than the model's usual ones "
                f"({self.usual_voxel_mm:.3g} mm). Export it finer, or train on such scans."
            )
        if scan.clipped and (scan.highest_hu or 0) < self.least_ceiling_hu:
            cautions.append(
                f"Its values are cut off at {scan.highest_hu} HU, but the model needs at least "
                f"{self.least_ceiling_hu:.0f} HU to see cells and metal. Export its full range, "
                "correct its scale with --rescale, or train on such scans."
            )
        return " ".join(cautions)


def not_cleared(source: str, caution: str) -> str:
    return f"{source}: no device was found, but it cannot be cleared. {caution}"


class Calibration(NamedTuple):
    """An archive's pooled values beside those of a model's training scans."""

    typical_hu: float
    expected_hu: float
    gain: float  # the ratio of the two, counted from air
    tolerance: float  # the factor by which the bags' contents alone could move the gain

    @property
    def is_off(self) -> bool:
        return max(self.gain, 1 / self.gain) > self.tolerance


def compare_values(
    scans: Sequence[Inspection], trained_on: Sequence[Inspection]
) -> Calibration | None:
    """Compare the densities of some scans with those that a model was trained on.

    Most of a bag's mass is liquid or plastic, so its median density varies little.
    """
    own, other = (
        [scan.histogram_ml for scan in each if any(scan.histogram_ml)]
        for each in (scans, trained_on)
    )
    if not (own and other):
        return None
    typical, expected = (_median_density(np.sum(each, axis=0)) for each in (own, other))
    error = _BAG_SPREAD * (1 / len(own) + 1 / len(other)) ** 0.5
    tolerance = np.exp(max(_LEAST_TOLERANCE, 2.5 * error))
    return Calibration(typical + AIR_HU, expected + AIR_HU, typical / expected, float(tolerance))


def _median_density(histogram_ml: np.ndarray) -> float:
    """By mass, with air at 0, within a window that follows it, so that it scales with the gain."""
    edges = BIN_EDGES_HU - AIR_HU
    below, median = np.cumsum([0, *(histogram_ml * edges[1:] + 1e-9)]), 1000.0
    for _ in range(20):
        median = float(
            np.interp(np.interp([median / 2.5, 2.5 * median], edges, below).mean(), below, edges)
        )
    return median
