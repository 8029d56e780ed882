"""Pickle aeon's and scikit-learn's estimators, and load them without running code from the file.

They have no other format, and a pickle may call anything. So loading admits nothing but the names
below: classes that hold fitted numbers, and functions that compute with them. NumPy's own
unpickling can be made to follow raw pointers, so arrays travel as `.npy` data instead. No pickle
names anything of this package.
"""

import io
import pickle
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from uxpr_gpu.model.archive import dump_array, load_array

#: These pickle their private state, which another version may read wrongly.
_PICKLING_LIBRARIES = ("aeon", "scikit-learn", "scipy")
#: Versions under which each member's pickle gives the same answers. A new fit would not.
_ALIKE = {"aeon": {"1.6.0", "1.7.0"}, "scipy": {"1.17.1", "1.18.1"}}

_ALLOWED = {
    "aeon.base._estimators.sklearn._rotation_forest": {"_GroupPCA"},
    "aeon.classification.dictionary_based._boss": {"IndividualBOSS"},
    "aeon.classification.dictionary_based._cboss": {"ContractableBOSS"},
    "aeon.classification.interval_based._rise": {"RandomIntervalSpectralEnsembleClassifier"},
    "aeon.classification.interval_based._tsf": {"TimeSeriesForestClassifier"},
    "aeon.classification.shapelet_based._stc": {"ShapeletTransformClassifier"},
    "aeon.classification.sklearn._rotation_forest_classifier": {"RotationForestClassifier"},
    "aeon.transformations.collection._acf": {"AutocorrelationFunctionTransformer"},
    "aeon.transformations.collection._periodogram": {"PeriodogramTransformer"},
    "aeon.transformations.collection.dictionary_based._sfa_fast": {"SFAFast"},
    "aeon.transformations.collection.interval_based._random_intervals": {"RandomIntervals"},
    "aeon.transformations.collection.shapelet_based._shapelet_transform": {
        "RandomShapeletTransform"
    },
    "aeon.utils.numba.stats": {"row_mean", "row_slope", "row_std"},
    "scipy.sparse._csr": {"csr_matrix"},
    "sklearn.ensemble._forest": {"RandomForestClassifier"},
    "sklearn.neighbors._classification": {"KNeighborsClassifier"},
    "sklearn.tree._classes": {"DecisionTreeClassifier"},
    "sklearn.tree._tree": {"Tree"},
}


@cache
def pickling_versions() -> dict[str, str]:
    return {name: version(name) for name in _PICKLING_LIBRARIES}


def can_unpickle(versions: dict[str, str]) -> bool:
    """Return whether the installed libraries read rightly what these versions pickled."""
    return all(
        versions.get(name) == ours or {versions.get(name), ours} <= _ALIKE.get(name, set())
        for name, ours in pickling_versions().items()
    )


def library_versions() -> dict[str, str]:
    """Of all that a probability depends on. XGBoost comes under several distribution names."""
    import xgboost

    return pickling_versions() | {"numpy": np.__version__, "xgboost": xgboost.__version__}


def allowed(module: str, name: str) -> Any:
    if name not in _ALLOWED.get(module, ()):
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which no classifier needs")
    return getattr(import_module(module), name)


def _with_clean_gaps(array: Any) -> np.ndarray:
    """The gaps between the fields of a tree's nodes hold stray memory."""
    if not array.dtype.names:
        return np.asarray(array)
    clean: Any = np.zeros(array.shape, array.dtype)
    for name in array.dtype.names:
        clean[name] = array[name]
    return clean


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> tuple | None:
        if isinstance(value, Dispatcher):  # Numba would store its bytecode.
            return "function", value.__module__, value.__name__
        if isinstance(value, np.ndarray | np.generic):
            kind = "array" if isinstance(value, np.ndarray) else "scalar"
            return kind, dump_array(_with_clean_gaps(value))
        if hasattr(value, "fit_time_millis_") and not isinstance(value, type):
            value.fit_time_millis_ = 0  # So that the same training gives the same bytes.
        return None


class RestrictedUnpickler(pickle._Unpickler):
    """Pickle's Python implementation, which alone lets one check what state is set on."""

    dispatch = dict(pickle._Unpickler.dispatch)  # noqa: RUF012
    del dispatch[pickle.BYTEARRAY8[0]]  # It allocates whatever size the file claims.

    def find_class(self, module: str, name: str) -> Any:
        return allowed(module, name)

    def persistent_load(self, reference: Any) -> Any:
        kind, *values = reference
        if kind == "function":
            return allowed(*values)
        return load_array(*values) if kind == "array" else load_array(*values)[()]

    def _load_state(self) -> None:
        """Classes and functions are all that a pickle shares with the process, and are callable."""
        if callable(self.stack[-2]):  # type: ignore[attr-defined]
            raise pickle.UnpicklingError("it alters a class or function, which no classifier needs")
        pickle._Unpickler.dispatch[pickle.BUILD[0]](self)  # type: ignore[arg-type]

    dispatch[pickle.BUILD[0]] = _load_state  # type: ignore[assignment]


def dump_estimator(estimator: Any) -> bytes:
    pickler = _Pickler(data := io.BytesIO(), protocol=4)
    pickler.fast = True  # No memo: which equal strings are one object differs between processes.
    pickler.dump(estimator)
    return data.getvalue()


def load_estimator(data: bytes) -> Any:
    return RestrictedUnpickler(io.BytesIO(data)).load()
