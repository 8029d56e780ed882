"""What `uxpr doctor` finds out about each card."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.diagnostics.agreement import bag_case, check_agreement, check_definition
from uxpr_gpu.settings import Boosting

TEST_BAG_MM = 8.0


class CardReport(NamedTuple):
    hardware: str
    fault: str  # empty if the test bag came out as on the CPU
    xgboost_device: str


def examine(card: str) -> CardReport:
    """Try a card in a process of its own, which it cannot spoil for the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(_examine, card).result()
        except Exception as error:
            return CardReport("unusable", f"{type(error).__name__}: {error}", "cpu")


def _examine(card: str) -> CardReport:
    os.environ["CUDA_VISIBLE_DEVICES"] = card
    from uxpr_gpu.predict.boosting import Boosted

    backend = make_backend("gpu")
    check_agreement(backend, *bag_case(TEST_BAG_MM))
    trial = Boosted.fit(np.eye(2), np.arange(2), Boosting(rounds=1), seed=0, gpu=False)
    return CardReport(backend.hardware, "", trial.move(gpu=True))


def examine_cpu() -> str:
    """Return any fault in the CPU path, whose answers must not depend on the number of threads."""
    try:
        levels, plan = bag_case(TEST_BAG_MM)
        check_definition(make_backend("cpu"), levels)
        check_agreement(make_backend("cpu", threads=1), levels, plan)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""
