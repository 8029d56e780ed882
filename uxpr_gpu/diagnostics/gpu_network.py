"""The checks and timings of `scripts/gpu_check` for the network, with the model's own weights."""

import time
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.diagnostics.agreement import timed, timed_by_kernel
from uxpr_gpu.diagnostics.verdicts import Skipped, require
from uxpr_gpu.model.file import load_model
from uxpr_gpu.network.network import SMALLEST_MM3, Network
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.settings import Settings
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.training.data.examples import make_example
from uxpr_gpu.training.data.samples import make_sample
from uxpr_gpu.training.network.fit import NetworkTraining
from uxpr_gpu.training.network.sampler import Bags

#: Sums in another order leave the two backends' weights this far apart, as a share of their change.
TOLERANCE = 0.02
_COMPARED_STEPS = 3


def _prepared(options: Namespace) -> tuple[Network, Settings, Bags]:
    model = load_model(options.work / "model")
    if not isinstance(model.repacker, Linked):
        raise Skipped("the model has no network")
    scan, labels, things = simulate_bag(2000, 0, max(2, options.large_mm))
    example = make_example(make_backend("cpu"), scan, labels, list(things), model.settings)
    _, rows, inputs = make_sample("", True, example, "", model.settings)
    assert inputs
    return model.repacker.network, model.settings, [(inputs, rows)]


def check_answers(options: Namespace) -> dict[str, Any]:
    """Ask both backends about every large segment of a bag."""
    network, _, ((inputs, rows),) = _prepared(options)
    wanted = (rows.tree["volume"] >= SMALLEST_MM3) & rows.is_original
    wanted &= wanted.cumsum() <= options.patches
    gpu, cpu = make_backend("gpu"), make_backend("cpu", 1)
    on_card, on_host = (
        partial(network.predict, backend, inputs.miniature, rows.tree, wanted)
        for backend in (gpu, cpu)
    )
    ours, theirs = (np.hstack(ask()) for ask in (on_card, on_host))
    require(np.array_equal(ours, theirs), "its answers differ from the CPU's")
    card = timed_by_kernel(on_card, options.repeats, gpu.wait)
    core = timed(on_host, options.repeats, cpu.wait)
    times = f"{card['median_ms']:.1f} ms, and {core['median_ms']:.1f} on one core"
    return {"summary": f"equal for {wanted.sum()} segments; {times}", "gpu": card, "cpu": core}


def check_training(options: Namespace) -> dict[str, Any]:
    """Take the same few steps on both backends and compare the weights. Then time more steps."""
    network, settings, bags = _prepared(options)
    batch = min(options.patches, settings.repack.network_batch)

    def train(backend: Backend, steps: int) -> tuple[np.ndarray, float]:
        """Return the change of the weights, and the milliseconds of a step in the second half."""
        training = NetworkTraining(backend, bags[0][0].classes, settings.repack, steps, 0, network)
        training.batch, ends = batch, []

        def weights() -> np.ndarray:
            return np.concatenate(backend.download(*training.optimiser.weights), axis=None)

        def clock() -> None:
            if training.optimiser.done in (steps // 2, steps):
                backend.wait()
                ends.append(time.perf_counter())

        before = weights()
        training.learn(bags, steps, clock)
        return weights() - before, 1e3 * (ends[1] - ends[0]) / (steps - steps // 2)

    gpu, cpu = make_backend("gpu"), make_backend("cpu", 1)
    (ours, _), (theirs, _) = train(gpu, _COMPARED_STEPS), train(cpu, _COMPARED_STEPS)
    apart = float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
    require(apart <= TOLERANCE, f"its weights differ from the CPU's by {apart:.1%} of their change")
    change, card_ms = train(gpu, options.steps)
    require(np.isfinite(change).all(), "its weights are no longer finite")
    _, core_ms = train(cpu, max(2, options.steps // 25))
    return {
        "summary": f"{card_ms:.2f} ms a step of {batch}, {core_ms / card_ms:.0f} times one core",
        "apart": apart,
        "gpu_step_ms": card_ms,
        "cpu_step_ms": core_ms,
    }
