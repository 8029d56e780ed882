import io
import os
import pickle

import numpy as np
import pytest
from aeon.utils.numba.stats import row_mean
from scipy.sparse import csr_matrix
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


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "opcodes", [b"K\0K\0\x86K\1s", b"(K\0K\1u", b"K\0a", b"(K\0e", b"(K\0\x90"]
)
def test_a_pickle_sets_the_items_of_plain_containers_only(reader, opcodes):
    for target in csr_matrix(np.eye(2)), np.zeros(2):
        with pytest.raises(pickle.UnpicklingError, match="sets the items"):
            data = pickles.dump_estimator(target)[:-1] + opcodes + b"."
            reader(io.BytesIO(data)).load()


@pytest.mark.parametrize(
    "state",
    [
        {"indptr": np.array([0, 10**6, 3, 3])},
        {"indptr": np.array([0, 1, 2, 10**6])},
        {"indptr": np.array([0, 3])},
        {"indices": np.array([0, -5, 2])},
        {"indices": [0, 1, 2]},
        {"_shape": (3, 2)},
        {"prune": row_mean},
    ],
)
def test_a_sparse_matrix_is_checked_as_it_is_made(state):
    matrix = csr_matrix(np.eye(3))
    assert (pickles.load_estimator(pickles.dump_estimator(matrix)) != matrix).nnz == 0
    vars(matrix).update(state)
    with pytest.raises(pickle.UnpicklingError, match="matrix"):
        pickles.load_estimator(pickles.dump_estimator(matrix))


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 0), ("children_right", 10**6), ("feature", 1)]
)
def test_a_tree_is_checked_as_it_is_made(field, value):
    fitted = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    getattr(fitted.tree_, field)[0] = value
    with pytest.raises(pickle.UnpicklingError, match="tree with wrong indices"):
        pickles.load_estimator(pickles.dump_estimator(fitted))


@pytest.mark.parametrize("call", [b"K\1\x85R", b"K\1\x85\x81"])
def test_a_pickle_gives_no_arguments_to_a_class(call):
    with pytest.raises(pickle.UnpicklingError, match="no classifier needs"):
        pickles.load_estimator(b"\x80\x04cscipy.sparse._csr\ncsr_matrix\n" + call + b".")
