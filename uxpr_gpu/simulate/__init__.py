"""Simulated bags: objects, packing and a scanner model. docs/simulator.md describes them."""

from uxpr_gpu.simulate.bag import Bag, simulate_bag
from uxpr_gpu.simulate.settings import Scanner

__all__ = ["Bag", "Scanner", "simulate_bag"]
