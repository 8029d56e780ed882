"""Keep what is costly to work out, under a digest of all that it was made from and with."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from uxpr_gpu.model.pickles import library_versions
from uxpr_gpu.system.files import code_digest, writing


def key_of(*parts: object) -> str:
    digest = hashlib.sha256(f"{code_digest()} {library_versions()}".encode())
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode())
    return digest.hexdigest()[:32]


def cached(path: Path, make: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    if not path.exists():
        arrays = make()
        with writing(path) as aside, aside.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
    with np.load(path) as stored:
        return dict(stored)
