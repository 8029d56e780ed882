"""Fresh simulated bags, which remind a tuned model of what it knew, and show whether it forgot."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.settings import Settings
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.simulate.scanner import random_scanner
from uxpr_gpu.simulate.things.parts import Dice
from uxpr_gpu.system.files import code_digest
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.training.data.examples import Example, make_example
from uxpr_gpu.training.data.loading import read_example, write_example
from uxpr_gpu.training.resources import Resources

_SEED = 103
#: Finer voxels would take far longer, and end on the same working grid.
_FINEST_MM, _COARSEST_MM = 2, 3.5


def simulated_examples(count: int, settings: Settings, resources: Resources) -> list[Example]:
    key = hashlib.sha256(ascii((code_digest(), settings)).encode()).hexdigest()[:16]
    paths = [resources.cache / f"simulated-{key}-{index}.h5" for index in range(count)]
    examples = list(map(read_example, paths))
    left = [index for index, example in enumerate(examples) if not example]
    made = Parallel(min(resources.workers, 8), return_as="generator", batch_size=1)(
        delayed(_simulate)(paths[index], index, settings) for index in left
    )
    for index in tracked(made, "Simulating", "bag", len(left), show=bool(left)):
        examples[index] = read_example(paths[index])
    return [example for example in examples if example]


def _simulate(path: Path, index: int, settings: Settings) -> int:
    voxel_mm, scanner = random_scanner(Dice(np.random.default_rng([_SEED, index])), _COARSEST_MM)
    scanner = replace(scanner, slice_mm=max(scanner.slice_mm or 0, _FINEST_MM))
    scan, labels, things = simulate_bag(_SEED, index, max(voxel_mm, _FINEST_MM), scanner, "crowded")
    write_example(path, make_example(make_backend("cpu", 1), scan, labels, [*things], settings))
    return index
