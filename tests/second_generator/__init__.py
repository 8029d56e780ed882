"""A second generator of labelled bag scans, for testing only: no model may train on it.

It was written without sight of `uxpr_gpu.simulate` and imports nothing from the package. Sizes
and constructions are a model's recollection of real products, not measurements.

    python -m tests.second_generator OUT --half tuning --bags 30 --seed 1

The classes come in two halves. Study `tuning` freely. Keep `held` for a final score, and do not
read `held_things.py` or look at its bags.
"""

from .bag import HALVES, make_bag
from .scanner import SCANNERS, Scanner

__all__ = ["HALVES", "SCANNERS", "Scanner", "make_bag"]
