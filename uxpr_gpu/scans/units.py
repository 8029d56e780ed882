"""Decide what a file's values mean."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uxpr_gpu.errors import ScanError
from uxpr_gpu.scans.stored import LABELS

AIR_HU = -1024
PADDING_HU = -1500  # nothing that was scanned reads this low
BLANK = "is blank: all its voxels have the same value. Export the scan again."

_AIR = {"hu": -1000, "mhu": 0}
_AIR_NOISE = 100
_ASK = "State the units with --units hu, mhu or levels (read.units in a config)"
_ASK_RESCALE = "Convert them to HU with --rescale SLOPE INTERCEPT (read.rescale in a config)"


class Sample(NamedTuple):
    """A volume's values, after slope and intercept."""

    rows: NDArray[np.float32]  # whole rows, spread evenly through it
    lowest: float  # of all its voxels
    highest: float
    signed: bool  # the file could have held negative values


def choose_units(sample: Sample, stated: str | None, declared: str) -> tuple[str, str]:
    """Return "hu", "mhu" or "levels" and the reason, given the file's word and the user's."""
    if not stated:
        _refuse_other_than_ct(sample)
    by_air = _units_by_air(sample)
    # One option covers a whole archive, so it does not overrule a file that is evidently right.
    if stated and (declared in ("auto", stated) or by_air == stated):
        if declared == "auto" and (stated, by_air) == ("hu", "mhu") and not sample.signed:
            raise ScanError(f"states HU, but has air at 0 and cannot hold -1000. {_ASK}.")
        if declared == "auto" and (stated, by_air) == ("mhu", "hu"):
            raise ScanError(f"states MHU, but has air at -1000. {_ASK}.")
        return stated, "stated in the file"
    span = f"its values run from {sample.lowest:g} to {sample.highest:g}"
    if declared == "levels" and (sample.lowest < 0 or sample.highest > 255):
        raise ScanError(f"{span}, so they are not levels of 0..255. Use --units auto, hu or mhu.")
    if declared != "auto":
        doubt = f", though air lies at {_AIR[by_air]}" if by_air and by_air != declared else ""
        return declared, f"declared{doubt}"
    if by_air:
        return by_air, f"air lies at {_AIR[by_air]}"
    if sample.lowest == sample.highest:
        raise ScanError(BLANK)
    if sample.lowest >= -128 and sample.highest <= 255:
        raise ScanError(
            f"{span}, too narrow a range for HU. If they are the paper's 0..255 levels, pass "
            "--units levels (read.units in a config). Other scales need --rescale."
        )
    raise ScanError(f"{span}, and it is unclear where air lies. {_ASK}, or use --rescale.")


def _refuse_other_than_ct(sample: Sample) -> None:
    rows = sample.rows
    if sample.lowest == sample.highest:
        return
    if sample.lowest == 0 and (rows % 1 == 0).all():
        # Labels count up from 1 and are flat inside. Scans that use every value are noisy.
        inside = rows[:, 1:] > 0
        flat = (rows[:, 1:] == rows[:, :-1])[inside].sum() >= 0.6 * inside.sum()
        if flat and sample.highest <= 4 * len(np.unique(rows)):
            raise ScanError(
                f"holds only flat regions numbered up to {sample.highest:g}. "
                f"Whatever the --units, it {LABELS}"
            )
    if sample.lowest >= -1 and sample.highest <= 1:
        raise ScanError(
            f"its values run from {sample.lowest:g} to {sample.highest:g}, which fits none of "
            f"the --units. {_ASK_RESCALE}."
        )


def _units_by_air(sample: Sample) -> str | None:
    """Air is the least dense thing in a bag, and there is plenty of it."""
    values = sample.rows[sample.rows > PADDING_HU]

    def share(low: float, high: float) -> float:
        return np.count_nonzero((values >= low) & (values <= high)) / max(values.size, 1)

    def is_air(at: int) -> bool:
        air = share(at - _AIR_NOISE, at + _AIR_NOISE)
        # A bag has cloth and edges between air and water. Without them, a large peak of "water"
        # may be the real air, and the "air" only padding.
        could_be_padding = not share(at + 150, at + 800) and share(at + 900, at + 1100) > air
        return air >= 0.02 and not could_be_padding

    if is_air(_AIR["hu"]):
        return "hu"
    if is_air(_AIR["mhu"]) and sample.highest > 255 and share(PADDING_HU, -300) < 0.005:
        return "mhu"
    return None
