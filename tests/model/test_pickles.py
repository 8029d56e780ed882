import io
import os
import pickle

import numpy as np
import pytest
from aeon.utils.numba.stats import row_mean
from sklearn.tree import DecisionTreeClassifier

from uxpr_gpu.model import migration, pickles

READERS = [pickles.RestrictedUnpickler, migration._Unpickler]
TREE = b"csklearn.tree._classes\nDecisionTreeClassifier\n"
#: State for BUILD, as a dictionary and as slots.
STATES = [b"}Vplanted\nK\x01s", b"N}Vplanted\nK\x01s\x86"]


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("reader", READERS)
def test_a_pickle_can_call_nothing_else(reader, tmp_path):
    made = str(tmp_path / "made")
    attempts = [
        pickle.dumps(Calls(os.mkdir, (made,))),
        pickle.dumps(Calls(np.save, (made, 1))),
        pickle.dumps(np.zeros(1, object)),
        b"\x80\x04Vfunction\nVos\nVmkdir\n\x87Q.",
        b"\x80\x04cuxpr_gpu.classifiers.storage\n_named\nVos\nVmkdir\n\x86R.",
        b"\x80\x04csklearn.tree._classes\nnp.save\n.",
        b"\x80\x04cuxpr_gpu.classifiers.storage\n_array.__globals__\n.",
    ]
    for attempt in attempts:
        with pytest.raises(pickle.UnpicklingError, match="no classifier needs"):
            reader(io.BytesIO(attempt)).load()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("state", STATES)
@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_a_pickle_cannot_alter_a_class_or_a_function(reader, state):
    for target in (TREE, b"caeon.utils.numba.stats\nrow_mean\n"):
        with pytest.raises(pickle.UnpicklingError, match="alters a class"):
            reader(io.BytesIO(b"\x80\x04" + target + state + b"b.")).load()
    assert not hasattr(DecisionTreeClassifier, "planted")
    assert not hasattr(row_mean, "planted")
    instance = reader(io.BytesIO(b"\x80\x04" + TREE + b")\x81" + STATES[0] + b"b.")).load()
    assert instance.planted == 1
