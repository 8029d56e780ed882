"""Turn a fitted member into bytes and back, without running any code that the bytes name.

aeon's classifiers can only be pickled, and a pickle may call anything. So loading admits nothing
but the names below: classes that hold fitted numbers, and functions that compute with them. NumPy's
own unpickling can be made to follow raw pointers, so arrays travel as `.npy` data instead.
"""

import io
import pickle
from importlib import import_module
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from uxpr_gpu.classifiers.members import Member
from uxpr_gpu.network.network import Network

_ALLOWED = {
    __name__: {"_array", "_named", "_scalar"},
    "uxpr_gpu.classifiers.members": {"Member"},
    "uxpr_gpu.classifiers.boosting": {"Boosted"},
    "uxpr_gpu.classifiers.elastic": {"ElasticEnsemble"},
    "uxpr_gpu.network.network": {"Network"},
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


def _named(module: str, name: str) -> Any:
    if name not in _ALLOWED.get(module, ()):
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which no classifier needs")
    return getattr(import_module(module), name)


def _array(npy: bytes) -> np.ndarray:
    return np.lib.format.read_array(io.BytesIO(npy), allow_pickle=False)


def _scalar(npy: bytes) -> Any:
    return _array(npy)[()]


def _with_clean_gaps(array: Any) -> np.ndarray:
    """The gaps between the fields of a tree's nodes hold stray memory."""
    if not array.dtype.names:
        return np.asarray(array)
    clean: Any = np.zeros(array.shape, array.dtype)
    for field in array.dtype.names:
        clean[field] = array[field]
    return clean


class _Pickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, Dispatcher):
            return _named, (thing.__module__, thing.__name__)  # Numba would store its bytecode.
        if hasattr(thing, "fit_time_millis_") and not isinstance(thing, type):
            thing.fit_time_millis_ = 0  # So that the same training gives the same bytes.
        if not isinstance(thing, np.ndarray | np.generic):
            return NotImplemented
        npy = io.BytesIO()
        np.lib.format.write_array(npy, _with_clean_gaps(thing), allow_pickle=False)
        return _array if isinstance(thing, np.ndarray) else _scalar, (npy.getvalue(),)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _named(module, name)


def dump_member(member: Member | Network) -> bytes:
    data = io.BytesIO()
    pickler = _Pickler(data, protocol=4)
    pickler.fast = True  # No memo: which equal strings are one object differs between processes.
    pickler.dump(member)
    return data.getvalue()


def load_member(data: bytes) -> Member | Network:
    member = _Unpickler(io.BytesIO(data)).load()
    if not isinstance(member, Member | Network):
        raise pickle.UnpicklingError("it holds something else than a classifier")
    return member
