"""Which libraries are here, found without importing them."""

import platform
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec

from uxpr_gpu import __version__

MISSING = "not installed"

_OF_INTEREST = (
    *("numpy", "scipy", "numba", "h5py", "sklearn", "aeon", "xgboost", "dask", "distributed"),
    *("cupy", "cucim", "cuml", "dask_cuda"),
)


def installed(module: str) -> bool:
    return find_spec(module) is not None


def versions() -> dict[str, str]:
    """Return each module's distributions and versions. Two of one module conflict."""
    providers = packages_distributions()
    found = {"uxpr_gpu": f"uxpr_gpu {__version__}", "python": f"Python {platform.python_version()}"}
    for module in _OF_INTEREST:
        names = sorted(set(providers.get(module, ())))
        found[module] = " and ".join(f"{name} {version(name)}" for name in names) or MISSING
    return found
