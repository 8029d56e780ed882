"""Loaded into Dask workers, where it makes scans misbehave as their file names say.

It also appends what each worker does to the file that FAULT_LOG names.
"""

import ctypes
import errno
import os
import signal
import time
from functools import wraps
from pathlib import Path

import numpy as np

from uxpr_gpu.batch import route
from uxpr_gpu.batch import worker as state
from uxpr_gpu.pipeline import Stage
from uxpr_gpu.predict.ensemble import Ensemble

SETTINGS = os.environ


def note(event):
    with open(SETTINGS["FAULT_LOG"], "a") as log:
        log.write(f"{os.getpid()} {event}\n")


def first_time(name):
    try:
        Path(f"{SETTINGS['FAULT_LOG']}.{name}").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def misbehave(name):
    if "kill" in name or ("unlucky" in name and first_time(name)):
        os.kill(os.getpid(), signal.SIGKILL)
    if "hang" in name:
        ctypes.PyDLL(None).sleep(10**5)  # It keeps the GIL, too.
    if "hog" in name:
        hoard = []
        while len(hoard) < 100:
            hoard.append(np.ones(2**26, np.uint8))
            time.sleep(0.02)
    if "refused" in name:
        raise MemoryError("Unable to allocate 1 TiB")
    if "bug" in name:
        raise ZeroDivisionError("planted")
    if "slow" in name:
        time.sleep(1)


def read_source(original, source, reading):
    note(f"read {source.name}")
    try:
        misbehave(source.name)
        return original(source, reading)
    finally:
        note(f"done {source.name}")


def run(original, stage, screener, values, timings):
    name = values["bag"].task.name if "bag" in values else ""  # A worker's trial has none.
    if name and stage.place == "card":
        note(f"{stage.name} {name}")
    if stage.name == "unpack":
        if "large" in name:
            raise IndexError("planted")
        if "stuck" in name:
            time.sleep(10**5)
        if "spoil" in name:
            import cupy

            cupy.card.spoilt = True
        if SETTINGS.get("FAULT") == "backend" and screener.backend.name == "gpu":
            screener.backend.probe = lambda *_: 1 / 0
    return original(stage, screener, values, timings)


def load_model(original, path):
    note("load")
    if SETTINGS.get("FAULT") == "start" or Path(f"{SETTINGS['FAULT_LOG']}.broken").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    return original(path)


def predict_rest(original, ensemble, features):
    note(f"hive_cote {len(features)}")
    if (features == 249).any():  # No toy bag has this level unless a test puts it there.
        os.kill(os.getpid(), signal.SIGKILL)
    return original(ensemble, features)


def write_result(original, path, *rest):
    note(f"write {path.stem}")
    fault = SETTINGS.get("FAULT", "")
    if "fatal" in path.name:
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == f"full {path.name}":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if fault == f"pause {path.name}":
        os.fsync = lambda _: (note("writing"), time.sleep(10**5))
    return original(path, *rest)


def dask_setup(worker):
    plant(setattr)


def plant(set_attribute):
    """Put each of the functions above in the place of the one that it wraps."""

    def wrap(owner, wrapper):
        original = getattr(owner, wrapper.__name__)
        wrapped = wraps(original)(lambda *arguments: wrapper(original, *arguments))
        set_attribute(owner, wrapper.__name__, wrapped)

    wrap(route, read_source)
    wrap(route, write_result)
    wrap(state, load_model)
    wrap(Stage, run)
    wrap(Ensemble, predict_rest)
