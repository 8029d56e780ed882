"""The settings of the boosters that the repack methods fit."""

from typing import Any, NamedTuple

from uxpr_gpu.settings import Boosting


class RepackBoosting(NamedTuple):
    iou_regressor: Boosting
    candidate_ranker: Boosting
    class_predictor: Boosting
    linker: Boosting
    group_ranker: Boosting
    box_regressor: Boosting


def repack_boosting(rounds: int) -> RepackBoosting:
    """Return the boosters' settings. Most follow `rounds`, which is `predict.xgboost.rounds`."""

    def scaled(rounds_factor: float, rate_times_rounds: float, **fixed: Any) -> Boosting:
        """Return settings in which fewer rounds take longer steps."""
        rate = min(1, rate_times_rounds / rounds)
        return Boosting(max(1, int(rounds_factor * rounds)), learning_rate=rate, bins=48, **fixed)

    return RepackBoosting(
        iou_regressor=scaled(
            rounds_factor=1 / 2, rate_times_rounds=36, depth=5, column_share=0.15, row_share=0.3
        ),
        candidate_ranker=scaled(
            rounds_factor=1, rate_times_rounds=12, depth=4, column_share=0.25, row_share=0.7
        ),
        class_predictor=Boosting(rounds=40, depth=3, learning_rate=0.2, column_share=0.5),
        linker=scaled(
            rounds_factor=2 / 3, rate_times_rounds=30, depth=6, column_share=0.3, row_share=0.5
        ),
        group_ranker=scaled(
            rounds_factor=4 / 3, rate_times_rounds=15, depth=5, column_share=0.15, row_share=0.7
        ),
        box_regressor=scaled(
            rounds_factor=2 / 3, rate_times_rounds=24, depth=5, column_share=0.4, row_share=0.5
        ),
    )
