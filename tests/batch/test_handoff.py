import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from uxpr_gpu.batch import handoff

VALUE = {"volume": np.arange(60, dtype=np.uint8).reshape(3, 4, 5), "empty": np.zeros((0, 2))}
VALUE |= {"strided": np.arange(9.0)[::2], "turned": np.arange(6).reshape(2, 3).T, "name": "bag"}

outbox = handoff.Outbox()


def put(value):
    return outbox.put(value)


def test_a_value_passes_between_processes_once_and_ends_with_its_sender():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as sender:
        first, second = sender.map(put, [VALUE, VALUE])
        np.testing.assert_equal(handoff.take(first), VALUE)
        assert os.stat(first.path).st_size == 0
        with pytest.raises(handoff.SenderGone):
            handoff.take(first)
    with pytest.raises(handoff.SenderGone):
        handoff.take(second)


def test_another_file_under_the_same_number_is_left_alone(tmp_path):
    with (tmp_path / "theirs").open("w+b") as file:
        file.write(bytes(1000))
        file.flush()
        with pytest.raises(handoff.SenderGone):
            handoff.take(put(1)._replace(path=f"/proc/self/fd/{file.fileno()}"))
    assert (tmp_path / "theirs").stat().st_size == 1000


def test_taken_and_discarded_values_leave_no_file_open():
    own, before = handoff.Outbox(), len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        handoff.take(own.put(VALUE))
        own.discard([own.put(VALUE)])
    assert len(os.listdir("/proc/self/fd")) == before
