"""Run the CUDA backend with no GPU: the same `.cu` files and the same Python, on a stand-in CuPy.

Put `STAND_IN` on PYTHONPATH for a whole process, or use `in_place_of_cupy` within one.
"""

import importlib
import sys
from contextlib import contextmanager
from pathlib import Path

STAND_IN = Path(__file__).parent / "stand_in"

_SWAPPED = ("cupy", "cupyx", "uxpr_gpu.backends.cuda")
_SWAPPED += ("uxpr_gpu.batch.card", "uxpr_gpu.diagnostics.gpu_kernels")
_stand_ins = {}


def _take_out():
    names = [n for n in sys.modules if any(n == s or n.startswith(f"{s}.") for s in _SWAPPED)]
    return {name: sys.modules.pop(name) for name in names}


@contextmanager
def in_place_of_cupy():
    """Yield the stand-in, which `import cupy` and the CUDA backend find until the block ends."""
    real = _take_out()
    sys.modules.update(_stand_ins)
    sys.path.insert(0, str(STAND_IN))
    try:
        yield importlib.import_module("cupy")
    finally:
        sys.path.remove(str(STAND_IN))
        _stand_ins.update(_take_out())
        sys.modules.update(real)
