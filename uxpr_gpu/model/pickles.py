"""Pickle aeon's and scikit-learn's estimators, and load them without running code from the file.

They have no other format, and a pickle may call anything. So loading admits nothing but the names
below: classes that hold fitted numbers, and functions that compute with them. NumPy's own
unpickling can be made to follow raw pointers, so arrays travel as `.npy` data instead. No pickle
names anything of this package.
"""

import io
import operator
import pickle
from collections.abc import Callable, Collection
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
_SPARSE, _TREE = "scipy.sparse._csr.csr_matrix", "sklearn.tree._tree.Tree"
_OF_A_SPARSE_MATRIX = {
    *("_shape", "data", "indices", "indptr"),
    *("maxprint", "_has_canonical_format", "_has_sorted_indices"),
}
#: The first allocates whatever size the file claims, and the others call classes unchecked.
_REFUSED = pickle.BYTEARRAY8 + pickle.INST + pickle.OBJ + pickle.NEWOBJ_EX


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
    """Return the versions of all the libraries that a probability depends on."""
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


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise pickle.UnpicklingError(f"it {fault}, which no classifier needs")


def _checking(opcode: bytes, check: Callable[[Any], None]) -> dict[int, Callable[[Any], None]]:
    """Return an entry of the unpickler's table, by which `check` sees it before an opcode runs."""

    def load(unpickler: Any) -> None:
        check(unpickler)
        pickle._Unpickler.dispatch[opcode[0]](unpickler)

    return {opcode[0]: load}


def _fills(kind: type, target: Callable[[Any], Any]) -> Callable[[Any], None]:
    """Setting the items of anything else would run its code, on whatever state it was given."""
    return lambda reader: _require(type(target(reader)) is kind, "sets the items of an object")


def _before_mark(unpickler: Any) -> Any:
    return unpickler.metastack[-1][-1]


def _check_creation(unpickler: Any) -> None:
    arguments = unpickler.stack[-1]
    _require(type(arguments) is tuple and not arguments, "makes an object from arguments")


def _check_call(unpickler: Any) -> None:
    function, arguments = unpickler.stack[-2:]
    _require(type(arguments) is tuple, "calls with an object for arguments")
    if _name_of(function) == _TREE:
        _, n_classes, n_outputs = arguments
        _require(n_outputs == 1 and np.shape(n_classes) == (1,), "has a tree of several outputs")
    else:
        _require(function in unpickler.own_functions, "calls a class or function")


def _check_state(unpickler: Any) -> None:
    """Refuse state by which compiled code would read or write beyond an array."""
    target, state = unpickler.stack[-2:]
    # Classes and functions are all that a pickle shares with the process.
    _require(not callable(target), "alters a class or function")
    _require(not isinstance(target, np.ndarray | np.generic), "alters an array")
    parts = state if type(state) is tuple else (state,)
    _require(all(part is None or type(part) is dict for part in parts), "has an object for state")
    if _name_of(type(target)) == _SPARSE:
        _require(type(state) is dict and state.keys() <= _OF_A_SPARSE_MATRIX, "has an odd matrix")
        _require(_is_sound_matrix(state), "has a sparse matrix with wrong indices")
    elif _name_of(type(target)) == _TREE:
        _require(_is_sound_tree(state, target.n_features), "has a tree with wrong indices")


def _name_of(value: Any) -> str:
    return f"{value.__module__}.{value.__name__}" if isinstance(value, type) else ""


def _is_sound_matrix(state: dict[str, Any]) -> bool:
    arrays = data, indices, starts = state["data"], state["indices"], state["indptr"]
    if type(state["_shape"]) is not tuple or any(type(a) is not np.ndarray for a in arrays):
        return False
    n_rows, n_columns = map(operator.index, state["_shape"])
    return bool(
        indices.dtype.kind == starts.dtype.kind == "i"
        and (starts.shape, data.shape, indices.shape) == ((n_rows + 1,), *[(starts[-1],)] * 2)
        and starts[0] == 0
        and (starts[1:] >= starts[:-1]).all()
        and ((indices >= 0) & (indices < n_columns)).all()
    )


def _is_sound_tree(state: dict[str, Any], n_features: int) -> bool:
    """Each split must name a feature that exists, and two children that come after it."""
    if type(nodes := state["nodes"]) is not np.ndarray or not 0 < len(nodes) == state["node_count"]:
        return False
    at = np.flatnonzero(nodes["left_child"] != -1)
    left, right, feature = (nodes[name][at] for name in ("left_child", "right_child", "feature"))
    has_children = (np.minimum(left, right) > at) & (np.maximum(left, right) < len(nodes))
    return bool((has_children & (feature >= 0) & (feature < n_features)).all())


class RestrictedUnpickler(pickle._Unpickler):
    """Pickle's Python implementation, which alone lets one check what each opcode acts on."""

    own_functions: Collection[object] = ()  # that a pickle may call
    dispatch = {  # noqa: RUF012
        **{code: load for code, load in pickle._Unpickler.dispatch.items() if code not in _REFUSED},
        **_checking(pickle.APPEND, _fills(list, lambda unpickler: unpickler.stack[-2])),
        **_checking(pickle.APPENDS, _fills(list, _before_mark)),
        **_checking(pickle.SETITEM, _fills(dict, lambda unpickler: unpickler.stack[-3])),
        **_checking(pickle.SETITEMS, _fills(dict, _before_mark)),
        **_checking(pickle.ADDITEMS, _fills(set, _before_mark)),
        **_checking(pickle.NEWOBJ, _check_creation),
        **_checking(pickle.REDUCE, _check_call),
        **_checking(pickle.BUILD, _check_state),
    }

    def find_class(self, module: str, name: str) -> Any:
        return allowed(module, name)

    def persistent_load(self, reference: Any) -> Any:
        kind, *values = reference
        if kind == "function":
            return allowed(*values)
        return load_array(*values) if kind == "array" else load_array(*values)[()]


def dump_estimator(estimator: Any) -> bytes:
    pickler = _Pickler(data := io.BytesIO(), protocol=4)
    pickler.fast = True  # No memo: which equal strings are one object differs between processes.
    pickler.dump(estimator)
    return data.getvalue()


def load_estimator(data: bytes) -> Any:
    return RestrictedUnpickler(io.BytesIO(data)).load()
